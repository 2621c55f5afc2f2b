"""The MQTT topics on which a device says whether it is there."""

import re

from slayer_edge.errors import SlayerError

# From the topic of a device's readings to that of its availability.
_CONVENTIONS = {
    r"(.+)": r"\1/availability",  # Zigbee2MQTT
    r"(.+/.+)/[^/]+": r"\1/availability",  # the same, with a topic for each attribute
    r"(.+)/(?:SENSOR|STATE)": r"\1/LWT",  # Tasmota
    r"(.+)/sensor/[^/]+/state": r"\1/status",  # ESPHome
    r"(shellies/[^/]+)/.+": r"\1/online",  # Shelly, first generation
    r"(.+)/status/[a-z0-9]+:\d+": r"\1/online",  # and later ones
}
_WORD = re.compile(rb'\s*(?:\{.*"state"\s*:\s*)?"?(online|offline|true|false)\b', re.I | re.S)


def topics(readings: str, stated: str | None) -> list[str]:
    """A wildcard may stand for many devices, so it has none unless one is stated."""
    if stated is not None:
        if not stated or set(stated) & set("+#") or not stated.isprintable() or stated == readings:
            raise SlayerError("--availability takes one topic of its own, with no + or #.")
        return [stated]
    if set(readings) & set("+#"):
        return []
    matches = ((re.fullmatch(form, readings), topic) for form, topic in _CONVENTIONS.items())
    return [match.expand(topic) for match, topic in matches if match]


def is_online(payload: bytes) -> bool | None:
    """None if it says neither."""
    word = _WORD.match(payload[:1024])
    return word[1].lower() in (b"online", b"true") if word else None
