import errno
import gzip
import os
import termios
import tty
from types import SimpleNamespace

import pytest
import serial

from slayer_edge import SlayerError
from slayer_edge.sources import serial_port
from slayer_edge.sources.opener import open_source
from slayer_edge.sources.source import Access, SourceLost


@pytest.fixture
def pty():
    master, slave = os.openpty()
    tty.setraw(slave)
    with open(master, "wb", buffering=0) as sensor, open(slave, "rb"):
        yield sensor, os.ttyname(slave)


def test_a_port_keeps_what_came_before_it_opened(pty):
    sensor, name = pty
    sensor.write(b"x,y\n")
    with open_source(name) as source:
        assert source.live
        assert source.read(30) == b"x,y\n"
        assert source.read(0.05) == b""
        sensor.close()
        with pytest.raises(SourceLost):
            source.read(30)


def test_missing_busy_and_denied_ports_get_different_messages(pty, monkeypatch):
    with pytest.raises(SlayerError, match=r"does not exist.*plugged in"):
        open_source("/dev/ttyNOTHERE0")
    with open_source(pty[1]), pytest.raises(SlayerError, match="is busy"):
        open_source(pty[1])

    def deny(port):  # permissions would not stop root
        raise serial.SerialException(errno.EACCES, "could not open port")

    monkeypatch.setattr(serial.Serial, "open", deny)
    with pytest.raises(SlayerError, match="dialout"):
        open_source(pty[1])


def test_a_url_that_only_pyserial_can_read():
    with open_source("loop://") as source:
        assert source.read(0.01) == b""
        source._port.write(b"1,2\n")
        assert source.read(30) == b"1,2\n"
    with pytest.raises(SlayerError, match="not known"):
        open_source("nonsense://x")


def test_a_file_is_read_in_bounded_pieces(tmp_path):
    content = os.urandom(100_000)
    (tmp_path / "plain").write_bytes(content)
    (tmp_path / "packed.gz").write_bytes(gzip.compress(content))
    for path in tmp_path.iterdir():
        with open_source(str(path)) as source:
            pieces = list(iter(lambda: source.read(0), None))
        assert b"".join(pieces) == content
        assert len(pieces) > 1


@pytest.mark.parametrize("content", [b"not packed", gzip.compress(b"1,2\n" * 999, mtime=0)[:-12]])
def test_a_broken_archive_is_a_clear_error(tmp_path, content):
    (tmp_path / "log.gz").write_bytes(content)
    with (
        open_source(str(tmp_path / "log.gz")) as source,
        pytest.raises(SlayerError, match="Cannot read"),
    ):
        list(iter(lambda: source.read(0), None))


def test_framing_reaches_the_port(monkeypatch):
    opened = []
    monkeypatch.setattr(serial.Serial, "open", lambda port: opened.append(port.get_settings()))
    monkeypatch.setattr(serial.Serial, "fileno", lambda port: 0)
    open_source("/dev/ttyMETER", Access(9600, "7E2")).close()
    keys = "baudrate", "bytesize", "parity", "stopbits"
    assert [opened[0][key] for key in keys] == [9600, 7, "E", 2]


@pytest.mark.parametrize(
    ("code", "kind", "cause"),
    [(errno.EIO, SourceLost, "plugged in"), (errno.EINVAL, SlayerError, "--framing")],
)
def test_an_error_of_termios_is_explained(pty, monkeypatch, code, kind, cause):
    def fail(*arguments):
        raise termios.error(code, os.strerror(code))

    monkeypatch.setattr(termios, "tcsetattr", fail)
    with pytest.raises(kind, match=cause):
        open_source(pty[1], Access(9600))


@pytest.mark.parametrize(("vendor", "expected"), [(0x10C4, "dr+DR"), (0x1A86, "+")])
def test_on_windows_a_cp210x_is_opened_without_resetting_the_board(monkeypatch, vendor, expected):
    steps = []
    for line in "dtr", "rts":
        record = lambda _, up, mark=line[0]: steps.append(mark.upper() if up else mark)  # noqa: E731
        monkeypatch.setattr(serial.Serial, line, property(fset=record))
    monkeypatch.setattr(serial.Serial, "open", lambda port: steps.append("+"))
    monkeypatch.setattr(serial.Serial, "fileno", lambda port: 0)
    monkeypatch.setattr(serial_port, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(serial_port, "usb_vendor", lambda name: vendor)
    open_source("COM3").close()
    assert "".join(steps) == expected
