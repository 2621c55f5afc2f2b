"""What becomes of the state that a board has saved, when it is given a model."""

from dataclasses import replace

import numpy as np

from slayer_edge.board import image
from slayer_edge.board.blank import Blank
from slayer_edge.board.connection import Board
from slayer_edge.board.export import within
from slayer_edge.board.rate import is_other_rate, known_rate
from slayer_edge.errors import SlayerError
from slayer_edge.tracker import Tracker

STATE = "state.bin"  # as in firmware_port/main.py
COPIES = (STATE, f"{STATE}.new", f"{STATE}.previous")  # in the order of firmware_port/storage.py


def read_state(board: Board, present: list[str]) -> tuple[str, Tracker | None]:
    """The copy that the board would load, in any format. With none, the name of the first."""
    names = [name for name in COPIES if name in present]
    for name in names if set(names) & set(COPIES[:2]) else ():
        try:
            return name, Blank.from_bytes(board.read(name))
        except SlayerError:
            continue
    return next(iter(names), ""), None


def adapted_from(model: Tracker, saved: Tracker | None) -> Tracker | None:
    """`saved` with the model's limits and patience, if it comes from the same calibration.

    For a blank model it is `saved` itself, if the same blank node was taught it.
    """
    if not (saved and saved.model and saved.method == model.method):
        return None
    if image.is_blank(model):
        return None if _why_not_its_lessons(model, saved) else saved
    if not saved.classes:
        return None
    kept = image.fixed_names(model)
    if _origins(saved) != _origins(model) or image.names(saved)[: len(kept)] != kept:
        return None
    try:
        adapted = within(saved, model.profile)
    except SlayerError:
        return None
    known = set(map(str, model.classes))
    others = {name: habit for name, habit in saved.timing.habits.items() if name not in known}
    adapted.timing = replace(model.timing, habits=model.timing.habits | others)
    return adapted


def why_set_aside(model: Tracker, saved: Tracker | None) -> str:
    """For a state that `adapted_from` does not take."""
    if not saved:
        return "this release cannot read it"
    if image.is_blank(model):
        return _why_not_its_lessons(model, saved)
    if saved.model and not saved.classes:
        return "it has forgotten every class"
    if is_taught(saved):
        return "a blank node was taught it, and this model was not made from those lessons"
    return "it is not from this calibration"


def is_taught(saved: Tracker) -> bool:
    """Whether a blank node saved it."""
    return bool(saved.model) and saved.method == "stream" and image.is_blank(saved)


def _why_not_its_lessons(blank: Tracker, saved: Tracker) -> str:
    if not is_taught(saved):
        return "it is not a blank node's"
    if (saved.features, saved.window) != (blank.features, blank.window):
        return "it was taught with other --columns or another --window"
    if is_other_rate(saved, known_rate(blank)):
        return "it was taught at another --rate"
    if image.shape(saved) != image.shape(blank):
        return "it was taught under another --profile or --classes"
    return ""


def set_aside(best: str, present: list[str]) -> tuple[str, list[str]]:
    """A name that is free, and the steps that leave only the best copy, under that name."""
    names = (f"{STATE}.unused{n if n > 1 else ''}" for n in range(1, len(present) + 2))
    free = next(name for name in names if name not in present)
    steps = [f"os.remove({name!r})" for name in COPIES if name in present and name != best]
    return free, [*steps, f"os.rename({best!r}, {free!r})"]


def _origins(tracker: Tracker) -> tuple[object, ...]:
    origin = np.frombuffer(image.origin(tracker), "<u4") >> 2  # an ESP8266 drops two bits
    return tracker.features, tracker.window, tracker.freeze, origin.tolist()
