"""One sensor's way through the program: bytes, samples, tracker, outputs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from slayer_edge.errors import SlayerError
from slayer_edge.model.method import Answers
from slayer_edge.parsing.reader import LateLabel, Reader, Samples
from slayer_edge.runtime.backlog import Item, Mark, Notice
from slayer_edge.runtime.clock import Clock
from slayer_edge.runtime.control import Message
from slayer_edge.runtime.feed import Feed
from slayer_edge.runtime.keeper import Keeper, pack
from slayer_edge.runtime.logbook import Logbook
from slayer_edge.runtime.outputs.base import NO_SIGNAL_EVENTS, Block, Event, Output
from slayer_edge.runtime.plan import Sensor, Settings
from slayer_edge.runtime.repairs import edit
from slayer_edge.runtime.tracker_factory import TrackerFactory
from slayer_edge.sources.files import rereader
from slayer_edge.tracker import Tracker

UNREADABLE_LINES = 10
NO_MODEL_YET = (
    "There is no model yet. To make one, run `slayer-edge calibrate`, add a `label` column, or "
    "send `!label NAME` lines. Without labels, groups are found after a few hundred samples."
)


class Station:
    def __init__(
        self,
        sensor: Sensor,
        feed: Feed,
        factory: TrackerFactory,
        outputs: Sequence[Output],
        *,
        alone: bool,
    ) -> None:
        self.name = sensor.name
        self.live = feed.live
        self.piped = feed.name == "-"
        self.feed = feed
        self.tracker: Tracker | None = None
        self.logbook: Logbook | None = None
        self.state_path: Path | None = None
        self.samples = 0  # accepted in this run
        self.trouble: str | None = None  # the event that explains why no samples are coming
        self.done = False
        self._sensor = sensor
        self._factory = factory
        self._settings: Settings = factory.settings
        self._outputs = outputs
        self._prefix = "" if alone else f"{self.name}: "
        self._reader: Reader | None = None
        self._keeper: Keeper | None = None
        self._clock = Clock(live=self.live, piped=self.piped)
        self._rejected_before = 0  # the last sample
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
        if self.live and not self.trouble and self._is_unreadable(now):
            message = "Lines are arriving, but none can be read as a sample. Check the sensor."
            self.event("unreadable", message)
        if self._keeper and self.started:
            self._keeper.tick(self.tracker, self.command, now)

    def close(self) -> None:
        """Save the state and give up its lock."""
        if self._closed:
            return
        self.done = self._closed = True
        self.feed.stop()
        if self._keeper:
            self._keeper.close(self.tracker)
        if self.samples:
            saved = f" Saved {self.state_path}." if self._keeper else ""
            self.message(f"Read {self.samples:,} samples; rejected {self.rejected:,} lines.{saved}")

    def label(self, label: LateLabel | str | None) -> None:
        """A `!label` command from outside the stream."""
        if isinstance(label, LateLabel):
            self._apply_late_label(label)
        elif self._reader:
            self._reader.held_label = label

    def command(self, request: Message) -> Message:
        """Answer `inspect`, or carry out `label`, `classes` or `rollback`."""
        if "edit" not in request:
            return {"model": pack(self.tracker), "source": self.name, "trouble": self.trouble}
        if self._keeper:
            tracker, reply = self._keeper.repair(self.tracker, request)
        else:
            tracker, message = edit(self.tracker, request)
            reply = {"message": message}
        self._adopt(tracker)
        self.label(None)  # a running label would bring back the name that was just changed
        self.event("edited", reply["message"], edit=request["edit"], classes=tracker.classes)
        return reply | {"listening": True, "trouble": self.trouble}

    def event(self, kind: str, message: str, **details: object) -> None:
        n = self.tracker.samples if self.tracker else 0
        self._announce({"event": kind, "n": n, "message": message, **details})

    def message(self, text: str) -> None:
        for output in self._outputs:
            output.message(self._prefix + text)

    def _is_unreadable(self, now: float) -> bool:
        """A sensor that prints `nan` for ever is not silent, and its last state is as stale."""
        rejected = self.rejected - self._rejected_before
        return rejected >= UNREADABLE_LINES and self._clock.is_overdue(now, self.feed.least_gap)

    def _open(self) -> None:
        self.state_path = self._sensor.state_path(self.feed.identity)
        if self.state_path:
            self._keeper = Keeper(self.state_path, self._settings.checkpoint_every, self.event)
            recoveries: list[str] = []
            if resumed := self._factory.resume(self._keeper.store, recoveries.append):
                self._adopt(resumed)
            self._keeper.open_mailbox(self.message)
            for recovery in recoveries:
                self.event("state_recovered", recovery)
        self._resumed = self.tracker is not None
        # A trial tracker refuses bad options now, not when the first sample comes.
        profile = (self.tracker or self._factory.create(None)).profile
        if profile.numba:
            self.feed.enlarge_backlog()
        self._factory.warm_up(profile, self.message)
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
            if self.tracker.calibrated and self.tracker.why_still:
                self.message(self.tracker.why_still)
        elif self.state_path:
            self.message(f"The model will be kept in {self.state_path}.")

    def _adopt(self, tracker: Tracker) -> None:
        self.tracker, self.logbook = tracker, Logbook(tracker)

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
        assert self.tracker and self.logbook
        self.logbook.review(taught=taught)
        if self._keeper:
            self._keeper.checkpoints.changed(taught=taught)
            self._keeper.keep_calibration(self.tracker)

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
        channels = self._reader.channels if self._reader else None
        if self.tracker is None:
            self._adopt(self._factory.create(channels))
        assert self.tracker and self.logbook
        if not self.samples:
            # A model with no names takes the stream's, so that a later reordering is followed.
            self.tracker.channels = channels
            if self._keeper:
                self._keeper.keep_calibration(self.tracker)
        labels = samples.labels
        had_model = self.tracker.calibrated
        if not (self.samples or had_model or labels):
            self.message(NO_MODEL_YET)
        answers = self.tracker.classify(samples.values, labels)
        self._clock.arrive(len(samples.values), samples.times)
        self.samples += len(samples.values)
        self.trouble, self._rejected_before = None, self.rejected
        # Each event follows its own sample's answer, however the stream was cut into reads.
        sent, count = 0, len(answers.labels)
        for event in answers.events:
            upto = min(max(event["n"] - answers.first + 1, sent), count)
            self._send(samples, answers, sent, upto)
            if event["event"] == "state_changed":  # names are text, as in an answer
                event = event | {k: str(event[k]) for k in ("from", "to") if event[k] is not None}
                if self._clock.is_exact:
                    event["seconds"] = round(self.logbook.stay_seconds, 3)
            self.logbook.note(event, self._clock.now)
            self._announce(event)
            sent = upto
        self._send(samples, answers, sent, count)
        self.logbook.count(0, 0, self._clock.pass_rows(len(samples.values)), self._clock.now)
        self._changed(taught=labels is not None or had_model != self.tracker.calibrated)

    def _send(self, samples: Samples, answers: Answers, start: int, stop: int) -> None:
        if start == stop:
            return
        rows = answers.rows[start:stop]
        block = Block(
            answers.first + start,
            answers.labels[start:stop].tolist(),
            answers.confidence[start:stop].tolist(),
            answers.unknown[start:stop].tolist(),
            answers.distance[start:stop].tolist(),
            [samples.times[row] for row in rows] if samples.times else None,
            samples.values[rows],
        )
        for output in self._outputs:
            output.answers(self, block)
        assert self.logbook
        seconds = self._clock.pass_rows(rows[-1] + 1)
        self.logbook.count(stop - start, sum(block.unknown), seconds, self._clock.now)

    def _announce(self, event: Event) -> None:
        if event["event"] in NO_SIGNAL_EVENTS:
            self.trouble = event["event"]
            self._clock.interrupt()
        if event["event"] != "state_changed":  # which would crowd the faults out of a log
            self.message(event["message"])
        for output in self._outputs:
            output.event(self, event)
