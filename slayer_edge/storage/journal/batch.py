"""What waits in memory for the journal's next write."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from slayer_edge.storage.journal.days import Run
from slayer_edge.storage.journal.intervals import TOUCHING, Interval, Intervals, closed

UNKNOWN, NO_SENSOR = 0, -1  # in place of a class's counter
ENTRY_BYTES = 250  # about what a stretch or an event takes in memory
LONGEST_ENTRY = 2000  # characters of an event or an alarm
LATEST_TIME = 3e10  # in the year 2920; calendars fail on much more
_ANSWER_TYPES = "f8", "f4", "?", "f4", "f4", "u2"


class State(NamedTuple):
    """A class of some model."""

    origin: str  # which model
    counter: int  # the class's counter in that model's notes, or UNKNOWN or NO_SENSOR
    name: str


class Readings(NamedTuple):
    """Raw rows whose times never fall."""

    channels: tuple[str, ...]
    times: bytearray
    values: bytearray

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        times = np.frombuffer(bytes(self.times))
        return times, np.frombuffer(bytes(self.values)).reshape(len(times), -1)


@dataclass
class Batch:
    last_reading: float | None = None  # the time of the one before this batch, which still holds
    stretches: list[Run] = field(default_factory=list)
    renames: list[Run] = field(default_factory=list)
    alarms: dict[str, dict[str, Any]] = field(default_factory=dict)
    events: list[tuple[float, str]] = field(default_factory=list)
    readings: list[Readings] = field(default_factory=list)
    # Columns of bytes, as a list of one-row arrays would take a hundred times the memory.
    answers: list[bytearray] = field(default_factory=lambda: [bytearray() for _ in _ANSWER_TYPES])
    size: int = 0  # bytes, roughly

    def add_stretch(self, piece: Run) -> None:
        last = self.stretches[-1] if self.stretches else None
        if last and goes_on(last, piece):
            self.stretches[-1] = Run(piece.state, last.since, piece.until, last.continues)
        else:
            self.stretches.append(piece)
            self.size += ENTRY_BYTES

    def add_alarm(self, alarm: dict[str, Any]) -> None:
        self.size += 4 * ENTRY_BYTES * (alarm["id"] not in self.alarms)
        self.alarms[alarm["id"]] = dict(alarm)

    def add_event(self, time: float, text: str) -> None:
        self.events.append((time, text))
        self.size += ENTRY_BYTES + len(text)

    def add_answers(self, *columns: np.ndarray) -> None:
        """Times, confidence, unknown, distance, wear, and the number of the worn feature."""
        for kept, column, kind in zip(self.answers, columns, _ANSWER_TYPES, strict=True):
            kept.extend(data := np.asarray(column, kind).tobytes())
            self.size += len(data)

    def add_readings(self, channels: tuple[str, ...], times: bytes, values: bytes) -> None:
        last = self.readings[-1] if self.readings else None
        if last is None or last.channels != channels or _time(times[:8]) < _time(last.times[-8:]):
            self.readings.append(last := Readings(channels, bytearray(), bytearray()))
        last.times.extend(times)
        last.values.extend(values)
        self.size += len(times) + len(values)

    def answer_columns(self) -> list[np.ndarray]:
        pairs = zip(self.answers, _ANSWER_TYPES, strict=True)
        return [np.frombuffer(bytes(kept), kind) for kept, kind in pairs]

    def extend(self, later: "Batch") -> None:
        for piece in later.stretches:
            self.add_stretch(piece)
        self.renames += [rename for rename in later.renames if rename not in self.renames]
        for alarm in later.alarms.values():
            self.add_alarm(alarm)
        for event in later.events:
            self.add_event(*event)
        for channels, times, values in later.readings:
            self.add_readings(channels, bytes(times), bytes(values))
        self.add_answers(*later.answer_columns())

    def lighter(self, most: int) -> "Batch":
        """What matters most, in `most` bytes: alarms and runs before events, before the rest."""
        count = most // ENTRY_BYTES // 8
        kept = Batch()
        alarms = dict(list(self.alarms.items())[-count // 4 :])
        events = self.events[-count // 10 :]
        kept.extend(Batch(None, self.stretches[-5 * count :], self.renames, alarms, events))
        return kept

    def sampled(self) -> list[Interval]:
        """From the first to the last of the answers, and of each series of readings."""
        columns = [self.answers[0], *(readings.times for readings in self.readings)]
        return [(_time(times[:8]), _time(times[-8:])) for times in columns if times]

    def extent(self) -> Intervals:
        """All the time of which this batch tells."""
        spans = [(piece.since, piece.until) for piece in self.stretches] + self.sampled()
        return Intervals(closed(*span) for span in spans + [(t, t) for t, _ in self.events])

    def newest(self) -> float | None:
        ends = [piece.until for piece in self.stretches[-1:]] + [end for _, end in self.sampled()]
        return max(ends, default=None)


def goes_on(run: Run, piece: Run) -> bool:
    return run.state[:2] == piece.state[:2] and abs(piece.since - run.until) <= TOUCHING


def as_json(entry: dict[str, Any]) -> str:
    """An entry that is too long loses its lists, and the ends of its texts."""
    text = json.dumps(entry, separators=(",", ":"), default=_plain)
    if len(text) > LONGEST_ENTRY:
        brief = {
            key: value[: LONGEST_ENTRY // 4] if isinstance(value, str) else value
            for key, value in json.loads(text).items()
            if not isinstance(value, list | dict) or len(str(value)) < 100
        }
        text = json.dumps(brief, separators=(",", ":"))
    return text


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _time(data: bytes | bytearray) -> float:
    return memoryview(data).cast("d")[0]
