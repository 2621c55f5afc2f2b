"""Names a stretch of time from the readings that `listen --keep` has kept."""

import copy

import numpy as np

from slayer_edge.errors import SlayerError
from slayer_edge.model.editor import HOLD_SAMPLES
from slayer_edge.spans import how_long, when
from slayer_edge.tracker import Tracker

MOST_ROWS = 2_000_000  # that are looked through, the latest
LULL = 0.25  # of the longest episode: a shorter break joins two, and a shorter episode is none
Span = tuple[float, float]


def label_stretch(
    tracker: Tracker, name: str, times: np.ndarray, values: np.ndarray, stretch: Span
) -> tuple[str, list[Span]]:
    """Returns what was done, and the times that now have the name.

    People give a fault's times loosely, so only its part that reads otherwise is taught.
    """
    size = tracker.window
    count = min(len(times), MOST_ROWS) // size
    if not count:
        raise SlayerError(f"That stretch has {len(times)} rows, and a window takes {size}.")
    samples = values[-count * size :].reshape(count, size, -1)
    edges = np.clip(np.r_[times[-count * size :: size], stretch[1]], *stretch)
    # Rows that came in one read share its time.
    holds = np.maximum(np.diff(edges), 1e-3)
    trial = copy.deepcopy(tracker)
    trial.freeze, trial.windows = True, tracker.windows.fresh()
    answers = trial.classify(values[-count * size :])
    labels = answers.labels
    is_named = np.array([str(label) == name for label in labels])
    habit = tracker.timing.habit
    is_pause = np.array([habit(name).pause > 0 and habit(label).rests for label in labels])
    episodes = _episodes(answers.unknown, edges)
    strange = holds[answers.unknown].sum()
    if strange < min(10.0, holds.sum() / 4):
        wrong = ~(is_named | (is_pause & (not habit(name).rests)))
        if holds[wrong].sum() < holds.sum() / 10:
            return f"That stretch already reads as {name}.", []
        chosen, episodes = wrong, [stretch]
    else:
        within = [(since <= edges[:-1]) & (edges[:-1] <= until) for since, until in episodes]
        chosen = answers.unknown & np.any(within, axis=0)
    total = np.cumsum(holds * chosen)
    ticks = (np.arange(HOLD_SAMPLES) + 0.5) / HOLD_SAMPLES * total[-1]
    tracker.label_now(name, np.vstack(samples[np.searchsorted(total, ticks)]))
    span = f"from {when(episodes[0][0])} to {when(episodes[-1][1])}"
    return f"{how_long(sum(b - a for a, b in episodes))} {span} is now {name}.", episodes


def _episodes(unknown: np.ndarray, edges: np.ndarray) -> list[Span]:
    spans = edges[np.flatnonzero(np.diff(np.r_[False, unknown, False]))].reshape(-1, 2)
    if not len(spans):
        return []
    least = LULL * np.diff(spans).max()
    parts = np.split(spans, np.flatnonzero(spans[1:, 0] - spans[:-1, 1] > least) + 1)
    joined = [(float(part[0, 0]), float(part[-1, 1])) for part in parts]
    return [(since, until) for since, until in joined if until - since >= least]
