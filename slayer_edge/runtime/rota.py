"""Whose turn it is: those with work waiting, and everyone for a visit now and then.

Most of what a turn costs is the same for one reading as for five. So in a crowd, one that reports
often has its readings classified together at its visit, unless its state seems to be changing.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice

from slayer_edge.storage.ration import Ration

CROWD = 50  # members
QUICKEST = 0.1  # seconds between two visits to one member
IDLE_SECONDS = 0.2  # between two rounds, when nothing comes
LUMP_SECONDS = 0.5  # the first few turns after a wait take twice as long as the rest
EXTRA_TURNS_A_SECOND = 20
GATHERING_SECONDS = 2e-4  # between two rounds, for each member
LEAST_PAUSE = 0.01  # that is worth the delay
LONGEST_PAUSE = 1.0  # as a round takes hours if the process is suspended in it
BREATH = 0.25  # of a round's time is left to the threads that save, which a busy one would starve


def between_visits(members: int) -> float:
    """A hundred visits a second up to five seconds, and never more than 300."""
    return max(min(members / 100, 5.0), members / 300, QUICKEST)


def between_glances(members: int) -> float:
    return min(between_visits(members), 1.0)


class Circle:
    """Goes round its members at an even pace, up to `lump` at a time, or as fast as it is let."""

    def __init__(self, period: Callable[[int], float], lump: int) -> None:
        self.members: deque[str] = deque()
        self._period, self._lump = period, lump
        self._owed, self._then = 0.0, time.monotonic()

    @property
    def is_behind(self) -> bool:
        return self._owed >= self._lump

    def due(self, now: float) -> list[str]:
        count = len(self.members)
        pace = count / self._period(count)
        self._owed, self._then = min(self._owed + pace * (now - self._then), count), now
        if count > CROWD and self._owed < min(pace * LUMP_SECONDS, self._lump):
            return []
        due = list(islice(self.members, min(int(self._owed), self._lump)))
        self._owed -= len(due)
        self.members.rotate(-len(due))
        return due


class Rota:
    """No round costs more for there being members with nothing to do."""

    def __init__(self) -> None:
        self._called: deque[str] = deque()
        self._is_called: set[str] = set()
        self._served: set[str] = set()  # since their last visit
        self._is_behind = False  # a turn of this round has left work over
        self._bell = threading.Event()
        self._visits, self._glances = Circle(between_visits, 60), Circle(between_glances, 2000)
        self._extra_turns = Ration(2 * EXTRA_TURNS_A_SECOND, 1 / EXTRA_TURNS_A_SECOND)

    def join(self, member: str) -> None:
        for circle in self._visits, self._glances:
            circle.members.append(member)

    def leave(self, member: str) -> None:
        for circle in self._visits, self._glances:
            circle.members.remove(member)
        self._served.discard(member)

    def call(self, member: str) -> None:
        """It has work. For any thread."""
        if member not in self._is_called:
            self._is_called.add(member)
            self._called.append(member)
            if not self._bell.is_set():
                self._bell.set()

    def called(self) -> Iterator[str]:
        """Each once. One that is called again meanwhile waits for the next round."""
        self._bell.clear()
        for _ in range(len(self._called)):
            member = self._called.popleft()
            self._is_called.discard(member)
            yield member

    def note_turn(self, member: str, *, has_more: bool) -> None:
        if has_more:
            self._is_behind = True
            self._served.discard(member)
            self.call(member)
        elif len(self._visits.members) > CROWD:
            self._served.add(member)

    def must_wait(self, member: str, *, is_changing: bool) -> bool:
        """For its visit."""
        is_served = member in self._served
        return is_served and not (is_changing and self._extra_turns.take(time.monotonic()))

    def visits(self, now: float) -> list[str]:
        due = self._visits.due(now)
        self._served.difference_update(due)
        return due

    def glances(self, now: float) -> list[str]:
        """Those to ask for commands, which must not wait for a visit."""
        return self._glances.due(now)

    def wait(self, began: float) -> None:
        """For work, after a round that began then."""
        count, spent = len(self._visits.members), time.monotonic() - began
        is_behind, self._is_behind = self._is_behind or self._visits.is_behind, False
        gathering = 0.0 if is_behind else min(count * GATHERING_SECONDS, QUICKEST)
        if (pause := max(gathering - spent, BREATH * spent * (count > CROWD))) > LEAST_PAUSE:
            time.sleep(min(pause, LONGEST_PAUSE))
        if not is_behind:
            self._bell.wait(max(began + IDLE_SECONDS - time.monotonic(), 0.0))
