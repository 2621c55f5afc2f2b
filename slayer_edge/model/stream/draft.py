"""One attempt at a view of the calibration rows, and at the clusters within it."""

import numpy as np

from slayer_edge.core.defaults import CHANNEL_ROOM, CONSTANT_UNIT
from slayer_edge.core.records import ALIKE, CONSTANT, RELIED_ON, TOTAL, WANDERS
from slayer_edge.model.stream import channels
from slayer_edge.model.stream.channels import means, split
from slayer_edge.model.stream.directions import MOST_DIRECTIONS, Discriminant
from slayer_edge.model.stream.modes import cut_classes, log_densities

WHOLE_VIEW = 8  # directions kept where there are no lasting differences to choose them by
ROWS_A_DIRECTION = 20  # of the rarest class, for each direction that is kept without parting any
WANDER_ROOM = 16.0  # times a channel's slow variance in calibration, which is expected of it later
WORTH_WANDERING = 0.02  # the fall in error on unseen rows for which wandering channels are used
REHEARSAL_STEPS = 30


class Draft:
    """`values` and `z` are the rows by channel and in the view. `k` is each row's cluster."""

    def __init__(
        self,
        x: np.ndarray,
        y: np.ndarray,
        least: np.ndarray,
        most_clusters: int,
        in_runs: bool,
        states: np.ndarray | None = None,
    ) -> None:
        """The view keeps the `states` apart, which are the classes `y` unless they are given."""
        self.y, self.in_runs = y, in_runs
        y = y if states is None else states
        self.role = role = channels.roles(x, y, least, in_runs)
        self.origin = means(x, y).mean(axis=0).astype(np.float32)
        x = x - self.origin
        within = np.mean([rows.var(axis=0) for rows in split(x, y)], axis=0)
        whole = within + means(x, y).var(axis=0)
        floor = least**2 + (CHANNEL_ROOM if in_runs else 0.01) ** 2 * whole
        self.gain = self._gain(within + floor, whole + floor)
        x = x * self.gain
        used = role == (RELIED_ON if np.any(role == RELIED_ON) else CONSTANT)
        # A channel that did not move has no spread of its own, so its unit stands in for one.
        still = (role == CONSTANT) | (whole * self.gain**2 < 1e-6)
        floor, least = (
            np.where(still, 1, floor * self.gain**2),
            np.where(still, 1, least * self.gain),
        )

        self.discriminant = _discriminant(x, y, floor, used, in_runs)
        wanders = role == WANDERS
        # In one run of each class, a temperature that lags parts them as well as any channel.
        if wanders.any() and channels.most_came_again(y):
            floor = floor + WANDER_ROOM * channels.wander(x, y) * wanders
            wider = _discriminant(x, y, floor, used | wanders, in_runs)
            if wider.class_error() < self.discriminant.class_error() - WORTH_WANDERING:
                self.discriminant, used = wider, used | wanders
        self.axes = np.zeros((self.discriminant.count, len(used)))
        self.axes[:, used] = self.discriminant.axes()[0]
        self.z = x @ self.axes.T
        self.values = x
        self.blur = least**2 @ self.axes.T**2 + 1e-6  # the least variance in each direction
        self.owners, self.k = cut_classes(self.z, self.y, np.sqrt(self.blur), most_clusters)

    def strays(self) -> np.ndarray:
        """Rows in a small cluster on top of another class: their label came before the machine."""
        rows, centres = np.bincount(self.k), means(self.z, self.k)
        variances = means((self.z - centres[self.k]) ** 2, self.k) + self.blur
        gaps = ((centres[:, None] - centres) ** 2 / variances).sum(axis=2)
        hosts = (self.owners[:, None] != self.owners) & (rows > 2 * rows[:, None]) & (gaps < 2**2)
        largest = np.where(self.owners[:, None] == self.owners, rows, 0).max(axis=1)
        return (hosts.any(axis=1) & (2 * rows < largest))[self.k]

    def least_error(self, rehearsed: bool = False) -> float:
        """The error on the class that is easiest to tell from the rest.

        To rehearse is to let the clusters follow these rows without labels first, as they will
        later ones. They slide off their classes if something else shapes the rows more.
        """
        y, rows = self.y, np.bincount(self.k)
        scores = self._log_densities(np.eye(len(rows))[self.k].T)
        for _ in range(REHEARSAL_STEPS * rehearsed):
            weights = rows[:, None] * np.exp(scores - scores.max(axis=0)) + 1e-30
            scores = self._log_densities(weights / weights.sum(axis=0))
        scores += np.log(rows / np.bincount(y)[self.owners])[:, None]
        answers = self.owners[scores.argmax(axis=0)]
        errors = [
            (np.mean(answers[y == c] != c) + np.mean(answers[y != c] == c)) / 2
            for c in range(y.max() + 1)
            if np.any(y != c)
        ]
        return min(errors, default=0.0)

    def _log_densities(self, weights: np.ndarray) -> np.ndarray:
        """Of each row in each cluster, where `weights` is how much of each row a cluster holds."""
        centres = np.array([np.average(self.z, 0, each) for each in weights])
        covariances = [
            np.diag(np.average((self.z - centre) ** 2, 0, each) + self.blur)
            for centre, each in zip(centres, weights, strict=True)
        ]
        return log_densities(self.z, centres, np.array(covariances))

    def _gain(self, within: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """One over the change in each channel that is still ordinary."""
        left_out = whole * np.where(self.role == ALIKE, 2.5, 9)
        unit = np.sqrt(np.where(self.role >= ALIKE, left_out, within))
        unit = np.where(self.role == CONSTANT, np.maximum(unit, constant_unit(self.origin)), unit)
        return (self.role != TOTAL) / np.maximum(unit, 1e-30)


def _discriminant(
    x: np.ndarray, y: np.ndarray, floor: np.ndarray, used: np.ndarray, in_runs: bool
) -> Discriminant:
    count = WHOLE_VIEW
    if y.any():
        # In a direction that parts nothing, a free cluster of few rows only finds room to stray.
        earned = np.clip(np.bincount(y).min() // ROWS_A_DIRECTION, 2, WHOLE_VIEW)
        count = y.max() if in_runs else max(y.max(), earned)
    found = Discriminant(x[:, used], y, floor[used], min(count, used.sum(), MOST_DIRECTIONS))
    return found.plainest() if in_runs and y.any() else found


def constant_unit(level: np.ndarray) -> np.ndarray:
    """The ordinary change in a channel that has never changed, which only its level can suggest."""
    return CONSTANT_UNIT * np.where(np.abs(level) > 1e-20, np.abs(level), 1)
