"""One model's run through a recording: test, then train, with labels that may come late.

This is the instance loop of Algorithm 1 in "A Survey on Semi-Supervised Learning for Delayed
Partially Labelled Data Streams".
"""

import time
from collections import Counter, deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from slayer_edge.errors import SlayerError
from slayer_edge.evaluation.metrics import Scores
from slayer_edge.evaluation.recording import Recording
from slayer_edge.evaluation.schedule import WINDOWS, Schedule
from slayer_edge.model.method import Event, make_event
from slayer_edge.tracker import Tracker

CONFIDENT = 0.9
MOST_EVENTS = 500  # listed; all are counted
REACTION = 10  # samples within which a label request is answered
REVIEWS = 4  # periodic predictions while a label is awaited, at most

Returned = TypeVar("Returned")


class Waiting(NamedTuple):
    n: int
    sample: np.ndarray
    truth: int


class Replay:
    """Runs a calibrated tracker over the rows after the initial ones, and keeps the score."""

    def __init__(
        self,
        tracker: Tracker,
        recording: Recording,
        schedule: Schedule,
        *,
        unlabelled: bool,
        seed: int,
    ) -> None:
        """With `unlabelled` false, the tracker learns from labelled samples alone."""
        classes = len(recording.classes)
        self.scores = Scores(classes, WINDOWS)
        # Predictions for the samples whose label came late: on arrival, meanwhile, and at the end.
        self.delayed = {kind: Scores(classes, 1) for kind in ("initial", "periodic", "final")}
        self.labels_used = 0
        self.unknown = 0
        self.unknown_by_class = np.zeros(classes, np.int64)
        self.confidently_wrong = 0
        self.seconds = 0.0
        self.events: list[Event] = []
        self.event_counts: Counter[str] = Counter()
        # By class, before each window and at the end.
        self.centres: list[dict[str, np.ndarray]] = []
        self.tracker = tracker
        self.calibrated = tracker.summary()
        self._recording, self._schedule, self._unlabelled = recording, schedule, unlabelled
        self._rng = np.random.default_rng(seed)
        self._owed = 0  # labels that the latest request has yet to get
        self._waiting: deque[Waiting] = deque()
        self._n = self._reviewed = schedule.initial_rows(recording.rows)

    def run(self, batch_ahead: bool, advance: Callable[[int], None]) -> None:
        for window, rows in enumerate(self._schedule.windows(self._recording.rows)):
            self._note_centres()
            ahead = self.tracker.from_bytes(self.tracker.to_bytes()) if batch_ahead else None
            for x, truth in self._recording.blocks(rows):
                shown = self._schedule.shown(truth, self._rng)
                feed = self._feed_and_answer if self._schedule.answer else self._feed
                predicted = feed(x, truth, shown)
                if ahead:
                    chances = self._timed(partial(ahead.predict_proba, in_order=True), x)
                    predicted = self._recording.codes(map(str, ahead.classes))[chances.argmax(1)]
                self.scores.add(truth, predicted, window)
                arrives = self._n - len(x) + np.arange(len(x)) + self._schedule.delay
                shown[arrives >= self._recording.rows] = -1
                self.delayed["initial"].add(shown, predicted)
                self.labels_used += int(np.count_nonzero(shown >= 0))
                advance(len(x))
        self._note_centres()

    def _feed_and_answer(self, x: np.ndarray, truth: np.ndarray, shown: np.ndarray) -> np.ndarray:
        """After each request, the next labelled rows are added to `shown`."""
        parts = []
        for start in range(0, len(x), REACTION):
            rows = slice(start, start + REACTION)
            told = start + np.flatnonzero(truth[rows] >= 0)[: self._owed]
            shown[told] = truth[told]
            self._owed -= len(told)
            parts.append(self._feed(x[rows], truth[rows], shown[rows]))
        return np.concatenate(parts)

    def _feed(self, x: np.ndarray, truth: np.ndarray, shown: np.ndarray) -> np.ndarray:
        """Answer a block, stopping wherever a label arrives."""
        first, delay = self._n, self._schedule.delay
        if self._unlabelled and not delay:
            return self._answer(x, truth, shown)
        for i in np.flatnonzero(shown >= 0).tolist():
            if first + i + delay < self._recording.rows:
                self._waiting.append(Waiting(first + i, x[i], shown[i]))
        parts = []
        while self._n < first + len(x):
            due = self._waiting[0].n + delay + 1 if self._waiting else self._recording.rows + 1
            rows = slice(self._n - first, due - first)
            parts.append(self._answer(x[rows], truth[rows]))
            if self._n == due:
                self._deliver(self._waiting.popleft())
        return np.concatenate(parts)

    def _answer(
        self, x: np.ndarray, truth: np.ndarray, shown: np.ndarray | None = None
    ) -> np.ndarray:
        self._n += len(x)
        if not self._unlabelled:
            return self._predict(x)
        labels = None if shown is None or shown.max() < 0 else self._recording.labels(shown)
        answers = self._timed(self.tracker.classify, x, labels)
        predicted = self._recording.codes(answers.labels)
        sure = (answers.confidence >= CONFIDENT) & ~answers.unknown
        self.confidently_wrong += int(np.count_nonzero(sure & (truth >= 0) & (predicted != truth)))
        self.unknown += int(np.count_nonzero(answers.unknown))
        np.add.at(self.unknown_by_class, truth[answers.unknown & (truth >= 0)], 1)
        for event in answers.events:
            self._note_event(event)
        return predicted

    def _deliver(self, late: Waiting) -> None:
        if self._schedule.delay:
            self._repredict("final", [late])
            if (self._n - self._reviewed) * REVIEWS >= self._schedule.delay:
                self._reviewed = self._n
                self._repredict("periodic", [w for w in self._waiting if w.n < self._n])
        label = self._recording.classes[late.truth]
        if not self._unlabelled:
            self._timed(self.tracker.partial_fit, late.sample[None], [label])
            return
        try:
            self._timed(self.tracker.label, label, late.n)
        except SlayerError as error:  # `listen` also reports it and goes on
            self._note_event(make_event("label_refused", late.n, str(error), classes=[label]))

    def _repredict(self, kind: str, waiting: list[Waiting]) -> None:
        if waiting:
            labels = self.tracker.predict(np.array([w.sample for w in waiting]))
            truth = np.array([w.truth for w in waiting])
            self.delayed[kind].add(truth, self._recording.codes(labels))

    def _predict(self, x: np.ndarray) -> np.ndarray:
        return self._recording.codes(self._timed(self.tracker.predict, x))

    def _note_event(self, event: Event) -> None:
        self.event_counts[event["event"]] += 1
        if event["event"] == "label_request":
            self._owed = self._schedule.answer
        if len(self.events) < MOST_EVENTS:
            self.events.append(event)

    def _note_centres(self) -> None:
        self.centres.append({str(c.label): c.centres for c in self.tracker.summary()})

    def _timed(self, call: Callable[..., Returned], *arguments: object) -> Returned:
        start = time.perf_counter()
        returned = call(*arguments)
        self.seconds += time.perf_counter() - start
        return returned
