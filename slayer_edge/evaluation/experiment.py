"""A method beside its three references on one recording: the outer loops of the evaluation."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from slayer_edge import Tracker
from slayer_edge.errors import SlayerError
from slayer_edge.evaluation.feature_tracker import FeatureTracker
from slayer_edge.evaluation.recording import Recording
from slayer_edge.evaluation.replay import Replay
from slayer_edge.evaluation.schedule import Schedule
from slayer_edge.model.paper.settings import BATCH_SIZE, SMALLEST_BATCH
from slayer_edge.profiles import Profile, load_profile

MODELS = ("tracking", "frozen", "labelled only", "every label")
RANDOM = "random labels"  # as many as tracking spent on answering requests


@dataclass(frozen=True)
class Plan:
    schedule: Schedule = field(default_factory=Schedule)
    method: str = "stream"
    protocol: str = "sample"  # or "batch": each window is predicted before any of it is learnt
    profile: Profile = field(default_factory=lambda: load_profile("laptop"))
    batch_size: int | None = None
    runs: int = 3  # of a schedule that withholds labels at random
    seed: int = 0
    may_see_one_class: bool = False  # in calibration, which is otherwise taken for a slip

    def seeds(self, model: str) -> range:
        """One seed for each run that `model` needs. None if it would only repeat another model."""
        keep = self.schedule.keep
        if (model, keep) in (("labelled only", 0), ("every label", 1)):
            return range(0)
        if model == RANDOM:
            return range(self.seed, self.seed + self.runs * bool(self.schedule.answer))
        random = self.schedule.is_random and model in ("tracking", "labelled only")
        return range(self.seed, self.seed + (self.runs if random else 1))

    def paper_batch(self, rows: int) -> int:
        """The batch size of the paper's method: under its own protocol, that of a window."""
        if self.protocol == "batch":
            return self.batch_size or max(len(self.schedule.windows(rows)[0]), SMALLEST_BATCH)
        return self.batch_size or BATCH_SIZE

    def work(self, rows: int) -> int:
        """The rows that `evaluate` will replay, for a progress bar."""
        later = rows - self.schedule.initial_rows(rows)
        return later * sum(len(self.seeds(model)) for model in (*MODELS, RANDOM))


@dataclass(frozen=True)
class Evaluation:
    recording: Recording
    plan: Plan
    initial_counts: np.ndarray  # labelled rows of each class
    later_counts: np.ndarray
    runs: dict[str, list[Replay]]  # by model

    @property
    def windows(self) -> list[range]:
        return self.plan.schedule.windows(self.recording.rows)

    @property
    def later_rows(self) -> int:
        return self.recording.rows - self.windows[0].start

    def mean(self, model: str, figure: Callable[[Replay], Any]) -> Any:
        return np.mean([figure(run) for run in self.runs[model]], axis=0)


def evaluate(
    recording: Recording, plan: Plan, advance: Callable[[int], None] = lambda rows: None
) -> Evaluation:
    _check_delay(plan, recording.rows)
    first = plan.schedule.initial_rows(recording.rows)
    initial = recording.class_counts(range(first))
    later = recording.class_counts(range(first, recording.rows))
    _check_labels(recording, plan, initial, later)
    state = calibrate(recording, plan).to_bytes()
    runs = {
        model: [replay(state, recording, plan, model, seed, advance) for seed in plan.seeds(model)]
        for model in MODELS
    }
    runs["labelled only"] = runs["labelled only"] or runs["frozen"]
    runs["every label"] = runs["every label"] or runs["tracking"]
    if plan.schedule.answer:
        spent = np.mean([run.labels_used for run in runs["tracking"]]) / later.sum()
        rival = replace(plan, schedule=replace(plan.schedule, keep=float(spent)))
        seeds = plan.seeds(RANDOM)
        runs[RANDOM] = [replay(state, recording, rival, RANDOM, seed, advance) for seed in seeds]
    return Evaluation(recording, plan, initial, later, runs)


