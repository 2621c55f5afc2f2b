"""Writes a model's C into a folder, and loses nothing that the user wrote there."""

from collections.abc import Collection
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
    texts = sources(tracker, name)
    own = [path for path in texts if path.startswith(f"{name}_node.")]
    return write_files(tracker, folder, name, texts, own)


def write_files(
    tracker: Tracker, folder: Path, name: str, texts: dict[str, str], own: Collection[str]
) -> tuple[dict[str, bytes], list[str]]:
    """Each export replaces its `own` paths, and keeps any other that has been edited."""
    profile, files, kept = tracker.profile, {}, []
    remedy = "Use a shorter window, or fewer channels or classes"
    ram = node_bytes(tracker) + avr.stack_bytes(tracker)
    profile.check("bytes of RAM", ram, profile.heap_bytes, remedy)
    for path, text in texts.items():
        if path in own:
            refuse_foreign(folder / path, MARK.encode())
            form = "# {}\n# {}\n" if path.endswith(".py") else "/* {}\n * {}\n */\n"
            heading = form.format(f"{MARK} To change it, export again.", RELEASE)
            files[path] = (heading + text).encode()
        elif data := sealed(folder / path, name, text):
            files[path] = data
        else:
            kept.append(path)
    described = describe_export(tracker, folder)
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / path, data)
    return files | described, kept
