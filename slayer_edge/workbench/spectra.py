"""Each class's spectrum on a terminal, and what has moved since calibration."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from slayer_edge.core.spectrum import FIRST_BAND
from slayer_edge.model.method import ClassSummary
from slayer_edge.model.wording import bars
from slayer_edge.tracker import Tracker

DECIDES = 0.05  # a channel's or band's part in telling the classes apart, to be marked
_SHOWN_CHANNELS = 6


def by_channel(tracker: Tracker, known: ClassSummary) -> np.ndarray:
    """Channels by kinds of feature, in the sensor's units, as the class has read lately."""
    values = tracker.windows.in_units(known.recent.mean(axis=0))
    return values.reshape(-1, len(tracker.windows.kinds))


def band_weights(tracker: Tracker) -> np.ndarray:
    weights = np.array([use.weight for use in tracker.uses().values()])
    return weights.reshape(-1, len(tracker.windows.kinds))[:, FIRST_BAND:]


def deciding_channels(tracker: Tracker, most: int) -> list[int]:
    return sorted(np.argsort(-band_weights(tracker).sum(axis=1), kind="stable")[:most].tolist())


def facts(tracker: Tracker, known: ClassSummary) -> dict[str, Any]:
    found: dict[str, Any] = {"moved": [tracker.wording.facts(move) for move in known.moves]}
    if tracker.windows.bands():
        bands = by_channel(tracker, known)[:, FIRST_BAND:].tolist()
        found["spectrum"] = dict(zip(tracker.channels or (), bands, strict=True))
    return found


def rows(tracker: Tracker) -> Iterator[list[str]]:
    """Channel, class, bars, RMS and the loudest band; then a row that marks the deciding bands."""
    classes = [known for known in tracker.summary() if known.clusters]
    values = np.array([by_channel(tracker, known) for known in classes])
    for j in deciding_channels(tracker, _SHOWN_CHANNELS):
        bands, name = values[:, j, FIRST_BAND:], (tracker.channels or ())[j]
        for c, known in enumerate(classes):
            drawn = bars(bands[c], bands.max())
            loudest = tracker.wording.band(int(bands[c].argmax()))
            yield [name * (c == 0), str(known.label), drawn, f"{values[c, j, 1]:.3g}", loudest]
        marks = "".join("^" if w >= DECIDES else "·" for w in band_weights(tracker)[j])
        if "^" in marks and len(classes) > 1:
            yield ["", "(deciding)", marks, "", ""]
