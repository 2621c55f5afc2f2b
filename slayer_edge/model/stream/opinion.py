"""Calibrates the second opinion of core/opinion.py, where the view alone confuses the classes."""

from dataclasses import replace

import numpy as np

from slayer_edge.core.defaults import (
    AVERAGED,
    CALM_STEP,
    CHANNEL_ROOM,
    CONFUSED_FROM,
    KNEE_STEPS,
    LEAST_RATIO,
    LEAST_UNREST_SPREAD,
    LOG_GAIN,
    NEEDED_FROM,
    UNREST_MEMORY,
    VOTE_TAILS,
)
from slayer_edge.core.records import CONSTANT, TOTAL
from slayer_edge.model.stream.channels import means
from slayer_edge.model.stream.draft import Draft

KNEES = (0.3, 0.03, 0.003)  # of a channel's mean reading, below which a log scale turns linear
SHRINKAGE = 0.1


def is_needed(draft: Draft) -> bool:
    if not (draft.in_runs and draft.y.any()):
        return False
    return bool(draft.discriminant.error(draft.k, draft.owners) > NEEDED_FROM)


def is_confused(draft: Draft) -> bool:
    """Where the error is only noise, the belief already averages it away."""
    x = draft.discriminant.x.copy()
    for run in np.split(np.arange(len(x)), np.flatnonzero(np.diff(draft.k)) + 1):
        for part in np.array_split(run, max(len(run) // AVERAGED, 1)):
            x[part] = x[part].mean(axis=0)
    return bool(replace(draft.discriminant, x=x).error(draft.k, draft.owners) > CONFUSED_FROM)


def features(draft: Draft, least: np.ndarray) -> dict[str, np.ndarray]:
    """The fields of `Feature`, with a column for each cluster. `least` is in values."""
    y, k = draft.y, draft.k
    bend = _bends(draft.values, y, least, draft.origin * draft.gain)
    levels, least = _bent(draft.values, y, least, bend)
    level_scale = 1 / _spread(levels, y, least)
    levels = levels * level_scale
    unrests = np.log(_unrests(levels) + CALM_STEP)
    unrest_scale = 1 / _spread(unrests, y, LEAST_UNREST_SPREAD)
    rows = _paired(levels, unrests * unrest_scale)

    used = ~np.isin(draft.role, (CONSTANT, TOTAL)).repeat(2)
    mean = means(rows, k)
    residuals = (rows - mean[k]) * used
    within = residuals.T / np.bincount(y)[y] @ residuals / (y.max() + 1)
    np.fill_diagonal(within, 1 + SHRINKAGE + used.sum() / len(y))
    between = means(rows, y).var(axis=0) * used
    vote = between / (between + 1)
    return {
        "bend": _paired(bend, 0 * bend),
        "scale": _paired(level_scale, unrest_scale),
        "vote": vote / (vote.max() + 1e-30) * (VOTE_TAILS + 1) / 2,
        "value": rows[-1],
        "mean": mean.T,
        "slope": np.linalg.solve(within, mean.T) * used[:, None],
    }


def _paired(levels: np.ndarray, unrests: np.ndarray) -> np.ndarray:
    return np.stack([levels, unrests], axis=-1).reshape(*levels.shape[:-1], -1)


def _unrests(levels: np.ndarray) -> np.ndarray:
    steps = np.abs(np.diff(levels, axis=0, prepend=levels[:1]))
    unrest, unrests = steps.mean(axis=0), np.empty_like(steps)
    for i, step in enumerate(steps):
        unrests[i] = unrest = unrest + (step - unrest) / UNREST_MEMORY
    return unrests


def _within(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return means((x - means(x, y)[y]) ** 2, y).mean(axis=0)


def _spread(x: np.ndarray, y: np.ndarray, least: np.ndarray | float) -> np.ndarray:
    return np.sqrt(_within(x, y) + least**2 + CHANNEL_ROOM**2 * means(x, y).var(axis=0) + 1e-12)


def _bent(
    values: np.ndarray, y: np.ndarray, least: np.ndarray, bend: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The levels, and the least spread on their scale."""
    ratio = np.maximum(1 + bend * values, LEAST_RATIO)
    stretch = np.sqrt(means((bend / ratio) ** 2, y).mean(axis=0))
    return np.where(bend > 0, np.log(ratio), values), least * np.where(bend > 0, stretch, 1)


def _bends(values: np.ndarray, y: np.ndarray, least: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """For each channel that is never negative, the scale on which one variance fits best."""
    may = (values.min(axis=0) >= -origin * (1 + 1e-6)) & (origin > 0)
    knees = [np.maximum(share * origin, KNEE_STEPS * least) for share in KNEES]
    bends = [0 * origin, *(may / np.where(may, origin + knee, 1) for knee in knees)]
    fits = []
    for bend in bends:
        levels, floor = _bent(values, y, least, bend)
        jacobian = np.log(bend + 1e-300) - means(levels, y).mean(axis=0) - LOG_GAIN
        variance = _within(levels, y) + floor**2 + 1e-30
        fits.append(np.where(bend > 0, jacobian, 0) - np.log(variance) / 2)
    return np.choose(np.argmax(fits, axis=0), bends)
