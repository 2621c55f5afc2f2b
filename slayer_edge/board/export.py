"""Turns a saved model into the files that a board needs."""

import json
import os
import struct
import subprocess
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np

from slayer_edge.board.linker import Linker, source_of
from slayer_edge.board.samples import levels
from slayer_edge.board.shrink import shrink
from slayer_edge.core import layout as L
from slayer_edge.errors import SlayerError, require_extra
from slayer_edge.model import state_file
from slayer_edge.model.files import write_atomically
from slayer_edge.model.stream.arrays import plan_for
from slayer_edge.model.stream.model import StreamModel
from slayer_edge.profiles import Profile, builtin_profiles, load_profile
from slayer_edge.tracker import Tracker

NODE, ULAB, PROBE, EXAMPLE = "slayer_node", "slayer_ulab", "slayer_probe", "main.py"
MPY_VERSION = 6  # MicroPython 1.19 and later
HEAP_FOR_SOURCE = 160_000
HEADING = "# Written by `slayer-edge export`. To change it, export again.\n"
Files = dict[str, bytes]


def load_for_board(path: Path, profile: str | None, tell: Callable[[str], None]) -> Tracker:
    """The saved model within a board's limits. `tell` hears what it had to give up."""
    saved = Tracker.load(path)
    wanted = load_profile(profile or saved.profile)
    if wanted.kind != "board":
        boards = ", ".join(p.name for p in builtin_profiles() if p.kind == "board")
        raise SlayerError(f"'{wanted.name}' is not a board. Choose a --profile from {boards}.")
    if saved.method != "stream":
        raise SlayerError("Boards run the stream method only. Calibrate without --method paper.")
    try:
        tracker = Tracker.from_bytes(saved.to_bytes(), wanted)
    except SlayerError as error:
        raise SlayerError(why_no_refit(saved, wanted, str(error))) from error
    saved.finish_calibration()
    tracker.finish_calibration()
    if not tracker.calibrated:
        raise SlayerError(f"{path} has no model yet. Make one with `slayer-edge calibrate`.")
    before, after = cast(StreamModel, saved.model), cast(StreamModel, tracker.model)
    if len(before.ring):
        tell("A board takes a label with its sample only, so late labels are left out.")
    if after.ints[L.DIAGONAL] > before.ints[L.DIAGONAL]:
        tell(
            f"To fit '{wanted.name}', the model now ignores correlation between channels. Check "
            f"its accuracy with `slayer-edge evaluate --profile {wanted.name}`."
        )
    return tracker


def why_no_refit(saved: Tracker, wanted: Profile, refusal: str) -> str:
    """The profile's `refusal`, unless the classes would fit with fewer clusters each."""
    try:
        wanted.check("channels", len(saved.channels or ()), wanted.channels, "")
        plan_for(wanted, len(saved.features), len(saved.classes))
    except SlayerError:
        return refusal
    clusters = sum(summary.clusters for summary in saved.summary())
    return (
        f"The model's classes have {clusters} clusters in all, too many for '{wanted.name}'. "
        f"Choose a larger profile, or calibrate again under '{wanted.name}', which makes fewer."
    )


def export(tracker: Tracker, folder: Path, mpy: bool) -> Files:
    """Write the modules, and the example unless there is a main.py. Returns what was written."""
    files = modules(tracker, False) | (modules(tracker, True) if mpy else {})
    if not os.path.lexists(folder / EXAMPLE):
        files[EXAMPLE] = example(tracker)
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        write_atomically(folder / name, data)
    for name in () if mpy else superseded(False):  # or they would hold an older model
        (folder / name).unlink(missing_ok=True)
    return files


def superseded(mpy: bool) -> list[str]:
    """The modules' other form, which has to go: a board imports a .py before an .mpy."""
    return [name + (".py" if mpy else ".mpy") for name in (ULAB, NODE)]


