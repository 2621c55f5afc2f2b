"""Messages for people, few enough for a journal on an SD card."""

import time
from collections.abc import Callable

from slayer_edge.messages import printable, say
from slayer_edge.runtime.outputs.base import Event, Output
from slayer_edge.runtime.outputs.writer import TextWriter

MESSAGES_A_MINUTE = 60


class Log(Output):
    def __init__(self, write: Callable[[str], None] = say) -> None:
        self._write = write
        self._minute_ends = 0.0
        self._count = 0

    def message(self, text: str) -> None:
        self.tick(time.monotonic())
        self._count += 1
        if self._count <= MESSAGES_A_MINUTE:
            self._write(text)

    def site_event(self, event: Event) -> None:
        self._write(event["message"])

    def tick(self, now: float) -> None:
        if now >= self._minute_ends:
            self._own_up()
            self._minute_ends, self._count = now + 60, 0

    def close(self) -> None:
        self._own_up()

    def _own_up(self) -> None:
        if self._count > MESSAGES_A_MINUTE:
            self._write(f"{self._count - MESSAGES_A_MINUTE} more messages were left out.")


class StreamLog(Log):
    """On a stream whose reader may be stuck."""

    def __init__(self, stream: TextWriter) -> None:
        super().__init__(self._write_line)
        self._stream = stream

    def abandon(self) -> None:
        self._stream.writer.abandon()

    def close(self) -> None:
        super().close()
        self._stream.writer.drain(patiently=False)

    def _write_line(self, text: str) -> None:
        self._stream.write(printable(text) + "\n")
