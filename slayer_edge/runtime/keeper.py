"""Keeps one tracker and its files in step."""

import uuid

from slayer_edge.model.history import BEFORE_CALIBRATE, CALIBRATION
from slayer_edge.model.store import StateStore
from slayer_edge.tracker import Tracker


def save_calibration(store: StateStore, tracker: Tracker) -> None:
    """Save a new model. It, and any that it replaces, can be rolled back to."""
    tracker.notes["calibration"] = uuid.uuid4().hex
    data = tracker.to_bytes()
    store.replace(data, BEFORE_CALIBRATE)
    store.history.keep(data, CALIBRATION)
