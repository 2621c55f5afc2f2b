"""The levels of a window of rows: each channel's mean, RMS about it, and peak to peak.

They serve windows too short for core/spectrum.py, and the models that were saved with them.
"""

from math import sqrt
from typing import Any, TypeAlias

Floats: TypeAlias = Any  # a numpy array, an array.array or a memoryview
Ints: TypeAlias = Any

LEVEL_FEATURES = 3  # for each channel
LEVEL_SUMS = 5  # values kept for each channel, after the count of rows in sums[0]


def slide_levels(
    size: int, channels: int, sums: Floats, readings: Floats, start: int, features: Floats, to: int
) -> bool:
    """Add `readings[start:]`. When that fills a window, write `features[to:]` and return True."""
    count = sums[0] + 1.0
    full = count >= size
    for j in range(channels):
        at = 1 + j * LEVEL_SUMS
        if count == 1.0:
            sums[at] = readings[start + j]
            for i in range(1, LEVEL_SUMS):
                sums[at + i] = 0.0
        # Welford's update about the first reading: a large offset then costs no precision.
        value = readings[start + j] - sums[at]
        change = value - sums[at + 1]
        sums[at + 1] += change / count
        sums[at + 2] += change * (value - sums[at + 1])
        sums[at + 3] = min(sums[at + 3], value)
        sums[at + 4] = max(sums[at + 4], value)
        if full:
            out = to + j * LEVEL_FEATURES
            features[out] = sums[at] + sums[at + 1]
            features[out + 1] = sqrt(max(sums[at + 2], 0.0) / count)
            features[out + 2] = sums[at + 4] - sums[at + 3]
    sums[0] = count
    if full:
        sums[0] = 0.0
    return full


def slide_levels_block(
    size: int, channels: int, sums: Floats, readings: Floats, rows: int, features: Floats
) -> None:
    to = 0
    for i in range(rows):
        if slide_levels(size, channels, sums, readings, i * channels, features, to):
            to += LEVEL_FEATURES * channels
