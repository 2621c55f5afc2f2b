"""Class names that come from outside the stream: from a command, or over MQTT."""

import contextlib

from slayer_edge.errors import SlayerError
from slayer_edge.parsing.commands import LateLabel, Unfit, clean_label, parse_command

LABEL_BYTES = 256


def class_name(text: str) -> str:
    """The class that the same text would name in a stream."""
    name = clean_label(text) if _is_plain(text.strip()) else None
    if name is None:
        raise SlayerError(
            f"{text[:40]!r} cannot name a class. Use one line of plain text, of up to "
            f"{LABEL_BYTES} bytes."
        )
    return name


def parse_label(payload: bytes) -> LateLabel | str | None:
    """What follows `!label` in a stream: `idle`, `idle n=1234`, or nothing."""
    text = payload.decode("utf-8-sig", "replace").strip()
    if _is_plain(text):
        with contextlib.suppress(Unfit):
            return parse_command(f"!label {text.removeprefix('!label')}")
    raise SlayerError(
        f"The MQTT label {text[:40]!r} was refused. Send plain text of up to {LABEL_BYTES} "
        "bytes: `idle` to start labelling, nothing to stop, or `idle n=1234` for one sample."
    )


def _is_plain(text: str) -> bool:
    """JSON or binary that was sent by mistake must not become a class."""
    spaced = text.replace("\xa0", " ")
    return (
        spaced.isprintable()
        and len(text.encode()) <= LABEL_BYTES
        and not set(text) & set("{}\ufffd")
    )
