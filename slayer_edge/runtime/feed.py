"""Reads a port, a file or a topic, and reconnects a port that goes away.

Reading starts before numpy and numba load, so a port is emptied while they do. Nothing here may
import them.
"""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor

from slayer_edge.errors import SlayerError
from slayer_edge.runtime.inlet import Inlet
from slayer_edge.sources.opener import is_broker, open_source
from slayer_edge.sources.ports import identify
from slayer_edge.sources.source import Access, Mark, Notice, Source, SourceLost

POLL_SECONDS = 0.2
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.1, 2.0
FIRST_REDIAL_SECONDS = 0.4  # as a server needs a moment to free its port
REDIAL_SECONDS = 60.0  # at least: a dead network link looks like silence
RESET_BANNERS = (b"rst:0x", b"rst cause:", b"soft reboot")  # ESP32, ESP8266, MicroPython
RESET_SPACING_SECONDS = 5.0  # a board in a boot loop prints its banner many times a second

OVERRUN = Notice(
    "overrun",
    "Samples arrive faster than they are classified or their answers are read. "
    "A port with no flow control is losing some.",
)


Steps = Iterator[int | None]  # after each, the descriptor that makes the next one due at once


class Feed(Inlet):
    def __init__(self, name: str, access: Access, wake: Callable[[], None]) -> None:
        super().__init__(name, access, wake)
        self._source: Source | None = None
        self._device = name
        self._target = name
        self._next_reset = self._heard = 0.0
        self._tail = b""
        self._is_tried = False
        self._wait = POLL_SECONDS  # the longest that a step may
        self._dialler: Executor | None = None
        self._stopping = threading.Event()

    @property
    def description(self) -> str:
        framing = f", {self.access.framing}" * (self.access.framing != Access.framing)
        return self.name + f" at {self.access.baud} baud{framing}" * (not is_broker(self.name))

    def open(self) -> None:
        """Try once, and raise a SlayerError that says what is wrong."""
        self._is_tried = True
        device = self.identity.find() if self.identity else self.name
        if device is None:
            raise SourceLost(f"{self.name} is still away.")
        try:
            source = open_source(device, self.access)
        except SourceLost as loss:
            if self.identity or not is_broker(device):
                raise
            source = None  # a broker may well start after us
            self.backlog.put(Notice("unavailable", f"{loss} Waiting for it."))
        if self.identity is None:
            self.identity = identify(device) if self.live else None
            self.announce()
        self._source, self._device, self._target = source, device, os.path.realpath(device)

    def miss(self, error: SlayerError) -> None:
        """It could not be opened at the start."""
        reason = str(error).splitlines()[0]
        self.backlog.put(Notice("unavailable", f"{reason} Waiting for it."))

    def start(self) -> None:
        """Read on a thread of its own. A port that is not open yet is tried until it is."""
        steps = self._steps()
        threading.Thread(target=deque, args=[steps, 0], name=self.name, daemon=True).start()

    def share(self, dialler: Executor) -> Steps:
        """In place of `start`, for a thread that serves many. `dialler` does what may take long."""
        self._wait, self._dialler = 0.0, dialler
        return self._steps()

    def stop(self) -> None:
        super().stop()
        self._stopping.set()

    def _steps(self) -> Steps:
        try:
            if self._source is None and not self._is_tried:
                yield from self._first_try()
            if self._source is None:
                yield from self._reconnect("connected")
            while self._source:
                try:
                    with self._source as source:
                        yield from self._read(source)
                    break
                except SourceLost as loss:
                    self._source = None
                    self.backlog.put(Mark.BROKEN)
                    self.backlog.put(Notice("disconnected", f"{loss} Waiting for it to return."))
                    yield from self._reconnect("reconnected")
            self.backlog.put(Mark.STOPPED if self._stopping.is_set() else Mark.ENDED)
        except Exception as error:  # raised again on the main thread, in its turn
            self.backlog.put(error)

    def _first_try(self) -> Steps:
        try:
            yield from self._dial()
        except SlayerError as error:
            if not self.live:
                raise
            if not self._stopping.is_set():
                self.miss(error)

    def _read(self, source: Source) -> Steps:
        self._heard = time.monotonic()
        for item in source.arrivals(self._wait):
            if self.live and isinstance(item, bytes):
                self._check(item, time.monotonic())
            if item:
                self.backlog.put(item)
            if not (yield from self._wait_for_room()):
                return
            yield source.descriptor

    def _check(self, data: bytes, now: float) -> None:
        if data:
            text, self._heard = self._tail + data, now
            self._tail = text[-10:]
            if now >= self._next_reset and any(banner in text for banner in RESET_BANNERS):
                self._next_reset, self._tail = now + RESET_SPACING_SECONDS, b""
                self.backlog.put(Notice("reset", "The board restarted. The model is kept."))
        elif "://" in self._device:
            overdue = now - self._heard > max(REDIAL_SECONDS, 4 * self.silence)
            if overdue and not is_broker(self.name):
                raise SourceLost(f"The link to {self.name} seems dead.")
        elif os.path.realpath(self._device) != self._target:
            raise SourceLost(f"{self.name} no longer leads to {self._target}.")

    def _wait_for_room(self) -> Generator[None, None, bool]:
        """False once told to stop. Waiting holds the sender back, if it has flow control."""
        warn_at = time.monotonic() + POLL_SECONDS if self.live else math.inf
        while not self._stopping.is_set():
            if self.backlog.has_room or self.backlog.wait_for_room(self._wait):
                return True
            if time.monotonic() >= warn_at:
                warn_at = math.inf
                self.warn(OVERRUN)
            yield None
        return False

    def _pause(self, seconds: float) -> Generator[None, None, bool]:
        due = time.monotonic() + seconds
        while (left := due - time.monotonic()) > 0:
            if self._stopping.wait(min(left, self._wait)):
                break
            yield None
        return (yield from self._wait_for_room())

    def _dial(self) -> Steps:
        if self._dialler is None:
            return self.open()
        call = self._dialler.submit(self.open)
        while not call.done():
            if self._stopping.is_set() and call.cancel():
                raise SourceLost(f"{self.name} has not been opened.")
            yield None
        return call.result()

    def _reconnect(self, event: str) -> Steps:
        delay = FIRST_REDIAL_SECONDS if self.name.startswith("socket://") else FIRST_RETRY_SECONDS
        lost, obstacle = time.monotonic(), ""
        while (yield from self._pause(delay)):
            delay = min(2 * delay, LAST_RETRY_SECONDS)
            try:
                yield from self._dial()
            except SlayerError as error:
                # Absence was reported already. Busy and denied are news, once each.
                if not isinstance(error, SourceLost) and str(error) != obstacle:
                    obstacle = str(error)
                    self.backlog.put(Notice("unavailable", obstacle))
            else:
                away = time.monotonic() - lost
                self.backlog.put(Notice(event, f"Reading {self._device}, after {away:.0f} s."))
                return
