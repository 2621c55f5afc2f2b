"""The sending end of a virtual sensor's port. Neither kind ever blocks."""

import os
import select
import socket


class Terminal:
    """A pseudo-terminal, which programs open as they do a serial port."""

    def __init__(self) -> None:
        import tty

        self._master, slave = os.openpty()
        tty.setraw(slave)
        self.path = os.ttyname(slave)
        os.close(slave)
        os.set_blocking(self._master, False)

    def in_use(self) -> bool:
        poll = select.poll()
        poll.register(self._master, select.POLLHUP)
        return not any(event & select.POLLHUP for _, event in poll.poll(0))

    def send(self, data: bytes) -> int:
        return os.write(self._master, data)

    def fileno(self) -> int:
        return self._master

    def close(self) -> None:
        os.close(self._master)


class Loopback:
    """A socket that only this computer can reach, and one program at a time."""

    def __init__(self) -> None:
        self._server = socket.create_server(("127.0.0.1", 0))
        self._server.setblocking(False)
        self.path = f"socket://127.0.0.1:{self._server.getsockname()[1]}"
        self._link: socket.socket | None = None

    def in_use(self) -> bool:
        try:
            if self._link is None:
                self._link = self._server.accept()[0]
                self._link.setblocking(False)
            if self._link.recv(4096):  # which a sensor ignores
                return True
        except BlockingIOError:
            return self._link is not None
        except OSError:
            pass
        self._hang_up()
        return False

    def send(self, data: bytes) -> int:
        assert self._link
        return self._link.send(data)

    def fileno(self) -> int:
        assert self._link
        return self._link.fileno()

    def close(self) -> None:
        self._hang_up()
        self._server.close()

    def _hang_up(self) -> None:
        if self._link:
            self._link.close()
        self._link = None


def open_line() -> Terminal | Loopback:
    try:
        return Terminal()
    except (ImportError, AttributeError, OSError):  # Windows, or a container with no /dev/pts
        return Loopback()
