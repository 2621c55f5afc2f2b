"""The listen loop: every source is read on a thread of its own, and classified here in turn."""

from __future__ import annotations

import contextlib
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from slayer_edge.errors import SlayerError
from slayer_edge.runtime.backlog import Notice
from slayer_edge.runtime.feed import POLL_SECONDS, Feed
from slayer_edge.runtime.outputs.base import Output
from slayer_edge.runtime.plan import Sensor, Settings

if TYPE_CHECKING:
    from slayer_edge.runtime.station import Station

GRACE_SECONDS = 5  # after a signal, for answering what has been read already


class Listener:
    def __init__(self, sensors: Sequence[Sensor], settings: Settings) -> None:
        """Open the sources and start reading, before anything slow is imported."""
        self.stations: list[Station] = []
        self.outputs: Sequence[Output] = ()
        self._stopping = False
        self._hurried = False
        self._failures: dict[Station, SlayerError] = {}
        self._wake = threading.Event()
        self._sensors = sensors
        self._settings = settings
        self._feeds = [Feed(sensor.source, settings.access, self._wake) for sensor in sensors]
        self._start_feeds()

    def run(self, outputs: Sequence[Output]) -> None:
        """Classify until every source has ended, or `stop` is called. Always saves."""
        from slayer_edge.runtime.station import Station
        from slayer_edge.runtime.tracker_factory import TrackerFactory

        self.outputs = outputs
        try:
            factory = TrackerFactory(self._settings)
            self.stations += [
                Station(sensor, feed, factory, self.outputs, alone=len(self._feeds) == 1)
                for sensor, feed in zip(self._sensors, self._feeds, strict=True)
            ]
            for output in self.outputs:
                output.start(self.stations)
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
        if self._failures:
            several = len(self.stations) > 1
            lines = (f"{s.name}: {e}" if several else str(e) for s, e in self._failures.items())
            raise SlayerError("\n".join(lines))

    def stop(self) -> None:
        """Stop reading, and answer what has been read. Safe in a signal handler."""
        self._stopping = True

    @contextlib.contextmanager
    def stopping_on_signals(self) -> Iterator[None]:
        """The first signal stops in good order. Another, or the grace running out, hurries."""
        names = ["SIGINT", "SIGTERM", "SIGALRM"]
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            names.append("SIGHUP")  # unless run under nohup
        numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
        before = {number: signal.signal(number, self._on_signal) for number in numbers}
        try:
            yield
        finally:
            _set_alarm(0)
            for number, handler in before.items():
                signal.signal(number, handler)

    def _on_signal(self, *_: object) -> None:
        if not self._stopping:
            self.stop()
            _set_alarm(GRACE_SECONDS)
            return
        self._hurried = True
        for output in self.outputs:
            output.abandon()
        if not any(station.started for station in self.stations):
            raise KeyboardInterrupt  # still compiling, and there is nothing to lose

    def _start_feeds(self) -> None:
        errors = {}
        for feed in self._feeds:
            try:
                feed.open()
            except SlayerError as error:
                if not feed.live:
                    raise
                errors[feed] = error
        # One absent sensor must not keep the rest of a fleet from starting.
        if errors and not any(feed.identity for feed in self._feeds):
            raise SlayerError("\n".join(map(str, errors.values())))
        for feed in self._feeds:
            if feed in errors:
                reason = str(errors[feed]).splitlines()[0]
                feed.backlog.put(Notice("unavailable", f"{reason} Waiting for it."))
            feed.start()

    def _loop(self) -> None:
        while not self._hurried and (active := [s for s in self.stations if not s.done]):
            if self._stopping:
                for feed in self._feeds:
                    feed.stop()
            self._wake.clear()
            worked = [self._serve(station) for station in active]
            now = time.monotonic()
            for output in self.outputs:
                output.tick(now)
            if not any(worked):
                self._wake.wait(POLL_SECONDS)

    def _serve(self, station: Station) -> bool:
        """One block at most, so that a fast source cannot starve a slow one."""
        item, held = None, False
        try:
            held = not all(output.has_room(station) for output in self.outputs)
            item = None if held else station.feed.backlog.take()
            if item is not None:
                station.handle(item)
            station.tick(time.monotonic())
        except SlayerError as error:
            self._failures[station] = error
            station.done = True
            if len(self.stations) > 1:
                station.event("error", str(error))
        if station.done:
            self._close(station)
        return held or item is not None

    def _close(self, station: Station) -> None:
        try:
            station.close()
        except SlayerError as error:
            self._failures.setdefault(station, error)


def _set_alarm(seconds: int) -> None:
    if hasattr(signal, "alarm"):  # not on Windows
        signal.alarm(seconds)
