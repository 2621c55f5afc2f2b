"""Collects the rows that a model is made from, and says when to make it.

A stream never says that its labels are over, so the model is made early, then made again as more
come. Calibration closes, and its rows are let go, once the labels have clearly stopped.
"""

from typing import Any

import numpy as np

from slayer_edge.model.inputs import class_number
from slayer_edge.model.method import Label, Labels
from slayer_edge.model.state_file import Arrays
from slayer_edge.profiles import Profile

ENOUGH_ROWS = 20  # of a class
FEWEST_ROWS = 6  # to make any model from labels
UNLABELLED_ROWS = 500  # to find groups in, when no labels come
CLOSE_AFTER = 200  # unlabelled samples, once two classes have enough rows
GIVE_UP_AFTER = 10_000  # unlabelled samples, otherwise
MOST_LABELS = 100_000  # after which a stream that is always labelled simply goes on learning


class Calibration:
    def __init__(self, width: int, profile: Profile) -> None:
        self.profile = profile
        self.x = np.zeros((profile.calibration_rows, width))
        self.y = np.zeros(profile.calibration_rows, np.int16)  # index into `classes` from 1, or 0
        self.n = np.zeros(profile.calibration_rows, np.int64)
        self.classes: list[Label] = []
        self.counts: list[int] = []  # labelled rows seen, for each class
        self.held = 0
        self.used = [0, 0]  # labelled rows and classes when the model was last made
        self.quiet = 0  # unlabelled samples that count towards closing

    def is_due(self, next_is_labelled: bool, has_model: bool) -> bool:
        """Whether to make the model before the next sample."""
        labelled, (used_rows, used_classes) = sum(self.counts), self.used
        if next_is_labelled and labelled >= max(2 * used_rows, ENOUGH_ROWS):
            return True
        if not has_model and self.held >= min(UNLABELLED_ROWS, len(self.x)):
            return True
        grown = labelled - used_rows > min(labelled, len(self.x)) / 8
        grown = grown or len(self.classes) > used_classes
        fewest = ENOUGH_ROWS if has_model and self.used_no_labels else FEWEST_ROWS
        return not next_is_labelled and grown and labelled >= fewest

    @property
    def used_no_labels(self) -> bool:
        return self.used[0] < FEWEST_ROWS

    @property
    def is_over(self) -> bool:
        enough = self._has_enough()
        limit = CLOSE_AFTER if enough else GIVE_UP_AFTER
        return self.quiet >= limit or (enough and sum(self.counts) >= MOST_LABELS)

    def add(self, sample: np.ndarray, label: Label | None, n: int, has_model: bool) -> None:
        if label is None and has_model:
            self.quiet += 1
            # A channel that is constant in one state may be all that shows the next.
            waits = self.quiet == GIVE_UP_AFTER and len(self.classes) == 1
            if waits and not np.ptp(self.x[: self.held], axis=0).all():
                self.quiet = 0
            return
        code = 0 if label is None else self._count(label)
        if self.held == len(self.x):
            self._thin()
        self.x[self.held], self.y[self.held], self.n[self.held] = sample, code, n
        self.held += 1

    def label(self, label: Label, n: int) -> bool:
        """Label a row that is held. Returns False if it is not."""
        found = np.flatnonzero(self.n[: self.held] == n)
        if len(found):
            self.y[found] = self._count(label)
        return bool(len(found))

    def take(self, all_labels: bool = False) -> tuple[np.ndarray, Labels, int]:
        """The arguments for `Model.calibrate`: the labelled rows if there are enough, or all."""
        self.used = [sum(self.counts), len(self.classes)]
        rows = np.flatnonzero(self.y[: self.held])
        if len(rows) < (1 if all_labels else FEWEST_ROWS):
            rows = np.arange(self.held)
        names = [None, *self.classes]
        unbroken = not self.y[rows].all() and np.all(np.diff(self.n[rows]) == 1)
        first = int(self.n[rows[0]]) if unbroken else -1
        return self.x[rows], [names[c] for c in self.y[rows]], first

    def _has_enough(self) -> bool:
        return sum(count >= ENOUGH_ROWS for count in self.counts) >= 2

    def _count(self, label: Label) -> int:
        code = class_number(self.classes, label)
        if not code:
            code = len(self.classes) + 1
            remedy = "Check that the label column holds class names"
            self.profile.check("classes", code, self.profile.clusters, remedy)
            self.classes.append(label)
            self.counts.append(0)
        if not self._has_enough():
            self.quiet = 0
        self.counts[code - 1] += 1
        return code

    def _thin(self) -> None:
        """Drop the oldest quarter of the rows, but spare each class's latest."""
        capacity = len(self.x)
        priority = np.arange(capacity)
        for c in range(1, len(self.classes) + 1):
            latest = np.flatnonzero(self.y == c)[-max(capacity // (4 * len(self.classes)), 1) :]
            priority[latest] += capacity
        kept = np.sort(np.argsort(priority)[capacity // 4 :])
        self.held = len(kept)
        for array in self.x, self.y, self.n:
            array[: self.held] = array[kept]

    @property
    def state(self) -> tuple[dict[str, Any], Arrays]:
        meta = {key: getattr(self, key) for key in ("classes", "counts", "used", "quiet")}
        held = slice(self.held)
        return meta, {"cal.x": self.x[held], "cal.y": self.y[held], "cal.n": self.n[held]}

    def restore(self, meta: dict[str, Any], arrays: Arrays) -> None:
        names = [None, *meta["classes"]]
        x = arrays["cal.x"].reshape(-1, self.x.shape[1])
        self.classes, self.counts = list(meta["classes"]), [0] * len(meta["classes"])
        for sample, code, n in zip(x, arrays["cal.y"], arrays["cal.n"], strict=True):
            self.add(sample, names[code], n, has_model=False)
        self.counts, self.used, self.quiet = meta["counts"], meta["used"], meta["quiet"]
