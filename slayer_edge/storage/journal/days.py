"""Counts runs, starts and seconds for each local day."""

from collections.abc import Container, Hashable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from slayer_edge.spans import MINUTE
from slayer_edge.storage.journal.intervals import TOUCHING

LONGEST_BREAK = 15 * MINUTE  # such as a restart or an outage, across which a run goes on


class Run(NamedTuple):
    state: Any
    since: float
    until: float
    continues: bool  # it is a further piece of a run, and so no new start


@dataclass
class Tally:
    since: float
    until: float
    runs: int = 0  # under way at some time of the day
    starts: int = 0
    seconds: float = 0.0


def mark_continued(runs: Iterable[Run], no_sensor: Container[Hashable]) -> Iterator[Run]:
    """The runs, which come in order of time, with `continues` set wherever no start was seen."""
    state: object = object()
    end = 0.0
    for run in runs:
        if run.state not in no_sensor:
            if -TOUCHING <= run.since - end <= LONGEST_BREAK and run.state == state:
                run = run._replace(continues=True)
            state, end = run.state, run.until
        yield run


def day_bounds(moment: float) -> tuple[float, float]:
    """The local midnights around a time."""
    midnight = datetime.combine(date.fromtimestamp(moment), time())
    return _first_moment(midnight), _first_moment(midnight + timedelta(days=1))


def _first_moment(midnight: datetime) -> float:
    """Where the clocks change at midnight, it comes twice or not at all."""
    moments = (midnight.replace(fold=fold).timestamp() for fold in (0, 1))
    return min(m for m in moments if date.fromtimestamp(m) >= midnight.date())


def tally_days(runs: Iterable[Run]) -> dict[tuple[float, Any], Tally]:
    """By the midnight that begins the day, and the state."""
    tallies: dict[tuple[float, Any], Tally] = {}
    midnight = next_midnight = 0.0
    for state, since, until, continues in runs:
        while since < until:
            if not midnight <= since < next_midnight:
                midnight, next_midnight = day_bounds(since)
            end = min(until, next_midnight) if next_midnight > since else until
            tally = tallies.get((midnight, state))
            if tally is None:
                tally = tallies[midnight, state] = Tally(since, end, runs=int(continues))
            if not continues:
                tally.runs += 1
                tally.starts += 1
            tally.seconds += end - since
            tally.until = max(tally.until, end)
            since, continues = end, True
    return tallies
