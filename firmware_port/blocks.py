"""A window's frames through ulab's FFT and `dot`. Exported as slayer_ulab.

`add_frames` stands in for the function of that name in core/spectrum.py, on the same sums.
"""

from array import array
from typing import Any

from ulab import numpy as np

from firmware_port.model import CHANNEL_COUNT, SUMS_LENGTH
from slayer_edge.core.defaults import LARGEST_READING
from slayer_edge.core.spectrum import (
    BANDS,
    FIRST_BIN,
    FIRST_READING,
    FRAME_ROWS,
    FRAMES,
    LARGEST_SWING,
    LAST_VALUE,
    POINTS,
    POWERS,
    RECORD,
    SLOW_BINS,
    STRIDE,
    merge_levels,
    merge_steps,
    open_record,
)
from slayer_edge.core.window import Floats, Ints


class Blocks:
    def __init__(self, plan: Ints, tables: Floats) -> None:
        self.plan = plan
        # One piece of memory for both, in the firmware's precision.
        self.sums = array("f" if np.zeros(1).itemsize == 4 else "d", range(SUMS_LENGTH))
        self.view = np.frombuffer(self.sums)
        points, stride, slow_bins = plan[POINTS], plan[STRIDE], plan[SLOW_BINS]
        places = points + plan[FRAME_ROWS]
        self.taper = np.array(tables[points:places])
        self.padded = np.zeros(points)
        self.shares = self.weigh(tables[places + slow_bins :], plan[FIRST_BIN], plan[FRAMES])
        if stride > 1:
            self.slow_shares = self.weigh(tables[places:][:slow_bins], 1, plan[FRAMES] // stride)
            self.triangle = (stride - abs(np.array(range(-stride, stride + 1)))) / stride**2

    def weigh(self, places: Floats, first: int, frames: int) -> Any:
        """The matrix that takes one frame's bins to the window's bands."""
        shares = np.zeros((self.plan[BANDS], len(places)))
        for k in range(first, len(places)):
            band = int(places[k])
            shares[band, k] = (band + 1 - places[k]) / frames
            shares[band + 1, k] = (places[k] - band) / frames
        return shares

    def as_table(self, rows: Any) -> Any:
        """None unless every row is in order."""
        if not len(rows):
            return None
        # ulab takes rows of unequal length without a word, and writes past its array.
        for row in () if type(rows) is np.ndarray else rows:
            if len(row) != CHANNEL_COUNT:
                return None
        table = np.array(rows)
        in_order = table.shape == (len(rows), CHANNEL_COUNT)
        return table if in_order and np.sum(abs(table)) <= LARGEST_READING else None

    def store_rows(self, table: Any) -> None:
        plan = self.plan
        at = 1 + POWERS + plan[BANDS] + int(self.sums[0]) % plan[FRAME_ROWS]
        for j in range(CHANNEL_COUNT):
            self.view[at : at + len(table)] = table[:, j]
            at += plan[RECORD]
        self.sums[0] += len(table)

    def add_frames(self) -> None:
        plan, sums = self.plan, self.sums
        rows, stride = plan[FRAME_ROWS], plan[STRIDE]
        before = int(sums[0]) // rows - 1
        for j in range(CHANNEL_COUNT):
            at = 1 + j * plan[RECORD]
            frame = at + POWERS + plan[BANDS]
            if before == 0:
                open_record(plan, sums, at)
            values = self.view[frame : frame + rows] - sums[at + FIRST_READING]
            if np.max(values) > LARGEST_SWING or np.min(values) < -LARGEST_SWING:
                values = np.clip(values, -LARGEST_SWING, LARGEST_SWING)
            mean = np.mean(values)
            centred = values - mean
            merge_levels(rows, before, sums, at, mean, np.dot(centred, centred))
            steps, first = np.diff(values), (values[0] - sums[at + LAST_VALUE]) ** 2
            largest = max(first, np.max(steps) ** 2, np.min(steps) ** 2)
            merge_steps(sums, at, values[-1], first + np.dot(steps, steps), largest)
            powers = self.view[at + POWERS : frame]
            powers += self.bands(centred, self.shares)
            if stride > 1:
                slow = self.view[frame + rows : frame + 2 * rows + 1]
                self.thin(values, before % stride, slow)
                if before % stride == stride - 1:
                    powers += self.bands(slow[:rows] - np.mean(slow[:rows]), self.slow_shares)

    def bands(self, centred: Any, shares: Any) -> Any:
        """This uses `centred` up, as each new array costs about as much as the FFT."""
        centred *= self.taper
        if len(centred) < len(self.padded):
            self.padded[: len(centred)] = centred
            centred = self.padded
        bins, count = np.fft.fft(centred), shares.shape[1]
        if type(bins) is tuple:  # ulab is built to give either a pair of arrays or a complex one
            real, imaginary = bins[0][:count], bins[1][:count]
            return np.dot(shares, real * real + imaginary * imaginary)
        power = abs(bins)[:count]
        power *= power
        return np.dot(shares, power)

    def thin(self, values: Any, part: int, slow: Any) -> None:
        stride = self.plan[STRIDE]
        if part == 0:
            slow[:] = 0
        to, past = divmod(part * len(values), stride)
        thinned = np.convolve(values, self.triangle)[stride - past :: stride]
        count = min(len(thinned), len(slow) - to)
        slow[to : to + count] = slow[to : to + count] + thinned[:count]
