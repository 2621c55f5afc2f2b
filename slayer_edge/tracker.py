"""The public object: calibration, labels and state around a method."""

import copy
import dataclasses
import importlib
import math
import os
import reprlib
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from slayer_edge.errors import SlayerError
from slayer_edge.model import habits, inputs
from slayer_edge.model.baseline import Baseline
from slayer_edge.model.calibration import Calibration
from slayer_edge.model.editor import Editor, take_over
from slayer_edge.model.history import History
from slayer_edge.model.method import (
    Answers,
    CalibrationRows,
    ClassSummary,
    Event,
    FeatureUse,
    Group,
    Label,
    Labels,
    Latest,
    Levels,
    Model,
    label_array,
    make_event,
)
from slayer_edge.model.timing import Timing, Watch
from slayer_edge.model.windows import LEVELS, Windows
from slayer_edge.model.wording import Wording
from slayer_edge.profiles import Profile, load_profile, profile_from
from slayer_edge.storage import state_file
from slayer_edge.storage.store import save_from_outside

METHODS = {"stream": "StreamModel", "paper": "PaperModel"}
FROZEN = "The model is frozen: it follows no drift, and only labels change it."
BASELINE = "_baseline"  # among the notes in a state file, which any release keeps
ProfileLike = str | os.PathLike[str] | Profile


