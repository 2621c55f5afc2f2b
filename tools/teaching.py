"""Teach a blank C node each recording's calibration, and score it beside the host's model.

Run it with `python -m tools.teaching PATH...`. Paths and trials are as for tools.recordings.
Figures are in percent.
"""

import tempfile
from pathlib import Path

import click
import numpy as np

from slayer_edge.board.blank import blank_tracker
from slayer_edge.errors import SlayerError
from slayer_edge.evaluation.replay import CONFIDENT
from slayer_edge.messages import say
from slayer_edge.profiles import load_profile
from tools.c_runners.library import Library
from tools.comparison.tables import markdown
from tools.recordings import Case, Figures, listed_in, load, trials

PROFILE = "cortex-m4f"


def scores(who: str, case: Case, *answers: np.ndarray) -> Figures:
    labels, confidence, unknown = answers
    sure, right = (confidence >= CONFIDENT) & ~unknown, labels == case.y[case.known :]
    return {
        f"{who}: error": case.error(labels),
        f"{who}: sure and wrong": 100 * np.mean(sure & ~right).item(),
        f"{who}: sure and right": 100 * np.mean(sure & right).item(),
    }


def compare(node: Library, case: Case) -> Figures:
    window, rows = case.entry.window, case.x.reshape(-1, case.x.shape[2])
    first, later = np.split(rows, [case.known * window])
    node.call("init")
    node.teach(first, case.y[: case.known].repeat(window))
    taught = (column[window - 1 :: window] for column in node.classify(later))
    host = case.answers()
    calibrated = scores("Host", case, np.asarray(host.labels), host.confidence, host.unknown)
    return scores("Node", case, *taught) | calibrated


def mean(each: list[Figures]) -> Figures:
    return {name: np.mean([figures[name] for figures in each]).item() for name in each[0]}


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--once", is_flag=True, help="Score each only as it was recorded.")
def main(paths: tuple[Path, ...], once: bool) -> None:
    table: dict[str, Figures] = {}
    nodes: dict[tuple[int, int], Library] = {}
    with tempfile.TemporaryDirectory() as folder:
        for entry in listed_in(paths):
            try:
                case = load(entry)
                if (shape := (case.x.shape[2], entry.window)) not in nodes:
                    columns = [f"x{j}" for j in range(shape[0])]
                    blank = blank_tracker(load_profile(PROFILE), columns, entry.window)
                    nodes[shape] = Library(Path(folder, entry.name), blank, "-O1")
            except SlayerError as error:
                say(f"{entry.name} is left out. {error}")
                continue
            table[entry.name] = mean(
                [compare(nodes[shape], c) for c in ([case] if once else trials(case))]
            )
    if not table:
        raise click.ClickException("No recording fits a board.")
    table["Mean"] = mean(list(table.values()))
    rows = [[name, *(f"{value:.1f}" for value in row.values())] for name, row in table.items()]
    print(markdown(["", *table["Mean"]], rows))


if __name__ == "__main__":
    main()
