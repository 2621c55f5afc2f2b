"""Which ports there are, and how to know a sensor again when its device name changes."""

import contextlib
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from serial.tools.list_ports_common import ListPortInfo

from slayer_edge.errors import SlayerError

# Whole production runs carry these: CP2102's 0001, copies of the FT232R, firmware defaults.
PLACEHOLDER_SERIAL = re.compile(r".{0,5}|0*1?|0?12345\w*|A50285BI|(.)\1*", re.IGNORECASE)
PSEUDO_TERMINAL = re.compile(r"/dev/(pts/|ttys)\d+")


def describe_ports() -> str:
    lines = [f"  {port.device}  {port.description}" for port in sorted(_ports())]
    return "\n".join(["Serial ports:", *lines]) if lines else "No serial ports were found."


def only_usb_port() -> str:
    """The port to use when the user named none."""
    usb = [port.device for port in _ports() if port.vid is not None]
    if len(usb) == 1:
        return usb[0]
    advice = (
        f"Name the one to use, as in: slayer-edge listen {min(usb)}"
        if usb
        else "Plug in a USB sensor, or name a port, a file, or - for standard input.\n"
        "To try it with no hardware, run: slayer-edge demo"
    )
    raise SlayerError(f"{describe_ports()}\n{advice}")


def usb_vendor(name: str) -> int | None:
    if "://" in name:
        return None
    device = name.removeprefix("\\\\.\\").casefold()
    return next((port.vid for port in _ports() if port.device.casefold() == device), None)


@dataclass(frozen=True)
class UsbIdentity:
    """An adapter, known by its serial number or, if that is not its own, by its USB socket."""

    model: str  # vendor, product, serial number and interface
    socket: str
    unique: bool

    @property
    def key(self) -> str:
        return self.model if self.unique else f"{self.model}-at-{self.socket}"

    def find(self) -> str | None:
        """The adapter's device name now, or None while it is away."""
        alike = [port for port in _ports() if port.vid and _model(port) == self.model]
        if not (self.unique and len(alike) == 1):
            alike = [port for port in alike if _socket(port) == self.socket]
        return alike[0].device if alike else None


@dataclass(frozen=True)
class NamedIdentity:
    """A built-in port, a URL or a link that the user made: the name is all there is."""

    name: str
    key: str

    def find(self) -> str | None:
        return None if _is_someones_terminal(self.name) else self.name


Identity = UsbIdentity | NamedIdentity


def identify(name: str) -> Identity:
    """What is attached to the port `name`."""
    if "://" in name:
        return NamedIdentity(name, name)
    usb = [port for port in _ports() if port.vid is not None]
    for port in usb:
        if port.device in (name, os.path.realpath(name)):
            twins = sum(_model(other) == _model(port) for other in usb) > 1
            placeholder = PLACEHOLDER_SERIAL.fullmatch(port.serial_number or "")
            return UsbIdentity(_model(port), _socket(port), unique=not (twins or placeholder))
    if PSEUDO_TERMINAL.fullmatch(name):
        # Its number goes to the next program that asks, so its time of birth tells them apart.
        return NamedIdentity(name, f"{name}-{os.stat(name).st_ctime_ns}")
    return NamedIdentity(name, os.path.abspath(name) if os.path.lexists(name) else name)


def comports() -> list[ListPortInfo]:
    from serial.tools import list_ports  # only when needed, as it does not load under Wine

    return list(list_ports.comports())


def _ports() -> list[ListPortInfo]:
    # pyserial trips over the half-removed files of an adapter that is being unplugged.
    for _ in range(2):
        with contextlib.suppress(TypeError, ValueError):
            return comports()
        time.sleep(0.1)
    return comports()


def _model(port: ListPortInfo) -> str:
    interface = (port.location or "").partition(":")[2]  # of an adapter with several ports
    parts = ("usb", f"{port.vid:04x}", f"{port.pid:04x}", port.serial_number, interface)
    return "-".join(filter(None, parts))


def _socket(port: ListPortInfo) -> str:
    return (port.location or port.device).partition(":")[0]


def _is_someones_terminal(name: str) -> bool:
    """A closed pseudo-terminal's number may go to a login next, whose keys we must not take."""
    if not (PSEUDO_TERMINAL.fullmatch(os.path.realpath(name)) and os.path.exists(name)):
        return False
    device = os.stat(name).st_rdev
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            if int(status.read_bytes().rpartition(b")")[2].split()[4]) == device:
                return True
    return False
