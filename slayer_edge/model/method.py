"""What a method gives the Tracker, and what the Tracker gives back to its users."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from slayer_edge.model.state_file import Arrays
from slayer_edge.profiles import Profile

Label = str | int | float
Labels = Sequence[Label | None]
Event = dict[str, Any]
NO_ROOM = "There is no room for another class, {}. Calibrate again with it."


class Answers:
    """One answer for each sample of a block, starting with sample `first`."""

    def __init__(self, first: int, count: int) -> None:
        self.first = first
        self.rows: Sequence[int] = range(count)  # the row of the block that gave each answer
        self.codes = np.zeros(count, np.int16)  # index into `names`
        self.names: list[Label | None] = [None]
        self.confidence = np.zeros(count, np.float32)
        self.unknown = np.zeros(count, bool)
        self.events: list[Event] = []

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def labels(self) -> np.ndarray:
        """The likeliest known class of each sample, or None while there is no model."""
        return np.array(self.names, object)[self.codes]

    def name(self, start: int, stop: int, classes: Sequence[Label]) -> None:
        """Say which classes `codes[start:stop]` count, from 1: a block can outlast a name."""
        for label in classes:
            if label not in self.names:
                self.names.append(label)
        if self.names[1 : len(classes) + 1] != list(classes):
            lookup = np.array([0, *map(self.names.index, classes)], np.int16)
            self.codes[start:stop] = lookup[self.codes[start:stop]]


@dataclass(frozen=True)
class ClassSummary:
    label: Label
    share: float  # of recent samples
    drift: float  # distance moved since calibration, in spreads
    centres: np.ndarray  # clusters by features, in the user's units
    spreads: np.ndarray  # standard deviations, alike

    @property
    def clusters(self) -> int:
        return len(self.centres)


class Model(Protocol):
    """A calibrated method. Blocks are C-ordered, float64 and finite."""

    @classmethod
    def calibrate(
        cls, x: np.ndarray, labels: Labels, profile: Profile, batch_size: int | None, first: int
    ) -> Self:
        """Rows are in the stream's order, and are all labelled or mostly unlabelled.

        `first` numbers the first row if they are the stream's latest, without gaps, or is -1.
        """

    @classmethod
    def restore(cls, classes: list[Label], saved: Arrays, profile: Profile) -> Self:
        """Raises ValueError or LookupError unless the arrays are safe to run."""

    @property
    def classes(self) -> list[Label]: ...

    @property
    def follows_drift(self) -> bool: ...

    @property
    def width(self) -> int: ...

    @property
    def arrays(self) -> Arrays:
        """All of its state but the class names. Keys have at most 7 letters."""

    def refit(self, profile: Profile) -> Self:
        """The same model within another profile's limits."""

    def run(
        self, x: np.ndarray, labels: Labels | None, answers: Answers, start: int, stop: int
    ) -> None:
        """Answer for, then learn from, rows `start` to `stop`."""

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Class numbers, from 1. Changes nothing."""

    def label(self, label: Label, n: int, age: int) -> None:
        """A late label for sample n, which `age` samples have followed."""

    def summary(self) -> list[ClassSummary]: ...


def make_event(kind: str, n: int, message: str, **details: object) -> Event:
    return {"event": kind, "n": n, **details, "message": message}
