"""Turns a sensor's answers and their times into what its owner is told: runs, silence, alarms."""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from slayer_edge.core.settle import change_state, clear_doubt
from slayer_edge.model.method import Answers, Event, make_event, state_changed
from slayer_edge.model.timing import Timing
from slayer_edge.model.wear import Wear
from slayer_edge.runtime.alarms import Alarm
from slayer_edge.runtime.clock import Clock
from slayer_edge.runtime.logbook import UNKNOWN, Logbook, kept
from slayer_edge.runtime.rhythm import STEP_BACK, Rhythm
from slayer_edge.runtime.scribe import Scribe
from slayer_edge.runtime.sentry import Sentry
from slayer_edge.runtime.speedometer import Speedometer
from slayer_edge.runtime.strangeness import PATIENCE, Strangeness, Turn
from slayer_edge.runtime.timeline import BLINK, Change, Timeline
from slayer_edge.spans import how_long
from slayer_edge.tracker import Tracker

RESTART_SECONDS = 60.0  # for which a state outlasts a listener that has stopped
OUTAGE_SECONDS = 10.0  # with no sensor, before that is an alarm
FRESH_ROWS = 3  # of one answer, within which a sensor that falls quiet has reported a change
Events = Iterator[Event]
Due = tuple[float, Callable[[], Iterable[Event]]]


@dataclass
class Last:
    answer: int = UNKNOWN  # a counter
    rows: int = 0  # in a row that gave it
    grace: float = 0.0  # seconds of silence that it has earned, by being a change


@dataclass
class Outage:
    since: float
    why: str
    is_mute: bool  # it sends nothing, as opposed to being out of reach
    is_said: bool = True  # to be `silent`, so that its end is `resumed`
    is_raised: bool = False


