"""Where an MQTT broker is and how to log in to it."""

from __future__ import annotations

import os
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn
from urllib.parse import unquote, urlsplit

from slayer_edge.errors import SlayerError
from slayer_edge.sources.source import Access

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
    certificate: str | None = None  # the file of our own


def parse_broker(url: str, access: Access | None = None) -> Broker:
    """The broker to publish to."""
    usage = "--mqtt takes mqtt://[USER@]HOST[:PORT][/PREFIX], or mqtts://... for TLS."
    broker = _parse(url, usage, access or Access())
    host = re.sub(r"[^\w.]+", "-", socket.gethostname()).strip("-.")
    prefix = broker.prefix.strip("/") or f"{DEFAULT_ROOT}/{host}"
    if set(prefix) & set("+#") or prefix[0] == "$" or not prefix.isprintable():
        raise SlayerError("An MQTT topic prefix must be printable, with no +, # or leading $.")
    return replace(broker, prefix=prefix)


def parse_source(url: str, access: Access | None = None) -> Broker:
    """The broker to read from. Its `prefix` is the topic, which may have wildcards."""
    usage = (
        "Write an MQTT source as mqtt://[USER@]HOST[:PORT]/TOPIC, or mqtts://... for TLS. "
        "In TOPIC, + stands for one whole level, and # at the end for any number of them."
    )
    broker = _parse(url, usage, access or Access())
    *levels, last = broker.prefix.split("/")
    plain = "".join(level for level in [*levels, "+" if last == "#" else last] if level != "+")
    if not broker.prefix or set(plain) & set("+#") or not plain.isprintable():
        raise SlayerError(usage)
    return broker


def split_source(url: str) -> tuple[str, str]:
    """A good source's broker, as a URL, and its topic."""
    scheme, _, broker, topic = url.split("/", 3)
    return f"{scheme}//{broker}", unquote(topic)


def unshared(topic: str) -> str:
    """The messages of `$share/GROUP/TOPIC` come under TOPIC."""
    return re.sub(r"^\$share/[^/]+/(?=.)", "", topic)


def unusable_files(urls: Iterable[str]) -> dict[str, str]:
    """Each URL takes only the files that it can use. These are of use to none, for want of this."""
    urls = [url.lower() for url in urls]
    wants: dict[str, str] = {}
    if not any(url.startswith("mqtts://") for url in urls):
        keys = "mqtt_ca", "mqtt_cert", "mqtt_key"
        wants |= dict.fromkeys(keys, "a URL that starts with mqtts://")
    if not any(re.match("mqtts?://[^/]+@", url) for url in urls):
        wants["mqtt_password_file"] = "a user, as in mqtts://USER@HOST"
    return wants


def _parse(url: str, usage: str, access: Access) -> Broker:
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
    is_tls = parts.scheme == "mqtts"
    return Broker(
        host,
        port,
        unquote(parts.path).removeprefix("/"),
        _verifying_context(access) if is_tls else None,
        unquote(parts.username) if parts.username else None,
        _password(access.mqtt_password_file) if parts.username else None,
        access.mqtt_cert if is_tls else None,
    )


def _password(file: str | None) -> str | None:
    if file is None:
        return os.environ.get(PASSWORD_VARIABLE)
    try:
        return _read(file).decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise SlayerError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def _verifying_context(access: Access) -> ssl.SSLContext:
    import ssl

    if access.mqtt_ca:
        _read(access.mqtt_ca)
    try:
        context = ssl.create_default_context(cafile=access.mqtt_ca)
    except ssl.SSLError:
        raise SlayerError(f"{access.mqtt_ca} holds no PEM certificate.") from None
    if access.mqtt_cert:
        _load_identity(context, access.mqtt_cert, access.mqtt_key or access.mqtt_cert)
    elif access.mqtt_key:
        raise SlayerError("--mqtt-key needs --mqtt-cert, the certificate whose key it is.")
    return context


def _load_identity(context: ssl.SSLContext, certificate: str, key: str) -> None:
    import ssl

    def refuse_passphrase() -> NoReturn:  # or OpenSSL would wait for one on the terminal
        raise SlayerError(
            f"The key in {key} is encrypted, and nobody is there to unlock it at a restart. Make "
            "a plain copy with `openssl pkey -in OLD -out NEW`, and let only this user read it."
        )

    if b"CERTIFICATE-----" not in _read(certificate):
        raise SlayerError(f"{certificate} holds no PEM certificate.")
    if b"PRIVATE KEY-----" not in _read(key):
        raise SlayerError(
            f"{key} holds no PEM private key. Name the key's file with --mqtt-key, or mqtt_key "
            "with --config."
        )
    try:
        context.load_cert_chain(certificate, key, refuse_passphrase)
    except ssl.SSLError as error:
        reason = error.reason or "DAMAGED_PEM"
        if "MISMATCH" in reason or reason == "NO_CERTIFICATE_ASSIGNED":
            message = f"{key} is not the key of {certificate}. Give the key that was made with it."
        else:
            why = reason.lower().replace("_", " ")
            message = f"Cannot use {certificate} and its key ({why}). Copy or issue them again."
        raise SlayerError(message) from None


def _read(file: str) -> bytes:
    try:
        return Path(file).read_bytes()
    except OSError as error:
        raise SlayerError(f"Cannot read {file}: {error.strerror}.") from None
