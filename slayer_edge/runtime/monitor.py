"""Turns a sensor's answers and their times into what its owner is told: runs, silence, alarms."""

import copy
import time
from collections.abc import Iterable, Iterator
from operator import itemgetter

import numpy as np

from slayer_edge.model.method import Answers, Event, Labels, state_changed
from slayer_edge.model.timing import Timing
from slayer_edge.parsing.dates import LONGEST_GAP, STEP_BACK
from slayer_edge.runtime import trial
from slayer_edge.runtime.alarms import Alarm
from slayer_edge.runtime.clock import LEAST_STEP, Clock
from slayer_edge.runtime.health import Events, Health, after
from slayer_edge.runtime.logbook import UNKNOWN, Logbook
from slayer_edge.runtime.presence import Due, Presence
from slayer_edge.runtime.rhythm import Rhythm
from slayer_edge.runtime.scribe import Journalled, Scribe
from slayer_edge.runtime.sentry import Sentry
from slayer_edge.runtime.showing import Showing
from slayer_edge.runtime.speedometer import Speedometer
from slayer_edge.runtime.strangeness import far_wait
from slayer_edge.runtime.timeline import Change, Timeline
from slayer_edge.spans import how_long
from slayer_edge.storage.journal.days import LONGEST_BREAK
from slayer_edge.tracker import Tracker

SAVED_PAUSE = 45.0  # seconds, after which a pause may be the end of a run
LOOK_AHEAD = 512  # rows


