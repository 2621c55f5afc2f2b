"""Finds wear: a class that no longer reads as it did, for a reason that is not the sensor's."""

import contextlib
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from slayer_edge.compiler.engine import kernel
from slayer_edge.core import wear as W
from slayer_edge.errors import SlayerError
from slayer_edge.model.baseline import Baseline
from slayer_edge.model.inputs import label_key
from slayer_edge.model.method import Answers, Move

if TYPE_CHECKING:
    from slayer_edge.tracker import Tracker

SENSITIVITIES = ("low", "normal", "high")
THRESHOLDS = dict(zip(SENSITIVITIES, (1.5, 1.0, 0.75), strict=True))
STAND_IN_ROWS = 200


class Finding(NamedTuple):
    n: int  # the sample at which it was found
    worn: bool  # False once the cause has gone
    since: float  # when the change began
    facts: dict[str, Any]  # empty if it is not worn
    message: str


class Wear:
    """It remembers nothing itself: the tracker's `baseline` does, and is saved with it."""

    def __init__(self, tracker: "Tracker") -> None:
        self._tracker = tracker
        self._watch = kernel(W.watch, tracker.profile)

    @property
    def worn(self) -> bool:
        return bool(self._baseline.places[:, W.WORN].any())

    @property
    def is_told(self) -> bool:
        """What the last finding said. If that differs from `worn`, the next sample brings one."""
        return self._baseline.told

    @is_told.setter
    def is_told(self, is_told: bool) -> None:
        self._baseline.told = is_told

    @property
    def leading(self) -> str | None:
        """The title of the feature that has moved most, for its limit."""
        places = self._baseline.places
        worst = places[places[:, W.OWN_LEVEL].argmax()]
        return self._tracker.wording.title(int(worst[W.FEATURE])) if worst[W.OWN_LEVEL] else None

    def watch(
        self, answers: Answers, times: np.ndarray, sensitivity: str = "normal"
    ) -> tuple[np.ndarray, list[Finding]]:
        """Take what `classify` has just returned, and the time of each answer in seconds.

        Returns each sample's level, which is 1 at the normal threshold, and the changes of `worn`.
        An edit that clears the wear is found at the next sample.
        """
        if sensitivity not in THRESHOLDS:
            raise SlayerError(f"The sensitivity is low, normal or high, not {sensitivity!r}.")
        times = np.require(times, float, ["C", "W"])
        if times.shape != (len(answers),):
            raise SlayerError(f"There are {len(answers)} answers, and each needs one time.")
        levels = np.zeros(len(answers))
        findings: list[Finding] = []
        if self._tracker.timing.by_level:
            return levels, findings
        start, before = 0, None
        for stop, baseline in [*answers.baselines, (len(answers), self._baseline)]:
            if baseline and before:
                baseline.carry_on(before)
            if baseline:
                baseline.head[W.THRESHOLD] = THRESHOLDS[sensitivity]
                for row, old, new in (turn for turn in answers.renamed if start < turn[0] <= stop):
                    findings += self._run(baseline, answers, times, levels[:row], start)
                    baseline.follow(old, new)
                    start = row
                findings += self._run(baseline, answers, times, levels[:stop], start)
            start, before = stop, baseline
        return levels, findings

    def accept(self) -> str:
        """Take each class's last readings as healthy, beside those of its calibration."""
        if self._tracker.timing.by_level:
            raise SlayerError("This model's states are ranges of a level, so it finds no wear.")
        self._tracker.finish_calibration()
        baseline = self._ready(self._baseline)
        head, places, cells = baseline.head, baseline.places, baseline.cells
        if head[W.AWAY] > 0.5 and not self.worn:
            raise SlayerError(
                "The last samples look like another state, such as a stop, and nothing is worn. "
                "To name that state, use `label`."
            )
        for p in np.flatnonzero(places[:, W.HELD] >= W.JAM_SAMPLES).tolist():
            W.take_step(*baseline.tables, p)
        seen = np.flatnonzero((places[:, W.SEEN] >= W.JAM_SAMPLES) & (places[:, W.LEARNING] == 0))
        if not len(seen):
            raise SlayerError("There are no recent samples to accept. Let `listen` run first.")
        for p in seen[places[seen, W.STRANGE] > 0.02].tolist():
            self._make_known(baseline.labels[p], cells[p])
        for p in seen.tolist():
            baseline.excuse(p)
        accepted = dict.fromkeys(baseline.labels[p] for p in seen)
        said = f"The last readings of {', '.join(accepted)} now count as healthy."
        if others := [label for label in dict.fromkeys(baseline.labels) if label not in accepted]:
            said += f" Not seen, and so still judged as calibrated: {', '.join(others)}."
        return said

    @property
    def _baseline(self) -> Baseline:
        if self._tracker.baseline is None:
            raise SlayerError("There is no model yet. Calibrate first.")
        return self._tracker.baseline

    def _ready(self, baseline: Baseline) -> Baseline:
        baseline.prepare(self._tracker.freeze, self._tracker.windows)
        return baseline

    def _run(
        self, baseline: Baseline, answers: Answers, times: np.ndarray, levels: np.ndarray, at: int
    ) -> list[Finding]:
        """For the rows from `at` to the end of `levels`."""
        if at == len(levels):
            return []
        owners = self._owners(baseline, answers, slice(at, len(levels)))
        rows = answers.features.ravel(), owners, answers.unknown, times, levels
        findings = self._news(baseline, answers.first + at, times[at])
        while at < len(levels):
            done = self._watch(*self._ready(baseline).tables, *rows, at)
            at = abs(done)
            if done < 0:
                baseline.rules = None  # a place may have been learned
                findings += self._news(baseline, answers.first + at - 1, times[at - 1])
        return findings

    def _owners(self, baseline: Baseline, answers: Answers, rows: slice) -> np.ndarray:
        """For each answer, the first place of its class. A new class is given one."""
        keys = [None if name is None else label_key(name) for name in answers.names]
        if not set(keys[1:]) <= set(baseline.labels):
            for code in dict.fromkeys(answers.codes[rows].tolist()):
                if keys[code] not in baseline.labels:
                    baseline.expect(str(keys[code]))
                    # Its name may have replaced another while nothing watched.
                    olds = [old for _, old, _ in answers.renamed]
                    baseline.keep_only([*self._tracker.classes, *olds, *filter(None, keys)])
        firsts = [baseline.labels.index(key) if key in baseline.labels else 0 for key in keys]
        return np.array(firsts, np.int16).take(answers.codes)

    def _news(self, baseline: Baseline, n: int, time: float) -> list[Finding]:
        worn = baseline.places[:, W.WORN]
        if worn.any() == baseline.told:
            return []
        baseline.told = not baseline.told
        if not baseline.told:
            return [Finding(n, False, float(time), {}, "Nothing reads as worn any more.")]
        p, wording = worn.argmax(), self._tracker.wording
        j, state = int(baseline.places[p, W.FEATURE]), baseline.labels[p]
        then, now, spread = baseline.cells[p, j, [W.THEN, W.NOW, W.SPREAD]].tolist()
        move = Move(j, then, now, abs(now - then) / (spread or 1))
        message = f"{state} has changed since calibration: {wording.sentence(move)}."
        facts = {"state": state, **wording.facts(move)}
        return [Finding(n, True, float(baseline.places[p, W.BEGAN]), facts, message)]

    def _make_known(self, label: str, cells: np.ndarray) -> None:
        """Show the model such readings, unless they are another class's or it cannot be shown."""
        assert self._tracker.model
        noise = np.random.default_rng(0).normal(size=(STAND_IN_ROWS, len(cells)))
        rows = cells[:, W.NOW] + (noise - noise.mean(axis=0)) * cells[:, W.NOW + 1] ** 0.5
        with contextlib.suppress(SlayerError):
            self._tracker.model.edits().label_rows(label, rows)
