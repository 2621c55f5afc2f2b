"""Whether a sensor is there: silent by its rhythm, out of reach, or back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from slayer_edge.model.method import Event
from slayer_edge.runtime.rhythm import Rhythm
from slayer_edge.runtime.sentry import Sentry
from slayer_edge.runtime.strangeness import PATIENCE
from slayer_edge.runtime.timeline import BLINK, BRIEF, Timeline
from slayer_edge.spans import how_long

OUTAGE_SECONDS = 10.0  # with no sensor, before that is an alarm
UNCONFIRMED_SECONDS = 3600.0  # for which a run goes on with no row, after one may have been missed
Due = tuple[float, Callable[[], Iterable[Event]]]  # a time, and what to do then


@dataclass
class Outage:
    since: float
    why: str
    is_mute: bool  # it sends nothing, as opposed to being out of reach
    is_said: bool  # to be `silent`, so that its end is `resumed`
    is_raised: bool = False


class Presence:
    """`end` ends the state, at the time from which there was no sensor."""

    def __init__(
        self,
        timeline: Timeline,
        rhythm: Rhythm,
        sentry: Sentry,
        end: Callable[[float], Iterable[Event]],
    ) -> None:
        self.outage: Outage | None = None
        self._excused = 0.0  # until then, an availability topic may yet say that it is there
        self._timeline, self._line = timeline, timeline.line
        self._rhythm, self._sentry, self._end = rhythm, sentry, end

    def dues(self, grace: float) -> Iterator[Due]:
        lost, outage = self._line.lost, self.outage
        if lost is not None:
            yield lost + self._bridge(BLINK), lambda: self._end(lost)
        elif unsure := self._timeline.unconfirmed:
            yield unsure + UNCONFIRMED_SECONDS + self._timeline.pause, lambda: self._give_up(unsure)
        if outage is None:
            due = self._line.awaited + self._rhythm.silence + grace
            yield max(due, self._excused), self._fall_silent
        elif not outage.is_raised:
            patience = PATIENCE[self._sentry.alarms.book.sensitivity]
            wait = 0.0 if self._rhythm.is_overruled and outage.is_mute else OUTAGE_SECONDS
            yield outage.since + patience * wait, lambda: self._raise(outage)

    def hear(self, grace: float | None) -> Iterator[Event]:
        """A row has come. `grace` is that of the row before, if there was one."""
        gap = self._timeline.now - self._line.heard
        if grace is not None and gap > 0 and (self.outage is None or self.outage.is_mute):
            self._rhythm.note(gap, was_steady=grace > 0)
        self._timeline.hear()
        yield from self._end_outage()

    def lose(self, why: str, *, is_said: bool = False) -> None:
        """It is out of reach, or says that it is away."""
        self.outage = self.outage or Outage(self._timeline.now, why, False, is_said)
        if is_said:
            self._line.needs = "online"
        self.leave()

    def leave(self) -> None:
        """A reading may end a run by holding only if the sensor would not have sent another."""
        timeline = self._timeline
        timeline.lose(timeline.now, holds=self._rhythm.silence > timeline.pause)

    def regain(self, *, is_said: bool = False) -> Iterator[Event]:
        """It can be reached again, or says that it is back. That is no row, if one is due."""
        line, now, outage = self._line, self._timeline.now, self.outage
        if is_said and line.needs == "online":
            line.needs, line.awaited = "", now
        if outage is None or line.needs:
            return
        if now - line.awaited < self._rhythm.silence:
            self._timeline.regain()
            yield from self._end_outage()
        elif not outage.is_said:  # the fault is now the sensor's
            outage.why, outage.is_said = self._how_quiet(), True
            yield self._silent(line.awaited, outage.why)

    def restart(self, now: float, away: float) -> Iterator[Event]:
        """Nothing has listened for so long, until now."""
        self.leave()
        self._line.awaited += away
        self._excused = now + min(BLINK, self._rhythm.silence)
        lost = self._line.lost
        if lost is not None and now - lost > self._bridge(BRIEF):
            yield from self._end(lost)
        if alarm := self._sentry.alarms.standing("silent"):
            self.outage = Outage(alarm["since"], alarm["message"], False, True, is_raised=True)

    def shift(self, step: float) -> None:
        self._excused += step
        if self.outage:
            self.outage.since += step

    def _bridge(self, least: float) -> float:
        """For how long a state outlasts a sensor that is out of reach."""
        return max(self._timeline.pause, min(least, self._rhythm.silence))

    def _how_quiet(self) -> str:
        return f"Nothing has arrived for {how_long(self._timeline.now - self._line.awaited)}."

    def _fall_silent(self) -> Iterator[Event]:
        advice = " Still listening; check that the sensor has power."
        yield self._mute(self._line.awaited, self._how_quiet(), advice)
        self._timeline.lose(self._line.heard, holds=False)

    def _give_up(self, since: float) -> Iterator[Event]:
        """On a run that no row has confirmed."""
        span = how_long(self._timeline.now - since)
        why = f"Nothing has arrived since an outage {span} ago, in which the run may have ended."
        if self.outage is None:
            self._line.needs = "row"
            yield self._mute(since, why)
        yield from self._end(since)

    def _mute(self, since: float, why: str, advice: str = "") -> Event:
        self.outage = Outage(since, why, is_mute=True, is_said=True)
        return self._silent(since, why + advice * self._line.live)

    def _silent(self, since: float, message: str) -> Event:
        return {"event": "silent", "time": self._timeline.now, "since": since, "message": message}

    def _raise(self, outage: Outage) -> Iterator[Event]:
        outage.is_raised = True
        yield from self._sentry.open("silent", self._timeline.now, outage.since, outage.why)

    def _end_outage(self) -> Iterator[Event]:
        now, outage = self._timeline.now, self.outage
        self.outage = None
        if outage and outage.is_said:
            message = f"The sensor is back, after {how_long(now - outage.since)}."
            yield {"event": "resumed", "time": now, "message": message}
        yield from self._sentry.close("silent", now, "The sensor is back.")
