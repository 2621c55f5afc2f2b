"""This machine's time zone, for a browser that may be in another."""

import bisect
import functools
import time

FIRST = 946_684_800  # the year 2000
STEP = 14 * 86_400  # no zone changes twice within it
AHEAD = 2 * 365 * 86_400


def changes() -> list[tuple[int, int]]:
    """Each offset from UTC, after the time from which it holds. Both are in seconds."""
    return _changes(time.tzname, time.timezone, int(time.time() + AHEAD) // STEP * STEP)


@functools.lru_cache(maxsize=1)
def _changes(_names: object, _offset: int, last: int) -> list[tuple[int, int]]:
    found = [(0, _offset_at(FIRST))]
    for start in range(FIRST, last, STEP):
        before, after = found[-1][1], _offset_at(start + STEP)
        if after != before:
            seconds = range(start, start + STEP + 1)
            first = bisect.bisect(seconds, False, key=lambda t: _offset_at(t) != before)
            found.append((seconds[first], after))
    return found


def _offset_at(moment: int) -> int:
    return time.localtime(moment).tm_gmtoff
