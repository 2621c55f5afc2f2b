"""Puts the core's events into words."""

from collections.abc import Sequence

import numpy as np

from slayer_edge.core import layout as L
from slayer_edge.model.method import Event, Label, make_event
from slayer_edge.model.stream import arrays


def describe(ints: np.ndarray, floats: np.ndarray, names: Sequence[Label], n: int) -> Event:
    """The event that is waiting in `ints`. `names` is indexed by class."""
    event, subject = ints[L.EVENT], int(ints[L.SUBJECT])
    if event == L.CHANNEL_STUCK:
        stuck = np.flatnonzero(arrays.vector(ints, ints, L.RUN) < 0).tolist()
        numbers = ", ".join(str(j + 1) for j in stuck)
        message = f"Channel {numbers} of {ints[L.WIDTH]} has stuck, and is ignored until it moves."
        return make_event("channel_stuck", n, message, channels=stuck)
    if event == L.NEW_GROUP:
        message = "A group of samples fits no class: a new state, or a jump. One label names it."
        return make_event("label_request", n, message, reason="new_group")
    if event == L.JUMP:
        message = "The readings seem to have jumped, and were followed. A label would confirm it."
        return make_event("label_request", n, message, reason="jump")
    if event == L.LOST:
        message = (
            "Samples keep fitting no class. Check the sensor, then label a few or recalibrate."
        )
        return make_event("label_request", n, message, reason="lost")

    label, other = names[max(ints[L.OWNER + subject], 0)], names[ints[L.OTHER]]
    if event == L.COLLISION:
        message = f"{label} and {other} overlap, and may swap. Label a few samples of each."
        return make_event("label_request", n, message, reason="collision", classes=[label, other])
    if event == L.RELABELLED:
        message = f"Labels show that what was taken for {other} is {label}."
        return make_event("relabelled", n, message, classes=[other, label])
    if event == L.NEW_CLASS:
        return make_event("new_class", n, f"Found a new group: {label}.", classes=[label])
    if event == L.MOVED:
        moved = round(float(arrays.table(ints, floats)[subject, L.TOLD_DISTANCE]), 1)
        message = f"{label} has drifted {moved} spreads since calibration."
        return make_event("drift", n, message, reason="moved", classes=[label], spreads=moved)
    message = f"The spread of {label} has doubled or halved."
    return make_event("drift", n, message, reason="density", classes=[label])
