"""Turns the times of a recording, as they were written, into seconds."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from itertools import islice

import numpy as np

from slayer_edge.parsing.clocks import seconds, since_epoch, words
from slayer_edge.spans import DAY, iso

_UNITS = {
    r"ms|msecs?|millis|milliseconds?": 1e-3,
    r"[uµ]s|usecs?|micros|microseconds?": 1e-6,
    r"ns|nanoseconds?": 1e-9,
    r"s|secs?|seconds?": 1.0,
    r"min|minutes": 60.0,
    r"hours": 3600.0,
}
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")
_SHORT_DATE = r"(?<![\d:./-])(\d\d?)[./-](\d\d?)[./-](\d\d(?:\d\d)?)(?![\d.:])"
_OFFSET = re.compile(r"(?:(?<=:\d\d)|(?<=\.\d{3})|(?<=M)|(?<=UTC)|(?<=GMT)) ?([-+]\d\d):?(\d\d)$")
STEP_BACK = 60.0  # seconds. A row that is earlier by less is only out of order.
LONGEST_GAP = 365 * DAY  # A longer one is a clock that has been set, as from 1970.
_YEARS = range(1970, 2200)
_SCANNED_BLOCKS = 4096  # of a file, for a date that shows whether its day or its month comes first
AMBIGUOUS = (
    "A date such as {!r} may have its day or its month first, so only the time between rows is "
    "used. Write dates as in 2026-03-01 to have them reported."
)


class Dates:
    """The first time sets the form. `title` is the clock's name, which may hold its unit.

    If `is_dated`, the seconds count from 1970, in the local zone unless the times name one. A
    counter, or a number with no unit, is no clock at all: then `is_clock` is False.
    """

    def __init__(
        self,
        first: str,
        title: str = "",
        whole: Callable[[], Iterable[bytes]] | None = None,
        report: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.is_clock = self.is_dated = True
        self._last = -math.inf
        self._day_first: bool | None = True
        self._is_year_first = False  # and of two digits
        self._unit: float | None = None  # of a number
        self._written_like: datetime | None = None
        self._read: Callable[[str], float] = self._read_written
        if _NUMBER.fullmatch(first):
            self._choose_unit(first, words(title))
        elif not math.isnan(self._attempt(self._read_iso, first)):
            self._read, self._written_like = self._read_iso, datetime.fromisoformat(first)
        elif not (readings := _either_way(first)):
            self.is_clock = self.is_dated = False
        elif 0 <= readings[0] < 5 * DAY:  # a time of day, or the time since the start
            self.is_dated = False
        elif re.search(_SHORT_DATE, first):
            dates = _short_dates(first, whole)
            self._is_year_first = _is_year_first(first, dates)
            self._day_first = self._is_year_first or _is_day_first(first, dates)
            if self._day_first is None:
                self.is_dated = False
                report(AMBIGUOUS.format(first))

    def read(self, texts: Sequence[str]) -> list[float]:
        """In the order of the rows. NaN for one that cannot be read."""
        times, last_text, time = [], None, math.nan
        for text in texts:
            if text != last_text:
                last_text, time = text, self._attempt(self._read, text)
                self._last = self._last if math.isnan(time) else time
            times.append(time)
        return times

    def write(self, time: float) -> str:
        """As ISO 8601, in the input's zone or with none. With no date, as the input has it."""
        if like := self._written_like:
            moment = datetime.fromtimestamp(round(time, 3), like.tzinfo)
            return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds")
        if self.is_dated:
            return iso(time)
        if self._unit:
            return f"{time / self._unit:.15g}"
        return datetime.fromtimestamp(time, UTC).time().isoformat("milliseconds")

    def _choose_unit(self, first: str, title: str) -> None:
        value, self._read = float(first.replace(",", ".")), self._read_number
        if re.fullmatch(r"(?:19|20)\d{12}", first):
            self._read = lambda text: self._read_iso(f"{text[:8]}T{text[8:]}")
        elif since_epoch(value) and not re.fullmatch(r"millis|micros|.*ticks?", title):
            self._unit = 1e-3 ** round(math.log(value / 1.5e9, 1000))
        else:
            named = (unit for name, unit in _UNITS.items() if re.search(rf"\b({name})$", title))
            self._unit, self.is_dated = next(named, None), False
            self.is_clock = self._unit is not None

    @staticmethod
    def _attempt(read: Callable[[str], float], text: str) -> float:
        try:
            return read(text)
        except (ValueError, OverflowError, OSError):
            return math.nan

    def _read_number(self, text: str) -> float:
        time = float(text.replace(",", ".")) * (self._unit or 1.0)
        return time if 0 <= time < 7e9 else math.nan

    def _read_iso(self, text: str) -> float:
        return self._in_zone(datetime.fromisoformat(text))

    def _read_written(self, text: str) -> float:
        offset = _OFFSET.search(text)
        text = "20" * self._is_year_first + text[: offset.start() if offset else None]
        values = _either_way(text, (True, False) if self._day_first is None else [self._day_first])
        time = min(values, key=lambda value: abs(value - self._last))
        if self.is_dated:
            moment = datetime.fromtimestamp(time, UTC)
            if offset:
                return self._in_zone(
                    datetime.fromisoformat(f"{moment:%FT%T.%f}{offset[1]}:{offset[2]}")
                )
            return self._in_zone(
                moment if re.search("UTC|GMT$|Z$", text) else moment.replace(tzinfo=None)
            )
        if self._day_first is not None and time < self._last - DAY / 2:  # past midnight
            time += DAY * round((self._last - time) / DAY)
        return time

    def _in_zone(self, moment: datetime) -> float:
        if moment.year not in _YEARS:
            return math.nan
        time = moment.timestamp()
        if time < self._last and not moment.tzinfo:  # perhaps the hour that autumn repeats
            return moment.replace(fold=1).timestamp()
        return time


