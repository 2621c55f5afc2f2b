"""Writes a model's C into a folder, and loses nothing that the user wrote there."""

from pathlib import Path

from slayer_edge.board.c import avr
from slayer_edge.board.c.footprint import node_bytes
from slayer_edge.board.c.sources import DEFAULT_NAME, sources
from slayer_edge.board.export import refuse_foreign
from slayer_edge.board.marks import MARK, RELEASE, sealed
from slayer_edge.board.record import describe_export
from slayer_edge.storage.files import write_atomically
from slayer_edge.tracker import Tracker


def export(tracker: Tracker, folder: Path, name: str | None) -> tuple[dict[str, bytes], list[str]]:
    """Returns the files that were written, and the paths of those that were kept as they were."""
    name = DEFAULT_NAME if name is None else name
    profile, files, kept = tracker.profile, {}, []
    remedy = "Use a shorter window or fewer channels"
    ram = node_bytes(tracker) + avr.STACK_BYTES * avr.is_avr(profile)
    profile.check("bytes of RAM", ram, profile.heap_bytes, remedy)
    for path, text in sources(tracker, name).items():
        if path.startswith(f"{name}_node."):
            refuse_foreign(folder / path, MARK.encode())
            files[path] = (
                f"/* {MARK} To change it, export again.\n * {RELEASE}\n */\n{text}".encode()
            )
        elif data := sealed(folder / path, name, text):
            files[path] = data
        else:
            kept.append(path)
    described = describe_export(tracker, folder)
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / path, data)
    return files | described, kept
