"""Raises and clears the two alarms that come of the readings: `unknown` and `wear`."""

from collections.abc import Iterable, Iterator

import numpy as np

from slayer_edge.model.method import Answers, Event
from slayer_edge.model.wear import Wear
from slayer_edge.runtime.clock import Clock
from slayer_edge.runtime.rhythm import Rhythm
from slayer_edge.runtime.scribe import Scribe
from slayer_edge.runtime.sentry import Sentry
from slayer_edge.runtime.strangeness import Strangeness, Turn
from slayer_edge.tracker import Tracker

Events = Iterator[Event]


class Health:
    def __init__(
        self, tracker: Tracker, clock: Clock, rhythm: Rhythm, sentry: Sentry, scribe: Scribe
    ) -> None:
        self.strangeness = Strangeness(tracker)
        self._tracker, self._clock, self._rhythm = tracker, clock, rhythm
        self._sentry, self._scribe = sentry, scribe
        self._wear: Wear | None = None

    def take(self, answers: Answers, times: np.ndarray, taught: np.ndarray | None) -> Events:
        self._tune()
        for turn in self.strangeness.take(answers, times, taught):
            yield from after(max(turn.n, answers.first), self._tell([turn]))
        yield from self._watch_wear(answers, times)

    def take_held(self, answers: Answers, now: float) -> Events:
        """A new answer to a row that has been taken."""
        return self._tell(self.strangeness.take(answers, np.array([now])))

    def advance(self, now: float, n: int) -> Events:
        if self.strangeness.evidence.rows:  # or there is nothing for time to add to
            self._tune()
        return self._tell(self.strangeness.advance(now, n))

    def distrust(self, now: float, message: str, facts: Event) -> Events:
        """No reading can fit a state."""
        self.strangeness.evidence.is_strange = True
        self.strangeness.interrupt()
        return self._sentry.open("unknown", now, now, message, **facts)

    def reconcile(self, now: float) -> Events:
        """The list of alarms outlives a model, so the watchers must agree with it again."""
        standing = self._sentry.alarms.standing
        yield from self._sentry.close_orphans(now)
        if self._tracker.calibrated:
            wear = Wear(self._tracker)
            if not wear.worn:
                yield from self._sentry.close("wear", now, "It is taken as healthy.")
            wear.is_told = bool(standing("wear"))
        self.strangeness.agree(is_strange=bool(standing("unknown")))

    def _tune(self) -> None:
        pace = self._rhythm.pace if self._clock.is_real else None
        self.strangeness.tune(self._sentry.alarms.book.sensitivity, pace, self._sentry.last_state)

    def _tell(self, turns: Iterable[Turn]) -> Events:
        for turn in turns:
            if turn.is_strange:
                details = turn.time, turn.since, turn.message
                yield from self._sentry.open("unknown", *details, **turn.facts)
            else:
                yield from self._sentry.close("unknown", turn.time, turn.message)

    def _watch_wear(self, answers: Answers, times: np.ndarray) -> Events:
        wear = self._wear = self._wear or Wear(self._tracker)
        clock = times
        if not self._clock.is_real:  # wear goes by how long a change lasts, so a pace is assumed
            rate, window = self._tracker.windows.rate, self._tracker.window
            clock = (answers.first + np.arange(len(times))) * (window / rate if rate else 1.0)
        levels, findings = wear.watch(answers, clock, self._sentry.alarms.book.sensitivity)
        for found in findings:
            now = float(times[found.n - answers.first])
            if found.worn:
                since = min(found.since, now) if self._clock.is_real else now
                events = self._sentry.open("wear", now, since, found.message, **found.facts)
            else:
                events = self._sentry.close("wear", now, found.message)
            yield from after(found.n, events)
        self._scribe.answers(answers, times, levels, wear.leading)


def after(n: int, events: Iterable[Event]) -> Events:
    """As following that sample."""
    return (event | {"n": n} for event in events)
