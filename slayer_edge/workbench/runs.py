"""Tells what a model has learned of runs and of its sensor's rhythm."""

from collections.abc import Iterator

import numpy as np

from slayer_edge.model.habits import describe_patience
from slayer_edge.model.history import History
from slayer_edge.model.timing import Timing
from slayer_edge.runtime.rhythm import LEAST_SILENCE
from slayer_edge.spans import how_long


def patience(timing: Timing) -> Iterator[str]:
    yield from describe_patience(timing)
    if timing.silence:
        silence = how_long(max(timing.silence, LEAST_SILENCE))
        yield f"The sensor counts as silent after {silence} with no reading."


def labelled(history: History) -> list[tuple[str, str, str, str]]:
    """For each class: its name, rows, time and stretches."""
    stretches = np.bincount([history.y[run.start] for run in history.runs])
    rows, seconds = np.bincount(history.y), np.bincount(history.y, history.holds)
    return [
        (str(name), f"{rows[c]:,}", how_long(seconds[c]), f"{stretches[c]:,}")
        for c, name in enumerate(history.classes)
    ]


def levels(timing: Timing, channel: str) -> Iterator[str]:
    for name, habit in sorted(timing.habits.items(), key=lambda item: abs(item[1].high or 0)):
        ends = dict.fromkeys(f"{end:.4g}" for end in (habit.low, habit.high))
        yield f"{name}: {channel} read {' to '.join(ends)}."
