"""When a source's rows were taken: by the gateway's clock, or by a recording's own."""

import copy
import math
import time
from collections.abc import Sequence

from slayer_edge.parsing.dates import Dates, mend
from slayer_edge.parsing.reader import Reader
from slayer_edge.runtime.backlog import steady_time
from slayer_edge.spans import iso

LEAST_STEP = 2.0  # seconds by which the gateway's clock must move to count as set
FRESH = 120.0  # seconds within which a pipe's dates are the present, so that time runs on
NEWEST_FIRST = "The newest row comes first, so the times are not used. Sort the rows by time."


class Clock:
    """Times are seconds since 1970. Those of a recording with no dates start at the present."""

    def __init__(self, *, live: bool, paced: bool, is_port: bool = False) -> None:
        self.live, self.is_port = live, is_port
        self.is_real = live  # the time between rows is the sensor's, not a pipe's or a disk's
        self.is_paced = live or paced  # rows come as they are sent
        self._offset = time.time() - steady_time()
        self._dates: Dates | None = None
        self._has_chosen = live
        self._start = 0.0  # added to a recording's times
        self._last = self._arrived = math.nan

    @property
    def is_dated(self) -> bool:
        """Whether its times can go in a journal."""
        return self._dates.is_dated if self._dates else self.is_paced

    @property
    def is_recording(self) -> bool:
        return self._dates is not None

    def choose(self, texts: Sequence[str] | None, reader: Reader) -> str | None:
        """Go by the first rows. Returns why their times are of no use, if that is news."""
        if self._has_chosen:
            return None
        self._has_chosen = True
        if not (texts and (dates := reader.dates(texts))):
            return None
        first, *others = mend(copy.copy(dates).read(texts[:20]), math.nan)
        if len(others) > 2 and others[-1] < first and others == sorted(others, reverse=True):
            return NEWEST_FIRST
        self._dates, self.is_real = dates, True
        self._start = 0.0 if dates.is_dated else time.time() - first
        return None

    def times(self, texts: Sequence[str] | None, count: int, arrived: float) -> list[float]:
        """Of rows that arrived at this steady time."""
        if not (self._dates and texts):
            return [arrived + self._offset] * count
        times = mend(self._dates.read(texts), self._last - self._start)
        times = [moment + self._start for moment in times] if self._start else times
        self._last = times[-1]
        self._arrived = arrived
        return times

    def times_of(self, arrivals: list[float]) -> list[float]:
        """Of live rows that arrived at these steady times."""
        return [arrived + self._offset for arrived in arrivals]

    def present(self, steady: float) -> float | None:
        """The time at this steady time. None for a recording, which has none between its rows."""
        if not self._dates:
            return steady + self._offset
        fresh = self._dates.is_dated and abs(self._arrived + self._offset - self._last) < FRESH
        return self._last + steady - self._arrived if fresh and self.is_paced else None

    def step(self) -> float:
        """How far the gateway's clock has been set since the last call, if that moves our times."""
        step = time.time() - steady_time() - self._offset
        if abs(step) < LEAST_STEP:
            return 0.0
        self._offset += step
        return 0.0 if self._dates else step

    def write(self, moment: float) -> str:
        return self._dates.write(moment - self._start) if self._dates else iso(moment)
