"""Carries out `label`, `classes` and `rollback`, for a listener or on a plain file alike."""

import contextlib
import os
from pathlib import Path

from slayer_edge.errors import SlayerError
from slayer_edge.model.inputs import numbered
from slayer_edge.runtime import control
from slayer_edge.runtime.control import Message
from slayer_edge.runtime.logbook import Logbook
from slayer_edge.storage.copies import calibration_of, find_copy
from slayer_edge.storage.history import BEFORE_CALIBRATE, CALIBRATION
from slayer_edge.storage.state_file import DamagedState
from slayer_edge.storage.store import StateInUse, StateStore
from slayer_edge.tracker import Tracker

PATIENCE_SECONDS = 120.0  # a first compile on a small gateway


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


def send(file: Path, request: Message) -> Message:
    """Have the listener do it or, if there is none, do it here. Returns `message` and `undo`."""
    store = StateStore(file)
    if store.path.exists() and not os.access(store.path, os.W_OK):
        raise SlayerError(f"You may not write {file}. Run this as its owner, with sudo.")
    if reply := control.ask(store.path, request, PATIENCE_SECONDS):
        return reply
    if not any(path.exists() for path in (store.path, store.previous, store.history.folder)):
        raise SlayerError(f"There is no state file {file}.")
    if not (store.previous.exists() or store.history.folder.exists()):
        Tracker.load(store.path)  # before a lock file is left beside something else
    try:
        with store:
            return repair(store, _load(store, request), request, listening=False)[1]
    except StateInUse:
        if reply := control.ask(store.path, request, PATIENCE_SECONDS):  # it was just starting
            return reply
        raise SlayerError(
            f"{file} is in use by `calibrate`, or by a listener that you cannot reach: one of "
            "another user, or of an earlier release."
        ) from None


def repair(
    store: StateStore, tracker: Tracker | None, request: Message, *, listening: bool
) -> tuple[Tracker, Message]:
    """Save an edited copy of `tracker`, and return it. If this raises, nothing has changed."""
    tracker = tracker and _finished_copy(tracker)
    first_seen = tracker and tracker.calibrated and not calibration_of(tracker.notes, store.history)
    if tracker and first_seen:
        mark_calibration(tracker)
    kind, before = request["edit"], tracker.to_bytes() if tracker else None
    if kind == "rollback":
        tracker, message = _roll_back(store, tracker, request["to"], listening)
    else:
        tracker, message = edit(tracker, request)
    if before and first_seen:
        store.history.keep(before, CALIBRATION)
    after = tracker.to_bytes()
    copy = store.replace(after, f"before-{kind}", before)
    if kind == "new-sensor":
        with contextlib.suppress(OSError):  # the edit is saved, and the next start tries again
            store.history.keep(after, CALIBRATION)
    return tracker, {"message": message, "undo": copy and copy.name}


def _finished_copy(tracker: Tracker) -> Tracker:
    copy = Tracker.from_bytes(tracker.to_bytes())
    copy.finish_calibration()  # or later labelled rows would make the model anew
    return copy


def _load(store: StateStore, request: Message) -> Tracker | None:
    try:
        return store.load(Tracker.load, lambda recovery: None)
    except SlayerError as error:
        if request["edit"] == "rollback" and isinstance(error.__cause__, DamagedState):
            return None
        raise


def edit(tracker: Tracker | None, request: Message) -> tuple[Tracker, str]:
    """An edited copy of `tracker`, and what was done."""
    tracker = tracker and _finished_copy(tracker)
    if not (tracker and tracker.calibrated):
        raise SlayerError("There is no model yet. Make one with `slayer-edge calibrate`.")
    kind, name = request["edit"], request["name"]
    if kind == "rename":
        tracker.rename_class(name, request["to"])
        message = f"Renamed {name} to {request['to']}."
    elif kind == "merge":
        tracker.merge_classes(name, request["to"])
        message = f"Merged {name} into {request['to']}."
    elif kind == "delete":
        tracker.delete_class(name)
        message = f"Deleted {name}."
    elif kind == "new-sensor":
        message = tracker.replace_sensor(name)
        mark_calibration(tracker)
    elif kind == "label" and request.get("group") is not None:
        tracker.label_group(name, request["group"])
        message = f"Group {request['group']} is now {name}."
    elif kind == "label":
        message = tracker.label_now(name)
    else:
        raise LookupError(kind)
    Logbook(tracker).review(taught=kind in ("label", "new-sensor"))
    return tracker, message


def _roll_back(
    store: StateStore, tracker: Tracker | None, wanted: str, listening: bool
) -> tuple[Tracker, str]:
    copy = find_copy(wanted, tracker.notes if tracker else None, store.history)
    restored = Tracker.load(copy.path, tracker.profile if tracker and listening else None)
    if tracker:
        if restored.channels is None or _same_width_unnamed(restored, tracker):
            restored.channels = tracker.channels
        alike = all(getattr(restored, k) == getattr(tracker, k) for k in ("channels", "window"))
        if listening and not alike:
            raise SlayerError(
                f"The copy {copy.name} has other channels or another window. Stop the listener, "
                "roll back, and start it again."
            )
        if alike:
            restored.continue_from(tracker)
        if restored.notes.get("origin", 0) == tracker.notes.get("origin"):
            Logbook(restored).carry_on(Logbook(tracker))
    names = ", ".join(map(str, restored.classes)) or "none yet"
    return restored, f"Rolled back to {copy.name} ({copy.reason}). The classes are: {names}."


def _same_width_unnamed(restored: Tracker, tracker: Tracker) -> bool:
    """A model from Python takes its channels' names from the first stream that it sees."""
    return restored.channels == numbered(len(tracker.channels or ()))
