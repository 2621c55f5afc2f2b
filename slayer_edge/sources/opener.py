"""Tells from its name what kind of source something is, and opens it."""

import os
import re
import stat

from slayer_edge.errors import require_extra
from slayer_edge.sources.files import FileSource
from slayer_edge.sources.modbus_meter import needs_configuration
from slayer_edge.sources.source import Access, Source


def is_broker(name: str) -> bool:
    return name.lower().startswith(("mqtt://", "mqtts://"))


def is_meter(name: str) -> bool:
    return name.lower().startswith(("modbus://", "modbus-rtu://"))


def is_one_topic(name: str) -> bool:
    return is_broker(name) and not re.search("[+#]|%2B|%23", name, re.IGNORECASE)


def is_no_path(name: str) -> bool:
    """A URL, or a port as Windows names it."""
    return "://" in name or bool(re.fullmatch(r"(\\\\\.\\)?COM\d+", name, re.IGNORECASE))


def is_port(name: str) -> bool:
    """Whether `name` is a serial port or a URL, or is spelled like a port that is absent."""
    if name in ("-", "/dev/stdin", os.devnull):
        return False
    if is_no_path(name):
        return True
    try:
        return stat.S_ISCHR(os.stat(name).st_mode)
    except OSError:
        return name.startswith("/dev/") or os.path.islink(name)


def open_source(name: str, access: Access | None = None) -> Source:
    """Open `name`, or raise a SlayerError that says why it cannot be opened."""
    if is_broker(name):
        require_extra("mqtt", "paho")
        from slayer_edge.sources.topics import TopicSource

        return TopicSource(name, access or Access())
    if is_meter(name):
        if not (access and access.meter):
            raise needs_configuration(name)
        from slayer_edge.sources.modbus import MeterSource

        return MeterSource(name, access)
    if is_port(name):
        from slayer_edge.sources.serial_port import SerialSource

        return SerialSource(name, access or Access())
    return FileSource(name)
