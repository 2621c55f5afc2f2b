"""ESPHome's platforms: the block that names a board, and the room that each has for saving."""

from collections.abc import Sequence
from dataclasses import replace

from slayer_edge.board import image
from slayer_edge.board.blank import blank_trackers
from slayer_edge.board.record import fitted, plan
from slayer_edge.profiles import Profile
from slayer_edge.tracker import Tracker

# These keep all preferences in 512 B. Wi-Fi, the API's key and our check take 144, and a plug's
# relay and totals 8 each. Without `restore_from_flash`, an ESP8266 has 256 B. Others have more.
PREFERENCE_BYTES = {"esp8266": 332, "rp2040": 332}

_ESP32 = "esp32:\n  variant: {}\n  framework:\n    type: esp-idf"
_BLOCKS = {  # by the profile's name
    "esp32-c3": _ESP32.format("esp32c3"),
    "esp32-s3": _ESP32.format("esp32s3"),
    "esp8266": "esp8266:\n  board: d1_mini\n  restore_from_flash: true",
    "pico": "rp2040:\n  board: rpipicow",
    "pico2": "rp2040:\n  board: rpipico2w",
}


def block(profile: Profile) -> str:
    """An ESP32 stands in for a board that ESPHome does not run on."""
    return _BLOCKS.get(profile.name, _ESP32.format("esp32"))


def fit(tracker: Tracker) -> Tracker:
    """With a shorter record and fewer spare slots, if the profile's board can then save it."""
    room = PREFERENCE_BYTES.get(platform_of(tracker.profile))
    return fitted(tracker, room) if room else tracker


def for_blank(
    profile: Profile, columns: Sequence[str], window: int, classes: int | None
) -> Profile:
    """With the room of its board's preferences, if such a node can be made to fit that."""
    if not (room := PREFERENCE_BYTES.get(platform_of(profile))):
        return profile
    tight = replace(profile, record_bytes=room)
    nodes = blank_trackers(tight, columns, window, classes)
    return tight if any(plan(node).size <= room for node in nodes) else profile


def describe_saving(tracker: Tracker) -> str:
    """On the profile's board."""
    small, platform = fit(tracker), platform_of(tracker.profile)
    size, room = plan(small).size, PREFERENCE_BYTES.get(platform)
    if room and size > room:
        return (
            f"It needs {size:,} B to save, and ESPHome's preferences on an {platform} have about "
            f"{room} B for it. It runs there, but a restart loses what it has learned. Use an "
            "ESP32" + ("." if tracker.classes else ", or fewer --columns or --classes.")
        )
    cost = f" To fit an {platform}'s, it has room for {_slots(small) - 1} classes at most."
    return f"It saves {size:,} B in ESPHome's preferences." + cost * (
        _slots(small) < _slots(tracker)
    )


def _slots(tracker: Tracker) -> int:
    return image.arrays_of(tracker).sizes.slots


def platform_of(profile: Profile) -> str:
    return block(profile).partition(":")[0]
