"""Cuts raw rows into windows, each of which is one sample. A size of 1 leaves rows as they are."""

from collections.abc import Sequence

import numpy as np

from slayer_edge.core.window import WINDOW_SUMS, slide_block
from slayer_edge.errors import SlayerError
from slayer_edge.model.engine import kernel
from slayer_edge.model.method import Label, Labels
from slayer_edge.profiles import Profile

FEATURES = ("mean", "rms", "peak_to_peak")
LARGEST_WINDOW = 1_000_000  # a board counts rows in a float


class Windows:
    def __init__(self, size: int) -> None:
        if not isinstance(size, int) or not 1 <= size <= LARGEST_WINDOW:
            raise SlayerError(f"A window holds from 1 to {LARGEST_WINDOW} rows, not {size!r}.")
        self.size = size
        self.sums = np.zeros(1)  # as core/window.py keeps them
        self.seen: list[Label] = []  # up to two different labels in the open window

    def names(self, channels: Sequence[str]) -> tuple[str, ...]:
        if self.size == 1:
            return tuple(channels)
        return tuple(f"{channel}.{feature}" for channel in channels for feature in FEATURES)

    def cut(
        self, x: np.ndarray, labels: Labels | None, profile: Profile
    ) -> tuple[np.ndarray, Labels | None, Sequence[int]]:
        """The features and label of each window that these rows complete, and its last row."""
        if self.size == 1:
            return x, labels, range(len(x))
        if len(self.sums) == 1 and len(x):
            self.sums = np.zeros(1 + WINDOW_SUMS * x.shape[1])
        ends = range(self.size - 1 - int(self.sums[0]), len(x), self.size)
        features = np.empty((len(ends), len(FEATURES) * x.shape[1]))
        if len(x):
            kernel(slide_block, profile)(self.sums, self.size, x.ravel(), features.ravel())
        if labels is None and not self.seen:
            return features, None, ends
        return features, self._labels(labels or [None] * len(x), ends), ends

    def _labels(self, labels: Labels, ends: range) -> Labels:
        """A window that spans two labels has none."""
        result = []
        for i, label in enumerate(labels):
            if label is not None and label not in self.seen and len(self.seen) < 2:
                self.seen.append(label)
            if i in ends:
                result.append(self.seen[0] if len(self.seen) == 1 else None)
                self.seen = []
        return result

    def restore(self, sums: np.ndarray, seen: list[Label], channels: int) -> None:
        if len(sums) not in (1, 1 + WINDOW_SUMS * channels) or sums[0] not in range(self.size):
            raise ValueError("the open window is for other channels")
        self.sums, self.seen = sums.astype(np.float64), list(seen)
