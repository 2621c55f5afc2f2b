"""A part of a sensor's past, day by day."""

import dataclasses
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date

from slayer_edge.reporting.gathering import Alarm, Name, Past
from slayer_edge.storage.journal.contents import Summary
from slayer_edge.storage.journal.days import Run, Tally, tally_days


@dataclass
class Day:
    date: date
    states: dict[Name, Tally] = field(default_factory=dict)
    alarms: int = 0  # raised
    summaries: list[Summary] = field(default_factory=list)

    @property
    def most_worn(self) -> Summary | None:
        return max(self.summaries, key=lambda summary: summary.wear, default=None)

    def seconds(self, name: Name) -> float:
        return self.states[name].seconds if name in self.states else 0.0


def between(past: Past, since: float, until: float) -> Past:
    """Runs are cut to fit. The totals stay those of all time."""
    if (since, until) == (-math.inf, math.inf):
        return past
    runs = [
        Run(state, max(first, since), min(last, until), continues or first < since)
        for state, first, last, continues in past.runs
        if last > since and first < until
    ]
    return dataclasses.replace(
        past,
        runs=runs,
        folded=[
            (name, _part(tally, since, until))
            for name, tally in past.folded
            if tally.until > since and tally.since < until
        ],
        alarms=[a for a in past.alarms if a["raised"] < until and alarm_end(a) >= since],
        events=[event for event in past.events if since <= event[0] < until],
        summaries=[s for s in past.summaries if s.until >= since and s.since < until],
    )


def alarm_end(alarm: Alarm) -> float:
    return math.inf if alarm["standing"] else alarm["cleared"] or alarm["raised"]


def days_of(past: Past, since: float) -> list[Day]:
    """Those of which anything is known."""
    days: dict[date, Day] = {}

    def day_at(moment: float) -> Day:
        key = date.fromtimestamp(max(moment, since))
        return days.get(key) or days.setdefault(key, Day(key))

    tallies = ((name, tally) for (_, name), tally in tally_days(past.runs).items())
    for name, tally in (*past.folded, *tallies):
        states = day_at(tally.since).states
        states[name] = total([states[name], tally]) if name in states else tally
    for alarm in past.alarms:
        if alarm["raised"] >= since:
            day_at(alarm["raised"]).alarms += 1
    for summary in past.summaries:
        day_at(summary.since).summaries.append(summary)
    return [days[key] for key in sorted(days)]


def total(tallies: Iterable[Tally]) -> Tally:
    since, until, runs, starts, seconds = zip(*(vars(t).values() for t in tallies), strict=True)
    return Tally(min(since), max(until), sum(runs), sum(starts), sum(seconds))


def in_order(names: Iterable[Name]) -> list[Name]:
    """Classes by name, then unknown, then no sensor."""
    return sorted(set(names), key=lambda n: (0, n) if isinstance(n, str) else (1 - n, ""))


def _part(tally: Tally, since: float, until: float) -> Tally:
    """Only the day's total is left, so a part of the day gets its share."""
    since, until = max(since, tally.since), min(until, tally.until)
    share = (until - since) / (tally.until - tally.since)
    counts = round(tally.runs * share), round(tally.starts * share)
    return Tally(since, until, *counts, tally.seconds * share)