def example(tracker: Tracker) -> bytes:
    source = source_of("slayer_edge.firmware_port.main")
    rate = tracker.windows.rate or (1000 if tracker.windows.bands() else 10)
    source = source.replace("RATE = 10 ", f"RATE = {rate:g} ")
    source = source.replace("WINDOW = 1 ", f"WINDOW = {tracker.window} ")
    return source.replace("PRETEND = ()", f"PRETEND = {levels(tracker)!r}").encode()


def probe(mpy: bool) -> Files:
    """The module that tests an export, on a board or in an interpreter."""
    return _files({PROBE: Linker({}, {}).link("slayer_edge.firmware_port.probe")}, mpy)


def modules(tracker: Tracker, mpy: bool) -> Files:
    """slayer_ulab and then slayer_node, for a tracker that is within a board's profile."""
    ints = cast(StreamModel, tracker.model).ints
    sizes = {i: int(ints[i]) for i in range(L.TOP) if i != L.FOLLOWS}
    linker = Linker(_model(tracker), sizes)
    node = linker.link("slayer_edge.firmware_port.node")
    ulab = linker.link("slayer_edge.firmware_port.blocks", library=NODE)
    stamp = f"\nSTAMP = {zlib.crc32((node + ulab).encode()) >> 3}\n"
    return _files({ULAB: ulab + stamp, NODE: node + stamp}, mpy)


def _files(sources: dict[str, str], mpy: bool) -> Files:
    if mpy:
        return {f"{name}.mpy": _compile(name, text) for name, text in sources.items()}
    return {f"{name}.py": (HEADING + text).encode() for name, text in sources.items()}


def _model(tracker: Tracker) -> dict[str, Any]:
    model = cast(StreamModel, tracker.model)
    meta, _ = state_file.decode(tracker.to_bytes())
    meta |= {"window_labels": [], "last": [None, 0.0, False]}
    del meta["classes"]
    meta.pop("calibration", None)
    meta.pop("notes", None)
    text = json.dumps(meta, separators=(",", ":"), ensure_ascii=False)
    return {
        "CHANNELS": tracker.channels,
        "CHANNEL_COUNT": len(tracker.channels or ()),
        **_window(tracker),
        "NAMES": (None, *model.classes),
        "INTS": model.ints.astype("<i4").tobytes(),
        "FLOATS": _sparse(model.floats),
        "FLOAT_BYTES": model.floats.nbytes,
        "SIZE_COUNT": L.TOP,
        "FILE_START": state_file.MAGIC + struct.pack("<I", state_file.VERSION),
        "META": f'{text[:-1]},"classes":'.encode(),
    }


def _window(tracker: Tracker) -> dict[str, Any]:
    channels = len(tracker.channels or ())
    bands = tracker.windows.bands(channels)
    return {
        "WINDOW": tracker.window,
        "FEATURE_COUNT": len(tracker.features),
        "SUMS_LENGTH": tracker.windows.sums_length(channels),
        "WORK_LENGTH": bands.work_length if bands else 0,
        "PLAN": bands.plan.astype("<i4").tobytes() if bands else b"",
        "TABLES": bands.tables.astype("<f4").tobytes() if bands else b"",
    }


def _sparse(floats: np.ndarray) -> bytes:
    packed, at = b"", 0
    for i, value in enumerate(floats.tolist()):
        if value or i - at == 255:
            packed, at = packed + struct.pack("<Bf", i - at, value), i
    return packed


def _compile(name: str, source: str) -> bytes:
    """Bytecode only, which suits every processor. -O3 leaves out line numbers, to save heap."""
    require_extra("board", "mpy_cross")
    import mpy_cross

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"{name}.py").write_text(shrink(source), encoding="utf-8")
        process = mpy_cross.run("-O3", f"{name}.py", cwd=folder, stderr=subprocess.PIPE)
        _, errors = process.communicate()
        if process.returncode:
            raise SlayerError(f"mpy-cross failed: {errors.decode(errors='replace').strip()}")
        return Path(folder, f"{name}.mpy").read_bytes()
