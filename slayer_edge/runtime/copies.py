"""Which copies in a state's history belong to a model, and which one a person means."""

import json
import os
import re

from slayer_edge.errors import SlayerError
from slayer_edge.model.history import BEFORE_CALIBRATE, CALIBRATION, Copy, History
from slayer_edge.model.store import StateStore
from slayer_edge.runtime.logbook import Logbook
from slayer_edge.tracker import Tracker


def mark_calibration(tracker: Tracker) -> None:
    """Give the model a mark that its later states inherit, and so share with this one's copy."""
    Logbook(tracker)  # each class gets its counter, which a rollback to here will want
    tracker.notes.setdefault("origin", os.urandom(8).hex())  # this outlasts a change of sensor
    tracker.notes["calibration"] = os.urandom(8).hex()


def save_calibration(store: StateStore, tracker: Tracker) -> None:
    """Save a new model. It, and any that it replaces, can be rolled back to."""
    mark_calibration(tracker)
    data = tracker.to_bytes()
    store.replace(data, BEFORE_CALIBRATE)
    store.history.keep(data, CALIBRATION)


def calibration_of(tracker: Tracker | None, history: History) -> Copy | None:
    """With no tracker, the latest."""
    mark = json.dumps(tracker.notes.get("calibration", "no mark")).encode() if tracker else b""
    copies = (copy for copy in reversed(history.copies()) if copy.reason == CALIBRATION)
    return next((copy for copy in copies if mark in copy.path.read_bytes()), None)


def find_copy(wanted: str, tracker: Tracker | None, history: History) -> Copy:
    """`wanted` is `calibration`, a copy's name or file, or a date: then that day's last copy."""
    name = os.path.basename(wanted.strip())
    found = None
    if name.lower() == CALIBRATION:
        found = calibration_of(tracker, history)
    else:
        digits = re.sub(r"[-:T_ ]", "", name)
        for copy in history.copies():
            dated = len(digits) >= 8 and re.sub(r"\D", "", copy.name).startswith(digits)
            found = copy if dated or name == copy.path.name else found
    if found is None:
        raise SlayerError(f"There is no copy {wanted!r}. `rollback` without --to lists them.")
    return found
