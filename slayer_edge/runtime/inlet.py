"""Where a sensor's bytes wait for its station. Nothing here may import numpy."""

import time
from collections.abc import Callable

from slayer_edge.runtime.backlog import Backlog
from slayer_edge.sources.opener import is_port
from slayer_edge.sources.ports import Identity
from slayer_edge.sources.source import CHUNK_BYTES, Access, Mark, Notice

PORT_BACKLOG_BYTES = 512 * 1024  # 45 s at 115200 baud
LARGE_BACKLOG_BYTES = 2 * 1024 * 1024  # a first compile, at a megabaud
FILE_BACKLOG_BYTES = 4 * CHUNK_BYTES
WARNING_SPACING_SECONDS = 60.0


class Inlet:
    def __init__(self, name: str, access: Access, wake: Callable[[], None]) -> None:
        """`wake` is called, on any thread, when something has been put in the backlog."""
        self.name, self.access = name, access
        self.live = is_port(name)
        self.silence = 0.0  # for which the sensor may be quiet, by its rhythm
        self.identity: Identity | None = None  # of a port, once it has been open
        self.backlog = Backlog(PORT_BACKLOG_BYTES if self.live else FILE_BACKLOG_BYTES, wake)
        self.is_announced = False
        self._next_warning = 0.0

    @property
    def description(self) -> str:
        return self.name

    def announce(self) -> None:
        """Enough is known of the source for its station to open its state."""
        if not self.is_announced:
            self.is_announced = True
            self.backlog.put(Mark.OPENED)

    def enlarge_backlog(self) -> None:
        if self.live:
            self.backlog.capacity = LARGE_BACKLOG_BYTES

    def stop(self) -> None:
        """Put Mark.STOPPED in the backlog soon, and nothing after it."""
        raise NotImplementedError

    def warn(self, notice: Notice) -> None:
        if (now := time.monotonic()) >= self._next_warning:
            self._next_warning = now + WARNING_SPACING_SECONDS
            self.backlog.put(notice)
