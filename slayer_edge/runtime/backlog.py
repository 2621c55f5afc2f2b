"""The bounded queue between the thread that reads a source and the one that classifies."""

import threading
import time
from collections import deque
from collections.abc import Callable

from slayer_edge.sources.source import CHUNK_BYTES, Mark, Notice

ITEM_BYTES = 256  # what an item costs besides its data, so that notices are bounded too
ONE_MOMENT = 0.1  # seconds within which reads count as having come together

Item = bytes | Mark | Notice | Exception


def steady_time() -> float:
    """Nobody sets this clock. Where it can, it runs on while the machine sleeps."""
    if hasattr(time, "CLOCK_BOOTTIME"):
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()


class Backlog:
    """Keeps bytes and what happened between them in order, each with its steady time."""

    def __init__(self, capacity: int, wake: Callable[[], None]) -> None:
        self.capacity = capacity
        self.arrived = steady_time()  # of the item that was taken last
        self._wake = wake
        self._items: deque[tuple[Item, float]] = deque()
        self._size = 0
        self._room = threading.Condition()

    @property
    def is_empty(self) -> bool:
        return not self._items

    @property
    def is_short(self) -> bool:
        return self._size < CHUNK_BYTES

    @property
    def has_room(self) -> bool:
        return self._size < self.capacity

    def wait_for_room(self, timeout: float) -> bool:
        with self._room:
            return self._room.wait_for(lambda: self.has_room, timeout)

    def put(self, item: Item) -> None:
        with self._room:
            now = steady_time()
            last, then = self._items[-1] if self._items else (None, now)
            is_near = now - then < ONE_MOMENT
            if (
                isinstance(item, bytes)
                and isinstance(last, bytes)
                and is_near
                and len(last) < CHUNK_BYTES
            ):
                self._items[-1] = last + item, then
                self._size += len(item)
            else:
                self._items.append((item, now))
                self._size += _cost(item)
        self._wake()

    def put_latest(self, notice: Notice) -> None:
        """In place of the last of its kind since the last reading, so it needs no room."""
        with self._room:
            for back, (item, _) in enumerate(reversed(self._items), 1):
                if not isinstance(item, Notice):
                    break
                if item.event == notice.event:
                    del self._items[-back]
                    self._size -= _cost(item)
                    break
            self.put(notice)

    def put_first(self, items: list[Item]) -> None:
        with self._room:
            time = self.handled_until()
            self._items.extendleft((item, time) for item in reversed(items))
            self._size += sum(map(_cost, items))

    def take(self) -> Item | None:
        with self._room:
            if not self._items:
                return None
            item, self.arrived = self._items.popleft()
            self._size -= _cost(item)
            self._room.notify()
            return item

    def take_lines(self) -> tuple[Item | None, list[float]]:
        """Joins the items that are whole lines, up to the next that is not. Dates each line."""
        with self._room:
            first, items = self.take(), self._items
            if not (isinstance(first, bytes) and items):
                return first, []
            data, times = first, [self.arrived] * first.count(b"\n")
            while items and isinstance(more := items[0][0], bytes) and len(data) < CHUNK_BYTES:
                times += [items.popleft()[1]] * more.count(b"\n")
                data += more
                self._size -= _cost(more)
            return data, times

    def handled_until(self) -> float:
        """The steady time before which everything has been taken."""
        with self._room:
            return self._items[0][1] if self._items else steady_time()


def _cost(item: Item) -> int:
    return ITEM_BYTES + (len(item) if isinstance(item, bytes) else 0)
