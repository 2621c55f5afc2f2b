"""Where an MQTT broker is and how to log in to it."""

from __future__ import annotations

import os
import re
import socket
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from slayer_edge.errors import SlayerError

if TYPE_CHECKING:
    import ssl

PASSWORD_VARIABLE = "SLAYER_MQTT_PASSWORD"
DEFAULT_ROOT = "slayer-edge"  # of the topics that are published, where no prefix is given
PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    prefix: str
    tls: ssl.SSLContext | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)


def parse_broker(url: str, ca_file: str | None = None, password_file: str | None = None) -> Broker:
    """The broker to publish to."""
    usage = "--mqtt takes mqtt://[USER@]HOST[:PORT][/PREFIX], or mqtts://... for TLS."
    broker = _parse(url, usage, ca_file, password_file)
    host = re.sub(r"[^\w.]+", "-", socket.gethostname()).strip("-.")
    prefix = broker.prefix.strip("/") or f"{DEFAULT_ROOT}/{host}"
    if set(prefix) & set("+#") or prefix[0] == "$" or not prefix.isprintable():
        raise SlayerError("An MQTT topic prefix must be printable, with no +, # or leading $.")
    return replace(broker, prefix=prefix)


def parse_source(url: str, ca_file: str | None = None, password_file: str | None = None) -> Broker:
    """The broker to read from. Its `prefix` is the topic, which may have wildcards."""
    usage = (
        "Write an MQTT source as mqtt://[USER@]HOST[:PORT]/TOPIC, or mqtts://... for TLS. "
        "In TOPIC, + stands for one whole level, and # at the end for any number of them."
    )
    broker = _parse(url, usage, ca_file, password_file)
    *levels, last = broker.prefix.split("/")
    plain = "".join(level for level in [*levels, "+" if last == "#" else last] if level != "+")
    if not broker.prefix or set(plain) & set("+#") or not plain.isprintable():
        raise SlayerError(usage)
    return broker


def _parse(url: str, usage: str, ca_file: str | None, password_file: str | None) -> Broker:
    """No message repeats the URL, which may hold a password by mistake."""
    if ":" in url.split("://", 1)[-1].rpartition("@")[0]:
        raise SlayerError(
            "Leave the password out of the URL, where every user of this machine can see it. "
            f"Put it in {PASSWORD_VARIABLE}, or in a file named by --mqtt-password-file."
        )
    try:
        parts = urlsplit(url, allow_fragments=False)
        host, port = parts.hostname, parts.port or PORTS[parts.scheme]
        if not (host and host.encode("idna")) or parts.scheme not in PORTS or parts.query:
            raise ValueError
    except (ValueError, KeyError):
        raise SlayerError(usage) from None
    if ca_file and parts.scheme != "mqtts":
        raise SlayerError("--mqtt-ca needs a URL that starts with mqtts://.")
    if password_file and not parts.username:
        raise SlayerError("--mqtt-password-file needs a user, as in mqtts://USER@HOST.")
    return Broker(
        host,
        port,
        unquote(parts.path).removeprefix("/"),
        _verifying_context(ca_file) if parts.scheme == "mqtts" else None,
        unquote(parts.username) if parts.username else None,
        _password(password_file),
    )


def _password(file: str | None) -> str | None:
    if file is None:
        return os.environ.get(PASSWORD_VARIABLE)
    try:
        return Path(file).read_text(encoding="utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise SlayerError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def _verifying_context(ca_file: str | None) -> ssl.SSLContext:
    import ssl

    try:
        return ssl.create_default_context(cafile=ca_file)
    except ssl.SSLError:
        raise SlayerError(f"{ca_file} holds no PEM certificate.") from None
