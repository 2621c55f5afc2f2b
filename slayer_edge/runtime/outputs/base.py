"""What every output is told, and what it may ask of a station."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from slayer_edge.spans import iso

if TYPE_CHECKING:
    import numpy as np

    from slayer_edge.parsing.commands import LateLabel
    from slayer_edge.runtime.logbook import Logbook
    from slayer_edge.runtime.plan import Sensor, Settings
    from slayer_edge.tracker import Tracker

Event = dict[str, Any]
# After these a source's last label says nothing about the present.
NO_SIGNAL_EVENTS = ("disconnected", "silent", "unavailable", "unreadable", "error")


@dataclass(frozen=True, slots=True)
class Block:
    """One or more answers in a row, with no event between them."""

    first: int
    labels: list[Any]
    confidence: list[float]
    unknown: list[bool]
    distance: list[float]
    times: list[str] | None
    values: np.ndarray  # the sample that each answer is for, or the features of its window
    sensor_times: list[str] | None = None  # what a board printed, where `times` are the gateway's


class StationView(Protocol):
    """One source and its model, as outputs see them."""

    sensor: Sensor
    name: str
    live: bool  # a port or a broker, which cannot be kept waiting
    piped: bool  # standard input, which may be a recording or a sensor
    samples: int  # accepted in this run
    done: bool
    phase: float  # from 0 to 1, and spread evenly over the stations

    @property
    def tracker(self) -> Tracker | None: ...

    @property
    def logbook(self) -> Logbook | None: ...

    @property
    def problems(self) -> list[str]:
        """What needs a person, besides `trouble` and the alarms."""

    @property
    def trouble(self) -> str | None:
        """The event that explains why no samples are coming."""

    @property
    def started(self) -> bool: ...

    @property
    def rejected(self) -> int: ...

    def label(self, label: LateLabel | str | None) -> None: ...

    def command(self, request: dict[str, Any]) -> dict[str, Any]: ...

    def event(self, kind: str, message: str, **details: object) -> None: ...

    def message(self, text: str) -> None: ...


class Output:
    """Ignores everything. An output overrides what it needs, and never waits long for a reader."""

    def check(self, settings: Iterable[Settings]) -> None:
        """Raise a SlayerError if sensors with these settings could not be served."""

    def add(self, station: StationView) -> None: ...

    def remove(self, station: StationView) -> None:
        """It is closed, and has left the site. Another of the same name may follow."""

    def has_room(self, station: StationView) -> bool:
        """False keeps the station's next block back. It may wait a moment first."""
        return True

    def answers(self, station: StationView, block: Block) -> None: ...

    def event(self, station: StationView, event: Event) -> None: ...

    def site_event(self, event: Event) -> None:
        """One that is no single station's."""

    def message(self, text: str) -> None:
        """Something for people only."""

    def visit(self, station: StationView, now: float) -> None:
        """For each station in turn: a few times a second, or every few seconds among many."""

    def tick(self, now: float) -> None:
        """Called after each round of work, and a few times a second. It must not scan stations."""

    def abandon(self) -> None:
        """Called from a signal handler: stop waiting for a reader that does not read."""

    def close(self) -> None: ...


def tell_site(outputs: Iterable[Output], kind: str, message: str, **details: object) -> None:
    event = {"event": kind, "n": 0, "time": iso(time.time()), "message": message, **details}
    for output in outputs:
        output.site_event(event)
