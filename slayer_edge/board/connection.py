"""A board's REPL and files, through mpremote, with errors that say what is wrong."""

import contextlib
import hashlib
import io
import struct
from collections.abc import Iterator
from typing import Any

from slayer_edge.errors import SlayerError, require_extra
from slayer_edge.sources.opener import is_port, open_source
from slayer_edge.sources.source import Access

ANSWER_SECONDS = 4
SILENCE_SECONDS = 60  # a slow board is quiet for long while it compiles source


class BoardError(SlayerError):
    """Code on the board raised. The message is the last line of its traceback."""


class Board:
    def __init__(self, transport: Any) -> None:
        self._transport = transport

    def reset(self) -> None:
        """Stop the running program and empty the heap. main.py does not start again."""
        self._transport.enter_raw_repl(timeout_overall=ANSWER_SECONDS)

    def run(self, code: str) -> bytes:
        output, error = self._transport.exec_raw(code, timeout=SILENCE_SECONDS)
        if error:
            raise BoardError(error.decode(errors="replace").strip().rpartition("\n")[2])
        return output

    def value(self, expression: str) -> Any:
        self.run("import os, sys")
        return self._transport.eval(expression)

    def read(self, path: str) -> bytes:
        return bytes(self._transport.fs_readfile(path))

    def write(self, path: str, data: bytes) -> None:
        from mpremote.transport import TransportExecError

        try:
            self._transport.fs_writefile(path, data)
        except (TransportExecError, OSError) as error:
            if not isinstance(error, TransportExecError) and error.strerror != path:
                raise
            raise BoardError(f"cannot write {path}; its flash is full or read-only") from error
        # The REPL has no checksum of its own, and a full FAT drive drops bytes without a word.
        if self._transport.fs_hashfile(path, "sha256") != hashlib.sha256(data).digest():
            raise BoardError(f"{path} arrived damaged; check the cable and the free flash")

    def clear(self, folder: str) -> None:
        if folder in self.value("os.listdir()"):
            self.run(
                f"for f in os.listdir({folder!r}): os.remove({folder!r} + '/' + f)\n"
                f"os.rmdir({folder!r})"
            )


@contextlib.contextmanager
def connect(port: str, baud: int) -> Iterator[Board]:
    """The board at its raw REPL. Afterwards it restarts, and runs its main.py."""
    transport = _open(port, baud)
    from mpremote.transport import TransportError

    board = Board(transport)
    faults = (TransportError, OSError, struct.error)
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # mpremote prints what it did not expect
            try:
                # Opening the port resets some boards, which then miss the first Ctrl-C.
                with contextlib.suppress(TransportError):
                    board.reset()
                if not transport.in_raw_repl:
                    board.reset()
            except faults as error:
                raise SlayerError(
                    f"{port} does not answer as MicroPython at {baud} baud. Check that it is the "
                    "right port, and that the board has MicroPython firmware and is not in its "
                    "bootloader."
                ) from error
            yield board
    except faults as error:
        raise SlayerError(
            f"The board on {port} stopped answering. A module that it had still works. "
            "Check the cable, and flash again."
        ) from error
    finally:
        with contextlib.suppress(*faults):
            if transport.in_raw_repl:
                transport.serial.write(b"\x03")
                transport.exit_raw_repl()
                transport.serial.write(b"\x04")
        with contextlib.suppress(*faults):
            transport.close()
        transport.serial.close()


def _open(port: str, baud: int) -> Any:
    require_extra("board", "mpremote")
    from mpremote.transport import TransportError
    from mpremote.transport_serial import SerialTransport

    if not is_port(port):
        from slayer_edge.sources.ports import describe_ports

        raise SlayerError(f"{port} is not a serial port.\n{describe_ports()}")
    try:
        transport = SerialTransport(port, baud)
    except (TransportError, ValueError) as error:
        # mpremote has one message for every cause; this has more.
        open_source(port, Access(baud)).close()
        raise SlayerError(f"Cannot open {port}: {error}.") from error
    transport.serial.timeout = transport.serial.write_timeout = ANSWER_SECONDS
    return transport
