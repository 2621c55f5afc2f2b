"""Puts the core's notices into words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from slayer_edge.core import records as R
from slayer_edge.model.method import Event, Label, make_event
from slayer_edge.model.stream import readings


def describe(m: Any, names: Sequence[Label | None], n: int) -> Event:
    """The notice that is waiting. `names` is by class number. `Wording` completes it."""
    kind, cluster = m.notice.kind, m.clusters[m.notice.cluster]
    if kind == R.STUCK:
        stuck = np.flatnonzero((m.stream.repeats >= m.view.patience) & (m.view.patience > 0))
        message = "has stuck. Nothing is learned until it moves."
        return make_event("channel_stuck", n, message, channels=stuck.tolist())
    if kind == R.NEW_GROUP:
        message = "A group of samples fits no class: a new state, or a jump. One label names it."
        return make_event("label_request", n, message, reason="new_group", group=cluster.number)
    if kind == R.JUMPED:
        message = "The readings seem to have jumped, and were followed. A label would confirm it."
        return make_event("label_request", n, message, reason="jump")
    if kind == R.LOST:
        message = (
            "Samples keep fitting no class. Check the sensor, then label a few or recalibrate."
        )
        return make_event("label_request", n, message, reason="lost")

    label, other = names[max(cluster.owner, 0)], names[m.notice.other]
    if kind == R.COLLISION:
        message = f"{label} and {other} overlap, and may swap. Label a few samples of each."
        return make_event("label_request", n, message, reason="collision", classes=[label, other])
    if kind == R.RELABELLED:
        message = f"Labels show that what was taken for {other} is {label}."
        return make_event("relabelled", n, message, classes=[other, label])
    if kind == R.NEW_CLASS:
        found = m.classes[max(cluster.owner, 0)].standing == R.FOUND
        message = f"Found a new group: {label}." if found else f"{label} is now a class."
        return make_event("new_class", n, message, classes=[label])
    if kind == R.MOVED:
        moved = round(m.told[m.notice.cluster].distance, 1)
        move = readings.moves(m, np.array([m.notice.cluster]))[0]
        message = f"{label} has {'drifted' if m.stream.follows else 'changed'} since calibration"
        details = {"reason": "moved", "classes": [label], "spreads": moved, "move": move}
        return make_event("drift", n, message, **details)
    message = f"The spread of {label} has doubled or halved."
    return make_event("drift", n, message, reason="density", classes=[label])
