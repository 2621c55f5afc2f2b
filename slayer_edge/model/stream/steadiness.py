"""Each cluster's level and noise in each channel, and the lasting gap from them that is odd."""

from typing import NamedTuple

import numpy as np

from slayer_edge.core.defaults import (
    ALIKE_LIMIT,
    FEW_ROWS,
    FINEST,
    SLOW,
    SPAN,
    STEP,
    UNLIKELY,
    WANDERING,
)
from slayer_edge.core.records import ALIKE, CONSTANT
from slayer_edge.model.stream.channels import means, split

WANDER_ROOM = 3.0  # values, that a channel which is left out for wandering may jump
SMOOTHEST = 0.95  # lag-1 correlation


class Steadiness(NamedTuple):
    usual: np.ndarray
    noise: np.ndarray
    limit: np.ndarray
    least_noise: np.ndarray


def steadiness(
    values: np.ndarray, k: np.ndarray, owners: np.ndarray, role: np.ndarray, least: np.ndarray
) -> Steadiness:
    """`k` is each row's cluster, and `least` each channel's least spread, in values."""
    # A channel that did not move has no noise of its own, so its unit stands in for one.
    still = (role == CONSTANT) | (np.ptp(values, axis=0) < FINEST)
    least = np.where(still, 1.0, np.maximum(least, FINEST))
    usual = means(values, k)
    noise = np.array([noise_of(rows, least) for rows in split(values, k)])
    gaps = split((values - usual[k]) / noise[k], k)
    lasting = np.vstack([_running_mean(rows) for rows in gaps])
    spread = np.sqrt(np.maximum(np.mean(lasting**2, axis=0), 1 / SPAN))
    quietest = noise.min(axis=0)
    if owners.any():
        is_alike = np.ptp(usual, axis=0) < ALIKE_LIMIT * quietest
        limit = np.where(is_alike, ALIKE_LIMIT, STEP)
    else:  # one class is an alarm, which no class that drifts unseen can set off
        limit = UNLIKELY * np.maximum(room_to_wander(values) / quietest, _widest_spread(gaps))
    limit = np.maximum(limit, UNLIKELY * spread)
    wandering = np.maximum(WANDERING * spread, WANDER_ROOM / quietest)
    # A slow channel is calm for long spells, which do not show that it has become steadier.
    least = np.maximum(least, quietest * spread**2)
    return Steadiness(usual, noise, np.where(role > ALIKE, wandering, limit), least)


def noise_of(rows: np.ndarray, least: np.ndarray) -> np.ndarray:
    """On the high side of what so few rows can show."""
    return np.maximum(rows.std(axis=0) * (1 + 2 / np.sqrt(len(rows))), least)


def room_to_wander(x: np.ndarray) -> np.ndarray:
    """For one class: the spread that a channel which moves slowly may come to have, or 0."""
    spread = x.std(axis=0)
    is_slow = _running_mean(x - x.mean(axis=0)).std(axis=0) > SLOW * spread
    return is_slow * WANDERING / UNLIKELY * spread


def _widest_spread(gaps: list[np.ndarray]) -> np.ndarray:
    """Of the running mean, as it may be for all that few rows of smooth noise can show."""
    rows = sum(map(len, gaps))
    steps = np.vstack([np.diff(part, axis=0) for part in gaps])
    r = 1 - np.sum(steps**2, axis=0) / (2 * np.sum(np.vstack(gaps) ** 2, axis=0) + FINEST)
    r = np.clip(r + (1 + 3 * r) / rows, 0, SMOOTHEST) * steps.any(axis=0)  # less its known bias
    colour = (1 + r) / (1 - r)
    return np.sqrt(colour / (colour + SPAN - 1)) * (1 + FEW_ROWS * colour / rows)


def _running_mean(rows: np.ndarray) -> np.ndarray:
    span = min(SPAN, len(rows))
    sums = np.cumsum(np.pad(rows, ((1, 0), (0, 0))), axis=0)
    return (sums[span:] - sums[:-span]) / span
