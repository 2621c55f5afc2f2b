"""What every source of bytes has in common."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

from slayer_edge.errors import SlayerError
from slayer_edge.sources.modbus_meter import Meter

CHUNK_BYTES = 16 * 1024
HOLD_SECONDS = 0.5  # how long the reader may study a pipe that never pauses


class SourceLost(SlayerError):
    """A port is not there, or went away while it was open."""


@dataclass(frozen=True)
class Access:
    """What it takes to reach a port or a broker."""

    baud: int = 115200
    framing: str = "8N1"  # data bits, parity and stop bits
    mqtt_ca: str | None = None
    mqtt_password_file: str | None = None
    availability: str | None = None  # the topic that says whether an MQTT sensor is there
    mqtt_cert: str | None = None
    mqtt_key: str | None = None
    meter: Meter | None = None  # what to ask of a Modbus source


class Mark(Enum):
    OPENED = auto()
    PAUSED = auto()  # nothing has come for a moment
    BROKEN = auto()  # the line in progress will never be finished
    ENDED = auto()  # the input is complete
    STOPPED = auto()  # we were told to stop reading


@dataclass(frozen=True)
class Notice:
    event: str
    message: str


class Source(ABC):
    """Bytes as they arrive."""

    live = False  # it never ends, and its first line may be a fragment
    paced = True  # bytes come when the sender writes them
    descriptor: int | None = None  # that is readable when they have

    @abstractmethod
    def read(self, timeout: float) -> bytes | Notice | None:
        """What has arrived, at once. Empty after `timeout` seconds, and None at the end."""

    @abstractmethod
    def close(self) -> None: ...

    def arrivals(self, timeout: float) -> Iterator[bytes | Mark | Notice]:
        """Read to the end, and mark each moment at which a reader should go by what it has."""
        flowing, since = False, 0.0
        while (data := self.read(timeout)) is not None:
            now = time.monotonic()
            yield data
            if not flowing:
                since = now
            elif not data or (self.paced and not self.live and now - since > HOLD_SECONDS):
                yield Mark.PAUSED
                since = now
            flowing = bool(data)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