def _either_way(text: str, ways: Sequence[bool] = (True, False)) -> list[float]:
    return [value for day_first in ways if (value := seconds(text, day_first)) is not None]


def _short_dates(first: str, whole: Callable[[], Iterable[bytes]] | None) -> set[tuple[str, ...]]:
    dates = set(re.findall(_SHORT_DATE, first))
    for block in islice(whole(), _SCANNED_BLOCKS) if whole else ():
        whole_lines = block[block.find(b"\n") + 1 : block.rfind(b"\n") + 1].replace(b"\0", b"")
        dates.update(re.findall(_SHORT_DATE, whole_lines.decode("latin-1")))
    return dates


def _is_year_first(first: str, dates: set[tuple[str, ...]]) -> bool:
    """As in 26-03-13 and 26-03-14."""
    fitting = [date for date in dates if 1 <= int(date[1]) <= 12 and 1 <= int(date[2]) <= 31]
    years, months, days = (len({date[i] for date in fitting}) for i in range(3))
    is_likely = (
        2 * len(fitting) > len(dates) and days >= months and days > years + (len(dates) > 31)
    )
    return is_likely and bool(re.match(r"\d\d([./-])\d\d\1\d\d\b", first))


def _is_day_first(first: str, dates: set[tuple[str, ...]]) -> bool | None:
    """By a number over 12, or else by which of the two moves from one date to the next."""
    if len(dates) == 1 and re.match(r"\d\d-\d\d-\d\d\b", first):
        return None  # even the year may come first
    lefts, rights = ({int(date[i]) for date in dates} for i in (0, 1))
    if max(lefts) > 12 or max(rights) > 12:
        return max(lefts) > 12
    if len(lefts) != len(rights):
        return len(lefts) > len(rights)
    if lefts == rights or re.search(r"\d\.\d\d?\.\d", first):
        return True
    return False if re.search("[AP]M", first) else None


def mend(times: list[float], last: float) -> list[float]:
    """Give a row whose time is unreadable, or far out of line with both neighbours, the one before.

    `last` is the time before these, or NaN. Rows from before a clock was set move up to the rest.
    """
    steps = np.diff(times, prepend=times[0] if math.isnan(last) else last)
    if np.all((steps > -STEP_BACK) & (steps < LONGEST_GAP)):
        return times
    for i, time in enumerate(times):
        after = next((t for t in times[i + 1 : i + 20] if t == t), math.nan)
        if math.isnan(last):  # the first row has only the next two to agree with
            is_odd = time > after + STEP_BACK and all(
                after <= t < time for t in times[i + 2 : i + 3]
            )
            last = after if is_odd or math.isnan(time) else time
        is_stray = last <= after and not last - STEP_BACK <= time <= after + STEP_BACK
        if is_stray or math.isnan(time):
            times[i] = last
        elif time - last > LONGEST_GAP:
            times[:i] = [earlier + time - last for earlier in times[:i]]
        last = times[i]
    return times