class Tracker:
    """Classifies a sensor stream, and follows its drift with no more labels.

    >>> x = [[20.0 + i % 5 / 10] for i in range(20)] + [[25.0 + i % 5 / 10] for i in range(20)]
    >>> tracker = Tracker().fit(x, ["idle"] * 20 + ["running"] * 20)
    >>> tracker.step([25.1]), tracker.unknown
    ('running', False)
    >>> tracker.track([[20.3], [20.1], [25.2]]).tolist()
    ['idle', 'idle', 'running']
    """

    def __init__(
        self,
        profile: ProfileLike = "laptop",
        method: str = "stream",
        *,
        batch_size: int | None = None,
        channels: Sequence[str] | None = None,
        window: int = 1,
        rate: float | None = None,
        freeze: bool = False,
    ) -> None:
        if method not in METHODS:
            raise SlayerError(f"There is no method {method!r}. Choose {' or '.join(METHODS)}.")
        if batch_size is not None and method != "paper":
            raise SlayerError("A batch size is for the paper's method only.")
        self.profile = load_profile(profile)
        self.method = method
        self.batch_size = batch_size
        self.channels = tuple(channels) if channels is not None else None
        if self.channels and len(set(self.channels)) < len(self.channels):
            raise SlayerError(f"Two channels have the same name: {list(self.channels)}.")
        self.windows = Windows(window, rate=rate)
        self._freeze = bool(freeze)
        self._reset()

    def __repr__(self) -> str:
        settings = [repr(self.profile.name), repr(self.method)]
        settings += [f"window={self.window}"] * (self.window > 1) + ["freeze=True"] * self.freeze
        facts = ["not calibrated"]
        if self.model:
            facts = [f"classes={reprlib.repr(self.classes)}", f"state={self.state!r}"]
            facts.append("follows drift" if self.follows_drift else "follows no drift")
        if self.channels:
            facts.insert(0, f"channels={reprlib.repr(list(self.channels))}")
        return f"<Tracker({', '.join(settings)}): {', '.join(facts)}, {self.samples:,} samples>"

    def _reset(self) -> None:
        self.samples = 0  # so far, which is also the number of the next
        self.model: Model | None = None
        self.events: Sequence[Event] = ()  # raised by the last call
        self.notes: dict[str, Any] = {}  # any JSON; it is saved with the model
        self.timing = Timing()
        self.baseline: Baseline | None = None  # for `Wear`; there is one if there is a model
        self._watch: Watch | None = None  # from the first `wait`
        self._calibration: Calibration | None = None
        self._last: Latest | None = Latest()  # None if only the model has it

    def fit(self, x: Any, y: Any = None, times: Any = None) -> Self:
        """Calibrate from scratch. Without `y` it finds groups, named cluster-1, cluster-2, ...

        With `times`, a row weighs as long as it held, and each class learns its patience.
        """
        if times is None:
            return self._fit(x, y)
        rows = inputs.as_block(x, None if self.model else self.channels)
        labels = inputs.as_labels(y, len(rows))
        if not labels or all(label is None for label in labels):
            raise SlayerError("Times are of use only with labels.")
        history = History.of(rows, labels, inputs.as_times(times, len(rows)))
        return self.fit_history(history, inputs.column_names(x))

    def fit_history(self, history: History, names: Sequence[str] | None = None) -> Self:
        """`fit` with times. `names` are the channels', if the tracker was given none."""
        if self.window > 1 or self.method != "stream":
            self._fit(history.x, history.labels, names)
            self.timing = Timing(silence=history.silence, rate=history.rate)
            return self
        lesson = habits.learn(history, self.profile.calibration_rows)
        labels = [history.labels[row] for row in lesson.rows]
        self._fit(history.x[lesson.rows], labels, names, lesson.levels)
        self.timing = lesson.timing
        return self

    def _fit(
        self, x: Any, y: Any, names: Sequence[str] | None = None, levels: Levels | None = None
    ) -> Self:
        fresh = type(self)(
            self.profile,
            self.method,
            batch_size=self.batch_size,
            channels=(self.channels if self.model is None else None) or names,
            window=self.window,
            freeze=self.freeze,
        )
        features, labels, _ = fresh._accept(x, y)
        if len(features) < 2:
            raise SlayerError(f"Calibration needs about 20 samples a class, not {len(features)}.")
        calibration = Calibration(features.shape[1], self.profile)
        labelled = labels is not None and any(label is not None for label in labels)
        for i, sample in enumerate(features):
            calibration.add(sample, labels[i] if labels else None, -1, has_model=labelled)
        fresh._make_model(calibration, all_labels=True, levels=levels)
        self._reset()
        self.model, self.baseline, self.channels = fresh.model, fresh.baseline, fresh.channels
        self.windows = Windows(self.window, rate=self.windows.rate)
        return self

    def finish_calibration(self) -> None:
        """Put labelled rows that came by `track` or `step` to use now, and let them go."""
        held = self._calibration
        if held and held.is_due(False, self.calibrated) and not self._has_found_groups(held):
            self._make_model(held)
        if self.model:
            self._calibration = None

    def step(self, sample: Any, label: Any = None) -> Any:
        """Return the sample's class, then learn from it. See also `confidence` and `unknown`."""
        model = self.model
        plain = label is None and self._calibration is None and self.windows.size == 1
        if plain and model and (answer := model.step(sample, self.samples)):
            name, self.events = answer
            if self.events:  # even an empty loop shows here
                for event in self.events:
                    self.wording.complete(event)
            self.samples += 1
            self._last = None
            return name
        self.classify(inputs.as_row(sample), None if label is None else [label])
        return self._latest().label

    def wait(self, seconds: float) -> bool:
        """The last sample has held for so much longer. Returns whether that changed `state`.

        From the first call on, `state` goes by the clock, with each class's patience.
        """
        if not 0 <= seconds < math.inf:
            raise SlayerError(f"A wait is a number of seconds, not {seconds!r}.")
        if self.model is None:
            return False
        self._watch = self._watch or Watch(self.timing)
        shown = self._latest().label if self.timing.by_level else self.model.state
        return self._watch.hold(shown, seconds) >= 0

    def track(self, block: Any, labels: Any = None) -> np.ndarray:
        """`step` for each row, at full speed."""
        before = self._latest().label
        answers = self.classify(block, labels)
        if self.window == 1:
            return label_array(answers.names, answers.codes)
        # Until its window is full, a row repeats the answer before.
        lengths = np.diff([0, *answers.rows, len(block)])
        codes = np.r_[len(answers.names), answers.codes][lengths > 0]
        return label_array([*answers.names, before], codes).repeat(lengths[lengths > 0])

    def partial_fit(self, x: Any, y: Any = None) -> Self:
        """Learn from the rows, as `track` does."""
        self.classify(x, y)
        return self

    def predict(self, block: Any) -> np.ndarray:
        """The class of each row, or each whole window, taken on its own. Learns nothing."""
        model, features = self._to_predict(block)
        return label_array([None, *self.classes], model.predict(features))

    def predict_proba(self, block: Any, *, in_order: bool = False) -> np.ndarray:
        """As `predict`, but the probability of each of `classes`, in a column for each.

        With `in_order`, the rows are the stream's next, so the state before each counts too.
        """
        model, features = self._to_predict(block)
        return model.probabilities(features, bool(in_order))

    def classify(self, block: Any, labels: Any = None) -> Answers:
        """`track`, with each answer's confidence, unknown flag and distance, and the events."""
        x, labels, rows = self._accept(block, labels)
        answers = Answers(self.samples, len(x))
        answers.rows, answers.features = rows, x
        if self.model is None and self._calibration is None and len(x):
            self._calibration = Calibration(x.shape[1], self.profile)
        start = self._calibrate(x, labels, answers)
        if self.model:
            self.model.run(x, labels, answers, start, len(x))
        self.samples += len(x)
        self.events = answers.events
        for event in self.events:
            self.wording.complete(event)
        if len(x):
            last = answers.names[answers.codes[-1]]
            measures = answers.confidence, answers.unknown, answers.distance
            self._last = Latest(last, *(column[-1].item() for column in measures))
        return answers

    def label(self, label: Any, n: int) -> None:
        """Give sample `n` its label late. Samples count from 0, from `fit` or the first."""
        name = inputs.as_label(label)
        if name is None:
            raise SlayerError("A late label needs a name.")
        if not (isinstance(n, int | np.integer) and 0 <= n < self.samples):
            raise SlayerError(f"There is no sample {n!r}; the next is {self.samples}.")
        n = int(n)
        if self.model:
            self._last = self._latest()
            self.model.label(name, n, self.samples - 1 - n)
            if self.baseline:
                self.baseline.keep_only(self.classes)
        elif not (self._calibration and self._calibration.label(name, n)):
            raise SlayerError(f"Sample {n} is too old to label.")

    def label_now(self, label: Any, rows: Any = None) -> str:
        """Name the state that the last samples show, or that `rows` do. Says what it did."""
        return self._editor().label_now(label, self._features(rows))

    def label_group(self, label: Any, group: int) -> None:
        """Name one of `groups()`, by its id."""
        self._editor().label_group(label, group)

    def rename_class(self, old: Any, new: Any) -> None:
        self._editor().rename(old, new)

    def merge_classes(self, source: Any, into: Any) -> None:
        self._editor().merge(source, into)

    def delete_class(self, label: Any) -> None:
        self._editor().delete(label)

    def replace_sensor(self, label: Any, rows: Any = None) -> str:
        """Move every class, so that the last samples, or `rows`, are the known state `label`."""
        return self._editor().replace_sensor(label, self._features(rows), self.features)

    def continue_from(self, other: "Tracker") -> None:
        """Take over the stream of a tracker with the same channels: its count, and its state."""
        self.finish_calibration()
        self.samples, self.freeze = other.samples, other.freeze
        same = self.features == other.features
        self.windows = copy.deepcopy(other.windows) if same else self.windows.fresh()
        if self.model and other.model:
            self._watch = None
            take_over(self.model, other.model)

    def summary(self) -> list[ClassSummary]:
        return self.model.summary() if self.model else []

    def uses(self) -> dict[str, FeatureUse]:
        """For each feature, how much the model relies on it, or why it does not."""
        return dict(zip(self.features, self.model.uses(), strict=True)) if self.model else {}

    def groups(self) -> list[Group]:
        """The groups of unknown samples that no label has named."""
        return self.model.groups() if self.model else []

    @property
    def distance(self) -> float:
        """How far the last sample lay from its class, in spreads."""
        return self._latest().distance

    @property
    def state(self) -> Label | None:
        """The settled state, which a spike or a flicker does not change. None if it is unknown."""
        settled = self._watch or self.model
        return settled.state if settled else None

    @property
    def freeze(self) -> bool:
        """Set it to follow no drift. It is saved with the model."""
        return self._freeze

    @freeze.setter
    def freeze(self, freeze: bool) -> None:
        self._freeze = bool(freeze)
        if self.model:
            self.model.frozen = self._freeze

    @property
    def why_still(self) -> str:
        """Why only labels change the model, as a sentence. Empty if it follows drift."""
        return (self.model.why_still if self.model else "") or FROZEN * self.freeze

    @property
    def confidence(self) -> float:
        """The chance that the last answer was right."""
        return self._latest().confidence

    @property
    def unknown(self) -> bool:
        """Whether the last sample fitted no class."""
        return self._latest().unknown

    @property
    def calibrated(self) -> bool:
        return self.model is not None

    @property
    def calibrating(self) -> bool:
        """Whether labelled rows that come by `track` or `step` would still make the model anew."""
        return self.model is None or self._calibration is not None

    @property
    def follows_drift(self) -> bool:
        return self.calibrated and not self.why_still

    @property
    def classes(self) -> list[Label]:
        return self.model.classes if self.model else []

    @property
    def window(self) -> int:
        return self.windows.size

    @property
    def features(self) -> tuple[str, ...]:
        """What the model sees: the channels, or their features over a window."""
        return self.windows.names(self.channels or ())

    @property
    def wording(self) -> Wording:
        return Wording(self.channels or (), self.windows)

    @property
    def state_bytes(self) -> int:
        """The model's memory, which is fixed once it is calibrated."""
        return self.model.state_bytes if self.model else 0

    def save(self, path: str | os.PathLike[str]) -> None:
        """Raises a SlayerError if a listener is using the file."""
        save_from_outside(path, self.to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str], profile: ProfileLike | None = None) -> Self:
        """Resume a saved tracker, within its own profile or another."""
        try:
            return cls.from_bytes(state_file.read(path), profile)
        except state_file.DamagedState as error:
            raise state_file.DamagedState(f"Cannot use {path}: {error}.") from error

    def to_bytes(self) -> bytes:
        limits = dataclasses.replace(self.profile, description="", source="")
        meta: dict[str, Any] = {
            "method": self.method,
            "batch_size": self.batch_size,
            "channels": self.channels,
            "classes": [],
            "freeze": self.freeze,
            "window": self.window,
            "window_features": self.windows.feature_set,
            "rate": self.windows.rate,
            "window_labels": self.windows.seen,
            "last": self._latest(),
            "profile": dataclasses.asdict(limits),
        }
        if self.timing:
            meta["timing"] = self.timing.save()
        if notes := self.notes | ({BASELINE: self.baseline.save()} if self.baseline else {}):
            meta["notes"] = notes
        arrays = {"samples": np.array([self.samples], np.int64), "window": self.windows.sums}
        if self.model:
            keys, sections = self.model.save()
            meta, arrays = meta | keys, arrays | sections
        if self._calibration:
            meta["calibration"], held = self._calibration.state
            arrays |= held
        return state_file.encode(meta, arrays)

    @classmethod
    def from_bytes(cls, data: bytes, profile: ProfileLike | None = None) -> Self:
        meta, arrays = state_file.decode(data)
        try:
            tracker = cls._restore(meta, arrays)
        except (LookupError, TypeError, ValueError) as error:
            raise state_file.DamagedState("its parts do not fit together") from error
        wanted = tracker.profile if profile is None else load_profile(profile)
        if dataclasses.replace(wanted, description="", source="") != tracker.profile:
            width = len(tracker.channels or ())
            wanted.check("channels", width, wanted.channels, "Use fewer channels")
            tracker.model = tracker.model and tracker.model.refit(wanted)
            if held := tracker._calibration:
                tracker._calibration = Calibration(len(tracker.features), wanted)
                tracker._calibration.restore(*held.state)
        tracker.profile, tracker.freeze = wanted, meta.get("freeze", False)
        return tracker

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(),)

    @classmethod
    def _restore(cls, meta: dict[str, Any], arrays: state_file.Arrays) -> Self:
        options = {key: meta[key] for key in ("batch_size", "channels", "window")}
        self = cls(profile_from(meta["profile"]), meta["method"], **options)
        self.samples = int(arrays["samples"][0])
        self.notes = dict(meta.get("notes", {}))
        self.timing = Timing.restore(meta.get("timing", {}), len(self.channels or ()))
        label, confidence, unknown, distance = Latest(*meta["last"])
        self._last = Latest(label, float(confidence), bool(unknown), float(distance))
        self.windows = Windows(self.window, meta.get("window_features", LEVELS), meta.get("rate"))
        self.windows.restore(arrays["window"], meta["window_labels"], len(self.channels or ()))
        if meta["classes"]:
            self.model = self._method().restore(meta, arrays, self.profile)
            if self.model.width != len(self.features) or self.samples < 0:
                raise ValueError("the model is for other channels")
            saved = self.notes.pop(BASELINE, None)
            width = self.model.width
            self.baseline = Baseline.restore(saved, width) if saved else Baseline.of(self.model)
        if "calibration" in meta:
            self._calibration = Calibration(len(self.features), self.profile)
            self._calibration.restore(meta["calibration"], arrays)
        return self

    def _editor(self) -> Editor:
        self.finish_calibration()  # or later labelled rows would make the model anew
        if self.model is None or self.baseline is None:
            raise SlayerError("There is no model yet. Calibrate first.")
        self._watch = None  # it may hold a name that is about to go
        self.baseline.prepare(self.model, self.windows)
        return Editor(self.model, self.notes, self.timing, self.baseline, self.samples)

    def _features(self, rows: Any) -> np.ndarray | None:
        if rows is None:
            return None
        return self.windows.fresh().cut(inputs.as_block(rows, self.channels), None, self.profile)[0]

    def _latest(self) -> Latest:
        return self._last or (self.model.latest if self.model else Latest())

    def _features_of(self, block: Any) -> np.ndarray:
        """Of its whole windows, whatever window is open."""
        x = inputs.as_block(block, self.channels)
        return self.windows.fresh().cut(x, None, self.profile)[0]

    def _to_predict(self, block: Any) -> tuple[Model, np.ndarray]:
        if self.model is None:
            raise SlayerError("There is no model yet. Call fit(x, y) with about 20 rows a class.")
        return self.model, self._features_of(block)

    def _accept(self, block: Any, labels: Any) -> tuple[np.ndarray, Labels | None, Sequence[int]]:
        """Check a block, and turn it into samples, their labels, and the rows that end them."""
        x = inputs.as_block(block, self.channels)
        labels = inputs.as_labels(labels, len(x))
        if self.model is None and len(x):
            channels = self.channels or inputs.column_names(block) or inputs.numbered(x.shape[1])
            width = len(channels)
            self.profile.check("channels", width, self.profile.channels, "Use fewer channels")
            self.channels = channels
        return self.windows.cut(x, labels, self.profile)

    def _calibrate(self, x: np.ndarray, labels: Labels | None, answers: Answers) -> int:
        """Show rows to the calibration while it is open. Returns the first not yet answered."""
        start = 0
        for i in range(len(x)):
            calibration, n = self._calibration, self.samples + i
            if calibration is None:
                break
            label = labels[i] if labels else None
            if calibration.is_due(label is not None, self.model is not None):
                if self.model:
                    self.model.run(x, labels, answers, start, i)
                start = i
                if not self._has_found_groups(calibration):
                    answers.baselines.append((i, self.baseline))
                    known = self._make_model(calibration)
                    if None in known or label is None:
                        answers.events.append(self._calibration_event(n, known))
                if self._has_found_groups(calibration):
                    self._calibration = None
            calibration.add(x[i], label, n, self.model is not None)
            if calibration.is_over:
                self._calibration = None
        return start

    def _has_found_groups(self, calibration: Calibration) -> bool:
        """Labels rename groups that were found without them. A single group they replace."""
        return calibration.used_no_labels and len(self.classes) > 1

    def _make_model(
        self, calibration: Calibration, all_labels: bool = False, levels: Levels | None = None
    ) -> Labels:
        """Returns the labels of the rows that went into it."""
        x, labels, first = calibration.take(all_labels)
        least = self.windows.least_spreads(
            x, one_class=len(set(labels)) == 1 and None not in labels
        )
        rows = CalibrationRows(x, labels, first, least, levels)
        model = self._method().calibrate(rows, self.profile, self.batch_size)
        baseline = Baseline.of(model, rows)
        if self.model and self.baseline:
            take_over(model, self.model)  # or the settled state would be announced again
            baseline.carry_on(self.baseline)
        self.model, self.baseline, model.frozen = model, baseline, self.freeze
        return labels

    def _calibration_event(self, n: int, labels: Labels) -> Event:
        names = ", ".join(map(str, self.classes))
        kind, message = "calibrated", f"Calibrated on {len(labels)} labelled samples: {names}."
        if None in labels:
            kind = "self_calibrated"
            message = f"No labels came, so the groups were found without them: {names}."
        if not self.follows_drift:
            message += f" {self.why_still}"
        return make_event(kind, n, message, classes=self.classes, follows_drift=self.follows_drift)

    def _method(self) -> type[Model]:
        module = importlib.import_module(f"slayer_edge.model.{self.method}.model")
        return getattr(module, METHODS[self.method])
