"""Where answers go: what every output is told, and the two plain ones."""

from __future__ import annotations

import errno
import functools
import json
import os
import select
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from slayer_edge.errors import SlayerError
from slayer_edge.messages import say

if TYPE_CHECKING:
    import numpy as np

    from slayer_edge.runtime.station import Station

Event = dict[str, Any]
# After these a source's last label says nothing about the present.
NO_SIGNAL_EVENTS = ("disconnected", "silent", "unavailable", "error")
MESSAGES_A_MINUTE = 60


@dataclass(frozen=True, slots=True)
class Block:
    """One or more answers in a row, with no event between them."""

    first: int
    labels: list[Any]
    confidence: list[float]
    unknown: list[bool]
    times: list[str] | None
    values: np.ndarray  # the sample that each answer is for, or the last of its window


class Output:
    """Ignores everything. An output overrides what it needs."""

    def start(self, stations: Sequence[Station]) -> None: ...

    def answers(self, station: Station, block: Block) -> None: ...

    def event(self, station: Station, event: Event) -> None: ...

    def message(self, text: str) -> None:
        """Something for people only."""

    def tick(self, now: float) -> None:
        """Called after each round of work, and a few times a second when there is none."""

    def abandon(self) -> None:
        """Called from a signal handler: stop waiting for a reader that does not read."""

    def close(self) -> None: ...


class Log(Output):
    """Messages on standard error, few enough for a journal on an SD card."""

    def __init__(self, write: Callable[[str], None] = say) -> None:
        self._write = write
        self._minute_ends = 0.0
        self._count = 0

    def message(self, text: str) -> None:
        self.tick(time.monotonic())
        self._count += 1
        if self._count <= MESSAGES_A_MINUTE:
            self._write(text)

    def tick(self, now: float) -> None:
        if now >= self._minute_ends:
            self.close()
            self._minute_ends, self._count = now + 60, 0

    def close(self) -> None:
        if self._count > MESSAGES_A_MINUTE:
            self._write(f"{self._count - MESSAGES_A_MINUTE} more messages were left out.")


class JsonLines(Output):
    """One object a line on standard output, unbuffered."""

    def __init__(self, *, with_source: bool) -> None:
        self._with_source = with_source
        self._descriptor = sys.stdout.fileno()
        self._dropped = 0
        self._line_is_cut = False

    def answers(self, station: Station, block: Block) -> None:
        # Formatted by hand: json.dumps for each line would take longer than classifying it.
        source = f', "source": {_json_text(station.name)}' if self._with_source else ""
        names = {label: _json_text(label) for label in set(block.labels)}
        if block.times is None:
            ends = [source] * len(block.labels)
        else:
            ends = [f', "time": {json.dumps(text)}{source}' for text in block.times]
        columns = zip(block.labels, block.confidence, block.unknown, ends, strict=True)
        lines = [
            f'{{"n": {n}, "label": {names[label]}, "confidence": {confidence:.4f}, '
            f'"unknown": {"true" if unknown else "false"}{end}}}\n'
            for n, (label, confidence, unknown, end) in enumerate(columns, block.first)
        ]
        self._write(station, "".join(lines).encode())

    def event(self, station: Station, event: Event) -> None:
        if self._with_source:
            event = event | {"source": station.name}
        self._write(station, json.dumps(event).encode() + b"\n")

    def abandon(self) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), self._descriptor)

    def _write(self, station: Station, data: bytes) -> None:
        try:
            if self._line_is_cut:
                self._write_some(b"\n")
            while data:
                data = data[self._write_some(data) :]
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            # A sensor cannot wait for space. A file can be read again.
            problem = f"Cannot write the answers: {error.strerror}."
            if not station.live:
                self.abandon()
                raise SlayerError(problem) from error
            if not self._dropped:
                say(f"{problem} Classification goes on.")
            self._dropped += data.count(b"\n")
        else:
            if self._dropped:
                say(f"Answers are being written again. {self._dropped} lines were dropped.")
                self._dropped = 0

    def _write_some(self, data: bytes) -> int:
        try:
            written = os.write(self._descriptor, data)
        except BlockingIOError:  # some parents hand over a non-blocking pipe
            select.select([], [self._descriptor], [], 1.0)
            return 0
        self._line_is_cut = not data.endswith(b"\n", 0, written)
        return written


@functools.lru_cache(maxsize=256, typed=True)
def _json_text(value: object) -> str:
    return json.dumps(None if value is None else str(value))
