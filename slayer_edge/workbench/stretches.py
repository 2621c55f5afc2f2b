"""Stretches of time that a person names with `--when FROM..TO=NAME`."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from slayer_edge.errors import SlayerError
from slayer_edge.runtime.names import class_name
from slayer_edge.spans import DAY, MINUTE, parse_time, when

SUGGESTED_RUNS = 3
SUGGESTED_PAUSE = 15 * MINUTE
Named = tuple[float, float, str]  # since, until and the name


class Stretch(NamedTuple):
    since: float
    until: float
    name: str
    text: str  # as it was typed


def parse_stretch(text: str) -> Stretch:
    """With FROM or TO left out, it runs from the start or to the end."""
    span, _, name = text.partition("=")
    start, dots, end = span.partition("..")
    if not (dots and name):
        raise SlayerError(
            f"{text[:80]!r} is not FROM..TO=NAME, as in 2026-03-01T10:25..2026-03-01T12:05=running."
        )
    since = parse_time(start) if start.strip() else -math.inf
    until = parse_time(end) if end.strip() else math.inf
    if until <= since:
        raise SlayerError(f"{text[:80]!r} ends before it begins.")
    return Stretch(since, until, class_name(name), text)


def write(since: float, until: float, name: str, with_zone: bool) -> str:
    """As `--when` takes it. Times with no zone suit a file with none, wherever it is read."""
    try:
        return f"{_exactly(since, with_zone)}..{_exactly(until, with_zone)}={name}"
    except (ValueError, OverflowError, OSError):
        raise SlayerError(f"A stretch of {name} has a time that no calendar has.") from None


def _exactly(time: float, with_zone: bool) -> str:
    if math.isinf(time):
        return ""
    moment = datetime.fromtimestamp(time)
    detail = "auto" if moment.second or moment.microsecond else "minutes"
    # Only its zone tells the second of the two hours that autumn gives one name.
    return (moment.astimezone() if with_zone or moment.fold else moment).isoformat("T", detail)


def parts(stretches: Sequence[Stretch], first: float, last: float) -> list[Named]:
    """The time that each name is left with, in order."""
    edges = np.unique(np.clip([end for s in stretches for end in s[:2]], first, last)).tolist()
    found: list[Named] = []
    for since, until, name in zip(
        edges, edges[1:], names_at(stretches, np.array(edges)), strict=False
    ):
        if found and found[-1][1:] == (since, name):
            since = found.pop()[0]
        if name is not None:
            found.append((since, until, name))
    return found


def names_at(stretches: Sequence[Stretch], times: np.ndarray) -> list[str | None]:
    """Where stretches overlap, the shorter one counts."""
    names = np.full(len(times), None, object)
    for stretch in sorted(stretches, key=lambda s: s.since - s.until):
        names[(stretch.since <= times) & (times < stretch.until)] = stretch.name
    return names.tolist()


def check_within(stretches: Sequence[Stretch], first: float, last: float) -> None:
    for stretch in stretches:
        if stretch.until <= first or stretch.since > last + DAY:
            raise SlayerError(
                f"--when {stretch.text} is outside the history, which runs from {when(first)} to "
                f"{when(last)} in the local zone."
            )


def cut(stretches: Sequence[Stretch], times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and their times, with a held row repeated wherever a stretch begins or ends."""
    first = times.min()
    check_within(stretches, first, times.max())
    ends = np.array([end for s in stretches for end in (s.since, s.until)])
    ends = np.setdiff1d(ends[(ends > first) & (ends < math.inf)], times)
    places = np.searchsorted(np.maximum.accumulate(times), ends)
    return np.insert(np.arange(len(times)), places, places - 1), np.insert(times, places, ends)


def suggest(readings: np.ndarray, times: np.ndarray) -> list[str]:
    """The `--when` values for a channel that rests near nothing between runs, if it does."""
    present = ~np.isnan(readings[:-1])
    level, starts, ends = readings[:-1][present], times[:-1][present], times[1:][present]
    if not len(level) or np.any(ends < starts):
        return []
    order = np.argsort(level)
    shares = np.cumsum((ends - starts)[order]) / max(np.sum(ends - starts), 1e-9)
    rest = level[order][min(np.searchsorted(shares, 0.2), len(level) - 1)]
    raised = level > max(3 * rest, level.max() / 200)
    if rest < -level.max() / 100 or not raised.any():
        return []
    on = np.flatnonzero(level > max(3 * rest, np.median(level[raised]) / 8))
    parts = np.split(on, np.flatnonzero(starts[on[1:]] - ends[on[:-1]] > SUGGESTED_PAUSE) + 1)
    runs = np.array([(starts[part[0]], ends[part[-1]]) for part in parts])
    lengths = runs[:, 1] - runs[:, 0]
    whole = np.flatnonzero(lengths >= np.quantile(lengths, 0.75) / 4)[:SUGGESTED_RUNS]
    following = runs[whole[-1] + 1, 0] if whole[-1] + 1 < len(runs) else times[-1]
    stretches = [(times[0], following - MINUTE, "off")]
    stretches += [(since, until + MINUTE, "running") for since, until in runs[whole]]
    return [f"{_minute(since)}..{_minute(until)}={name}" for since, until, name in stretches]


def _minute(moment: float) -> str:
    return when(moment)[:16].replace(" ", "T")
