"""A report as plain text."""

from collections.abc import Iterator
from datetime import datetime, time

from rich.cells import cell_len

from slayer_edge.messages import printable
from slayer_edge.reporting import tables
from slayer_edge.reporting.gathering import Past
from slayer_edge.reporting.page import Table
from slayer_edge.reporting.period import Day, alarm_end

LATEST_DAYS, LATEST_RUNS, LATEST_ALARMS = 31, 6, 20
_NUMBERS = {"Runs", "Starts", "Hours", "Hours, all time", "Day's alarms", "Day's wear", "Length"}


def text(past: Past, days: list[Day], *, every_day: bool) -> str:
    return "\n\n".join(_blocks(past, days, days if every_day else days[-LATEST_DAYS:]))


def _blocks(past: Past, days: list[Day], shown: list[Day]) -> Iterator[str]:
    heading = printable(past.file) + (f": {shown[0].date} to {shown[-1].date}" if shown else "")
    if len(shown) < len(days):
        heading += f", the latest {len(shown)} of {len(days):,} days."
        heading += f"\nFor all of them, add --since {days[0].date}."
    yield heading
    for table in tables.days(shown), tables.totals(past, shown):
        if table.rows:
            yield _aligned(table)
    yield from map(printable, filter(None, [tables.wear(days), tables.dropped(past)]))
    if past.runs:
        yield "Latest runs\n" + _aligned(tables.latest_runs(past, LATEST_RUNS))
    if shown or past.alarms:
        yield _alarms(past, datetime.combine(shown[0].date, time()).timestamp() if shown else 0)


def _alarms(past: Past, since: float) -> str:
    alarms = [a for a in past.alarms if alarm_end(a) >= since or not a["acknowledged"]]
    if not alarms:
        return "No alarms in these days."
    listed = [a for a in alarms[:-LATEST_ALARMS] if a["standing"]] + alarms[-LATEST_ALARMS:]
    more = f", the latest of {len(alarms):,} (--html and --json have all)"
    return f"Alarms{more * (len(listed) < len(alarms))}\n{_aligned(tables.alarms(listed))}"


def _aligned(table: Table) -> str:
    """Not a table of `rich`, which would fold dates to fit, and takes a second for a year."""
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, title: str) -> str:
        gap = " " * (width - cell_len(cell))
        return gap + cell if title in _NUMBERS else cell + gap

    return "\n".join("  ".join(map(padded, row, widths, table.header)).rstrip() for row in rows)
