"""Made-up samples that look like a model's classes, and the host's answers to them."""

import dataclasses
import math

import numpy as np

from slayer_edge.board.blank import example_states, made_up_levels
from slayer_edge.board.image import arrays_of, longest_rule
from slayer_edge.core.records import CONSTANT, UNNAMED
from slayer_edge.model.imitation import imitate
from slayer_edge.model.stream import readings
from slayer_edge.model.windows import Windows
from slayer_edge.profiles import Profile
from slayer_edge.storage import state_file
from slayer_edge.tracker import Tracker

RUN = 25  # samples of one cluster in a row
DRIFT = 0.005  # spreads a sample
MOST_ROWS = 4000  # of a model with a window, as they cross a serial line
BLOCK = 20  # the probe replays whole blocks
PRETEND_SAMPLES, PRETEND_WINDOWS = 100, 10  # of each class in turn


def check_rows(tracker: Tracker, count: int = 300) -> np.ndarray:
    """Rows for `count` drifting samples, in full precision as a sensor would give them."""
    x = check_samples(tracker, count)
    if tracker.window > 1:
        x = _signal(x, tracker.windows, max(count, MOST_ROWS) // BLOCK * BLOCK)
    return x


def check_samples(tracker: Tracker, count: int) -> np.ndarray:
    """With a window, these are its features."""
    m, rng = arrays_of(tracker).records, np.random.default_rng(0)
    named = np.flatnonzero(m.clusters.owner > UNNAMED)
    k = named[np.arange(count) // min(RUN, max(count // len(named), 1)) % len(named)]
    axes = m.view.axes.reshape(m.directions, -1)
    drift = np.arange(count)[:, None] * DRIFT / np.sqrt(m.directions)
    points = drift + rng.normal(size=(count, m.directions)) * np.sqrt(m.clusters.scatter[k])
    noise = m.clusters.noise[k] * (m.view.role != CONSTANT)
    # Each channel's own noise, changed as little as puts the sample on its point.
    values = rng.normal(size=(count, m.channels)) * noise
    back = np.linalg.pinv(axes * noise[:, None]) * noise[:, :, None]
    values += np.einsum("nji,ni->nj", back, points - values @ axes.T)
    return readings.centres(m, k) + values / np.where(m.view.gain > 0, m.view.gain, np.inf)


def host_answers(tracker: Tracker, rows: np.ndarray) -> list[int]:
    """Each row's index in `classes`, or -1 before the first answer. Changes nothing."""
    meta, sections = state_file.decode(tracker.to_bytes())
    meta["profile"]["numba"] = False  # quicker than compiling
    twin = Tracker.from_bytes(state_file.encode(meta | {"last": [None]}, sections))
    twin.windows = tracker.windows.fresh()
    labels = twin.track(rows).tolist()
    return [-1 if label is None else twin.classes.index(label) for label in labels]


def levels(tracker: Tracker) -> tuple[tuple[tuple[float, float], ...], ...]:
    """For each class, the level and the noise of each channel. A blank node gets made-up ones."""
    if not tracker.classes:
        return made_up_levels(len(tracker.channels or ()))[: len(example_states(tracker))]
    result = []
    for summary in tracker.summary():
        level, noise = summary.centres[0], summary.spreads[0]
        if tracker.window > 1:
            by_channel = tracker.windows.in_units(level).reshape(-1, len(tracker.windows.kinds))
            level, noise = by_channel[:, 0], by_channel[:, 1]
        pairs = list(zip(level, noise, strict=True))
        habit, channel = tracker.timing.habit(summary.label), tracker.timing.level_channel
        if channel is not None and habit.low is not None and habit.high is not None:
            # Its cluster is a range, which may reach below nothing.
            pairs[channel] = (habit.low + habit.high) / 2, (habit.high - habit.low) / 4
        result.append(tuple((float(f"{a:.7g}"), float(f"{b:.2g}")) for a, b in pairs))
    return tuple(result)


def pretend_answers(tracker: Tracker) -> int:
    """For how many answers an example makes up each class."""
    return PRETEND_SAMPLES if tracker.window == 1 else PRETEND_WINDOWS


def pretend_seconds(tracker: Tracker) -> int:
    """The time that an example gives each made-up answer, so that every class outlasts any rule."""
    return math.ceil(3 * longest_rule(tracker) / pretend_answers(tracker))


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


def _signal(features: np.ndarray, windows: Windows, rows: int) -> np.ndarray:
    """At most so many rows, whose windows have about these features."""
    count = min(-(-rows // windows.size), len(features))
    chosen = features[np.linspace(0, len(features) - 1, count).astype(int)]
    return np.vstack([imitate(windows, sample) for sample in chosen])[:rows]
