"""An evaluation on a terminal: its progress, then its results."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from slayer_edge.evaluation import tables
from slayer_edge.evaluation.summary import Summary
from slayer_edge.messages import printable

COLOURS = {"helps": "green", "mixed": "yellow", "harms": "red", "unusable": "red"}
WIDEST_CONFUSION = 8  # classes


class Bar:
    """Counts the rows of one file: those read, then those replayed."""

    def __init__(self, progress: Progress, name: str) -> None:
        self._progress = progress
        self._task = progress.add_task(printable(name)[-30:], total=None)

    def restart(self, total: int) -> None:
        self._progress.reset(self._task, total=total)

    def advance(self, rows: int) -> None:
        self._progress.advance(self._task, rows)


@contextmanager
def progress_bar(name: str) -> Iterator[Bar]:
    console = Console(stderr=True)
    title = TextColumn("{task.description}", markup=False)
    columns = title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as p:
        yield Bar(p, name)


def show(summaries: list[Summary]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    for summary in summaries:
        verdict = summary["verdict"]
        console.print(printable(summary["file"]), style="bold")
        console.print(printable(tables.setting(summary)), end="\n\n")
        console.print(_grid(tables.scores(summary)))
        console.print(tables.LEGEND, style="dim", end="\n\n")
        if len(summary["classes"]) <= WIDEST_CONFUSION:
            console.print(_grid(tables.confusion(summary)), "")
        console.print(verdict["headline"], style=f"bold {COLOURS.get(verdict['outcome'], '')}")
        for note in verdict["notes"]:
            console.print(f"- {printable(note)}")
        console.print()
    if len(summaries) > 1:
        console.print(_grid(tables.overview(summaries)))


def _grid(table: tables.Table) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, title in enumerate(table.header):
        grid.add_column(
            Text(printable(title)), justify="right" if column else "left", overflow="fold"
        )
    for row in table.rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    return grid
