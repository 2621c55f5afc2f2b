"""Made-up samples that look like a model's classes, and the host's answers to them."""

import dataclasses
from typing import cast

import numpy as np

from slayer_edge.core import layout as L
from slayer_edge.model.imitation import imitate
from slayer_edge.model.stream import arrays
from slayer_edge.model.stream.model import StreamModel
from slayer_edge.model.windows import Windows
from slayer_edge.profiles import Profile
from slayer_edge.tracker import Tracker

RUN = 25  # samples of one cluster in a row
DRIFT = 0.005  # spreads a sample
MOST_ROWS = 4000  # of a model with a window, as they cross a serial line
BLOCK = 20  # the probe replays whole blocks


def check_rows(tracker: Tracker, count: int = 300) -> np.ndarray:
    """Rows for `count` drifting samples, in single precision so that a board sees the same."""
    model = cast(StreamModel, tracker.model)
    ints, floats = model.ints, model.floats.astype(float)
    clusters = arrays.table(ints, floats)[arrays.owners(ints) > 0]
    noise = np.random.default_rng(0).normal(size=(count, model.width))
    which = np.arange(count) // min(RUN, max(count // len(clusters), 1)) % len(clusters)
    x = np.outer(np.arange(count), np.full(model.width, DRIFT / np.sqrt(model.width)))
    for k, cluster in enumerate(clusters):
        x[which == k] += arrays.centres(ints, cluster) + noise[which == k] @ _root(ints, cluster).T
    gain = arrays.vector(ints, floats, L.GAIN)
    x = x / np.where(gain > 0, gain, np.inf) + arrays.vector(ints, floats, L.ORIGIN)
    if tracker.window > 1:
        x = _signal(x, tracker.windows, max(count, MOST_ROWS) // BLOCK * BLOCK)
    return x.astype("<f4")


def host_answers(tracker: Tracker, rows: np.ndarray) -> list[int]:
    """Each row's index in `classes`, or -1 before the first answer. Changes nothing."""
    plain = dataclasses.replace(tracker.profile, numba=False)  # quicker than compiling
    model = cast(StreamModel, tracker.model)
    twin = Tracker(plain, channels=tracker.channels, window=tracker.window)
    twin.windows = tracker.windows.fresh()
    twin.model = StreamModel(model.ints.copy(), model.floats.copy(), model.classes, plain)
    labels = twin.track(rows).tolist()
    return [-1 if label is None else twin.classes.index(label) for label in labels]


def levels(tracker: Tracker) -> tuple[tuple[tuple[float, float], ...], ...]:
    """For each class, the level and the noise of each channel."""
    result = []
    for summary in tracker.summary():
        level, noise = summary.centres[0], summary.spreads[0]
        if tracker.window > 1:
            by_channel = tracker.windows.in_units(level).reshape(-1, len(tracker.windows.kinds))
            level, noise = by_channel[:, 0], by_channel[:, 1]
        pairs = zip(level, noise, strict=True)
        result.append(tuple((float(f"{a:.7g}"), float(f"{b:.2g}")) for a, b in pairs))
    return tuple(result)


def stand_in(profile: Profile, channels: int, classes: int) -> Tracker:
    """A model of this size, for when there is no data yet."""
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(classes), max(30, 2 * channels))
    shared = rng.normal(size=(len(y), 1))  # correlated channels are the costlier case
    x = 8 * np.sqrt(classes) * rng.normal(size=(classes, channels))[y] + shared
    x += rng.normal(size=x.shape)
    if profile.kind == "board":
        profile = dataclasses.replace(profile, numba=False)
    return Tracker(profile).fit(x, [f"class-{c + 1}" for c in y])


def _root(ints: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """The Cholesky factor of a cluster's covariance."""
    width = int(ints[L.WIDTH])
    where = np.diag_indices(width) if ints[L.DIAGONAL] else np.tril_indices(width)
    root = np.zeros((width, width))
    root[where] = cluster[ints[L.FACTOR] :][: len(where[0])]
    np.fill_diagonal(root, 1 / root.diagonal())
    return root


def _signal(features: np.ndarray, windows: Windows, rows: int) -> np.ndarray:
    """At most so many rows, whose windows have about these features."""
    count = min(-(-rows // windows.size), len(features))
    chosen = features[np.linspace(0, len(features) - 1, count).astype(int)]
    return np.vstack([imitate(windows, sample) for sample in chosen])[:rows]
