"""Where a sensor's bytes wait for its station. Nothing here may import numpy."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from slayer_edge.runtime.backlog import Backlog, Item
from slayer_edge.runtime.plan import Sensor
from slayer_edge.sources.opener import is_port
from slayer_edge.sources.ports import Identity, identify
from slayer_edge.sources.source import CHUNK_BYTES, Access, Mark, Notice

if TYPE_CHECKING:
    from slayer_edge.parsing.reader import Reader

PORT_BACKLOG_BYTES = 512 * 1024  # 45 s at 115200 baud
LARGE_BACKLOG_BYTES = 2 * 1024 * 1024  # a first compile, at a megabaud
FILE_BACKLOG_BYTES = 4 * CHUNK_BYTES
WARNING_SPACING_SECONDS = 60.0
DROPPING = Notice(
    "overrun", "Readings arrive faster than they are classified, so some are dropped."
)


class Inlet:
    can_wait = False  # for its turn, as each line keeps the time at which it came

    def __init__(self, name: str, access: Access, wake: Callable[[], None]) -> None:
        """`wake` is called, on any thread, when something has been put in the backlog."""
        self.name, self.access = name, access
        self.live = is_port(name)
        self.silence = 0.0  # for which the sensor may be quiet, by its rhythm
        self.identity: Identity | None = None  # of a port, once it has been open
        self.backlog = Backlog(PORT_BACKLOG_BYTES if self.live else FILE_BACKLOG_BYTES, wake)
        self.is_announced = self.is_stopped = False
        self.standing: Notice | None = None  # the last that was taken, of whether it is there
        self.reader: Reader | None = None  # that has read what has been taken
        self._wanted_bytes, self._most_bytes = self.backlog.capacity, LARGE_BACKLOG_BYTES
        self._next_warning = 0.0

    @property
    def description(self) -> str:
        return self.name

    def take(self) -> tuple[Item | None, list[float]]:
        """And, if its lines came at several steady times, that of each."""
        return self.backlog.take(), []

    def announce(self) -> None:
        """Enough is known of the source for its station to open its state."""
        if not self.is_announced:
            self.is_announced = True
            self.backlog.put(Mark.OPENED)

    def reopen(self) -> None:
        """For a new station, which must be told how things stand before all that is waiting."""
        self.is_announced = True
        self.backlog.put_first([Mark.OPENED, *self._preamble()])

    def serves(self, sensor: Sensor | None) -> bool:
        is_same = sensor and (sensor.source, sensor.settings.access) == (self.name, self.access)
        return bool(is_same) and not self.is_stopped

    def enlarge_backlog(self) -> None:
        if self.live:
            self._wanted_bytes = LARGE_BACKLOG_BYTES
            self.limit_backlog(self._most_bytes)

    def limit_backlog(self, most: int) -> None:
        self._most_bytes, self.backlog.capacity = most, min(self._wanted_bytes, most)

    def stop(self) -> None:
        """Mark.STOPPED will follow."""
        self.is_stopped = True

    def _preamble(self) -> list[Item]:
        return [self.standing] if self.standing else []

    def warn(self, notice: Notice) -> None:
        if (now := time.monotonic()) >= self._next_warning:
            self._next_warning = now + WARNING_SPACING_SECONDS
            self.backlog.put(notice)


class Tap(Inlet):
    """On a connection that others share, so it never makes the sender wait."""

    can_wait = True

    def __init__(self, name: str, access: Access, wake: Callable[[], None]) -> None:
        super().__init__(name, access, wake)
        self.identity = identity_of(name, access)
        self.detach: Callable[[], None] = lambda: None
        self.is_announced, self._has_caught_up = True, False

    def take(self) -> tuple[Item | None, list[float]]:
        taken = self.backlog.take_lines()
        if self.backlog.is_empty and not self._has_caught_up:
            self._has_caught_up = True
            self.limit_backlog(self._most_bytes)
        return taken

    def limit_backlog(self, most: int) -> None:
        """Not before it has first caught up, as many must wait long at the start of a site."""
        super().limit_backlog(most)
        if not self._has_caught_up:
            self.backlog.capacity = max(self.backlog.capacity, PORT_BACKLOG_BYTES)

    def deliver(self, item: bytes | Notice) -> None:
        """Whole lines."""
        if self.is_stopped:
            return
        if self.backlog.has_room:
            self.backlog.put(item)
        elif isinstance(item, Notice):
            self.backlog.put_latest(item)
        else:
            self.warn(DROPPING)

    def stop(self) -> None:
        if not self.is_stopped:
            super().stop()
            self.detach()
            self.backlog.put(Mark.STOPPED)

    def _preamble(self) -> list[Item]:
        return [b"\n", *super()._preamble()]  # no delivery is a fragment


def identity_of(source: str, access: Access) -> Identity:
    """The units of a bus have one source."""
    return identify(f"{source}#{access.meter.unit}" if access.meter else source)
