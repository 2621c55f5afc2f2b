"""ESPHome's platforms: the block that names a board, and the room that each has for saving."""

from dataclasses import replace

from slayer_edge.board import image
from slayer_edge.board.blank import blank_tracker
from slayer_edge.board.record import fitted, plan
from slayer_edge.profiles import Profile
from slayer_edge.tracker import Tracker

# These keep all preferences in 512 B, of which Wi-Fi and the API's key take about 144. An ESP8266
# has half of that without `restore_from_flash`. Other platforms have kilobytes.
PREFERENCE_BYTES = {"esp8266": 364, "rp2040": 364}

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
    room = PREFERENCE_BYTES.get(_platform(tracker.profile))
    if not room:
        return tracker
    if tracker.classes:
        return fitted(tracker, room)
    # A blank node keeps the classes that were asked for.
    tight = replace(tracker.profile, clusters=_slots(tracker), record_bytes=room)
    small = blank_tracker(tight, tracker.channels or (), tracker.window)
    return small if plan(small).size <= room else tracker


def describe_saving(tracker: Tracker) -> str:
    """On the profile's board."""
    small, platform = fit(tracker), _platform(tracker.profile)
    size, room = plan(small).size, PREFERENCE_BYTES.get(platform)
    if room and size > room:
        return (
            f"It needs {size:,} B to save, and ESPHome's preferences on an {platform} have about "
            f"{room} B for it. It runs there, but a restart loses what it has learned. Use an "
            "ESP32" + ("." if tracker.classes else ", or one column and --classes 2.")
        )
    cost = f" To fit an {platform}'s, it has room for {_slots(small) - 1} classes at most."
    return f"It saves {size:,} B in ESPHome's preferences." + cost * (
        _slots(small) < _slots(tracker)
    )


def _slots(tracker: Tracker) -> int:
    return image.arrays_of(tracker).sizes.slots


def _platform(profile: Profile) -> str:
    return block(profile).partition(":")[0]
