"""Makes samples of lines that each carry only some of the channels."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from slayer_edge.errors import SlayerError
from slayer_edge.parsing.clocks import seconds
from slayer_edge.parsing.commands import Absence, Chatter, Unfit
from slayer_edge.parsing.layout import Layout, Part

STALE_GAPS = 5  # a value is not current after this many of its channel's longest recent gaps
_FIRST_GAP = 720.0  # assumed until a channel has reported twice: seconds, or lines
_JITTER = 0.5  # seconds that a network or a busy host may add to any gap
_TRUSTED_GAPS = 5  # after these, one outage can only lengthen the usual gap so far
_GLITCH = 2  # samples that may be lost with no alarm
_PATIENCE = 32  # lines that may wait in silence for every channel's first value

Sample = tuple[list[str], str, str]  # its numbers, label and time, as they were written


@dataclass
class _Held:
    name: str
    number: str | None = None
    heard: float | None = None
    usual_gap: float = _FIRST_GAP
    gaps: int = 0
    longest_gap: float = 0.0

    def report(self, number: str | None, now: float) -> None:
        if self.heard is not None and (gap := now - self.heard):
            longest = STALE_GAPS * self.usual_gap if self.gaps >= _TRUSTED_GAPS else gap
            self.usual_gap = max(min(gap, longest), 0.99 * self.usual_gap * bool(self.gaps))
            self.gaps += 1
            self.longest_gap = max(self.longest_gap, gap * (self.number is not None))
        self.number, self.heard = number, now

    def trouble(self, now: float, allowed: float) -> str | None:
        if self.heard is None:
            return f"{self.name} has not reported yet"
        if self.number is None:
            return f"{self.name} is unavailable"
        if now - self.heard > max(STALE_GAPS * self.usual_gap, _JITTER, allowed):
            return f"{self.name} has been silent for far longer than usual"
        return None


class Holder:
    """Each channel holds its last value, for as long as that is current.

    Channels that come in step make one sample a round. With none, every report makes one.
    By a clock, a channel may always be steady for `steady` seconds.
    """

    def __init__(
        self, layout: Layout, alarm: Callable[[str], None], piped: bool, steady: float
    ) -> None:
        self._steady = steady
        self._layout, self._alarm, self._piped = layout, alarm, piped
        self._channels = [_Held(channel.name) for channel in layout.channels]
        self._held = [self._channels[i] for i, c in enumerate(layout.channels) if c.held]
        # A record whose channels are not held must come whole, from its first line on.
        self._strict = not any(layout.channels[i].held for i in layout.round) and bool(layout.round)
        self._spans_lines = bool(layout.start or layout.tags.carried)
        self._awaits_label = layout.labelled and self._spans_lines
        self._now = 0.0  # never goes back, though the clock may
        self._clocks: list[float | None] | None = None
        self._lines = 0
        self._troubled = 0  # lines since the last sample that could not make one
        self.restart()

    @property
    def longest_gap(self) -> float:
        """Between two reports of a channel that is held, in seconds."""
        return max((c.longest_gap for c in self._held), default=0.0) * (self._clocks is not None)

    def restart(self) -> None:
        """Forget the round in progress."""
        self._began: float | None = None
        self._fresh: set[int] = set()
        self._label: str | None = None
        self._time = ""

    def add(
        self, part: Part, values: list[str]
    ) -> Iterator[Sample | Absence | Unfit | SlayerError]:
        """Yield the samples that this line completes, and why any could not be made."""
        layout, time = self._layout, part.time.format(*values)
        if part.stranger:
            yield self._judge_stranger(time)
        step = self._step(time)
        in_round = layout.round.intersection(part.slots)
        if self._began is not None and self._is_next_round(part, in_round, step):
            self._awaits_label = False  # if it was still awaited, it is no longer printed
            whole = not self._strict or (part.starts and self._is_complete())
            yield from self._close() if whole else [Unfit("the sample before it is not complete")]
            self.restart()
        self._now += step
        for index, slot in part.slots.items():
            self._channels[index].report(None if slot is None else values[slot], self._now)
        if layout.start and self._began is None and not part.starts:
            self._awaits_label |= part.label is not None
            if in_round:
                yield Unfit("the first line of its sample is missing")
        elif in_round or self._spans_lines or (part.slots and not layout.round):
            self._began = self._now if self._began is None else self._began
            self._fresh.update(part.slots)
            self._time = self._time or time
            if part.label is not None:
                self._label = part.label.format(*values) or self._label or ""
            if self._is_complete() and not (self._awaits_label and self._label is None):
                yield from self._close()
                self.restart()
        elif not part.slots:
            self._trouble()  # the others' reports show that time passes

    def _judge_stranger(self, time: str) -> Unfit | SlayerError:
        back = ((self._clocks or [0])[0] or 0) - (seconds(time) or math.inf)
        if self._piped and self._lines > _PATIENCE and back > self._now / 2 > 0:
            return SlayerError(
                "The input is sorted by sensor, and a pipe cannot be merged by time. Give the "
                "name of the file, or choose one sensor with --columns."
            )
        return Chatter("it is not from a sensor that is read (--columns chooses them)")

    def _step(self, time: str) -> float:
        """How far this line moves the time: by its clock, or else by one line."""
        self._lines += 1
        if not (self._held and time):
            return float(self._clocks is None)
        # 03/04 is read in the way that moves the time least.
        clocks = [seconds(time), seconds(time, False)] if "/" in time else [seconds(time)]
        if clocks.count(None) == len(clocks):
            return float(self._clocks is None)
        least = math.inf
        for before, now in zip(self._clocks or (), clocks, strict=False):
            if before is not None and now is not None and 0 <= now - before < least:
                least = now - before
        self._clocks = clocks
        return 0.0 if least == math.inf else least

    def _is_next_round(self, part: Part, in_round: frozenset[int], step: float) -> bool:
        if part.starts or not self._fresh.isdisjoint(in_round):
            return True
        # Sensors that report in a burst may have been joined in the middle of one.
        gap = min((self._channels[i].usual_gap for i in in_round), default=0)
        return (
            not self._strict
            and self._clocks is not None
            and gap > 0
            and step > max(0.75 * gap, _JITTER)
        )

    def _is_complete(self) -> bool:
        timed = self._time or not (self._layout.start and self._layout.times)
        return self._layout.round <= self._fresh and bool(self._fresh and timed)

    def _close(self) -> Iterator[Sample | Absence | Unfit]:
        if not (trouble := self._trouble()):
            self._troubled = 0
            yield [c.number or "" for c in self._channels], self._label or "", self._time
        elif self._troubled:
            yield Absence(self._time, trouble)
            yield Chatter(trouble)

    def _trouble(self) -> str | None:
        allowed = 0.0 if self._clocks is None else self._steady
        trouble = None
        for channel in self._held:
            if channel.heard != self._now or channel.number is None:
                trouble = trouble or channel.trouble(self._now, allowed)
        if trouble and (self._lines > _PATIENCE or all(c.heard is not None for c in self._held)):
            self._troubled += 1
            if self._troubled == _GLITCH + 1:
                self._alarm(f"{trouble}. There are no samples until it is back.")
        return trouble
