"""What a calibration with times has learned of them: the sensor's rhythm, and each class's runs."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from slayer_edge.core.patience import STATE, WATCH_LENGTH, hold
from slayer_edge.model.method import Label


@dataclass(frozen=True)
class Habit:
    """Of one class. Times are in seconds."""

    pause: float = 0.0  # of rest, that ends a run
    least: float = 0.0  # that makes a run
    rests: bool = False  # it is what another class's pause looks like
    longest_pause: float | None = None  # this and the rest are what calibration showed
    shortest_run: float | None = None
    low: float | None = None  # readings, where one channel's level tells the classes apart
    high: float | None = None

    def joined(self, other: Self) -> Self:
        """With another class merged into it."""
        ends = [end for end in (self.low, self.high, other.low, other.high) if end is not None]
        return replace(self, low=min(ends, default=None), high=max(ends, default=None))


@dataclass
class Timing:
    """Empty for a model that was calibrated without times."""

    silence: float | None = None  # seconds with no row, after which the sensor counts as dead
    channel_silence: float | None = None  # the same for one of several that report apart
    pace: float | None = None  # seconds between rows, while they come quickly
    rate: float | None = None  # rows a second, as measured, for a model with a window
    level_channel: int | None = None  # set if its level alone tells the classes apart
    habits: dict[str, Habit] = field(default_factory=dict)  # by the class's name

    def __bool__(self) -> bool:
        return self != Timing()

    @property
    def by_level(self) -> bool:
        """Then each answer counts for its class as it is, even one that is unknown."""
        return self.level_channel is not None

    def habit(self, label: Label | None) -> Habit:
        return Habit(rests=True) if label is None else self.habits.get(str(label), Habit())

    def rules(self, labels: Sequence[Label | None]) -> list[float]:
        """As core/patience.py takes them, for the classes by their number."""
        habits = map(self.habit, labels)
        return [float(value) for h in habits for value in (h.pause, h.least, h.rests)]

    def follow(self, source: Label, target: Label | None) -> None:
        """A class was renamed or merged, or with no target deleted."""
        habit = self.habits.pop(str(source), None)
        if habit and target is not None:
            kept = self.habits.get(str(target))
            self.habits[str(target)] = kept.joined(habit) if kept else habit

    def save(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restore(cls, saved: dict[str, Any], channels: int) -> Self:
        habits = {name: Habit(**habit) for name, habit in dict(saved.get("habits", {})).items()}
        self = replace(cls(**saved), habits=habits)
        spans = [self.silence, self.channel_silence, self.pace, self.rate]
        spans += self.rules(list(habits))
        if not all(span is None or 0 <= span < math.inf for span in spans):
            raise ValueError("a span of time is out of range")
        if self.by_level and self.level_channel not in range(channels):
            raise ValueError("the level is of no channel")
        return self


class Watch:
    """The core's patience, by the names of the classes. None is no known state."""

    def __init__(self, timing: Timing) -> None:
        self.values = [0.0] * WATCH_LENGTH
        self._timing = timing
        self._labels: list[Label | None] = [None]
        self._rules = timing.rules(self._labels)

    def hold(self, shown: Label | None, seconds: float) -> float:
        """Returns how long ago that changed the state, or under 0."""
        number = self._number(shown)
        return hold(self._rules, self.values, number, seconds)

    @property
    def state(self) -> Label | None:
        return self._labels[int(self.values[STATE])]

    def _number(self, label: Label | None) -> int:
        if label not in self._labels:
            self._labels.append(label)
            self._rules = self._timing.rules(self._labels)
        return self._labels.index(label)
