"""The few threads that write every state and journal, as an SD card can stall for seconds."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_pool = ThreadPoolExecutor(2, "save")  # two, so that one file that stalls holds up no other


class Job:
    """Starts in its turn."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._work, self._future = work, _pool.submit(work)

    @property
    def is_done(self) -> bool:
        return self._future.done()

    def finish(self) -> None:
        """Wait for it or, if its turn has not come, do it here. Call this once."""
        if self._future.cancel():
            self._work()
        else:
            self._future.result()
