"""The bounded queue between the thread that reads a source and the one that classifies."""

import threading
from collections import deque

from slayer_edge.sources.source import CHUNK_BYTES, Mark, Notice

ITEM_BYTES = 256  # what an item costs besides its data, so that notices are bounded too


Item = bytes | Mark | Notice | Exception


class Backlog:
    """Keeps bytes and what happened between them in order. Neighbouring reads become one block."""

    def __init__(self, capacity: int, wake: threading.Event) -> None:
        self.capacity = capacity
        self._wake = wake
        self._items: deque[Item] = deque()
        self._size = 0
        self._room = threading.Condition()

    def wait_for_room(self, timeout: float) -> bool:
        with self._room:
            return self._room.wait_for(lambda: self._size < self.capacity, timeout)

    def put(self, item: Item) -> None:
        with self._room:
            last = self._items[-1] if self._items else None
            if isinstance(item, bytes) and isinstance(last, bytes) and len(last) < CHUNK_BYTES:
                self._items[-1] = last + item
                self._size += len(item)
            else:
                self._items.append(item)
                self._size += _cost(item)
        self._wake.set()

    def take(self) -> Item | None:
        with self._room:
            if not self._items:
                return None
            item = self._items.popleft()
            self._size -= _cost(item)
            self._room.notify()
            return item


def _cost(item: Item) -> int:
    return ITEM_BYTES + (len(item) if isinstance(item, bytes) else 0)
