"""The listen loop: sources are read on other threads, and classified here in turn."""

from __future__ import annotations

import contextlib
import functools
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from slayer_edge.errors import SlayerError
from slayer_edge.runtime.feed import Feed
from slayer_edge.runtime.inlet import Inlet
from slayer_edge.runtime.outputs.base import Output
from slayer_edge.runtime.plan import Sensor
from slayer_edge.runtime.rota import Rota
from slayer_edge.signals import handling

if TYPE_CHECKING:
    from slayer_edge.runtime.station import Station

GRACE_SECONDS = 5  # after a signal, for answering what has been read already
STATIONS_A_SECOND = 200  # for each so many, the grace is a second longer
GOLDEN = 0.618034  # its multiples fall evenly, however many there are
SHOWN_FAILURES = 10


class Listener:
    def __init__(self, sensors: Sequence[Sensor]) -> None:
        """Open the sources and start reading, before anything slow is imported."""
        self.outputs: Sequence[Output] = ()
        self._stopping = self._hurried = False
        self._stations: dict[str, Station] = {}  # by name
        self._running: set[str] = set()
        self._failures: dict[str, SlayerError] = {}
        self._rota = Rota()
        self._seated = 0
        self._is_alone = len(sensors) == 1
        self._first = [(sensor, self._feed(sensor)) for sensor in sensors]
        _start([feed for _, feed in self._first])

    @property
    def stations(self) -> list[Station]:
        return [*self._stations.values()]

    def run(self, outputs: Sequence[Output]) -> None:
        """Classify until every source has ended, or `stop` is called. Always saves."""
        self.outputs = outputs
        try:
            self._begin()
            self._loop()
        except (BrokenPipeError, KeyboardInterrupt):
            pass  # whoever read the answers has had enough
        finally:
            # A terminal that has hung up fails each message, and every state must still be saved.
            with contextlib.ExitStack() as closing:
                for output in reversed(self.outputs):
                    closing.callback(output.close)
                for station in reversed(self.stations):
                    closing.callback(self._close, station)
                    station.feed.stop()
        if self._failures:
            lines = [
                f"{name}: " * (not self._is_alone) + str(e) for name, e in self._failures.items()
            ]
            more = [f"And {len(lines) - SHOWN_FAILURES:,} more."] * (len(lines) > SHOWN_FAILURES)
            raise SlayerError("\n".join(lines[:SHOWN_FAILURES] + more))

    def stop(self) -> None:
        """Stop reading, and answer what has been read. Safe in a signal handler."""
        self._stopping = True

    @contextlib.contextmanager
    def stopping_on_signals(self) -> Iterator[None]:
        """The first signal stops in good order. Another, or the grace running out, hurries."""
        with handling(self._handlers()):
            try:
                yield
            finally:
                _set_alarm(0)

    def _handlers(self) -> dict[int, Any]:
        names = ["SIGINT", "SIGTERM", "SIGALRM"]
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            names.append("SIGHUP")  # unless run under nohup
        return {getattr(signal, name): self._on_signal for name in names if hasattr(signal, name)}

    def _on_signal(self, *_: object) -> None:
        if not self._stopping:
            self.stop()
            _set_alarm(GRACE_SECONDS + len(self._stations) // STATIONS_A_SECOND)
            return
        self._hurried = True
        for output in self.outputs:
            output.abandon()
        if not any(station.started for station in self.stations):
            raise KeyboardInterrupt  # still compiling, and there is nothing to lose

    def _feed(self, sensor: Sensor) -> Feed:
        wake = functools.partial(self._rota.call, sensor.name)
        return Feed(sensor.source, sensor.settings.access, wake)

    def _begin(self) -> None:
        for output in self.outputs:
            output.check(sensor.settings for sensor, _ in self._first)
        for sensor, feed in self._first:
            self._seat(sensor, feed)

    def _seat(self, sensor: Sensor, feed: Inlet, *, is_terse: bool = False) -> None:
        from slayer_edge.runtime.station import Station

        phase, self._seated = 1 - self._seated * GOLDEN % 1, self._seated + 1
        station = Station(
            sensor, feed, self.outputs, alone=self._is_alone, phase=phase, is_terse=is_terse
        )
        for output in self.outputs:
            output.add(station)
        self._stations[sensor.name] = station
        self._running.add(sensor.name)
        self._rota.join(sensor.name)
        self._rota.call(sensor.name)

    def _goes_on(self, now: float) -> bool:
        """Called before each round."""
        return bool(self._running)

    def _loop(self) -> None:
        stations, is_stopped, began = self._stations, False, time.monotonic()
        while not self._hurried and self._goes_on(time.monotonic()):
            if self._stopping and not is_stopped:
                is_stopped = True
                for station in stations.values():
                    station.feed.stop()
            self._rota.wait(began)
            began = time.monotonic()
            for name in self._rota.called():
                if name in self._running and not self._must_wait(stations[name]):
                    self._attempt(self._serve, stations[name])
            visited = [stations[name] for name in self._rota.visits(time.monotonic())]
            visited += [s for name in self._rota.glances(began) if (s := stations[name]).has_post]
            for station in visited:
                if station.feed.can_wait and not (station.done or station.feed.backlog.is_empty):
                    self._attempt(self._serve, station)
            for station in visited:  # apart, so that the saves that this starts interrupt less
                self._attempt(self._visit, station)
            now = time.monotonic()
            for output in self.outputs:
                output.tick(now)

    def _must_wait(self, station: Station) -> bool:
        feed = station.feed
        can_wait = feed.can_wait and feed.backlog.is_short and not self._stopping
        return can_wait and self._rota.must_wait(station.name, is_changing=station.is_changing)

    def _serve(self, station: Station) -> None:
        """One block at most, so that a fast source cannot starve a slow one."""
        if all(output.has_room(station) for output in self.outputs):
            item, arrivals = station.feed.take()
            if item is not None:
                station.handle(item, arrivals)
        self._rota.note_turn(station.name, has_more=not station.feed.backlog.is_empty)

    def _visit(self, station: Station) -> None:
        now = time.monotonic()
        if not station.done:
            station.tick(now)
        for output in self.outputs:
            output.visit(station, now)

    def _attempt(self, work: Callable[[Station], None], station: Station) -> None:
        try:
            work(station)
        except SlayerError as error:
            self._fail(station, error)
        if station.done and station.name in self._running:
            self._end(station)

    def _fail(self, station: Station, error: SlayerError) -> None:
        self._failures[station.name], station.done = error, True
        if not self._is_alone:
            station.event("error", str(error))

    def _end(self, station: Station) -> None:
        station.feed.stop()
        self._close(station)

    def _close(self, station: Station) -> None:
        self._running.discard(station.name)
        try:
            station.close()
        except SlayerError as error:
            self._failures.setdefault(station.name, error)


def _start(feeds: Sequence[Feed]) -> None:
    errors = {}
    for feed in feeds:
        try:
            feed.open()
        except SlayerError as error:
            if not feed.live:
                raise
            errors[feed] = error
    # One absent sensor must not keep the rest from starting.
    if errors and not any(feed.identity for feed in feeds):
        raise SlayerError("\n".join(map(str, errors.values())))
    for feed in feeds:
        if feed in errors:
            feed.miss(errors[feed])
        feed.start()


def _set_alarm(seconds: int) -> None:
    if hasattr(signal, "alarm"):  # not on Windows
        signal.alarm(seconds)
