"""Finds the hourly means with which Home Assistant fills the days that its recorder has dropped."""

from collections.abc import Sequence

import numpy as np

from slayer_edge.spans import HOUR

LEAST_MEANS = 12  # fewer may be a sensor's own hourly reports
LEFT_OUT = "The export begins with hourly means, which show no runs. They are left out."


def on_the_hour(times: Sequence[float]) -> int:
    """How many rows from the first are."""
    return next((i for i, time in enumerate(times) if time % HOUR), len(times))


def leading_means(clock: str, times: Sequence[float], values: np.ndarray) -> int:
    """`clock` is the name of the times' column."""
    count = on_the_hour(times) if clock == "last_changed" else 0
    return count if count >= LEAST_MEANS and np.ptp(values[:count], axis=0).any() else 0
