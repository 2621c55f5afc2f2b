"""Where a Modbus meter is, and what to ask of it."""

import json
import re
import struct
from dataclasses import dataclass
from urllib.parse import urlsplit

from slayer_edge.errors import SlayerError

TABLES = ("holding", "input", "coil", "discrete")
BIT_TABLES = ("coil", "discrete")
TYPES = {  # as `struct` spells them
    "uint16": "H",
    "int16": "h",
    "uint32": "I",
    "int32": "i",
    "uint64": "Q",
    "int64": "q",
    "float32": "f",
    "float64": "d",
}
ORDERS = ("big", "little")
LAST_ADDRESS = 65535
LAST_UNIT = 255
USUAL_BAUD = 9600
EXAMPLE = 'registers.power = { input = 12, type = "float32" }'
USAGE = (
    "Write a Modbus source as modbus://HOST[:PORT][/UNIT], as modbus-rtu:///dev/ttyUSB0 or "
    "modbus-rtu://COM3, or as modbus-rtu://HOST:PORT for a converter that passes RTU on as it is."
)


@dataclass(frozen=True)
class Register:
    name: str  # of its channel
    table: str
    address: int  # as it is sent, from 0
    type: str = "uint16"
    scale: float = 1.0
    offset: float = 0.0  # added after the scale
    word_order: str = "big"
    byte_order: str = "big"
    missing: float | None = None  # what the meter sends, before the scale, when it has no reading

    @property
    def end(self) -> int:
        """The address after its last."""
        return self.address + struct.calcsize(f">{TYPES[self.type]}") // 2


@dataclass(frozen=True)
class Meter:
    registers: tuple[Register, ...]
    unit: int = 1
    every: float = 1.0  # seconds
    timeout: float = 1.0  # seconds, for each reply


@dataclass(frozen=True)
class Bus:
    """What carries one request at a time: a serial port, or a TCP connection."""

    place: str  # a device or a host
    port: int | None  # None for a serial port
    is_rtu: bool

    def __str__(self) -> str:
        host = f"[{self.place}]" if ":" in self.place else self.place
        return self.place if self.port is None else f"{host}:{self.port}"


def parse_bus(url: str) -> tuple[Bus, int | None]:
    """The bus, and the unit if the URL names one."""
    scheme, _, place = url.partition("://")
    is_rtu = scheme.lower() == "modbus-rtu"
    if is_rtu and re.fullmatch(r"/[^?]+|COM\d+", place, re.IGNORECASE):
        return Bus(place, None, is_rtu), None
    try:
        parts = urlsplit(url, allow_fragments=False)
        host, port = parts.hostname, parts.port or (None if is_rtu else 502)
        unit = re.fullmatch(r"/?|/([0-9]{1,3})/?", parts.path)
        if not (host and host.encode("idna") and port and unit) or parts.query or parts.username:
            raise ValueError
        if int(unit[1] or 0) > LAST_UNIT:
            raise ValueError
    except ValueError:
        raise SlayerError(USAGE) from None
    return Bus(host, port, is_rtu), int(unit[1]) if unit[1] else None


def needs_configuration(url: str) -> SlayerError:
    """For a meter that was named on the command line, which has no place for its registers."""
    parse_bus(url)
    return SlayerError(
        "A Modbus meter needs a configuration, to say which registers to read. Put this in "
        f'site.toml, with your meter\'s addresses:\n\n[[sensor]]\nname = "meter"\n'
        f'source = {json.dumps(url)}\nstate = "meter.state"\n{EXAMPLE}\n\n'
        "Then give --config site.toml in place of the source, with --name meter for `record` and "
        "`calibrate`."
    )
