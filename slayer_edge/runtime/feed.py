"""Reads one source on its own thread, and reconnects a port that goes away.

The thread starts before numpy and numba load, so a port is emptied while they do. Nothing here
may import them.
"""

import os
import threading
import time

from slayer_edge.errors import SlayerError
from slayer_edge.runtime.backlog import Backlog
from slayer_edge.sources.opener import is_broker, is_port, open_source
from slayer_edge.sources.ports import Identity, identify
from slayer_edge.sources.source import CHUNK_BYTES, Access, Mark, Notice, Source, SourceLost

PORT_BACKLOG_BYTES = 512 * 1024  # 45 s at 115200 baud
LARGE_BACKLOG_BYTES = 2 * 1024 * 1024  # a first compile, at a megabaud
FILE_BACKLOG_BYTES = 4 * CHUNK_BYTES
POLL_SECONDS = 0.2
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.1, 2.0
OVERRUN_SPACING_SECONDS = 60.0
REDIAL_SECONDS = 60.0  # at least: a dead network link looks like silence
RESET_BANNERS = (b"rst:0x", b"rst cause:", b"soft reboot")  # ESP32, ESP8266, MicroPython
RESET_SPACING_SECONDS = 5.0  # a board in a boot loop prints its banner many times a second

OVERRUN = Notice(
    "overrun",
    "Samples arrive faster than they are classified or their answers are read. "
    "A port with no flow control is losing some.",
)


class Feed:
    def __init__(self, name: str, access: Access, wake: threading.Event) -> None:
        self.name = name
        self.live = is_port(name)
        self.silence = 0.0  # for which the sensor may be quiet, by its rhythm
        self.identity: Identity | None = None  # of a port, once it has been open
        self.backlog = Backlog(PORT_BACKLOG_BYTES if self.live else FILE_BACKLOG_BYTES, wake)
        self._access = access
        self._source: Source | None = None
        self._device = name
        self._target = name
        self._next_overrun = self._next_reset = self._heard = 0.0
        self._tail = b""
        self._stopping = threading.Event()

    @property
    def description(self) -> str:
        framing = f", {self._access.framing}" * (self._access.framing != Access.framing)
        return self.name + f" at {self._access.baud} baud{framing}" * (not is_broker(self.name))

    def open(self) -> None:
        """Try once, and raise a SlayerError that says what is wrong."""
        device = self.identity.find() if self.identity else self.name
        if device is None:
            raise SourceLost(f"{self.name} is still away.")
        try:
            source = open_source(device, self._access)
        except SourceLost as loss:
            if self.identity or not is_broker(device):
                raise
            source = None  # a broker may well start after us
            self.backlog.put(Notice("unavailable", f"{loss} Waiting for it."))
        if self.identity is None:
            self.identity = identify(device) if self.live else None
            self.backlog.put(Mark.OPENED)
        self._source, self._device, self._target = source, device, os.path.realpath(device)

    def start(self) -> None:
        """Start reading. A port that is not open yet is tried until it is."""
        threading.Thread(target=self._run, name=f"read {self.name}", daemon=True).start()

    def enlarge_backlog(self) -> None:
        if self.live:
            self.backlog.capacity = LARGE_BACKLOG_BYTES

    def stop(self) -> None:
        self._stopping.set()

    def _run(self) -> None:
        try:
            if self._source is None:
                self._reconnect("connected")
            while self._source:
                try:
                    with self._source as source:
                        self._read(source)
                    break
                except SourceLost as loss:
                    self._source = None
                    self.backlog.put(Mark.BROKEN)
                    self.backlog.put(Notice("disconnected", f"{loss} Waiting for it to return."))
                    self._reconnect("reconnected")
            self.backlog.put(Mark.STOPPED if self._stopping.is_set() else Mark.ENDED)
        except Exception as error:  # raised again on the main thread, in its turn
            self.backlog.put(error)

    def _read(self, source: Source) -> None:
        self._heard = time.monotonic()
        for item in source.arrivals(POLL_SECONDS):
            if self.live and isinstance(item, bytes):
                self._check(item, time.monotonic())
            if item:
                self.backlog.put(item)
            if not self._wait_for_room():
                return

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

    def _wait_for_room(self) -> bool:
        """False once told to stop. Waiting holds the sender back, if it has flow control."""
        warn = self.live and time.monotonic() >= self._next_overrun
        while not self._stopping.is_set():
            if self.backlog.wait_for_room(POLL_SECONDS):
                return True
            if warn:
                warn, self._next_overrun = False, time.monotonic() + OVERRUN_SPACING_SECONDS
                self.backlog.put(OVERRUN)
        return False

    def _reconnect(self, event: str) -> None:
        delay, lost, obstacle = FIRST_RETRY_SECONDS, time.monotonic(), ""
        while not self._stopping.wait(delay) and self._wait_for_room():
            delay = min(2 * delay, LAST_RETRY_SECONDS)
            try:
                self.open()
            except SlayerError as error:
                # Absence was reported already. Busy and denied are news, once each.
                if not isinstance(error, SourceLost) and str(error) != obstacle:
                    obstacle = str(error)
                    self.backlog.put(Notice("unavailable", obstacle))
            else:
                away = time.monotonic() - lost
                self.backlog.put(Notice(event, f"Reading {self._device}, after {away:.0f} s."))
                return
