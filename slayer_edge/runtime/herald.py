"""Hands a station's answers and events to the outputs, in their order and with their times."""

from collections.abc import Iterable, Sequence

import numpy as np

from slayer_edge.model.method import Answers
from slayer_edge.runtime.clock import Clock
from slayer_edge.runtime.logbook import Logbook
from slayer_edge.runtime.outputs.base import NO_SIGNAL_EVENTS, Block, Event, Output, StationView
from slayer_edge.runtime.scribe import Scribe
from slayer_edge.runtime.timeline import Timeline


class Herald:
    def __init__(
        self, station: StationView, outputs: Sequence[Output], clock: Clock, prefix: str
    ) -> None:
        self.trouble: str | None = None  # the event that explains why no samples are coming,
        self.why = ""  # and its message
        self._scribe: Scribe | None = None
        self.logbook: Logbook | None = None
        self._timeline: Timeline | None = None
        self._station, self._outputs, self._clock, self._prefix = station, outputs, clock, prefix
        self._text: str | None = None  # the last answer's time, as the input wrote it
        self._answered: float | None = None

    def follow(self, scribe: Scribe, logbook: Logbook, timeline: Timeline) -> None:
        self._scribe, self.logbook, self._timeline = scribe, logbook, timeline

    def event(self, kind: str, message: str, **details: object) -> None:
        """One that happens now."""
        tracker = self._station.tracker
        now = {"time": self._timeline.now} if self._timeline else {}
        n = tracker.samples if tracker else 0
        self.tell([{"event": kind, "n": n, **now, "message": message, **details}])

    def message(self, text: str) -> None:
        for output in self._outputs:
            output.message(self._prefix + text)

    def tell(self, events: Iterable[Event]) -> None:
        """Their `time` and `since` are in seconds. One with no `n` follows the last answer."""
        for event in events:
            kind, time = event["event"], event.get("time")
            if kind in NO_SIGNAL_EVENTS:
                self.trouble, self.why, self._answered = kind, event["message"], None
            if self.logbook and time is not None:
                self.logbook.note(event, time, by_clock=self._clock.is_real)
            event = self._written(event)
            if self._scribe and time is not None:
                self._scribe.event(time, event)
            if kind != "state_changed":  # which would crowd the faults out of a log
                self.message(event["message"])
            for output in self._outputs:
                output.event(self._station, event)

    def answers(
        self,
        answers: Answers,
        events: list[Event],
        times: np.ndarray,
        texts: list[str] | None,
    ) -> None:
        """Each event follows its own sample's answer, however the stream was cut into reads."""
        sent, count = 0, len(answers)
        labels = answers.labels
        for event in [*events, None]:
            upto = min(max(event["n"] - answers.first + 1, sent), count) if event else count
            if sent < upto:
                rows = answers.rows[sent:upto]
                own = texts and [texts[row] for row in rows]
                block = Block(
                    answers.first + sent,
                    labels[sent:upto].tolist(),
                    answers.confidence[sent:upto].tolist(),
                    answers.unknown[sent:upto].tolist(),
                    answers.distance[sent:upto].tolist(),
                    self._live_times(times, rows) if self._clock.live else own,
                    answers.features[sent:upto],
                    own if self._clock.live and self._clock.is_port else None,
                )
                self._send(block, float(times[rows[0]]), float(times[rows[-1]]))
            self.tell([event] if event else [])
            sent = upto

    def _live_times(self, times: np.ndarray, rows: Sequence[int]) -> list[str]:
        if times[0] == times[-1]:
            return [self._clock.write(float(times[0]))] * len(rows)
        moments = times[rows].tolist()
        written = {moment: self._clock.write(moment) for moment in set(moments)}
        return [written[moment] for moment in moments]

    def _send(self, block: Block, first: float, last: float) -> None:
        for output in self._outputs:
            output.answers(self._station, block)
        since = first if self._answered is None else min(self._answered, first)
        self._text, self._answered = block.times[-1] if block.times else None, last
        if self.logbook:
            has_time = self._clock.is_real or self._clock.is_paced
            self.logbook.count(
                len(block.labels), sum(block.unknown), since if has_time else last, last
            )

    def _written(self, event: Event) -> Event:
        clock, tracker = self._clock, self._station.tracker
        event = {"event": "", "n": max(tracker.samples - 1, 0) if tracker else 0, **event}
        time, since = event.pop("time", None), event.pop("since", None)
        if clock.is_real and time is not None:
            event["time"] = clock.write(time)
        elif self._text is not None:  # a counter
            event["time"] = self._text
        is_alarm = event["event"].startswith("alarm")
        if since is not None and (clock.is_real or (clock.is_paced and is_alarm)):
            event["since"] = clock.write(since)
        return event
