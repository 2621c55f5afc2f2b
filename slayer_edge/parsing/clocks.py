"""Tells a clock or a counter from a channel: by its name, and failing that by how it steps."""

import re
import statistics
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TypeVar

T = TypeVar("T")

SURE_ROWS = 8  # of steady steps, before a column with no telling name is called a clock
_LEAST_ROWS = 5  # the same, where the input ends sooner
_LEAST_SPAN = 100  # of an unnamed clock that resets; less is a sawtooth

_UNIT = r"(?:[mnuµ]?s|[mu]?secs?|(?:milli|micro|nano)?seconds?|millis|micros|min|minutes|hours|utc)"
_CLOCK = re.compile(
    rf"(?:(?:unix|epoch|elapsed|local|utc|iso|system|device|host|pc|rel|relative|run|up) ?)?"
    r"(?:time ?stamp|date ?time|time|date|epoch|elapsed|millis|micros|ticks|created at"
    r"|zeit|uhrzeit|zeitstempel|datum|temps|heure|tiempo|fecha|hora|tijd|时间)"
    rf"(?: ?{_UNIT})?|t ?{_UNIT}|seq(?:uence)?|unnamed 0"
    r"|(?:sample|seq|sequence|packet|frame|row|line|record|msg) ?(?:no|nr|num|number|index|idx|id)"
)
# These may also name a measurement: an ADC sample, a Geiger count, the time of an echo.
_COUNTER = (
    r"count|cnt|index|idx|id|no|nr|num|number|samples?|reading|measurement|packets?|pkt|frames?"
    r"|row|line|record|scan|step|loop|cycle|iter|iteration"
)
_PERHAPS_CLOCK = re.compile(
    rf"{_UNIT}|{_COUNTER}|entry id|unix|now|stamp|when|year|month|day|hour|minute"
    r"|.*\b(?:time|timestamp|uptime|elapsed|clock|millis|micros|ticks?|counter|seq)\b.*"
)
# These more often do: temperature, current, a heat index. Only steady steps make them clocks.
_RARELY_CLOCK = re.compile(rf"[tinks]|.*\b(?:{_COUNTER})\b.*")
# The parts of a date that has a column for each, with the mark that is written before them.
_CALENDAR = {
    "year": "",
    "month": "-",
    "day": "-",
    "hours?": " ",
    "min(?:ute)?s?": ":",
    "sec(?:ond)?s?": ":",
}


def named_as_clock(name: str) -> bool:
    return bool(_CLOCK.fullmatch(_words(name))) or name == "#"


def calendar(names: Mapping[T, str]) -> dict[T, str]:
    """Find a date that is spread over columns: each part in order, and the mark before it."""
    parts = {}
    for part, mark in _CALENDAR.items():
        found = [column for column, name in names.items() if re.fullmatch(part, _words(name))]
        if found:
            parts[found[0]] = mark
        elif parts:
            break  # with no hour, `min` is a minimum
    return parts if len(parts) > 2 else {}


def is_clock(name: str, values: Sequence[float], leading: bool, final: bool) -> bool | None:
    """Judge a column, or return None if it takes more rows.

    `leading` says that only clocks stand before it, and `final` that no more rows will come.
    """
    words = _words(name)
    if named_as_clock(name):
        return True
    hinted = bool(_PERHAPS_CLOCK.fullmatch(words))
    unlikely = words and not hinted and not _RARELY_CLOCK.fullmatch(words)
    if not values or (unlikely and values[0] < 1e12):
        return False
    steps = [b - a for a, b in pairwise(values)]
    whole = all(value.is_integer() for value in values)
    if _since_epoch(values[0]) and min(steps, default=0) >= 0:
        return True
    if hinted:
        ticks = leading and len(values) >= SURE_ROWS and min(steps) >= 0 < max(steps)
        fits, least = ticks or _rises(values, steps, 0), 2
    elif name == "t" and leading:
        fits, least = _rises(values, steps, 0) and (whole or _steady(steps, whole)), 3
    else:
        # A temperature may rise as steadily as seconds do, but it does not start from zero.
        from_zero = len(values) < 2 or 0 <= values[0] <= 5 * statistics.median(steps)
        plausible = (whole or from_zero) if leading or words else (whole and from_zero)
        rises = _rises(values, steps, 0 if words else _LEAST_SPAN)
        fits, least = plausible and rises and _steady(steps, whole), _LEAST_ROWS
    if fits and len(values) < SURE_ROWS:
        return len(values) >= least if final else None
    return fits


def only_rises(values: Sequence[float]) -> bool:
    """Whether a channel looks enough like a clock for the user to be told."""
    steps = [b - a for a, b in pairwise(values)]
    return len(values) >= SURE_ROWS and min(steps) >= 0 and statistics.median(steps) > 0


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced)).lower()


def _since_epoch(value: float) -> bool:
    return any(1e9 <= value / scale < 2.2e9 for scale in (1, 1e3, 1e6, 1e9))


def _rises(values: Sequence[float], steps: Sequence[float], least_span: float) -> bool:
    """Every step is up, but for a rare reset, wrap or cut line."""
    falls = [step for step in steps if step <= 0]
    if not falls:
        return min(values) >= 0
    if len(falls) > 1 + len(values) // 64 or len(values) < SURE_ROWS:
        return False
    return min(falls) == 0 or max(values) - min(values) >= least_span


def _steady(steps: Sequence[float], whole: bool) -> bool:
    if not steps:
        return True
    usual = statistics.median(steps)
    slack = usual / 4 + (whole and usual >= 3)
    return sum(abs(step - usual) <= slack for step in steps) >= 0.8 * len(steps)
