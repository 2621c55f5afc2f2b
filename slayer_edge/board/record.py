"""An export's compact record: its layout, and the file by which a host opens it."""

from pathlib import Path
from typing import NamedTuple

from slayer_edge.board import image
from slayer_edge.board.c.names import name_bytes, slot_names
from slayer_edge.board.export import refuse_foreign
from slayer_edge.board.record_layout import layout
from slayer_edge.storage import record, state_file
from slayer_edge.storage.files import write_atomically
from slayer_edge.tracker import Tracker

# Bytes for a record, by a profile's `march`: half of an Uno's EEPROM, and what ESPHome has to
# spare on an ESP8266. Any other board has room for all.
UNO = "atmega328p"
ROOM = {UNO: 512, "xtensa": 400}


class Plan(NamedTuple):
    layout: list[record.Column]
    description: bytes  # a state file of the exported model, with the layout

    @property
    def export(self) -> int:
        """Tells one export from another."""
        return int.from_bytes(self.description[-state_file.CHECKSUM.size :], "little")

    @property
    def size(self) -> int:
        return record.record_bytes(self.layout)


def plan(tracker: Tracker) -> Plan:
    room = ROOM.get(tracker.profile.march)
    columns = layout(image.arrays_of(tracker), name_bytes(tracker), room)
    meta, sections = state_file.decode(image.saved_state(tracker, tracker))
    del meta["format"]
    meta |= {"classes": slot_names(tracker), "record": columns}
    return Plan(columns, state_file.encode(meta, sections))


def describe_export(tracker: Tracker, folder: Path) -> dict[str, bytes]:
    """Write what a host needs to open this export's records, beside that of earlier exports."""
    made = plan(tracker)
    name = record.export_file(made.export)
    refuse_foreign(folder / name, state_file.MAGIC)
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / name, made.description)
    return {name: made.description}


def why_no_room(tracker: Tracker) -> str:
    """Empty unless the profile's board has an EEPROM, and that cannot hold two copies."""
    size = plan(tracker).size
    if tracker.profile.march != UNO or size <= ROOM[UNO]:
        return ""
    return (
        f"A record of this model takes {size:,} B, so an Uno's {2 * ROOM[UNO]:,} B of EEPROM "
        "cannot hold two, and `store` would save nothing there. Use fewer channels or classes, "
        "shorter names, or a larger memory."
    )
