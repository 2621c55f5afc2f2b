"""One sensor's way through the program: bytes, samples, tracker, outputs."""

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from slayer_edge.errors import SlayerError
from slayer_edge.model.method import Answers
from slayer_edge.model.store import StateStore
from slayer_edge.parsing.reader import LateLabel, Reader, Samples
from slayer_edge.runtime.backlog import Item, Mark, Notice
from slayer_edge.runtime.checkpoints import Checkpoints
from slayer_edge.runtime.feed import Feed
from slayer_edge.runtime.models import Models
from slayer_edge.runtime.outputs.base import NO_SIGNAL_EVENTS, Block, Event, Output
from slayer_edge.runtime.plan import Sensor, Settings
from slayer_edge.sources.files import rereader
from slayer_edge.tracker import Tracker

NO_MODEL_YET = (
    "There is no model yet. To make one, run `slayer-edge calibrate`, add a `label` column, or "
    "send `!label NAME` lines. Without labels, groups are found after a few hundred samples."
)


class Station:
    def __init__(
        self, sensor: Sensor, feed: Feed, models: Models, outputs: Sequence[Output], *, alone: bool
    ) -> None:
        self.name = sensor.name
        self.live = feed.live
        self.piped = feed.name == "-"
        self.feed = feed
        self.tracker: Tracker | None = None
        self.state_path: Path | None = None
        self.samples = 0  # accepted in this run
        self.trouble: str | None = None  # the event that explains why no samples are coming
        self.done = False
        self._sensor = sensor
        self._models = models
        self._settings: Settings = models.settings
        self._outputs = outputs
        self._prefix = "" if alone else f"{self.name}: "
        self._reader: Reader | None = None
        self._checkpoints: Checkpoints | None = None
        self._resources = contextlib.ExitStack()
        self._resumed = False
        self._closed = False

    @property
    def started(self) -> bool:
        return self._reader is not None

    @property
    def rejected(self) -> int:
        return self._reader.rejected if self._reader else 0

    def handle(self, item: Item) -> None:
        if isinstance(item, Exception):
            raise item
        if isinstance(item, Notice):
            self.event(item.event, item.message)
            if item.event == "reset":  # the board has forgotten that it must end its `!label`
                self.label(None)
        elif item is Mark.OPENED:
            self._open()
        else:
            self.done = item in (Mark.ENDED, Mark.STOPPED)
            if self._reader:
                self._learn(self._parse(self._reader, item))
            if item is Mark.ENDED and not self.samples:
                if self.rejected:
                    raise SlayerError("No line of the input could be read as a sample.")
                self.message("The input held no samples.")

    def tick(self, now: float) -> None:
        if self._checkpoints and self.tracker:
            self._checkpoints.tick(self.tracker, now)

    def close(self) -> None:
        """Save the state and give up its lock."""
        if self._closed:
            return
        self.done = self._closed = True
        self.feed.stop()
        saved = ""
        with self._resources:
            if self._checkpoints and self.tracker:
                self._checkpoints.finish(self.tracker)
                saved = f" Saved {self.state_path}."
        if self.samples:
            self.message(f"Read {self.samples:,} samples; rejected {self.rejected:,} lines.{saved}")

    def label(self, label: LateLabel | str | None) -> None:
        """A `!label` command from outside the stream."""
        if isinstance(label, LateLabel):
            self._apply_late_label(label)
        elif self._reader:
            self._reader.held_label = label

    def event(self, kind: str, message: str, **details: object) -> None:
        n = self.tracker.samples if self.tracker else 0
        self._announce({"event": kind, "n": n, "message": message, **details})

    def message(self, text: str) -> None:
        for output in self._outputs:
            output.message(self._prefix + text)

    def _open(self) -> None:
        self.state_path = self._sensor.state_path(self.feed.identity)
        if self.state_path:
            store = self._resources.enter_context(StateStore(self.state_path))
            recoveries: list[str] = []
            self.tracker = self._models.resume(store, recoveries.append)
            self._checkpoints = Checkpoints(store, self._settings.checkpoint_every, self.event)
            for recovery in recoveries:
                self.event("state_recovered", recovery)
        self._resumed = self.tracker is not None
        # A trial tracker refuses bad options now, not when the first sample comes.
        profile = (self.tracker or self._models.create(None)).profile
        if profile.numba:
            self.feed.enlarge_backlog()
        self._models.warm_up(profile, self.message)
        self._reader = Reader(
            live=self.live,
            report=self.message,
            columns=self._settings.columns,
            label_column=self._settings.label_column,
            expect=self.tracker.channels if self.tracker else None,
            line_bytes=profile.line_bytes,
            whole=rereader(self.feed.name),
            alarm=lambda message: self.event("silent", message),
        )
        if self.live:
            self.message(f"Listening to {self.feed.description}.")
        if self.tracker:
            self.message(f"Resumed {self.state_path} at sample {self.tracker.samples}.")
        elif self.state_path:
            self.message(f"The model will be kept in {self.state_path}.")

    def _parse(self, reader: Reader, item: bytes | Mark) -> list[Samples | LateLabel]:
        try:
            if isinstance(item, bytes):
                return reader.feed(item)
            if item is Mark.ENDED:
                return reader.finish()
            # Not `finish`, which would take half a line for a sample.
            held = reader.pause()
        except SlayerError as error:
            if not self._resumed:
                raise
            raise SlayerError(
                f"{error} The model is {self.state_path}. "
                "If this is a different sensor, give it another --state."
            ) from error
        if item is Mark.BROKEN:
            reader.restart()
        return held

    def _learn(self, parts: Iterable[Samples | LateLabel]) -> None:
        for part in parts:
            if isinstance(part, Samples):
                self._classify(part)
            else:
                self._apply_late_label(part)

    def _changed(self, *, taught: bool) -> None:
        if self._checkpoints:
            self._checkpoints.changed(taught=taught)

    def _apply_late_label(self, late: LateLabel) -> None:
        try:
            if self.tracker is None:
                raise SlayerError(f"Sample {late.n} has not arrived yet.")
            self.tracker.label(late.label, late.n)
        except SlayerError as error:
            self.event("label_refused", str(error))
        else:
            self._changed(taught=True)

    def _classify(self, samples: Samples) -> None:
        if self.tracker is None or not self.samples:
            channels = self._reader.channels if self._reader else None
            self.tracker = self.tracker or self._models.create(channels)
            # A model with no names takes the stream's, so that a later reordering is followed.
            self.tracker.channels = channels
        labels = samples.labels
        had_model = self.tracker.calibrated
        if not (self.samples or had_model or labels):
            self.message(NO_MODEL_YET)
        answers = self.tracker.classify(samples.values, labels)
        self._changed(taught=labels is not None or had_model != self.tracker.calibrated)
        self.samples += len(samples.values)
        self.trouble = None
        # Each event follows its own sample's answer, however the stream was cut into reads.
        sent, count = 0, len(answers.labels)
        for event in answers.events:
            upto = min(max(event["n"] - answers.first + 1, sent), count)
            self._send(samples, answers, sent, upto)
            self._announce(event)
            sent = upto
        self._send(samples, answers, sent, count)

    def _send(self, samples: Samples, answers: Answers, start: int, stop: int) -> None:
        if start == stop:
            return
        rows = answers.rows[start:stop]
        block = Block(
            answers.first + start,
            answers.labels[start:stop].tolist(),
            answers.confidence[start:stop].tolist(),
            answers.unknown[start:stop].tolist(),
            [samples.times[row] for row in rows] if samples.times else None,
            samples.values[rows],
        )
        for output in self._outputs:
            output.answers(self, block)

    def _announce(self, event: Event) -> None:
        if event["event"] in NO_SIGNAL_EVENTS:
            self.trouble = event["event"]
        self.message(event["message"])
        for output in self._outputs:
            output.event(self, event)
