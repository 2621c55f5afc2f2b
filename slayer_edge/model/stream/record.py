"""A board's record as a state file, made with the description that its export left."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from slayer_edge.compiler.schema import PARTS
from slayer_edge.core.resume import resume
from slayer_edge.errors import SlayerError
from slayer_edge.model.inputs import label_key
from slayer_edge.model.stream import readings, saving
from slayer_edge.storage import dumps, record, state_file
from slayer_edge.storage.record import Column, Copy

DEPTH = 2  # folders above and below the dump's in which its export is looked for


def read_state(path: Path, export: Path | None = None) -> bytes:
    """A state file as it is, or the newest state in a dump. `export` is a folder or its file."""
    copies = dumps.copies_in(path)
    if not copies:
        return state_file.read(path)
    copy = record.newest(_of_one_export(copies, path, export))
    if copy.format == record.STATE:
        return copy.body
    if copy.format != record.RECORD:
        raise SlayerError(
            f"{path} has a record of format {copy.format}, from a newer slayer-edge. Upgrade."
        )
    description = _description(copy.export, path, export)
    if not description:
        where = f"in {export}" if export else "beside it"
        raise SlayerError(
            f"{path} has a board's record, which opens only with the "
            f"{record.export_file(copy.export)} that its export wrote, and that is not {where}, or "
            f"is damaged. Run `slayer-edge unpack {path} --export FOLDER --out FILE` with the "
            "export's folder. The same model, exported in the same way, gives that file again."
        )
    try:
        with np.errstate(all="ignore"):  # what comes of a wrong record is checked on loading
            return _as_state(copy.body, description)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise state_file.DamagedState("its record does not fit its export") from error


def _of_one_export(copies: list[Copy], path: Path, export: Path | None) -> list[Copy]:
    numbers = sorted({copy.export for copy in copies})
    told = [n for n in numbers if export and _description(n, path, export)]
    if len(told or numbers) > 1:
        raise SlayerError(
            f"{path} has saves of several exports. Give one of "
            f"{', '.join(map(record.export_file, numbers))} to `slayer-edge unpack --export`."
        )
    return [copy for copy in copies if copy.export in (told or numbers)]


def _description(number: int, path: Path, export: Path | None) -> bytes | None:
    for found in _places(record.export_file(number), path, export):
        try:
            data = state_file.read(found) if found.is_file() else b""
            state_file.decode(data)
        except (OSError, state_file.DamagedState):
            continue
        if data.endswith(state_file.CHECKSUM.pack(number)):
            return data
    return None


def _places(name: str, path: Path, export: Path | None) -> Iterator[Path]:
    """The nearest first."""
    if export and not export.is_dir():
        yield export
        return
    folder = export or path.absolute().parent
    yield folder / Path(name).name
    if not export:
        yield from (above / name for above in folder.parents[:DEPTH])
    for depth in range(DEPTH + 1):
        yield from folder.glob("*/" * depth + name)
    if not export:
        yield from folder.parent.glob(f"*/{name}")


def _as_state(body: bytes, description: bytes) -> bytes:
    """As templates/record.c loads it: all starts at 0 but the view."""
    meta, sections = state_file.decode(description)
    layout = [Column(*column) for column in meta.pop("record")]
    columns = dict(record.columns(body, layout))
    samples, names = columns.pop(record.SAMPLES), columns.pop(record.NAMES)
    sizes, exported = saving.read_columns(meta, sections)
    view = {name: values for name, values in exported.items() if name.startswith("view.")}
    arrays = saving.filled(sizes, view | columns)
    resume(arrays.records)
    readings.take_from_board(arrays.records)
    if "classes.share" not in columns:  # only a host shows it
        classes = arrays.columns(PARTS["classes"])
        classes["share"][:] = classes["prior"]
    del meta["format"]
    meta["classes"] = [_name(*pair) for pair in zip(names, meta["classes"], strict=True)]
    sections |= saving.sections(arrays) | {"samples": samples.ravel().astype(np.int64)}
    return state_file.encode(meta | saving.listing(sizes), sections)


def _name(saved: np.ndarray, exported: Any) -> Any:
    """A name that was exported as a number stays a number."""
    text = bytes(saved.tolist()).partition(b"\0")[0].decode(errors="surrogatepass")
    return exported if text == label_key(exported) else text
