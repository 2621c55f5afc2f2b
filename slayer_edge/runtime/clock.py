"""When a source's samples were taken."""

import time
from collections.abc import Sequence
from datetime import datetime

OVERDUE_SECONDS = 30.0


class Clock:
    """A sensor goes by this machine's clock, and a recording by its own dates, if it has any."""

    def __init__(self, *, live: bool, piped: bool) -> None:
        self.now = time.time()  # of the last row that was passed
        self._live, self._paced = live, live or piped
        self._dates: Sequence[str] | None = None
        self._arrived = time.monotonic()
        self._waits = 0.0, 0.0
        self._interrupted = True
        self._row_seconds = 0.0
        self._row = 0

    @property
    def is_exact(self) -> bool:
        """False where it only measures how fast a pipe or a disk delivered the rows."""
        return self._live or self._dates is not None

    def is_overdue(self, now: float, least_gap: float | None = None) -> bool:
        """Whether rows have stayed away for much longer than the last two times."""
        return now - self._arrived > max(least_gap or OVERDUE_SECONDS, 3 * max(self._waits))

    def interrupt(self) -> None:
        """The time until the next rows belongs to no state."""
        self._interrupted = True

    def arrive(self, rows: int, times: Sequence[str] | None) -> None:
        # Monotonic, as a gateway with no battery sets its clock while we run.
        before, self._arrived = self._arrived, time.monotonic()
        waited = self._arrived - before if self._paced and not self._interrupted else 0.0
        self._waits, self._interrupted = (self._waits[1], self._arrived - before), False
        self._row, self._row_seconds = 0, waited / max(rows, 1)
        first = _date(times[0]) if times and not self._live else None
        if first is None and self._dates is None:
            self.now = time.time() - waited
        elif times:
            self.now = first if first is not None and self._dates is None else self.now
            self._dates = times

    def pass_rows(self, stop: int) -> float:
        """Move on to just after row `stop - 1` of those that arrived. Returns the seconds."""
        before, rows, self._row = self.now, stop - self._row, stop
        if self._dates is None:
            self.now += rows * self._row_seconds
        elif 0 < stop <= len(self._dates):
            self.now = _date(self._dates[stop - 1]) or before
        return max(self.now - before, 0.0)


def _date(text: str) -> float | None:
    try:
        return datetime.fromisoformat(text).timestamp() if ":" in text else None
    except (ValueError, OverflowError, OSError):
        return None
