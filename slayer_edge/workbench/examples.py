"""The labelled rows that `calibrate` gathers: the latest of each class, in bounded memory."""

from collections import Counter, deque
from itertools import count

import numpy as np

from slayer_edge.profiles import Profile

_MOST_NUMBERS = 500_000  # kept of a class, which matters only for long windows


class Examples:
    """An example is one row, or with `window` that many rows in a run with the same label."""

    def __init__(self, profile: Profile, window: int) -> None:
        self.window = window
        self.seen: Counter[str] = Counter()
        self._profile = profile
        self._kept: dict[str, deque[tuple[int, np.ndarray]]] = {}
        self._order = count()
        self._run: list[list[float]] = []
        self._run_label: str | None = None

    @property
    def full(self) -> bool:
        """Whether more rows could only push older ones out."""
        return all(len(kept) == kept.maxlen for kept in self._kept.values())

    def add(self, row: list[float], label: str | None) -> None:
        if label != self._run_label:
            self._run, self._run_label = [], label
        if label is None:
            return
        self._run.append(row)
        if len(self._run) == self.window:
            self._class(label, len(row)).append((next(self._order), np.array(self._run)))
            self.seen[label] += 1
            self._run = []

    def end_run(self) -> None:
        self._run = []

    def forget(self, label: str) -> None:
        self._kept.pop(label, None)
        del self.seen[label]

    def table(self) -> tuple[np.ndarray, list[str]]:
        """All rows in the order they came, and the label of each."""
        kept = [(order, label, x) for label, held in self._kept.items() for order, x in held]
        kept.sort(key=lambda example: example[0])
        labels = [label for _, label, _ in kept for _ in range(self.window)]
        return np.concatenate([x for _, _, x in kept]), labels

    def latest(self, label: str, most: int) -> np.ndarray:
        return np.concatenate([x for _, x in list(self._kept[label])[-most:]])

    def check_room(self, label: str) -> None:
        classes = len(self._kept.keys() | {label})
        remedy = "Use fewer classes, and check that the label column holds class names"
        self._profile.check("classes", classes, self._profile.clusters, remedy)

    def _class(self, label: str, channels: int) -> deque[tuple[int, np.ndarray]]:
        if label not in self._kept:
            self.check_room(label)
            # Now, and not after someone has held every state.
            self._profile.check("channels", channels, self._profile.channels, "Use --columns")
            affordable = max(50, _MOST_NUMBERS // (self.window * channels))
            self._kept[label] = deque(maxlen=min(self._profile.calibration_rows, affordable))
        return self._kept[label]