class Monitor:
    """Its events have `time` and `since` in seconds. Time only moves by `advance` and `shift`."""

    def __init__(
        self, tracker: Tracker, logbook: Logbook, clock: Clock, scribe: Scribe, rhythm: Rhythm
    ) -> None:
        self.rhythm, self.scribe = rhythm, scribe
        self.sentry = Sentry(tracker, logbook, scribe)
        self.outage: Outage | None = None
        self._tracker, self._logbook, self._clock = tracker, logbook, clock
        self._timing = tracker.timing if clock.is_real else Timing()
        self.timeline = Timeline(logbook, self._timing, scribe.spend)
        self._line = self.timeline.line
        self._last = kept(tracker.notes, "last_answer", Last)
        self._strangeness = Strangeness(tracker)
        self._speedometer = Speedometer(tracker)
        self._wear: Wear | None = None
        self._classes = tracker.classes
        self._expecting = self._line.heard  # since when a row has been awaited

    def start(self, now: float) -> Events:
        """Take up the saved state, if it leads up to this time."""
        line, clock = self._line, self._clock
        self.scribe.begin()
        away = now - (line.now or 0.0)
        same_source = line.now is not None and line.live == clock.live and clock.is_real
        if same_source and clock.is_dated and away >= 0:
            if clock.live:
                yield from self._restart(now, away)
        else:
            state = None if clock.is_real else self._tracker.state
            self._forget(now, self._logbook.number(state))
            self.sentry.begin(now)
        line.live, self._expecting = clock.live, now if clock.live else line.heard
        since = line.since if clock.is_real else self._logbook.since
        self._logbook.note_state(self.timeline.state, since, by_clock=clock.is_real)

    def carry_on(self, before: "Monitor") -> None:
        """After an edit, whose tracker has the same notes."""
        self.outage, self._expecting = before.outage, before._expecting
        self.rhythm.is_vouched_for = before.rhythm.is_vouched_for
        self._speedometer.carry_on(before._speedometer)

    def arrive(self, now: float) -> Events:
        """A row has come, and is about to be classified."""
        line = self._line
        if now < self.timeline.now - STEP_BACK:
            yield from self.shift(now - self.timeline.now)
        yield from self.advance(now)
        now, outage = self.timeline.now, self.outage
        if self._last.rows and now > line.heard and (outage is None or outage.is_mute):
            self.rhythm.note(now - line.heard, was_steady=self._last.grace > 0)
        self.timeline.hear(now)
        yield from self._end_outage()

    def plain_rows(self, times: list[float], start: int) -> int:
        """The end of the rows from `start` that can be classified in one go."""
        times[start] = max(times[start], self.timeline.now)
        return self.rhythm.follow(times, start, self._timing.by_level)

    def take(self, answers: Answers, times: np.ndarray, values: np.ndarray) -> list[Event]:
        """The answers to plain rows, and those rows. Returns all events, in their order."""
        self.scribe.readings(times, values)
        events = [*self._check_rate(times)]
        if self._speedometer.is_wrong:
            answers.unknown[:], answers.confidence[:] = True, 0.0
        if len(answers):
            own = times if len(answers) == len(times) else times[np.asarray(answers.rows)]
            if self._tracker.classes != self._classes:
                self.follow_classes()
            for event in self._follow(answers, own):
                if "n" not in event:  # it fell due after that sample
                    row = np.searchsorted(own, event["time"], "right") - 1
                    event = {"event": "", "n": answers.first + max(int(row), 0)} | event
                events.append(event)
            self._note_last(answers)
        self._line.heard = self._expecting = float(times[-1])
        events += self._pass(self._line.heard)
        self.timeline.settle_accounts()
        return sorted(events, key=itemgetter("n", "time"))

    def advance(self, now: float) -> Events:
        """Time passes, and no row comes."""
        while (due := min(self._dues(), key=itemgetter(0), default=None)) and due[0] <= now:
            yield from self._pass(due[0])
            yield from map(self._place, due[1]())
        yield from self._pass(now)

    def expect(self) -> None:
        """Something is arriving, though it is no row yet."""
        self._expecting = self.timeline.now

    def lose(self, why: str, *, is_said: bool = False) -> None:
        """The sensor is out of reach, or says that it is away."""
        now = self.timeline.now
        self.outage = self.outage or Outage(now, why, False, is_said)
        self._strangeness.interrupt()
        if not self._line.absent and self._line.lost is None:
            self._line.lost = now

    def regain(self) -> Events:
        """It can be reached again. If that took only a moment, its last reading still holds."""
        if self.outage and not self.outage.is_mute:
            if not self._line.absent:
                self.timeline.hear(self.timeline.now)
            yield from self._end_outage()

    def stop(self) -> None:
        self.sentry.alarms.book.untried.clear()
        if self._clock.live and not self._line.absent and self._line.lost is None:
            self._line.lost = self.timeline.now
        self.timeline.settle_accounts()

    def shift(self, step: float) -> Events:
        for part in self.timeline, self.sentry, self._strangeness:
            part.shift(step)
        self._speedometer.interrupt()
        self._expecting += step
        if self.outage:
            self.outage.since += step
        way = "forward" if step > 0 else "back"
        message = f"The clock went {way} by {how_long(abs(step))}. No hours are counted for that."
        details = {"time": self.timeline.now, "seconds": round(step, 3)}
        yield self._place(make_event("clock_stepped", 0, message, **details))

    def follow_classes(self) -> None:
        self._classes = self._tracker.classes
        self._logbook.review(taught=False)
        self.timeline.follow_classes()
        self.sentry.alarms.follow_classes(self._logbook)
        self.scribe.follow_classes()

    @property
    def is_held(self) -> bool:
        """Whether the last row stands for the present by itself."""
        is_steady = self.timeline.now - self._line.heard >= self.rhythm.settling
        has_row = self._clock.live and self._tracker.window == 1 and not self._line.absent
        return has_row and (is_steady or self._timing.by_level)

    def after_edit(self, held: list[float] | None) -> Events:
        """An edit may have explained what stands, and a row that is held may be another class."""
        now, tracker = self.timeline.now, self._tracker
        if tracker.calibrated and not Wear(tracker).worn:
            yield from map(self._place, self.sentry.close("wear", now, "It is taken as healthy."))
        if held and tracker.calibrated:
            answers = copy.deepcopy(tracker).classify([held])
            self._note_last(answers)
            self._strangeness.evidence.unknown = bool(answers.unknown[0])
            self._strangeness.evidence.rows += 1
            if self._timing.by_level:
                shown = self._logbook.number(answers.labels[0])
                yield from map(
                    self._place, self._changes(self.timeline.show(shown, now, tracker.samples))
                )
        yield from self._pass(now)

    def after_rules(self, edited: list[Alarm], *, removed: bool) -> Events:
        now = self._line.decided = self.timeline.now
        self.sentry.alarms.follow_classes(self._logbook)
        yield from map(self._place, self.sentry.note_edited(edited, now, removed=removed))
        yield from self._pass(now)

    def _restart(self, now: float, away: float) -> Events:
        line, journalled = self._line, self.scribe.last_live() or 0.0
        self.sentry.shift(away)
        if line.counted + 1e-3 < journalled <= now:  # it was killed, and saved a while before
            self._forget(journalled)
        elif not line.absent:
            line.lost = self.timeline.now if line.lost is None else line.lost
            if now - line.lost > self._bridge(RESTART_SECONDS):
                yield from map(self._place, self._end(line.lost))
        self._strangeness.interrupt()
        yield from self._pass(now)
        if not line.absent:
            self.timeline.hear(now)
        self._last.rows = 0  # the time that it was away is no gap of the sensor's

    def _forget(self, now: float, state: int = UNKNOWN) -> None:
        self.timeline.begin(now, self._tracker.samples, state)
        self._strangeness.interrupt()
        self._last.rows = 0
        if self._clock.is_real:
            self._set_settled(UNKNOWN)

    def _bridge(self, least: float) -> float:
        """For how long a state outlasts a sensor that is out of reach."""
        pause = self._timing.habit(self._logbook.label(self.timeline.state)).pause
        return min(max(pause, least), self.rhythm.silence)

    def _dues(self) -> Iterator[Due]:
        line, outage = self._line, self.outage
        if not self._clock.is_real:
            return
        if line.lost is not None:
            yield line.lost + self._bridge(BLINK), lambda: self._end(line.lost or 0.0)
        elif self._is_unsettled():
            yield line.heard + self.rhythm.settling, self._settle
        if outage is None:
            yield self._expecting + self.rhythm.silence + self._last.grace, self._fall_silent
        elif not outage.is_raised:
            patience = PATIENCE[self.sentry.alarms.book.sensitivity]
            wait = 0.0 if self.rhythm.is_overruled and outage.is_mute else OUTAGE_SECONDS
            yield outage.since + patience * wait, lambda: self._raise_silent(outage)

    def _is_unsettled(self) -> bool:
        """Whether the last answer has had too few samples to become the state by their count."""
        counts = not (self._timing.by_level or self._line.absent or self._speedometer.is_wrong)
        return counts and self._last.rows > 0 and self._last.answer != self._line.shown

    def _settle(self) -> Events:
        began, n = self._line.doubted or self._line.heard, self._tracker.samples
        n -= max(self._set_settled(self._last.answer), 1)
        yield from self._changes(self.timeline.show(self._last.answer, began, n))

    def _set_settled(self, counter: int) -> int:
        """In the model too, which only counts samples. Returns how many had gone against it."""
        if self._tracker.model is None:
            return 0
        edits = self._tracker.model.edits()
        doubted = edits.settled.doubted
        change_state(edits.settled, edits.number(self._logbook.label(counter)))
        clear_doubt(edits.settled)
        return doubted

    def _fall_silent(self) -> Events:
        now, since = self.timeline.now, self._expecting
        why = f"Nothing has arrived for {how_long(now - since)}."
        self.outage = Outage(since, why, is_mute=True)
        advice = " Still listening; check that the sensor has power." * self._clock.live
        yield make_event("silent", 0, why + advice, time=now, since=since)
        yield from self._end(self._line.heard)

    def _raise_silent(self, outage: Outage) -> Events:
        outage.is_raised = True
        yield from self.sentry.open("silent", self.timeline.now, outage.since, outage.why)

    def _end_outage(self) -> Events:
        now, outage = self.timeline.now, self.outage
        self.outage, self._expecting = None, now
        if outage and outage.is_said:
            message = f"The sensor is back, after {how_long(now - outage.since)}."
            yield self._place(make_event("resumed", 0, message, time=now))
        yield from map(self._place, self.sentry.close("silent", now, "The sensor is back."))

    def _end(self, at: float) -> Events:
        self._strangeness.interrupt()
        self._speedometer.interrupt()
        self._set_settled(UNKNOWN)
        yield from self._changes(self.timeline.end(at, self._tracker.samples))

    def _pass(self, now: float) -> list[Event]:
        """Up to a time before which nothing is due but by patience or by a rule."""
        timeline, n = self.timeline, self._tracker.samples - 1
        events = [*self._run_to(now, n)]
        self._strangeness.tune(self._sensitivity, self._pace)
        events += self._turns(self._strangeness.advance(timeline.now, n))
        return sorted(map(self._place, events), key=itemgetter("time")) if events else events

    def _run_to(self, now: float, n: int) -> Events:
        timeline = self.timeline
        yield from self._changes(timeline.advance(now, n))
        yield from self._check_rules(timeline.state, self._line.since, timeline.certain)

    def _follow(self, answers: Answers, times: np.ndarray) -> Events:
        first, timeline, tracker = answers.first, self.timeline, self._tracker
        for event in answers.events:
            if event["event"] != "state_changed":
                yield event | {
                    "time": float(times[min(max(event["n"] - first, 0), len(times) - 1)])
                }
        if tracker.model is None or self._speedometer.is_wrong:
            return
        doubted = self._line.doubted
        for i, shown, start, lasted in self._shown(answers):
            yield from self._run_to(float(times[i]), first + i)
            began = float(times[start]) if start >= 0 else doubted or timeline.now
            for event in self._changes(timeline.show(shown, began, first + start)):
                if event["event"] == "state_changed" and not self._clock.is_real:
                    event["lasted"] = lasted
                yield {"event": "", "n": first + i} | event
        if not self._timing.by_level:
            start = len(times) - tracker.model.edits().settled.doubted
            began_here = float(times[start]) if 0 <= start < len(times) else None
            self._line.doubted = began_here if start >= 0 else doubted
        yield from self._run_to(float(times[-1]), first + len(times) - 1)
        self._strangeness.tune(self._sensitivity, self._pace)
        for turn in self._strangeness.take(answers, times):
            yield from ({"event": "", "n": max(turn.n, first)} | e for e in self._turns([turn]))
        yield from self._watch_wear(answers, times)

    def _shown(self, answers: Answers) -> list[tuple[int, int, int, int]]:
        """Each change of what is shown: the row, the counter, its first row, and `lasted`."""
        number, codes = self._logbook.number, answers.codes
        if self._timing.by_level:
            rows = [0, *(np.flatnonzero(codes[1:] != codes[:-1]) + 1).tolist()]
            counters = [number(name) for name in answers.names]
            return [(i, counters[code], i, 0) for i, code in zip(rows, codes[rows], strict=True)]
        changes = [event for event in answers.events if event["event"] == "state_changed"]
        if not (changes and self._tracker.model):
            return []
        found, start = [], len(answers) - self._tracker.model.edits().settled.age
        for event in reversed(changes):
            found.append((event["n"] - answers.first, number(event["to"]), start, event["lasted"]))
            start -= event["lasted"]
        return found[::-1]

    def _note_last(self, answers: Answers) -> None:
        last, number = self._last, self._logbook.number
        ending = zip(
            answers.codes[-FRESH_ROWS - 1 :], answers.unknown[-FRESH_ROWS - 1 :], strict=True
        )
        for code, unknown in ending:
            answer = UNKNOWN if unknown else number(answers.names[code])
            last.answer, last.rows = answer, last.rows * (answer == last.answer) + 1
        # A meter seldom dies just as its reading changes, so the change is given time to count.
        last.grace = 0.0
        if last.rows <= FRESH_ROWS and last.answer != self.timeline.state:
            patience = max(self.timeline.patience(last.answer), self._strangeness.wait)
            last.grace = max(patience, self.rhythm.settling)

    def _changes(self, changes: Iterable[Change]) -> Events:
        label = self._logbook.label
        for change in changes:
            before_since = change.since - change.seconds
            yield from self._check_rules(change.before, before_since, change.since, change.decided)
            names = [None if (name := label(c)) is None else str(name) for c in change[2:4]]
            event = state_changed(0, names[0], names[1], max(change.samples, 0))
            del event["n"]
            event["since"] = change.since
            if self._clock.is_real:
                event["seconds"] = round(change.seconds, 3)
                event["message"] = _sentence(names[0], names[1], change.seconds, self._line.absent)
            self.sentry.changed(change)
            yield event | {"time": change.time}
            yield from self._check_rules(change.after, change.since, change.since)

    def _check_rules(
        self, state: int, since: float, until: float, earliest: float | None = None
    ) -> Events:
        has_clock = self._clock.is_real or self._clock.is_paced
        earliest = self._line.decided if earliest is None else earliest
        return self.sentry.check(state, since, until if has_clock else None, earliest)

    def _turns(self, turns: Iterable[Turn]) -> Events:
        for turn in turns:
            if turn.is_strange:
                details = turn.time, turn.since, turn.message
                yield from self.sentry.open("unknown", *details, **turn.facts)
            else:
                yield from self.sentry.close("unknown", turn.time, turn.message)

    def _watch_wear(self, answers: Answers, times: np.ndarray) -> Events:
        wear = self._wear = self._wear or Wear(self._tracker)
        levels, findings = wear.watch(answers, times, self._sensitivity)
        for found in findings:
            time = float(times[found.n - answers.first])
            if found.worn:
                events = self.sentry.open("wear", time, found.since, found.message, **found.facts)
            else:
                events = self.sentry.close("wear", time, found.message)
            yield from ({"event": "", "n": found.n} | event for event in events)
        self.scribe.answers(answers, times, levels, wear.leading)

    def _check_rate(self, times: np.ndarray) -> Events:
        meter, now = self._speedometer, self.timeline.now
        if not (self._clock.is_real and meter.count(times)):
            return
        events = [make_event("rate_changed", 0, meter.message, time=now, **meter.facts)]
        if meter.is_wrong:
            self._set_settled(UNKNOWN)
            self._strangeness.evidence.is_strange = True
            events += self._changes(self.timeline.show(UNKNOWN, now, self._tracker.samples))
            events += self.sentry.open("unknown", now, now, meter.message, **meter.facts)
        else:
            self._set_settled(UNKNOWN)
        yield from map(self._place, events)

    def _place(self, event: Event) -> Event:
        """After the last answer."""
        return {"event": "", "n": 0} | event | {"n": max(self._tracker.samples - 1, 0)}

    @property
    def _sensitivity(self) -> str:
        return self.sentry.alarms.book.sensitivity

    @property
    def _pace(self) -> float | None:
        return self.rhythm.pace if self._clock.is_real else None


def _sentence(before: str | None, after: str | None, seconds: float, is_absent: bool) -> str:
    now = "There is no state, as there is no sensor" if is_absent else "The state is now unknown"
    now = now if after is None else f"The state is now {after}"
    return f"{now}." if before is None else f"{now}, after {how_long(seconds)} of {before}."
