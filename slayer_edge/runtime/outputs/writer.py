"""Writes to standard output or error on a thread, so that a stuck reader holds up nothing else."""

import io
import select
import threading
import time
from collections import deque
from typing import TextIO

QUEUE_BYTES = 1 << 20
WRITE_BYTES = 1 << 16
STALLED_SECONDS = 5.0
WAIT_SECONDS = 0.05


class Writer:
    """Lines that cannot be written are counted in `lost`, and `error` says why."""

    def __init__(self, stream: TextIO) -> None:
        self.error: OSError | None = None
        self.lost = 0
        self.last_error: OSError | None = None  # `error`, kept after writing works again
        self.waiting = 0  # bytes
        self._file = open(stream.fileno(), "wb", buffering=0, closefd=False)  # noqa: SIM115
        self._queue: deque[tuple[float, bytes]] = deque()
        self._change = threading.Condition()
        self._oldest = 0.0  # when the bytes that are being written were queued
        self._line_is_cut = False
        self._abandoned = False
        threading.Thread(target=self._run, name="write", daemon=True).start()

    @property
    def stalled(self) -> bool:
        """Whether the queue is full, and the reader seconds behind."""
        return self.waiting >= QUEUE_BYTES and time.monotonic() - self._oldest > STALLED_SECONDS

    def write(self, data: bytes) -> None:
        """Never waits. The caller keeps the queue within bounds."""
        with self._change:
            now = time.monotonic()
            if not self.waiting:
                self._oldest = now
            self._queue.append((now, data))
            self.waiting += len(data)
            self._change.notify_all()

    def wait_for_room(self) -> bool:
        if self.waiting < QUEUE_BYTES:
            return True
        with self._change:
            return self._change.wait_for(lambda: self.waiting < QUEUE_BYTES, WAIT_SECONDS)

    def drain(self, *, patiently: bool) -> None:
        """Wait until all is written or, unless `patiently`, the reader has stopped taking it."""
        left, since = self.waiting, time.monotonic()
        with self._change:
            while self.waiting and not self._abandoned:
                if self.waiting != left:
                    left, since = self.waiting, time.monotonic()
                elif not patiently and time.monotonic() - since > STALLED_SECONDS:
                    self._abandoned = True
                self._change.wait(WAIT_SECONDS)

    def abandon(self) -> None:
        """Safe in a signal handler."""
        self._abandoned = True

    def _run(self) -> None:
        data = bytearray()
        while True:
            with self._change:
                self.waiting -= len(data)
                self._change.notify_all()
                self._change.wait_for(lambda: self._queue)
                self._oldest, data = self._queue[0][0], bytearray()
                while self._queue and len(data) < WRITE_BYTES:
                    data += self._queue.popleft()[1]
            self._write_all(memoryview(data))

    def _write_all(self, data: memoryview) -> None:
        try:
            if self.error and self._line_is_cut:
                self._file.write(b"\n")
                self._line_is_cut = False
            while data:
                if written := self._file.write(data):
                    self._line_is_cut, data = data[written - 1] != ord("\n"), data[written:]
                else:  # some parents hand over a non-blocking pipe
                    select.select([], [self._file], [], 1.0)
        except OSError as error:
            self.lost += bytes(data).count(b"\n")
            self.error = self.last_error = error
        else:
            self.error = None


class TextWriter(io.TextIOBase):
    """Stands in for `stream`, for messages and the live view. A stuck reader misses some."""

    def __init__(self, stream: TextIO, writer: Writer) -> None:
        self.writer = writer
        self._stream = stream
        self._is_terminal = stream.isatty()

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._stream.encoding

    def isatty(self) -> bool:
        return self._is_terminal

    def fileno(self) -> int:
        return self._stream.fileno()

    def write(self, text: str) -> int:
        if text and self.writer.waiting < 2 * QUEUE_BYTES:  # answers may share the queue
            self.writer.write(text.encode(self.encoding, "backslashreplace"))
        return len(text)