class Monitor:
    """Its events have `time` and `since` in seconds. One with no `n` follows the last answer.

    Nothing happens until they are taken. Time moves only by `arrive`, `advance` and `shift`.
    """

    def __init__(
        self, tracker: Tracker, logbook: Logbook, clock: Clock, scribe: Scribe, rhythm: Rhythm
    ) -> None:
        self.rhythm, self.scribe = rhythm, scribe
        timing = tracker.timing if clock.is_real else Timing()
        self.timeline = Timeline(logbook, timing, scribe.spend)
        self._sentry = Sentry(tracker, logbook, scribe)
        self.presence = Presence(self.timeline, rhythm, self._sentry, self._end)
        self._tracker, self._logbook, self._clock = tracker, logbook, clock
        self._showing = Showing(tracker, logbook, by_level=timing.by_level)
        self._line, self._last = self.timeline.line, self._showing.last
        self._health = Health(tracker, clock, rhythm, self._sentry, scribe)
        self._strangeness = self._health.strangeness
        self._speedometer = Speedometer(tracker)
        self.trial = trial.Trial(tracker)
        self._classes = tracker.classes
        self._advanced: float | None = None  # to where, since the last row

    @property
    def is_held(self) -> bool:
        """Whether the last row stands for the present by itself."""
        is_steady = self.timeline.now - self._line.heard >= self.rhythm.settling
        is_there = not self._line.absent and self._line.lost is None
        has_row = self._clock.live and self._tracker.window == 1 and is_there
        return has_row and (is_steady or self._showing.by_level)

    @property
    def is_changing(self) -> bool:
        return self._last.answer != self.timeline.state

    @property
    def _is_distrusted(self) -> bool:
        return self._speedometer.is_wrong or self.trial.is_misfit

    @property
    def _is_hurried(self) -> bool:
        """Whether a state that is an alarm would settle too late, by a slow sensor's samples."""
        is_counted = (
            self._clock.is_real and self._tracker.window == 1 and not self._showing.by_level
        )
        is_slow = is_counted and self.rhythm.settling > far_wait(self.rhythm.pace)
        return is_slow and self._tracker.calibrated and bool(self._sentry.alarms.watched)

    def start(self, now: float) -> Events:
        """Take up the saved state, if it leads up to this time."""
        line, clock = self._line, self._clock
        self.scribe.begin()
        is_same_kind = line.live == clock.live and clock.is_real and clock.is_dated
        line.live = clock.live
        if clock.live and line.now is not None and 0 < line.now - now < LEAST_STEP:
            now = line.now  # the clock before ours did not follow so small a step
        journalled = self.scribe.live_since(line.counted if is_same_kind else now)
        if journalled and not is_same_kind and 0 <= now - journalled[-1].until < LONGEST_BREAK:
            self._forget(journalled[-1].since)  # it was killed before its first save
            self._sentry.begin(journalled[-1].until)
            yield from self._restart(now, journalled)
        elif not (is_same_kind and line.now is not None and line.now <= now):
            self._forget(now, self._logbook.number(None if clock.is_real else self._tracker.state))
            self._sentry.begin(now)
        elif clock.live:
            yield from self._restart(now, journalled)
        elif now > line.now:  # between two recordings, anything may have happened
            line.unsure = line.now
        yield from self._health.reconcile(now)
        since = line.since if clock.is_real else self._logbook.since
        self._logbook.note_state(self.timeline.state, since, by_clock=clock.is_real)

    def stop(self) -> None:
        self._sentry.alarms.book.untried.clear()
        if self._clock.live:
            self.presence.leave()
        elif self._clock.is_real and not self._clock.is_dated:
            self._sentry.date_back(self.timeline.now - time.time())
        self.timeline.settle_accounts()

    def carry_on(self, before: "Monitor") -> None:
        """After an edit, which makes another tracker."""
        self.presence.outage = before.presence.outage
        self._line.needs = before._line.needs
        self.rhythm.is_vouched_for = before.rhythm.is_vouched_for
        self._speedometer.carry_on(before._speedometer)

    def arrive(self, now: float) -> Events:
        """A row has come, and is about to be classified."""
        if not -STEP_BACK <= now - self.timeline.now < LONGEST_GAP:
            yield from self.shift(now - self.timeline.now)
        if now != self._advanced:
            yield from self.advance(now)
        self._advanced = None
        yield from self.presence.hear(self._last.grace if self._last.rows else None)

    def plain_rows(self, times: list[float], values: np.ndarray, start: int) -> int:
        """The end of the rows from `start` that can be classified in one go."""
        times[start], stop = max(times[start], self.timeline.now), len(times)
        if self.trial.is_on:
            stop = min(stop, start + trial.ROWS * self._tracker.window)
        if self._is_hurried:
            ahead = self._tracker.predict(values[start : min(stop, start + LOOK_AHEAD)]).astype(str)
            has_changed = np.maximum.accumulate(ahead != self._logbook.label(self._line.shown))
            due = np.flatnonzero(has_changed & np.isin(ahead, [*self._sentry.alarms.watched]))
            stop = start + (int(due[0]) + 1 if len(due) else len(ahead))
        return self.rhythm.follow(times, start, stop, self._showing.by_level)

    def take(
        self, answers: Answers, times: np.ndarray, values: np.ndarray, lesson: Labels | None
    ) -> list[Event]:
        """The answers to plain rows, and those rows. Returns all events, in order and with `n`.

        `lesson` is their labels, while those still calibrate the model.
        """
        self.scribe.readings(times, values)
        events = [*self._check_rate(times), *self._check_fit(answers)]
        if self._is_distrusted:
            answers.unknown[:], answers.confidence[:] = True, 0.0
        own = times if len(answers) == len(times) else times[np.asarray(answers.rows, int)]
        if len(answers):
            taught = np.array([bool(lesson[row]) for row in answers.rows]) if lesson else None
            events += self._follow(answers, own, taught)
        self._line.heard = self._line.awaited = float(times[-1])
        events += self._pass(self._line.heard)
        self.timeline.settle_accounts()
        for event in events:
            if "n" not in event:  # it fell due after that sample
                rows = int(np.searchsorted(own, event["time"], "right"))
                event["n"] = max(answers.first + rows - 1, 0)
        return sorted(events, key=itemgetter("n", "time"))

    def advance(self, now: float) -> Events:
        """Time passes, and no row comes."""
        while (due := min(self._dues(), key=itemgetter(0), default=None)) and due[0] <= now:
            yield from self._pass(due[0])
            yield from due[1]()
        yield from self._pass(now)
        self._advanced = now

    def lose(self, why: str, *, is_said: bool = False) -> None:
        self._strangeness.interrupt()
        self.presence.lose(why, is_said=is_said)

    def shift(self, step: float) -> Events:
        for part in self.timeline, self.presence, self._sentry, self._strangeness:
            part.shift(step)
        self._speedometer.interrupt()
        way = "forward" if step > 0 else "back"
        message = f"The clock went {way} by {how_long(abs(step))}. No hours are counted for that."
        details = {"time": self.timeline.now, "seconds": round(step, 3), "message": message}
        yield {"event": "clock_stepped", **details}

    def after_edit(self, held: list[float] | None) -> Events:
        """An edit may have explained what stands, and a row that is held may be another class."""
        now, tracker = self.timeline.now, self._tracker
        yield from self._health.reconcile(now)
        if held and tracker.calibrated and not self._is_distrusted:
            answers = copy.deepcopy(tracker).classify([held])
            self._note_last(answers)
            yield from self._health.take_held(answers, now)
            for shown in self._showing.changes(answers) if self._showing.by_level else ():
                yield from self._changes(self.timeline.show(shown.counter, now, tracker.samples))
        yield from self._pass(now)

    def after_rules(self, edited: list[Alarm], *, removed: bool) -> Events:
        now = self._line.decided = self.timeline.now
        self.timeline.follow_classes()
        yield from self._sentry.note_edited(edited, now, removed=removed)
        yield from self._health.reconcile(now)
        yield from self._pass(now)

    def _restart(self, now: float, journalled: list[Journalled]) -> Events:
        for state, since, until in journalled:
            if until > self._line.counted + 1e-3:
                self._catch_up(state, since, min(until, now))
        away = now - self.timeline.now
        self._sentry.excuse(away)
        self._strangeness.interrupt()
        yield from self.presence.restart(now, away)
        yield from self._pass(now)
        if self.presence.outage is None:
            self.timeline.regain()
        self._last.rows = 0  # the time that it was away is no gap of the sensor's

    def _catch_up(self, state: int, since: float, until: float) -> None:
        """It was killed a while after its last save, and the journal knows what followed."""
        line, before = self._line, self.timeline.state
        self._logbook.spend(state, min(max(since, line.counted), until), until, once=True)
        began = line.since if state == before and since <= line.counted else min(since, until)
        if (state, began) != (before, line.since):
            self._sentry.note_change(before, max(state, UNKNOWN), began)
        self._forget(until, max(state, UNKNOWN))
        line.since, line.continues = began, not line.absent

    def _forget(self, now: float, state: int = UNKNOWN) -> None:
        self.timeline.begin(now, self._tracker.samples, state)
        self._last.rows, self._last.grace = 0, 0.0
        if self._clock.is_real:
            self._strangeness.interrupt()
            self._showing.settle(state)

    def _end(self, at: float) -> Events:
        self._strangeness.interrupt()
        self._speedometer.interrupt()
        self._showing.settle(UNKNOWN)
        yield from self._changes(self.timeline.end(at, self._tracker.samples))

    def _dues(self) -> Iterator[Due]:
        line, last = self._line, self._last
        if not self._clock.is_real:
            return
        is_counted = not (self._showing.by_level or self._is_distrusted)
        is_there = last.rows and not line.absent and line.lost is None
        if is_counted and is_there and last.answer != line.shown:
            wait, pace = self.rhythm.settling, self.rhythm.pace
            if self._is_hurried and self._logbook.label(last.answer) in self._sentry.alarms.watched:
                wait = min(wait, max(far_wait(pace) - (last.rows - 1) * pace, 0.0))
            yield line.heard + wait, self._settle
        yield from self.presence.dues(last.grace)

    def _settle(self) -> Events:
        """On a reading that has held."""
        began = self._line.doubted or self._line.heard
        n = self._tracker.samples - max(self._showing.doubted, 1)
        self._showing.settle(self._last.answer)
        yield from self._changes(self.timeline.show(self._last.answer, began, n))

    def _pass(self, now: float) -> list[Event]:
        """Up to a time before which nothing is due but by patience or by a rule."""
        n, timeline = self._tracker.samples - 1, self.timeline
        paused = timeline.now - timeline.certain
        events = [*self._run_to(now, n)]
        if paused < SAVED_PAUSE <= timeline.now - timeline.certain:
            self._save_soon(timeline.state)
        events += self._health.advance(timeline.now, n)
        return sorted(events, key=itemgetter("time")) if events else events

    def _run_to(self, now: float, n: int) -> Events:
        timeline = self.timeline
        yield from self._changes(timeline.advance(now, n))
        if self._sentry.alarms.own_rules():
            yield from self._check(timeline.state, self._line.since, timeline.certain)

    def _follow(self, answers: Answers, times: np.ndarray, taught: np.ndarray | None) -> Events:
        if self._tracker.classes != self._classes:  # by labels in the stream
            self._classes = self._tracker.classes
            self._logbook.review(taught=False)
            for part in self.timeline, self._sentry, self.scribe:
                part.follow_classes()
        for event in () if self._is_distrusted else answers.events:
            if event["event"] != "state_changed":
                row = min(max(event["n"] - answers.first, 0), len(times) - 1)
                yield event | {"time": float(times[row])}
        if self._tracker.calibrated and not self._is_distrusted:
            yield from self._follow_state(answers, times)
            yield from self._health.take(answers, times, taught)
        self._note_last(answers)

    def _follow_state(self, answers: Answers, times: np.ndarray) -> Events:
        first, timeline, doubted = answers.first, self.timeline, self._line.doubted

        def time_of(row: int) -> float | None:
            return doubted if row < 0 else float(times[row]) if row < len(times) else None

        for row, counter, start, lasted in self._showing.changes(answers):
            began = self._line.doubted = time_of(start)
            yield from self._run_to(float(times[row]), first + row)
            changes = timeline.show(counter, began or timeline.now, first + start)
            if not self._clock.is_real:
                changes = (change._replace(samples=lasted) for change in changes)
            yield from after(first + row, self._changes(changes))
        self._line.doubted = time_of(len(times) - self._showing.doubted)
        yield from self._run_to(float(times[-1]), first + len(times) - 1)

    def _note_last(self, answers: Answers) -> None:
        """A meter seldom dies just as its reading changes, so a change is given time to count."""
        last, is_fresh = self._last, self._showing.note(answers)
        last.grace = 0.0
        if is_fresh and last.answer != self.timeline.state:
            patience = max(self.timeline.patience(last.answer), self._strangeness.wait)
            last.grace = max(patience, self.rhythm.settling)

    def _changes(self, changes: Iterable[Change]) -> Events:
        for change in changes:
            began = change.since - change.seconds
            yield from self._check(change.before, began, change.since, change.decided)
            was, to = map(self._logbook.label, (change.before, change.after))
            event = state_changed(0, was, to, max(change.samples, 0))
            del event["n"]
            if self._clock.is_real:
                event["seconds"] = round(change.seconds, 3)
                event["message"] = _sentence(was, to, change.seconds, self._line.absent)
            ended = self._sentry.note_change(change.before, change.after, change.since)
            if self._clock.is_real and ended:
                event["ended"] = self._logbook.label(ended)
            self._save_soon(change.before, change.after)
            is_unjournalled = self._line.heard <= change.since  # until the next row
            if self._clock.live and is_unjournalled and self.rhythm.silence > SAVED_PAUSE:
                self.scribe.urge()  # or `serve` would show the state before
            yield event | {"time": change.time, "since": change.since}
            yield from self._check(change.after, change.since, change.since)

    def _save_soon(self, *states: int) -> None:
        """So that a power cut neither loses a long run's end nor has it told twice."""
        habits = (self._tracker.timing.habit(self._logbook.label(state)) for state in states)
        if self._clock.live and any(h.pause > 2 * SAVED_PAUSE and not h.rests for h in habits):
            self.scribe.urge()

    def _check(self, state: int, since: float, until: float, earliest: float = 0.0) -> Events:
        has_clock = self._clock.is_real or self._clock.is_paced
        earliest = earliest or self._line.decided
        return self._sentry.check(state, since, until if has_clock else None, earliest)

    def _check_rate(self, times: np.ndarray) -> Events:
        meter = self._speedometer
        if self._clock.is_real and meter.count(times):
            yield from self._turn("rate_changed", meter.message, meter.facts)

    def _check_fit(self, answers: Answers) -> Events:
        is_strange = self._strangeness.evidence.is_strange
        if self.trial.take(answers, self.timeline.now, is_strange=is_strange):
            if self.trial.is_misfit:
                yield from self._turn("template_misfit", trial.MISFIT, {})
            else:
                yield from self._turn("template_fitted", trial.FITTED, {})

    def _turn(self, kind: str, message: str, facts: Event) -> Events:
        """To distrust every answer, or back."""
        now = self.timeline.now
        yield {"event": kind, "time": now, **facts, "message": message}
        self._showing.settle(UNKNOWN)
        if self._is_distrusted:
            yield from self._changes(self.timeline.show(UNKNOWN, now, self._tracker.samples))
            yield from self._health.distrust(now, message, facts)


def _sentence(before: str | None, to: str | None, seconds: float, is_absent: bool) -> str:
    now = "There is no state, as there is no sensor" if is_absent else "The state is now unknown"
    now = now if to is None else f"The state is now {to}"
    return f"{now}." if before is None else f"{now}, after {how_long(seconds)} of {before}."
