"""Refuses a model whose readings a board's floats would round away."""

import numpy as np

from slayer_edge.board.image import arrays_of
from slayer_edge.core.records import RELIED_ON, UNNAMED
from slayer_edge.errors import SlayerError
from slayer_edge.model.stream import readings
from slayer_edge.tracker import Tracker

COARSEST = 0.5  # spreads from one float to the next; rounding then adds 2% to the variance
SHORT_FLOATS = {"xtensa": 4}  # MicroPython on an ESP8266 drops a float's last two bits


def check_precision(tracker: Tracker, coarser: int = 1) -> None:
    """For floats whose steps are so many times those of single precision."""
    m, channels = arrays_of(tracker).records, tracker.channels or ()
    named = np.flatnonzero(m.clusters.owner > UNNAMED)
    by_channel = len(named), len(channels), -1
    features = tracker.windows.in_units(readings.centres(m, named)).reshape(by_channel)
    # The view may lean on a difference between channels, which is finer than either of them.
    axes = m.view.axes.reshape(m.directions, -1) / np.sqrt(m.clusters.shape[named].min(0))[:, None]
    sharpness = m.view.gain * np.maximum(np.linalg.norm(axes, axis=0), 1)
    sharpness = sharpness.reshape(len(channels), -1)[:, 0]
    if tracker.window > 1:  # the second feature is the RMS
        swing = features[..., 1].max(axis=0)
        sharpness = np.maximum(sharpness, 1 / np.where(_varies(tracker), swing, np.inf))
    levels = features[np.abs(features[..., 0]).argmax(axis=0), range(len(channels)), 0]
    steps = coarser * np.spacing(np.abs(levels).astype(np.float32))
    faults = [
        f"'{name}' reads about {level:.10g} and must be told apart to {1 / sharp:.2g}, but a "
        f"board's floats are {step:.2g} apart there. Subtract {level:.7g} from it"
        for name, level, sharp, step in zip(channels, levels, sharpness, steps, strict=True)
        if step * sharp > COARSEST
    ]
    if faults:
        raise SlayerError(
            f"{'. '.join(faults)} in the sensor's code, while it is still a whole number, and "
            "calibrate again. A gateway can run the model as it is."
        )


def _varies(tracker: Tracker) -> np.ndarray:
    roles = arrays_of(tracker).records.view.role.reshape(len(tracker.channels or ()), -1)
    return np.any(roles[:, 1:] == RELIED_ON, axis=1)
