"""Lays out the frames and bands of a window, as the arrays that core/spectrum.py reads."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from slayer_edge.core import spectrum as S

LONGEST_FRAME = 256
LARGEST_STRIDE = 16
HANDOVER_BIN = 4  # of a frame; the slow frame serves below it
BAND_RATIO = 1.25  # from one band to the next, high up
KNEE = 4  # in bins of the longest frame; below it, bands are evenly spaced


@dataclass(frozen=True)
class Bands:
    """Frequencies are in cycles a row: times the sample rate, they are in Hz."""

    plan: np.ndarray
    tables: np.ndarray
    centres: np.ndarray
    edges: np.ndarray  # one more than there are bands

    @property
    def sums_length(self) -> int:
        return 1 + int(self.plan[S.WINDOW_CHANNELS] * self.plan[S.RECORD])

    @property
    def work_length(self) -> int:
        return int(self.plan[S.POINTS])


@functools.lru_cache(maxsize=16)
def bands_for(size: int, channels: int) -> Bands:
    """Saved models depend on every number here. To change one, add a feature set."""
    frames = math.ceil(size / LONGEST_FRAME)
    rows = size // frames
    stride = frames // math.ceil(frames / LARGEST_STRIDE)
    points = 1 << (rows - 1).bit_length()
    first_bin = HANDOVER_BIN if stride > 1 else 1
    slow_bins = math.ceil((first_bin - 0.5) * stride) if stride > 1 else 0

    knee, lowest, highest = KNEE / (rows * stride), 1 / (rows * stride), 0.5
    width = math.log((highest + knee) / (lowest + knee))
    count = 1 + round(width / math.log(BAND_RATIO))
    bins = np.r_[np.arange(slow_bins) / stride, np.arange(points // 2)] / points
    places = np.log((bins + knee) / (lowest + knee)) / width * (count - 1)
    marks = (lowest + knee) * np.exp(np.arange(-1, 2 * count) / 2 * width / (count - 1)) - knee

    angles = 2 * np.pi * np.arange(points // 2) / points
    taper = np.sin(np.pi * (np.arange(rows) + 0.5) / rows) ** 2
    taper *= math.sqrt(2 / (points * (taper**2).sum()))  # the bins add up to the signal's power
    digits = points.bit_length() - 2
    order = [2 * int(f"{i:0{digits}b}"[::-1], 2) for i in range(points // 2)]

    record = S.POWERS + count + rows + (rows + 1) * (stride > 1)
    sizes = [size, channels, rows, frames, stride, points, count, slow_bins, first_bin, record]
    tables = np.r_[np.c_[np.cos(angles), np.sin(angles)].ravel(), taper, np.maximum(places, 0)]
    edges = np.clip(marks[::2], 0, highest)
    return Bands(np.array(sizes + order, np.int32), tables, marks[1::2], edges)
