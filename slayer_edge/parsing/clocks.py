"""Tells a clock or a counter from a channel: by its name, and failing that by how it steps."""

import functools
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import TypeVar

from slayer_edge.parsing.shapes import MONTHS

T = TypeVar("T")

SURE_ROWS = 8  # of steady steps, before a column with no telling name is called a clock
_LEAST_ROWS = 5  # the same, where the input ends sooner
_LEAST_SPAN = 100  # of an unnamed clock that resets; less is a sawtooth

_UNIT = r"(?:[mnuµ]?s|[mu]?secs?|(?:milli|micro|nano)?seconds?|millis|micros|min|minutes|hours|utc)"
_CLOCK = re.compile(
    rf"(?:(?:unix|epoch|elapsed|local|utc|iso|system|device|host|pc|rel|relative|run|up) ?)?"
    r"(?:time ?stamp|date ?time|time|date|epoch|elapsed|millis|micros|ticks|created at"
    r"|last (?:changed|updated|seen)|ts"
    r"|zeit|uhrzeit|zeitstempel|datum|temps|heure|tiempo|fecha|hora|tijd|时间)"
    rf"(?: ?{_UNIT})?|t ?{_UNIT}|seq(?:uence)?|unnamed 0"
    r"|(?:sample|seq|sequence|packet|frame|row|line|record|msg) ?(?:no|nr|num|number|index|idx|id)"
)
# These may also name a measurement: an ADC sample, a Geiger count, the time of an echo.
_COUNTER = (
    r"count|cnt|index|idx|id|no|nr|num|number|samples?|reading|measurement|packets?|pkt|frames?"
    r"|row|line|record|scan|step|loop|cycle|iter|iteration|entry|item|point|obs"
)
_PERHAPS_CLOCK = re.compile(
    rf"{_UNIT}|{_COUNTER}|unix|now|stamp|when|year|month|day|hour|minute"
    r"|.* id|.*\b(?:time|timestamp|uptime|elapsed|clock|millis|micros|ticks?|counter|seq)\b.*"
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
_SPANS = range(1970, 2100), range(1, 13), range(1, 32), range(24), range(60), range(60)
_COMPACT_DATE = re.compile(r"(?:19[7-9]|20[0-4])\d(?:0[1-9]|1[0-2])[0-3]\d(?:\d\d){0,3}")
_COUNT = re.compile(r"\d{1,20}(?:[.,]\d+)?")
_TIME_OF_DAY = re.compile(r"(?<!\d)(\d\d?):(\d\d?)(?::(\d\d?(?:[.,]\d+)?))? ?([AP]M)?")


@functools.lru_cache(maxsize=512)
def named_as_clock(name: str) -> bool:
    return bool(_CLOCK.fullmatch(words(name))) or name == "#"


def calendar(names: Mapping[T, str]) -> dict[T, str]:
    """Find a date that is spread over columns: each part in order, and the mark before it."""
    parts = {}
    for part, mark in _CALENDAR.items():
        found = [column for column, name in names.items() if re.fullmatch(part, words(name))]
        if found:
            parts[found[0]] = mark
        elif parts:
            break  # with no hour, `min` is a minimum
    return parts if len(parts) > 2 else {}


def unnamed_calendar(columns: Mapping[T, Sequence[float]]) -> dict[T, str]:
    """The same by the values: a year, a month, a day and perhaps a time, as the first columns."""
    parts = {}
    for (column, values), mark, span in zip(
        columns.items(), _CALENDAR.values(), _SPANS, strict=False
    ):
        if not (values and set(values) <= set(span)):
            break
        parts[column] = mark
    # A reading may lie in any of these spans, but not stay put as a year does.
    steady = parts and len(set(columns[next(iter(parts))][:256])) <= 2
    return parts if len(parts) > 2 and steady else {}


def is_clock(name: str, values: Sequence[float], leading: bool, final: bool) -> bool | None:
    """Judge a column, or return None if it takes more rows.

    `leading` says that only clocks stand before it, and `final` that no more rows will come.
    """
    phrase = words(name)
    if named_as_clock(name):
        return True
    hinted = bool(_PERHAPS_CLOCK.fullmatch(phrase))
    unlikely = phrase and not hinted and not _RARELY_CLOCK.fullmatch(phrase)
    steps = [b - a for a, b in pairwise(values)]
    if values and all(_COMPACT_DATE.fullmatch(f"{value:.0f}") for value in values):
        return True
    if not values or (unlikely and values[0] < 1e12):
        numbers_rows = leading and values[:1] == [1] and set(steps) == {1}
        return numbers_rows and len(values) >= SURE_ROWS
    whole = all(value.is_integer() for value in values)
    if since_epoch(values[0]) and min(steps, default=0) >= 0:
        return True
    if hinted:
        ticks = leading and len(values) >= SURE_ROWS and min(steps) >= 0 < max(steps)
        fits, least = ticks or _rises(values, steps, 0), 2
    elif name == "t" and leading:
        fits, least = _rises(values, steps, 0) and (whole or _steady(steps, whole)), 3
    else:
        # A temperature may rise as steadily as seconds do, but it does not start from zero.
        from_zero = len(values) < 2 or 0 <= values[0] <= 5 * median(steps)
        plausible = (whole or from_zero) if leading or phrase else (whole and from_zero)
        rises = _rises(values, steps, 0 if phrase else _LEAST_SPAN)
        fits, least = plausible and rises and _steady(steps, whole), _LEAST_ROWS
    if fits and len(values) < SURE_ROWS:
        return len(values) >= least if final else None
    return fits


def seconds(text: str, day_first: bool = True) -> float | None:
    """Return a time as a number that rises with it, or None if it cannot be read."""
    if _COUNT.fullmatch(text):
        return float(text.replace(",", "."))
    try:
        moment = datetime.fromisoformat(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except ValueError:
        pass
    clock = _TIME_OF_DAY.search(text)
    hour, minute, second, half = clock.groups("0") if clock else "0000"
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "PM")
    time = 3600 * hours + 60 * int(minute) + float(second.replace(",", "."))
    date = text.replace(clock[0], " ") if clock else text
    parts = [int(part) for part in re.findall(r"\d{1,4}", date)][:3]
    if named := [i for i, name in enumerate(MONTHS.split("|"), 1) if name in date]:
        parts = [*parts[:1], named[0], *parts[1:2]]
    if len(parts) != 3:
        return time if clock else None
    if parts[0] < 32:
        parts = parts[::-1] if day_first or named else [parts[2], *parts[:2]]
    try:
        return (
            datetime(parts[0] + 2000 * (parts[0] < 100), parts[1], parts[2], tzinfo=UTC).timestamp()
            + time
        )
    except ValueError:
        return None


def only_rises(values: Sequence[float]) -> bool:
    """Whether a channel looks enough like a clock for the user to be told."""
    steps = [b - a for a, b in pairwise(values)]
    return len(values) >= SURE_ROWS and min(steps) >= 0 and median(steps) > 0


def median(values: Sequence[float]) -> float:
    """Importing that of `statistics` or of numpy costs a small gateway a megabyte."""
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced)).lower()


def since_epoch(value: float) -> bool:
    return any(9.4e8 <= value / scale < 2.2e9 for scale in (1, 1e3, 1e6, 1e9))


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
    usual = median(steps)
    slack = usual / 4 + (whole and usual >= 3)
    return sum(abs(step - usual) <= slack for step in steps) >= 0.8 * len(steps)
