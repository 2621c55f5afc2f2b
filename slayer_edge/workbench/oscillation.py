"""Notices a raw oscillating signal, which needs a window."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slayer_edge.model.calibration import ENOUGH_ROWS, Examples

_FEWEST_ROWS = 128
_REBOUND = -0.3  # the correlation with half a cycle earlier; noise and wander stay above it
_CYCLES = 4  # that a window should hold, at least
_USUAL_WINDOW = 256
_SHORTEST_WINDOW = 32


@dataclass(frozen=True)
class Oscillation:
    channel: str
    period: int  # in rows, roughly

    def __str__(self) -> str:
        return f"{self.channel} swings like a raw vibration, so single rows say little."

    def window(self, rows: int | None = None) -> int:
        """Shorter than usual if a class has only so many `rows` to fill enough windows."""
        size = max(_USUAL_WINDOW, 1 << (_CYCLES * self.period - 1).bit_length())
        shortest = max(_SHORTEST_WINDOW, 2 * self.period)
        while rows and size * ENOUGH_ROWS > rows and size // 2 >= shortest:
            size //= 2
        return size


def find_oscillation(examples: Examples, channels: Sequence[str]) -> Oscillation | None:
    """The slowest swing of any class, if the examples are single rows."""
    if examples.window > 1:
        return None
    classes = [examples.latest(name, 4096) for name in examples.seen]
    gaps = np.ptp([rows.mean(axis=0) for rows in classes], axis=0)
    found = [
        Oscillation(channel, period)
        for rows in classes
        for channel, values, gap in zip(channels, rows.T, gaps, strict=True)
        # Where the levels differ by more than the ripple, single rows do well.
        if gap < 2 * values.std() and (period := _period(values))
    ]
    return max(found, key=lambda swing: swing.period, default=None)


def _period(values: np.ndarray) -> int:
    """Twice the lag at which the signal first opposes itself, or 0 if it does not."""
    count = len(values)
    if count < _FEWEST_ROWS or not np.ptp(values):
        return 0
    values = np.clip(values, *np.quantile(values, [0.01, 0.99]))
    power = np.abs(np.fft.rfft(values - values.mean(), 2 * count)) ** 2
    likeness = np.fft.irfft(power)[: count // 16]
    likeness /= max(likeness[0], 1e-300)
    # Slow wander has few independent values, and opposes itself by chance.
    chance = np.sqrt((2 * np.cumsum(likeness**2) - 1).clip(0) / count)
    opposed = np.flatnonzero(likeness < np.minimum(_REBOUND, -4 * chance))
    if not len(opposed):
        return 0
    lag = int(opposed[0])
    return 2 * (lag + int(likeness[lag : 2 * lag].argmin()))
