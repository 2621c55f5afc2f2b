"""Cuts raw rows into windows, each of which is one sample. A size of 1 leaves rows as they are."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from slayer_edge.compiler.engine import kernel
from slayer_edge.core import spectrum as S
from slayer_edge.core.window import LEVEL_SUMS, slide_levels_block
from slayer_edge.errors import SlayerError
from slayer_edge.model.bands import Bands, bands_for
from slayer_edge.model.method import Label, Labels
from slayer_edge.profiles import Profile

LEVELS, SPECTRUM = "levels", "spectrum"  # the feature sets; format 1 knew only the first
SHORTEST_SPECTRUM = 16  # rows
LARGEST_WINDOW = 1_000_000  # a board counts rows in a float

# How far features stray on a machine that has not changed its state.
LOUDNESS_SPREAD = 0.25  # of a log RMS: a mount that settles, or a speed that is 5% off
KNOCKS_SPREAD = 0.1
TILT = 0.15  # radians
OFFSET = 0.5  # of a channel's RMS


class Windows:
    """`feature_set` is saved with a model. A new model leaves it out, and gets the best.

    `rate` is in rows a second. It only serves to name bands in Hz.
    """

    def __init__(
        self, size: int, feature_set: str | None = None, rate: float | None = None
    ) -> None:
        if not isinstance(size, int) or not 1 <= size <= LARGEST_WINDOW:
            raise SlayerError(f"A window holds from 1 to {LARGEST_WINDOW} rows, not {size!r}.")
        if rate is not None and not (isinstance(rate, int | float) and 0 < rate <= 1e12):
            raise SlayerError(f"The rate is a number of rows a second, not {rate!r}.")
        best = SPECTRUM if size >= SHORTEST_SPECTRUM else LEVELS
        if feature_set not in (None, LEVELS, best):
            raise ValueError(f"a window of {size} rows has no feature set {feature_set!r}")
        self.size, self.rate = size, rate
        self.feature_set = feature_set or best
        self.sums = np.zeros(1)  # the open window, as the core keeps it
        self.seen: list[Label] = []  # up to two different labels in the open window

    def fresh(self) -> Self:
        """The same features, with no open window."""
        return type(self)(self.size, self.feature_set, self.rate)

    def bands(self, channels: int = 1) -> Bands | None:
        return bands_for(self.size, channels) if self.feature_set == SPECTRUM else None

    @property
    def kinds(self) -> tuple[str, ...]:
        """The features of one channel."""
        if bands := self.bands():
            return ("mean", "rms", "knocks", *(f"band{b + 1}" for b in range(len(bands.centres))))
        return ("mean", "rms", "peak_to_peak") if self.size > 1 else ("",)

    def names(self, channels: Sequence[str]) -> tuple[str, ...]:
        if self.size == 1:
            return tuple(channels)
        return tuple(f"{channel}.{kind}" for channel in channels for kind in self.kinds)

    def in_units(self, features: np.ndarray) -> np.ndarray:
        """Features with their logs undone: in the sensor's units, and knocks as a ratio."""
        values = np.array(features, float)
        if self.feature_set == SPECTRUM:
            is_log = np.arange(values.shape[-1]) % len(self.kinds) != S.MEAN_FEATURE
            values[..., is_log] = np.exp(np.minimum(values[..., is_log], 100))
        return values

    def fixed_spreads(self) -> np.ndarray:
        """Those `least_spreads` of one channel's features that no readings are needed for."""
        spreads = np.zeros(len(self.kinds))
        if self.feature_set == SPECTRUM:
            spreads[S.RMS_FEATURE :] = LOUDNESS_SPREAD
            spreads[S.KNOCKS_FEATURE] = KNOCKS_SPREAD
        return spreads

    def least_spreads(self, features: np.ndarray, one_class: bool = False) -> np.ndarray:
        """For each feature, the least standard deviation that calibration should assume.

        `features` has a row for each calibration sample, of all classes, as `cut` gave them. Add
        the squares of the result to the diagonal of the within-class covariance. A minute of
        calibration cannot show how a spectrum strays over months, so without this a small change
        of speed or a tilted mount makes every sample unknown. Only a spectrum has any but zeros.

        The mean of a channel that shakes is mostly gravity, so it is allowed a tilt. The mean of
        any other channel is its signal. With no classes to tell apart, it may stray within the
        channel's own swing: the mean of a window is far steadier than a sensor's offset.
        """
        if self.feature_set != SPECTRUM:
            return np.zeros(features.shape[1])
        by_channel = features.reshape(len(features), -1, len(self.kinds))
        spreads = np.tile(self.fixed_spreads(), (by_channel.shape[1], 1))
        spreads[:, S.MEAN_FEATURE] = self._tilts(by_channel)
        if one_class:
            swing = np.exp(np.median(by_channel[..., S.RMS_FEATURE], axis=0))
            spreads[:, S.MEAN_FEATURE] = np.maximum(spreads[:, S.MEAN_FEATURE], OFFSET * swing)
        return spreads.ravel()

    def _tilts(self, by_channel: np.ndarray) -> np.ndarray:
        """How far each channel's mean may stray: 0 unless the channel shakes."""
        quiet, loud = np.quantile(by_channel[..., S.RMS_FEATURE], [0.1, 0.9], axis=0)
        low, mean, high = np.quantile(by_channel[..., S.MEAN_FEATURE], [0.1, 0.5, 0.9], axis=0)
        swing = np.exp(loud)
        stays = high - low < 3 * swing  # a mean that moves further than that is a signal
        loudness_varies = loud - quiet > LOUDNESS_SPREAD + 3 / np.sqrt(self.size)
        shakes = stays & (loudness_varies | self._has_tone(by_channel))
        # An axis that shows only noise tilts with the others. It is known by its like scale.
        largest = swing[shakes].max(initial=0)
        shakes |= stays & (swing > largest / 20) & (np.abs(mean) + swing < 100 * largest)
        return shakes * (TILT * np.linalg.norm(mean[shakes]) + swing)

    def _has_tone(self, by_channel: np.ndarray) -> np.ndarray:
        """A slow sensor has none: its wander is strongest in the lowest band, its noise flat."""
        powers = np.exp(2 * by_channel[..., S.FIRST_BAND :])
        shares = (powers / powers.sum(axis=2, keepdims=True)).mean(axis=0)
        density = shares / np.diff(bands_for(self.size, 1).edges)
        lowest = density[:, 0]
        is_low_tone = density[:, 1] > lowest + 4 * np.median(density, axis=1)
        return (density.max(axis=1) > 2 * lowest) | is_low_tone

    def cut(
        self, x: np.ndarray, labels: Labels | None, profile: Profile
    ) -> tuple[np.ndarray, Labels | None, Sequence[int]]:
        """The features and label of each window that these rows complete, and its last row."""
        if self.size == 1:
            return x, labels, range(len(x))
        ends = range(self.size - 1 - int(self.sums[0]), len(x), self.size)
        features = np.empty((len(ends), len(self.kinds) * x.shape[1]))
        if len(x):
            self._slide(x, features.ravel(), profile)
        if labels is None and not self.seen:
            return features, None, ends
        return features, self._labels(labels or [], ends), ends

    def _slide(self, x: np.ndarray, features: np.ndarray, profile: Profile) -> None:
        rows, channels = x.shape
        if len(self.sums) == 1:
            self.sums = np.zeros(self.sums_length(channels))
        if bands := self.bands(channels):
            arrays = bands.plan, bands.tables, self.sums, np.empty(bands.work_length)
            kernel(S.slide_spectrum_block, profile)(*arrays, x.ravel(), rows, features)
        else:
            slide = kernel(slide_levels_block, profile)
            slide(self.size, channels, self.sums, x.ravel(), rows, features)

    def sums_length(self, channels: int) -> int:
        bands = self.bands(channels)
        return bands.sums_length if bands else 1 + LEVEL_SUMS * channels

    def _labels(self, labels: Labels, ends: range) -> Labels:
        """A window that spans two labels has none."""
        result, start = [], 0
        for end in ends:
            self._see(labels[start : end + 1])
            result.append(self.seen[0] if len(self.seen) == 1 else None)
            self.seen, start = [], end + 1
        self._see(labels[start:])
        return result

    def _see(self, labels: Labels) -> None:
        different = dict.fromkeys([*self.seen, *labels])
        self.seen = [label for label in different if label is not None][:2]

    def restore(self, sums: np.ndarray, seen: list[Label], channels: int) -> None:
        if len(sums) not in (1, self.sums_length(channels)) or sums[0] not in range(self.size):
            raise ValueError("the open window is for other channels")
        if len(sums) == 1 and sums[0]:
            raise ValueError("the open window has no sums")
        self.sums, self.seen = sums.astype(np.float64), list(seen)
