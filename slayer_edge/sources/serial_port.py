"""A serial device or pyserial URL, held by one program at a time."""

import contextlib
import errno
import os
import select
import sys
from functools import partial

import serial

from slayer_edge.errors import SlayerError
from slayer_edge.sources.ports import describe_ports, usb_vendor
from slayer_edge.sources.source import CHUNK_BYTES, Access, Source, SourceLost

SILICON_LABS = 0x10C4

# pyserial lets termios.error through, and that is no OSError.
if sys.platform == "win32":
    PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
else:
    import termios

    PORT_ERRORS = (OSError, termios.error)


class SerialSource(Source):
    live = True

    def __init__(self, name: str, access: Access) -> None:
        self._name = name
        bits, parity, stop_bits = int(access.framing[0]), access.framing[1], access.framing[2:]
        try:
            self._port = serial.serial_for_url(
                name, access.baud, bits, parity, float(stop_bits), exclusive=True, do_not_open=True
            )
            # pyserial empties the input as it opens, and the header may be in there already.
            flushes = ("reset_input_buffer", "_reset_input_buffer")
            vars(self._port).update(dict.fromkeys(flushes, lambda: None))
            self._open()
            for flush in flushes:
                delattr(self._port, flush)
        except (*PORT_ERRORS, ValueError, OverflowError) as error:
            raise explain(name, error) from error
        self.descriptor = self._port.fileno() if has_descriptor(name) else None
        # pyserial would read it a byte at a time, and on Windows os.read cannot.
        self._socket = vars(self._port).get("_socket") if name.startswith("socket://") else None

    def read(self, timeout: float) -> bytes:
        try:
            if (readable := self._socket or self.descriptor) is None:
                return self._read_through_pyserial(timeout)
            if not select.select([readable], [], [], timeout)[0]:
                return b""
            read = self._socket.recv if self._socket else partial(os.read, readable)
            if data := read(CHUNK_BYTES):
                return data
        except BlockingIOError:
            return b""
        except PORT_ERRORS:
            pass
        # An unplugged device either fails, or is always ready and gives nothing.
        raise SourceLost(f"{self._name} was disconnected, or another program is reading it.")

    def _open(self) -> None:
        # Windows' CP210x driver raises DTR and RTS at different times, which resets an ESP board.
        by_hand = sys.platform == "win32" and usb_vendor(self._name) == SILICON_LABS
        if by_hand:
            self._port.dtr = self._port.rts = False
        self._port.open()
        if by_hand:
            self._port.dtr = True
            self._port.rts = True

    def _read_through_pyserial(self, timeout: float) -> bytes:
        if self._port.timeout != timeout:  # setting it configures the whole port again
            self._port.timeout = timeout
        return self._port.read(min(self._port.in_waiting, CHUNK_BYTES) or 1)

    def close(self) -> None:
        with contextlib.suppress(*PORT_ERRORS):
            if self._socket:
                self._port.is_open = False  # or pyserial sleeps, on a thread that ports may share
                self._socket.close()
            self._port.close()


def has_descriptor(name: str) -> bool:
    """That can share a `select`: none on Windows, and no URL with a protocol of its own."""
    return os.name == "posix" and ("://" not in name or name.startswith("socket://"))


def explain(name: str, error: Exception) -> SlayerError:
    """Why a port did not open, and what to do about it."""
    code = getattr(error, "errno", None) or next(iter(error.args), None)
    if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO, errno.EIO) or "FileNotFoundError" in str(
        error
    ):
        return SourceLost(
            f"The port {name} does not exist. Is the sensor plugged in?\n{describe_ports()}"
        )
    if code in (errno.EACCES, errno.EPERM):
        return SlayerError(
            f"Permission denied for {name}. Join the dialout group (uucp on Arch) with "
            "`sudo usermod -aG dialout $USER`, then log out and in again."
        )
    if code == errno.EINVAL:
        return SlayerError(f"{name} does not support that --baud or --framing.")
    # Windows calls a busy port a PermissionError, and pyserial passes on only the text.
    if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return SlayerError(
            f"{name} is busy: another program has it open. "
            "Close the other listener or serial monitor."
        )
    return SlayerError(f"Cannot open {name} as a serial port: {error}")
