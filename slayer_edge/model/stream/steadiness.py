"""Each cluster's level and noise in each channel, and the gap from them that is odd."""

from typing import NamedTuple

import numpy as np

from slayer_edge.core.defaults import DEVIATION_MEMORY
from slayer_edge.core.records import ALIKE, CONSTANT
from slayer_edge.model.stream.channels import means, split

UNLIKELY = 5.5  # times the spread of the running mean's gap
WANDER = 40.0  # the same, for a channel that wanders
SLOW = 0.8
MIDWAY = 0.3  # of the way to the nearest class
LOOSEST = 6.0  # noises, for a steady channel however far apart the classes are
WHITE = (2 * DEVIATION_MEMORY - 1) ** -0.5  # the running mean's spread, for independent noise
LEAST_LIMIT = 3.5


class Steadiness(NamedTuple):
    usual: np.ndarray
    noise: np.ndarray
    limit: np.ndarray
    least_noise: np.ndarray


def steadiness(
    values: np.ndarray, k: np.ndarray, owners: np.ndarray, role: np.ndarray, least: np.ndarray
) -> Steadiness:
    """`k` is each row's cluster, and `least` each channel's least spread, in values."""
    usual, rows = means(values, k), np.bincount(k)[:, None]
    gaps = values - usual[k]
    least = np.where(
        (role == CONSTANT) | (np.ptp(values, axis=0) < 1e-3), 1, np.maximum(least, 1e-3)
    )
    noise = np.sqrt(means(gaps**2, k)) * (1 + 2 / np.sqrt(rows))
    noise = np.maximum(noise, least)
    lasting = np.vstack([_running_mean(part) for part in split(gaps / noise[k], k)])
    spread = np.maximum(np.sqrt(np.mean(lasting**2, axis=0)), WHITE)
    one_class = not owners.any()
    tells = np.ptp(usual, axis=0) > LEAST_LIMIT * noise.min(axis=0)
    limit = np.maximum(UNLIKELY * spread, np.where(tells, LOOSEST, LEAST_LIMIT) * (not one_class))
    wanders = (role > ALIKE) | (one_class & (room_to_wander(values) > 0))
    limit = np.where(
        wanders,
        np.maximum(
            WANDER * np.where(one_class, values.std(axis=0) / noise.min(axis=0), spread),
            (role > ALIKE) * 3 / noise.min(axis=0),
        ),
        limit,
    )
    return Steadiness(usual, noise, limit, least)


def _running_mean(rows: np.ndarray) -> np.ndarray:
    """Over as many rows as the core's own running mean is worth."""
    span = min(int(2 * DEVIATION_MEMORY - 1), len(rows))
    sums = np.cumsum(np.pad(rows, ((1, 0), (0, 0))), axis=0)
    return (sums[span:] - sums[:-span]) / span


def room_to_wander(x: np.ndarray) -> np.ndarray:
    """For one class: the least spread that the view should give a channel which moves slowly."""
    spread = x.std(axis=0)
    lasting = _running_mean(x - x.mean(axis=0)).std(axis=0)
    return np.where(lasting > SLOW * spread, WANDER / UNLIKELY * spread, 0.0)
