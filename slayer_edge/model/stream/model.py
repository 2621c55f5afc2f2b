"""The default method's model: the core's arrays, and the names of its classes."""

import struct
from collections import Counter
from typing import Any, Self

import numpy as np

from slayer_edge.core import block
from slayer_edge.core import layout as L
from slayer_edge.core.kmeans import distance
from slayer_edge.errors import SlayerError
from slayer_edge.model.engine import kernel, run_plain
from slayer_edge.model.inputs import class_number
from slayer_edge.model.method import (
    NO_ROOM,
    Answers,
    ClassSummary,
    Event,
    Label,
    Labels,
    make_event,
)
from slayer_edge.model.state_file import Arrays
from slayer_edge.model.stream import arrays
from slayer_edge.model.stream.events import describe
from slayer_edge.model.stream.seeds import make_seeds
from slayer_edge.profiles import Profile

NEW_NAME = 32_767  # stands for a label that is no class yet
_NO_LABELS = np.zeros(0, np.int16)


class StreamModel:
    def __init__(
        self,
        ints: np.ndarray,
        floats: np.ndarray,
        classes: list[Label],
        profile: Profile,
        ring: np.ndarray | None = None,
    ) -> None:
        self.ints, self.floats, self.profile = ints, floats, profile
        self.width = int(ints[L.WIDTH])
        if ring is None:
            ring = np.zeros(profile.late_labels * (self.width + 1), np.int16)
        self.ring = ring
        # By class number. A class that no label has named keeps the name given here.
        unnamed = (f"cluster-{c}" for c in range(len(classes) + 1, ints[L.SLOTS] + 1))
        self.names: list[Label] = ["an unnamed group", *classes, *unnamed]
        self._reading = np.zeros(self.width)
        self._pack: Any = struct.Struct(f"{self.width}d").pack_into
        self._step = kernel(block.step_one, profile)

    @classmethod
    def calibrate(
        cls, x: np.ndarray, labels: Labels, profile: Profile, batch_size: int | None, first: int
    ) -> Self:
        # A name on very few rows may be a slip. It joins later, as a label in the field would.
        counts = Counter([] if None in labels else labels)
        least = min(4, max(counts.values(), default=0) / 4)
        classes = [label for label, n in counts.items() if label is not None and n >= least]
        codes = {label: c for c, label in enumerate(classes, 1)}
        y = np.array([codes.get(label, 0) for label in labels])  # type: ignore[arg-type]
        seeded = y > 0 if classes else np.ones(len(y), bool)
        room = arrays.room_for_clusters(profile, x.shape[1], max(len(classes), 1))
        seeds = make_seeds(x[seeded], y[seeded], room)
        self = cls(*arrays.from_seeds(seeds, profile), classes, profile)
        self._rows[1 : len(classes) + 1, L.NAMED] = 1
        self.ints[L.UNTAUGHT] = not classes

        # Classes move during calibration too, so its rows go through the same filter.
        if not seeds.follows:
            x, labels = x[~seeded], [label for label in labels if label not in codes]
        self.run(x, labels, Answers(max(first, 0), len(x)), 0, len(x))
        if first < 0:
            self.ring[:] = 0
        arrays.start_afresh(self.ints, self.floats)
        return self

    @classmethod
    def restore(cls, classes: list[Label], saved: Arrays, profile: Profile) -> Self:
        ints, floats, ring = saved["ints"], saved["floats"], saved["ring"]
        arrays.check(ints, floats, ring)
        if len(classes) > ints[L.SLOTS] or not all(isinstance(c, Label) for c in classes):
            raise ValueError("the class names do not fit")
        return cls(ints, floats, classes, profile, ring)

    def refit(self, profile: Profile) -> Self:
        return type(self)(*arrays.repack(self.ints, self.floats, profile), self.classes, profile)

    @property
    def classes(self) -> list[Label]:
        return self.names[1 : self.ints[L.CLASSES] + 1]

    @property
    def follows_drift(self) -> bool:
        return bool(self.ints[L.FOLLOWS])

    @property
    def arrays(self) -> Arrays:
        return {"ints": self.ints, "floats": self.floats, "ring": self.ring}

    @property
    def latest(self) -> tuple[Label, float, bool]:
        """The last answer, its confidence and its unknown flag."""
        ints = self.ints
        return self.names[ints[L.ANSWER]], float(self.floats[L.CONFIDENCE]), bool(ints[L.UNKNOWN])

    def step(self, sample: Any, n: int) -> int:
        """The short way for one plain sample: as `block.step_one`, and 0 for any other input."""
        if type(sample) not in (list, tuple, np.ndarray):
            return 0
        try:
            self._pack(self._reading, 0, *sample)
        except (struct.error, TypeError):
            return 0
        return self._step(self.ints, self.floats, self.ring, self._reading, n)

    def run(
        self, x: np.ndarray, labels: Labels | None, answers: Answers, start: int, stop: int
    ) -> None:
        track = kernel(block.track, self.profile)
        state = self.ints, self.floats, self.ring, x.ravel()
        outputs = answers.codes[:stop], answers.confidence, answers.unknown
        codes = self._encode(labels, start, stop) if labels else _NO_LABELS
        while start < stop:
            classes = self.classes
            done = track(*state, codes, *outputs, answers.first, start)
            answers.name(start, done, classes)
            last, start = done - 1, done
            answers.events += self.take_events(answers.first + last)
            if labels and (label := labels[last]) is not None and self._code(label) == NEW_NAME:
                answers.events += self._name(label, int(codes[last]), answers.first + last)
                if codes[last]:
                    codes = self._encode(labels, start, stop)
            elif labels and len(self.classes) > len(classes):
                codes = self._encode(labels, start, stop)

    def predict(self, x: np.ndarray) -> np.ndarray:
        codes = np.zeros(len(x), np.int16)
        predict = kernel(block.predict_block, self.profile)
        predict(self.ints.copy(), self.floats.copy(), x.ravel(), codes)
        return codes

    def label(self, label: Label, n: int, age: int) -> None:
        kept = len(self.ring) // (self.width + 1)
        if age >= kept or not self.ring[n % kept * (self.width + 1)]:
            raise SlayerError(
                f"Sample {n} is too old to label: profile '{self.profile.name}' keeps the last "
                f"{kept} samples since calibration."
            )
        code = self._code(label)
        # Plain, since compiling it when the first one comes would stall a live stream.
        taken = run_plain(block.label_late, self.ints, self.floats, self.ring, n, code)
        if not taken:
            raise SlayerError(NO_ROOM.format(label))
        if code == NEW_NAME:
            self.names[taken] = label

    def take_events(self, n: int) -> list[Event]:
        events = [describe(self.ints, self.floats, self.names, n)] if self.ints[L.EVENT] else []
        self.ints[L.EVENT] = 0
        return events

    def summary(self) -> list[ClassSummary]:
        ints, floats, rows = self.ints, self.floats.copy(), self._rows
        gain = arrays.vector(ints, floats, L.GAIN).astype(float)
        unit = 1 / np.where(gain > 0, gain, np.inf)
        origin, floor = arrays.vector(ints, floats, L.ORIGIN), arrays.vector(ints, floats, L.FLOOR)
        result = []
        for c, label in enumerate(self.classes, 1):
            own = np.flatnonzero(arrays.owners(ints) == c)
            if not len(own):
                continue
            starts = (ints[L.ROWS] + own * ints[L.STRIDE]).tolist()
            moved = [
                distance(ints.data, floats.data, at, at + ints[L.HOME], False) for at in starts
            ]
            variances = arrays.diagonals(ints, rows[own]) / rows[own, L.MASS, None] + floor
            result.append(
                ClassSummary(
                    label=label,
                    share=float(rows[c, L.SHARE]),
                    drift=float(np.sqrt(moved) @ rows[own, L.PART]),
                    centres=arrays.centres(ints, rows[own]) * unit + origin,
                    spreads=np.sqrt(variances) * unit,
                )
            )
        return result

    @property
    def _rows(self) -> np.ndarray:
        return arrays.table(self.ints, self.floats)

    def _code(self, label: Label) -> int:
        return class_number(self.classes, label) or NEW_NAME

    def _encode(self, labels: Labels, start: int, stop: int) -> np.ndarray:
        part = labels[start:stop]
        known = {label: 0 if label is None else self._code(label) for label in set(part)}
        codes = np.zeros(stop, np.int16)
        codes[start:] = [known[label] for label in part]
        return codes

    def _name(self, label: Label, code: int, n: int) -> list[Event]:
        if not code:
            return [make_event("label_refused", n, NO_ROOM.format(label), classes=[label])]
        self.names[code] = label
        return [make_event("new_class", n, f"{label} is now a class.", classes=[label])]
