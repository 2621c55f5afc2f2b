"""When the rows of a recording were taken, in bounded memory."""

from collections.abc import Callable, Sequence

import numpy as np

from slayer_edge.parsing.dates import Dates
from slayer_edge.spans import HOUR

MOST_MARKS = 8192
LONGEST_STEP_BACK = 2 * HOUR  # more than clocks change by; a longer one is rows out of order


class Calendar:
    """Keeps the times of evenly spaced rows, and of the last."""

    def __init__(self, dates_from: Callable[[Sequence[str]], Dates | None]) -> None:
        self._dates_from = dates_from
        self._dates: Dates | None = None
        self._stride = 1
        self._marks: list[tuple[int, float]] = []  # a row and its time

    def add(self, first: int, texts: Sequence[str], ends: Sequence[int]) -> None:
        """Rows from number `first`, each of which has the text at its place in `ends`."""
        self._dates = self._dates or self._dates_from(texts)
        if not (self._dates and self._dates.is_dated and len(ends)):
            return
        if self._marks and self._marks[-1][0] % self._stride:
            self._marks.pop()
        picked = sorted({*range(-first % self._stride, len(ends), self._stride), len(ends) - 1})
        times = self._dates.read([texts[ends[i]] for i in picked])
        self._marks += zip((first + i for i in picked), times, strict=True)
        while len(self._marks) > MOST_MARKS:
            self._stride *= 2
            *earlier, last = self._marks
            self._marks = [*(mark for mark in earlier if mark[0] % self._stride == 0), last]

    def table(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Rows and their times, or None unless the rows have dates that go forward."""
        rows, times = np.reshape([m for m in self._marks if np.isfinite(m[1])], (-1, 2)).T
        if len(rows) < max(2, len(self._marks) / 2):
            return None
        forward = np.maximum.accumulate(times)
        if (forward - times).max() > LONGEST_STEP_BACK or forward[-1] - forward[0] < 2:
            return None
        return rows, forward
