"""The few threads that write every state and journal, as an SD card can stall for seconds."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_pool = ThreadPoolExecutor(2, "save")  # two, so that one file that stalls holds up no other
_turn = threading.Lock()
STALLED_SECONDS = 0.02


class Job:
    """Starts in its turn."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._work, self._future = work, _pool.submit(_in_turn, work)

    @property
    def is_done(self) -> bool:
        return self._future.done()

    def finish(self) -> None:
        """Wait for it or, if its turn has not come, do it here."""
        if self._future.cancelled():
            return
        if self._future.cancel():
            self._work()
        else:
            self._future.result()


def _in_turn(work: Callable[[], None]) -> None:
    """Unless the disk is slow, two at once would only spend their time on waking each other."""
    has_turn = _turn.acquire(timeout=STALLED_SECONDS)
    try:
        work()
    finally:
        if has_turn:
            _turn.release()
