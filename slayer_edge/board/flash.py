"""Copies an export to a spare folder on a board, tests it there, and only then puts it to use."""

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass

from slayer_edge.board import carrying, export, image
from slayer_edge.board.carrying import STATE
from slayer_edge.board.check import Check, Findings, parse
from slayer_edge.board.connection import Board, BoardError
from slayer_edge.board.rate import known_rate, why_no_sensor
from slayer_edge.errors import SlayerError
from slayer_edge.tracker import Tracker

STAGE = "slayer_staged"
LEAST_AGREEMENT = 0.98  # a board's single precision may tip a sample between two classes
PROGRAM_HEAP = 4096  # bytes that a program may have taken by the time it loads the state
UNCHANGED = "The board's own files are as they were."
PYBOARD = (
    "Its own flash is rewritten a sector at a time, so a power cut during a save can destroy any "
    "file there. Run it from an SD card, or keep a copy of state.bin."
)
NATIVE_UNUSED = (
    f"The board could not load {export.NATIVE}.mpy, so a step takes several times as long. That "
    "needs an Arm processor, room in the heap, and firmware for .mpy 6.3 (from MicroPython 1.23)."
)
Tell = Callable[[str], None]


@dataclass(frozen=True)
class Choices:
    example: bool = False
    replace_main: bool = False
    replace_state: bool = False


def flash(board: Board, model: Tracker, choices: Choices, tell: Tell) -> None:
    mpy = _takes_mpy(board, tell)
    present = board.value("os.listdir()")
    best, saved = carrying.read_state(board, present)
    adapted = None if choices.replace_state else carrying.adapted_from(model, saved)
    if adapted and not known_rate(model):  # what the board has learned holds only at its rate
        model.windows.rate = adapted.windows.rate
    # The module is built for one shape, and the state's is the one that must hold.
    resized = adapted and image.shape(adapted) != image.shape(model)
    exported = adapted if adapted and resized else model
    check = Check(exported, mpy)
    if mpy:
        export.tell_if_no_native(exported, tell)
    install = dict(check.modules)
    keeps_main = export.EXAMPLE in present and not _has_stub_main(board)
    if choices.replace_main or (choices.example and not keeps_main):
        install[export.EXAMPLE] = export.example(model)
    try:
        board.clear(STAGE)
        board.run(f"os.mkdir({STAGE!r})")
        for name, data in (check.files | install).items():
            board.write(f"{STAGE}/{name}", data)
        board.reset()
        _judge(check, parse(board.run(check.script(STAGE))), tell)
        if adapted and not _loads(board, STATE, PROGRAM_HEAP):
            install[STATE] = image.saved_state(adapted, exported)
            board.write(f"{STAGE}/{STATE}", install[STATE])
            if not _loads(board, f"{STAGE}/{STATE}"):
                raise BoardError(f"it cannot load the {STATE} that was carried forward")
    except BoardError as error:
        board.reset()
        board.clear(STAGE)
        raise SlayerError(f"{_explain(error, mpy)} {UNCHANGED}") from error

    board.reset()
    stays = not best or (adapted and STATE not in install)
    aside, steps = ("", []) if stays else carrying.set_aside(best, present)
    steps += [f"os.rename('{STAGE}/{name}', {name!r})" for name in install]
    steps += [f"os.remove({name!r})" for name in export.superseded(install) if name in present]
    # One command, which the board finishes even if the host goes away.
    board.run("\n".join(["import os", *steps]))
    board.clear(STAGE)

    tell(f"Installed {', '.join(f'{name} ({len(data):,} B)' for name, data in install.items())}.")
    if export.EXAMPLE not in install:
        kept = "Kept the board's main.py; --replace-main puts the example in its place."
        tell(kept if keeps_main else "The board has no program; --example adds a main.py.")
    elif why := why_no_sensor(model):
        tell(why)
    _tell_of_state(model, saved, adapted, aside, choices, tell)
    if resized:
        tell("It has other sizes or settings than this model, so the module is made from it.")


