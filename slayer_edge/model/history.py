"""Calibration rows with their times. A reading holds until the next, and weighs by that."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from slayer_edge.model.method import Label, Labels
from slayer_edge.spans import DAY

FINEST_GAP = 1.0  # seconds. Below this, gaps tell more of a buffer than of the sensor.
LOOKS_EVERY = 5.0  # seconds at most, for a sensor that reports only when its reading changes
TICKS = 500  # rows of each class, where they are drawn by their weight
BEATS_MISSED = 3.0  # by a sensor that reports by the clock, before it counts as dead
CHANGES_MISSED = 8.0  # times the longest gap, for one that reports on change


@dataclass(frozen=True)
class History:
    """Labelled rows, in their order."""

    x: np.ndarray
    labels: list[Label]
    holds: np.ndarray  # seconds
    breaks: np.ndarray  # whether time is left out, or unknown, just before the row
    gaps: np.ndarray  # seconds between the sensor's reports, labelled or not

    @classmethod
    def of(cls, x: np.ndarray, labels: Labels, times: np.ndarray) -> Self:
        """A row of NaN says that the sensor went away. Where times fall, another piece begins."""
        steps, present = np.diff(times, append=np.nan), ~np.isnan(x[:, 0])
        known = present & (steps >= 0) & (steps < 365 * DAY)
        last = np.median(steps[known]) if known.any() else FINEST_GAP
        kept = present & np.array([label is not None for label in labels], bool)
        breaks = ~np.r_[False, (kept & known)[:-1]]
        names = np.array(labels, object)[kept].tolist()
        return cls(x[kept], names, np.where(known, steps, last)[kept], breaks[kept], steps[known])

    @cached_property
    def classes(self) -> list[Label]:
        return list(dict.fromkeys(self.labels))

    @cached_property
    def y(self) -> np.ndarray:
        numbers = {label: c for c, label in enumerate(self.classes)}
        return np.array([numbers[label] for label in self.labels])

    @cached_property
    def runs(self) -> list[slice]:
        starts = np.flatnonzero(self.breaks | (np.diff(self.y, prepend=-1) != 0)).tolist()
        return [slice(*ends) for ends in zip(starts, [*starts[1:], len(self.y)], strict=True)]

    @cached_property
    def is_regular(self) -> bool:
        """Whether every class was read by one clock, and not when its readings changed."""
        holds = np.maximum(self.holds, FINEST_GAP)
        usual = np.median(holds)
        odd = (self.holds > 0) & ((holds > 3 * usual) | (holds < usual / 3))
        rows = np.bincount(self.y)
        steady = np.ptp(holds) < 0.2 * usual  # a few rows must agree more closely
        return bool(np.all(np.bincount(self.y, odd) <= 0.1 * rows) and (steady or rows.min() >= 10))

    @cached_property
    def weights(self) -> np.ndarray:
        """Seconds. By one clock, a long gap is the logger's fault and adds nothing."""
        if self.is_regular:
            return np.full(len(self.y), np.minimum(self.holds, 3 * self.pace).mean() + 1e-9)
        return self.holds + 1e-9

    @cached_property
    def pace(self) -> float:
        """A sensor that reports on change looks far more often than it reports."""
        holds = self.holds[self.holds > 0] if self.holds.any() else np.ones(1)
        pace = np.median(holds) if self.is_regular else min(holds.min(), LOOKS_EVERY)
        return float(max(pace, FINEST_GAP))

    @property
    def silence(self) -> float | None:
        """Never under the longest gap, but for those between the sittings of a steady logger."""
        gaps = np.sort(self.gaps)
        if self.is_regular:
            ends = self.holds[[run.stop - 1 for run in self.runs]]
            gaps = gaps[~np.isin(gaps, ends[ends > 3 * max(np.median(self.holds), FINEST_GAP)])]
        if not gaps.any():
            return None
        if self.is_regular:
            beat = np.quantile(gaps, 0.9)
        elif len(gaps) > 12 and gaps[-3] < 1.2 * gaps[-12]:  # a heartbeat, less two outages
            beat = gaps[-3]
        else:
            return float(CHANGES_MISSED * gaps[-1])
        return float(max(BEATS_MISSED * beat, 1.5 * gaps[-1]))

    @property
    def rate(self) -> float | None:
        """Rows a second. A clock may be coarser than the rows, so it takes the mean gap."""
        gaps = self.gaps[self.gaps <= 3 * self.pace]
        return float(1 / gaps.mean()) if np.count_nonzero(gaps) >= 20 else None

    def quantiles(self, values: np.ndarray, rows: np.ndarray, shares: list[float]) -> np.ndarray:
        """Of the values at these rows, by time."""
        order = np.argsort(values[rows])
        total = np.cumsum(self.weights[rows][order])
        places = np.searchsorted(total, np.multiply(shares, total[-1]))
        return values[rows][order][np.minimum(places, len(order) - 1)]

    def sampled(self, rows: np.ndarray, room: int) -> np.ndarray:
        """Among these rows, at most `room` that a steady clock would have read, or read last."""
        count = room // len(self.classes)
        chosen = []
        for c in range(len(self.classes)):
            own = np.flatnonzero(rows & (self.y == c))
            if self.is_regular:
                chosen.append(own[-count:] if np.count_nonzero(rows) > room else own)
            else:
                total = np.cumsum(self.weights[own])
                ticks = (np.arange(min(count, TICKS)) + 0.5) / min(count, TICKS)
                chosen.append(own[np.searchsorted(total, ticks * total[-1])])
        return np.sort(np.concatenate(chosen))
