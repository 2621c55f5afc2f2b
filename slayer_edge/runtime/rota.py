"""Whose turn it is: those with work waiting, and everyone for a visit now and then."""

import threading
import time
from collections import deque
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

Member = TypeVar("Member", bound=Hashable)
QUICKEST_VISITS, SLOWEST_VISITS = 0.1, 3.0  # seconds between two to one member
VISITS_A_SECOND = 160.0  # between those
CROWD = 50  # members
GATHERING_SECONDS, LONGEST_GATHERING = 2e-4, 0.1  # for each member, and in all
LEAST_GATHERING = 0.01  # that is worth the delay


class Rota(Generic[Member]):
    """No round costs more for there being members with nothing to do."""

    def __init__(self) -> None:
        self._called: deque[Member] = deque()
        self._is_called: set[Member] = set()
        self._bell = threading.Event()
        self._circle: deque[Member] = deque()
        self._visits_owed, self._visited = 0.0, time.monotonic()

    @property
    def is_crowded(self) -> bool:
        """Then work that comes often is cheaper if it waits for a visit, and is done in one go."""
        return len(self._circle) > CROWD

    def join(self, member: Member) -> None:
        self._circle.append(member)

    def leave(self, member: Member) -> None:
        self._circle.remove(member)

    def call(self, member: Member) -> None:
        """It has work. For any thread."""
        if member not in self._is_called:
            self._is_called.add(member)
            self._called.append(member)
            if not self._bell.is_set():
                self._bell.set()

    def called(self) -> Iterator[Member]:
        """Each once. One that is called again meanwhile waits for the next round."""
        self._bell.clear()
        for _ in range(len(self._called)):
            member = self._called.popleft()
            self._is_called.discard(member)
            yield member

    def visits(self, now: float) -> list[Member]:
        count = len(self._circle)
        period = min(max(count / VISITS_A_SECOND, QUICKEST_VISITS), SLOWEST_VISITS)
        owed = min(self._visits_owed + count * (now - self._visited) / period, count)
        self._visits_owed, self._visited = owed % 1, now
        due = [self._circle[i] for i in range(int(owed))]
        self._circle.rotate(-len(due))
        return due

    def wait(self, began: float) -> None:
        """For work, after a round that began then. Many members' work is cheaper in a batch."""
        gathering = min(len(self._circle) * GATHERING_SECONDS, LONGEST_GATHERING)
        if (left := began + gathering - time.monotonic()) > LEAST_GATHERING:
            time.sleep(left)
        self._bell.wait(max(began + QUICKEST_VISITS - time.monotonic(), 0.0))