def _tell_of_state(
    model: Tracker,
    saved: Tracker | None,
    adapted: Tracker | None,
    aside: str,
    choices: Choices,
    tell: Tell,
) -> None:
    is_blank = image.is_blank(model)
    start = "with no classes" if is_blank else "from this model"
    held = ", ".join(map(str, saved.classes)) if saved else ""
    if adapted:
        origin = "was taught" if is_blank else "adapted from this calibration"
        done = f"Kept the {STATE} that the board {origin}"
        if aside:
            done = f"Carried the board's {STATE} forward, and kept the old file as {aside}"
        goes_on = (
            f"with {held or 'no classes'}" if is_blank else "from there, and NOT from this model"
        )
        tell(
            f"{done}. A program that loads it goes on {goes_on}. To start {start}, flash with "
            "--replace-state."
        )
    elif aside:
        why = "" if choices.replace_state else f", as {carrying.why_set_aside(model, saved)}"
        tell(f"Set the board's {STATE} aside as {aside}{why}. The board starts {start}.")
        if saved and held and (is_blank or carrying.is_taught(saved)):
            tell(f"That file has {held}. To go on with them, fetch it, and flash it as --state.")


def _has_stub_main(board: Board) -> bool:
    """A Pyboard is sold with one line of comment in its main.py."""
    return board.read(export.EXAMPLE).strip() in (b"", b"# main.py -- put your code here!")


def _loads(board: Board, path: str, taken: int = 0) -> bool:
    """With so many bytes of the heap taken. A state that a board has not written needs the most."""
    board.reset()
    script = (
        f"import sys\nsys.path.insert(0, {STAGE!r})\nsys.modules.pop({export.NODE!r}, 0)\n"
        f"taken = bytearray({taken})\nimport {export.NODE}\n{export.NODE}.Tracker().load({path!r})"
    )
    try:
        board.run(script)
    except BoardError:
        return False
    return True


def _takes_mpy(board: Board, tell: Tell) -> bool:
    name, version, platform, mpy = board.value(
        "(sys.implementation.name, tuple(sys.implementation.version)[:3], sys.platform, "
        "getattr(sys.implementation, '_mpy', 0))"
    )
    tell(f"Found {name} {'.'.join(map(str, version))} on {platform}.")
    if platform == "pyboard":
        tell(PYBOARD)
    if name != "micropython" or mpy & 0xFF != export.MPY_VERSION:
        tell(f"It cannot load .mpy version {export.MPY_VERSION}, so it gets source.")
        return False
    if not importlib.util.find_spec("mpy_cross"):
        tell("mpy-cross is not installed here, so the board gets source.")
        return False
    return True


def _judge(check: Check, findings: Findings, tell: Tell) -> None:
    if check.teaches:
        tell("For this test alone, the board and the host were taught made-up states.")
    for call in ("step", "track") if findings["track"] else ("step",):
        agreement = check.agreement(findings, call)
        tell(
            f"{'track, with ulab' if call == 'track' else call}: {agreement:.1%} agreement with "
            f"the host on {len(check.expected)} check samples, "
            f"{check.microseconds(findings, call) / 1000:.3g} ms a sample."
        )
        if agreement < LEAST_AGREEMENT:
            raise BoardError("its answers differ from the host's")
    if f"{export.NATIVE}.mpy" in check.modules and not any(findings["native"]):
        tell(NATIVE_UNUSED)
    tell(f"Free heap with the tracker running: {findings['free'][0]:,} B.")


def _explain(error: BoardError, mpy: bool) -> str:
    if "MemoryError" not in str(error):
        return f"The new module failed on the board: {error}."
    source = "Source needs far more heap than .mpy, which MicroPython 1.19 and later load."
    smaller = (
        "Use a --profile with smaller limits, fewer channels or classes, or a lighter boot.py."
    )
    return f"The model does not fit in the board's free heap. {smaller if mpy else source}"
