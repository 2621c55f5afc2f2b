"""A set of stretches of time. Each includes its start and not its end."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator

import numpy as np

Interval = tuple[float, float]
TOUCHING = 1e-5  # seconds: times that differ by less differ only by rounding


def closed(since: float, until: float) -> Interval:
    return since, math.nextafter(until, math.inf)


class Intervals:
    def __init__(self, intervals: Iterable[Interval] = ()) -> None:
        self._edges: list[float] = []  # a start, an end, a start...
        for since, until in sorted(intervals):
            if self._edges and since <= self._edges[-1] + TOUCHING:
                self._edges[-1] = max(self._edges[-1], until)
            else:
                self._edges += since, until

    def __iter__(self) -> Iterator[Interval]:
        return zip(self._edges[::2], self._edges[1::2], strict=True)

    def __contains__(self, time: float) -> bool:
        return bisect_right(self._edges, time) % 2 == 1

    def lacks(self, times: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._edges, times, "right") % 2 == 0

    def gaps(self, since: float, until: float) -> list[Interval]:
        """The parts of a stretch that are not in the set."""
        first, last = bisect_right(self._edges, since), bisect_right(self._edges, until)
        edges = [since, *self._edges[first:last], until][first % 2 :]
        return [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=False) if b - a > TOUCHING]