def calibrate(recording: Recording, plan: Plan) -> Tracker:
    """A tracker fitted to the labelled initial rows, whose next sample is the row after them."""
    first = plan.schedule.initial_rows(recording.rows)
    x, y = recording.read(range(0))
    for values, truth in recording.blocks(range(first)):
        x, y = np.vstack([x, values]), np.r_[y, truth]
        # Calibration keeps only its latest rows, so older ones need not be held either.
        latest = np.zeros(len(y), bool)
        for code in range(len(recording.classes)):
            latest[np.flatnonzero(y == code)[-plan.profile.calibration_rows :]] = True
        x, y = x[latest], y[latest]
    batch_size = plan.paper_batch(recording.rows) if plan.method == "paper" else None
    sensors, windows = recording.sensors, recording.windows
    plan.profile.check("channels", len(sensors), plan.profile.channels, "Use fewer channels")
    tracker = FeatureTracker(
        plan.profile,
        plan.method,
        batch_size=batch_size,
        channels=sensors,
        window=windows.size,
        rate=windows.rate,
    )
    tracker.fit(x, recording.labels(y))
    tracker.samples = first
    return tracker


def replay(
    state: bytes,
    recording: Recording,
    plan: Plan,
    model: str = "tracking",
    seed: int = 0,
    advance: Callable[[int], None] = lambda rows: None,
) -> Replay:
    """Run one of MODELS from a calibrated state."""
    keep = {"frozen": 0.0, "every label": 1.0}.get(model, plan.schedule.keep)
    run = Replay(
        FeatureTracker.from_bytes(state, plan.profile),
        recording,
        replace(plan.schedule, keep=keep, answer=plan.schedule.answer * (model == "tracking")),
        unlabelled=model not in ("frozen", "labelled only"),
        seed=seed,
    )
    run.run(plan.protocol == "batch", advance)
    return run


def rows_for_every_class(recording: Recording, each: int = 20) -> int:
    """How many first rows it takes to show `each` samples of every class, or all that it has."""
    missing = np.minimum(recording.class_counts(range(recording.rows)), each)
    start = end = 0
    for _, truth in recording.blocks(range(recording.rows)):
        for code in np.flatnonzero(missing):
            rows = np.flatnonzero(truth == code)[: missing[code]]
            missing[code] -= len(rows)
            end = max(end, start + int(rows[-1]) + 1) if len(rows) else end
        start += len(truth)
    return end


def _check_labels(recording: Recording, plan: Plan, initial: np.ndarray, later: np.ndarray) -> None:
    first, fewest = plan.schedule.initial_rows(recording.rows), 2 - plan.may_see_one_class
    on_purpose = " To watch one class for wear, give --initial." if initial.any() else ""
    if len(recording.classes) < fewest:
        found = f"only the label {recording.classes[0]!r}" if recording.classes else "no labels"
        raise SlayerError(
            f"It has {found}, and a score needs labels of two classes or more. "
            f"If they are in another column, name it with --label-column.{on_purpose}"
        )
    if np.count_nonzero(initial) < fewest:
        raise SlayerError(
            f"The first {first:,} rows, which calibrate, have labels of fewer than two classes. "
            f"Every class has shown itself by --initial {rows_for_every_class(recording)}."
            f"{on_purpose}"
        )
    if not later.any():
        raise SlayerError(
            f"No row after the first {first:,}, which calibrate, has a label to score against. "
            "Label some later rows too, or lower --initial."
        )


def _check_delay(plan: Plan, rows: int) -> None:
    kept, remedy = plan.profile.late_labels, "use a profile with a larger late_labels"
    if plan.method == "paper":
        kept, remedy = plan.paper_batch(rows), "raise --batch-size"
    if plan.schedule.delay and not kept:
        raise SlayerError(f"'{plan.profile.name}' takes no late labels. Leave out --delay.")
    if plan.schedule.delay >= max(kept, 1):
        raise SlayerError(
            f"The tracker keeps its last {kept:,} samples for late labels, too few for "
            f"--delay {plan.schedule.delay}. Lower the delay, or {remedy}."
        )
