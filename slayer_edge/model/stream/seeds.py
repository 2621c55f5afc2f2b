"""Calibration: from rows in the stream's order to the view and the clusters to start with."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from slayer_edge.core import defaults
from slayer_edge.core.records import ALIKE, CONSTANT, ONE_CLASS, OVERLAP, RELIED_ON, TOTAL
from slayer_edge.model.stream import channels
from slayer_edge.model.stream.channels import means, split
from slayer_edge.model.stream.directions import MOST_DIRECTIONS, axes_for, held_out
from slayer_edge.model.stream.modes import autocorrelation, find_modes, log_densities, squared_gap

LATEST_ROWS = 300  # of each class, where they interleave: more would smear a class that drifts
MOST_MODES = 6  # of a class
MOST_GROUPS = 12  # found without labels
GROUP_GAP = 3.2  # in spreads
HOPELESS_OVERLAP = 0.135  # the error of even the clearest class
CHANNEL_ROOM = 0.05  # of a channel's whole spread, which is the least that it is trusted to
CLASS_ROOM = 0.08  # of the way to the nearest other class, which is a cluster's least spread
X_OWN = 40.0
X_COLOUR = 40.0
X_MODES = 1.0
X_EXTRA = 0.0
X_GATE = 0.8
X_ALLOW = 3.0
X_INFL = 1.0
X_POOL = 0.0
X_ALLDIM = 0.2
X_LEAVE = 2.0
X_WAND = 1.4


@dataclass
class Seed:
    owner: int
    rows: int
    centre: np.ndarray
    shape: np.ndarray
    scatter: np.ndarray
    leftover: np.ndarray
    leeway: float = 1.0
    clarity: float = 1.0


@dataclass
class Seeds:
    """The fields of `View` in core/records.py, and the clusters."""

    view: dict[str, np.ndarray | float]
    clusters: list[Seed]
    shares: np.ndarray
    leave: float


def make_seeds(
    x: np.ndarray, y: np.ndarray, least: np.ndarray, most_clusters: int, still: bool = False
) -> Seeds:
    """`y` numbers the classes from 0, or is all -1. `least` is each channel's least spread."""
    labelled = bool(y.min() >= 0)
    y = np.maximum(y, 0)
    quantum = channels.least_spread(split(x, y))
    x = channels.without_spikes(x, y, quantum)
    least = np.hypot(least, quantum)
    if not labelled:
        y = _find_groups(x, quantum, most_clusters)
    leave = _leave(y)
    in_runs = leave < defaults.FREE_AT
    role = channels.roles(x, y, least, in_runs and labelled)
    patience = channels.patience(x, y) * (role == RELIED_ON)
    shares = np.bincount(y) / len(y)
    if not in_runs and not still:
        whole_x, whole_y = x, y
        x, y = _as_at_the_end(x, y)

    origin = means(x, y).mean(axis=0).astype(np.float32)
    x = x - origin
    within = np.mean([rows.var(axis=0) for rows in split(x, y)], axis=0)
    whole = within + means(x, y).var(axis=0)
    floor = least**2 + CHANNEL_ROOM**2 * whole * in_runs + 1e-4 * whole
    gain = _gain(role, within + floor, whole + floor, origin)
    x, used = x * gain, role == RELIED_ON if np.any(role == RELIED_ON) else role == CONSTANT
    floor = np.where(role == CONSTANT, 1.0, floor * gain**2)[used]

    count = y.max() + int(X_EXTRA) if y.any() and leave < X_ALLDIM else max(y.max(), 8)
    count = min(count, used.sum(), MOST_DIRECTIONS)
    axes, back = np.zeros((2, count, len(used)))
    axes[:, used], back[:, used] = axes_for(x[:, used], y, floor, count, in_runs)
    widening, answers = held_out(x[:, used], y, floor, count, in_runs)
    z = x @ axes.T
    leftover = x - z @ back

    blur = (least * gain + (role == CONSTANT)) ** 2 @ axes.T**2 + 1e-6
    owners, k = _clusters(z, y, blur, most_clusters, in_runs)
    residuals = z - means(z, k)[k]
    r = autocorrelation(*split(residuals, k))
    overlap = labelled and _least_error(z, y, owners, k, blur) > HOPELESS_OVERLAP
    if overlap and not in_runs and not still:
        return make_seeds(whole_x, whole_y, least, most_clusters, True)
    overlap = overlap or still
    if overlap:
        owners, k = np.arange(y.max() + 1), y
    clusters = _seeds(z, leftover, k, owners, blur, widening**X_INFL, r, overlap, in_runs)
    leftover -= means(leftover, k)[k]
    squared = (leftover**2).sum(axis=1)
    for i, seed in enumerate(clusters):
        seed.leeway = max(squared[k == i].mean() / (squared.mean() + 1), 1.0)
        seed.clarity = float(np.mean(answers[k == i] == y[k == i]))
    colour = (1 + r) / (1 - r)
    if in_runs:
        offsets, _ = channels.slow_movement(residuals, y)
        colour = max(
            colour,
            X_WAND * len(y) / len(offsets) * np.mean(offsets**2) / (np.mean(residuals**2) + 1e-9),
        )
    view = {
        "still": OVERLAP if overlap else ONE_CLASS * (labelled and not y.any()),
        "gate": gate_for(count),
        "allowance": X_ALLOW * (np.quantile(squared, 0.99) + 6),
        "colour": min(colour, X_COLOUR),
        "origin": origin,
        "gain": gain,
        "axes": axes.ravel(),
        "back": back.ravel(),
        "noise": leftover.var(axis=0),
        "role": role,
        "patience": patience,
    }
    return Seeds(view, clusters, shares, min(max(X_LEAVE * leave, defaults.LEAST_LEAVE), 0.99))


def gate_for(directions: int) -> float:
    """Well past the tail of a Gaussian cluster, since real ones have longer tails."""
    return X_GATE * (directions + 6 * (2 * directions) ** 0.5 + 8)


def shapes_with_room(shapes: np.ndarray, centres: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """However quiet a class was, it may stray a small part of the way to the next."""
    gaps = ((centres[:, None] - centres) ** 2).sum(axis=2)
    gaps = np.where(owners[:, None] == owners, np.inf, gaps).min(axis=1)
    return shapes + CLASS_ROOM**2 * np.where(np.isfinite(gaps), gaps, 0)[:, None]


def _leave(y: np.ndarray) -> float:
    """The chance that a row draws its class anew, which may be the same class again."""
    differs = 1 - np.sum((np.bincount(y) / len(y)) ** 2)
    changes = np.count_nonzero(np.diff(y)) - y.max()  # showing each class once takes these
    return float(changes / len(y) / differs) if y.any() else 0.0


def _as_at_the_end(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each class's latest rows, carried on to the end of calibration if it clearly drifted."""
    x, kept = x.copy(), np.zeros(len(y), bool)
    for c in range(y.max() + 1):
        rows = np.flatnonzero(y == c)[-LATEST_ROWS:]
        kept[rows] = True
        if len(rows) > 2:
            time = rows - rows.mean()
            slope = time @ (x[rows] - x[rows[0]]) / (time @ time)
            chance = x[rows].var(axis=0) / (time @ time) * _colour(x[rows])
            x[rows] += np.outer(len(y) - rows, slope * (slope**2 > 9 * chance))
    return x[kept], y[kept]


def _colour(rows: np.ndarray) -> np.ndarray:
    steps = np.mean(np.diff(rows, axis=0) ** 2, axis=0) + 1e-300
    return np.maximum(4 * rows.var(axis=0) / steps - 1, 1)


def _gain(role: np.ndarray, within: np.ndarray, whole: np.ndarray, level: np.ndarray) -> np.ndarray:
    """One over the change in each channel that is still ordinary."""
    unit = np.sqrt(np.where(role >= ALIKE, 9 * whole, within))
    steady = np.maximum(unit, np.where(level, 0.02 * np.abs(level), 0.01))
    return (role != TOTAL) / np.maximum(np.where(role == CONSTANT, steady, unit), 1e-30)


def _find_groups(x: np.ndarray, quantum: np.ndarray, most: int) -> np.ndarray:
    """Number the groups by size. Clusters with only a shallow valley between them are one."""
    # A coarse channel is scaled down until its steps no longer look like clusters.
    unit = np.maximum(x.std(axis=0), 15 * quantum)
    z = (x - x.mean(axis=0)) / np.where((unit > 0) & ~channels.is_total(x), unit, np.inf)
    modes = find_modes(z, min(most, MOST_GROUPS))
    centres = means(z, modes)
    variances = np.array([np.diag(rows.var(axis=0) + 0.005) for rows in split(z, modes)])
    group = np.arange(len(centres))
    for pair in map(list, combinations(range(len(centres)), 2)):
        if squared_gap(centres[pair], variances[pair]) < GROUP_GAP**2:
            group[group == group[pair[1]]] = group[pair[0]]
    sizes = np.bincount(group[modes])
    return np.argsort(np.argsort(-sizes, kind="stable"))[group[modes]]


def _clusters(
    z: np.ndarray, y: np.ndarray, blur: np.ndarray, most: int, in_runs: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's class, and each row's cluster."""
    owners: list[int] = []
    k = np.zeros(len(y), int)
    for c, rows in enumerate(split(z, y)):
        room = min(most - len(owners) - (y.max() - c), MOST_MODES)
        if in_runs and not X_MODES:
            room = 1
        modes = find_modes(rows / np.maximum(rows.std(axis=0), 15 * np.sqrt(blur)), room)
        k[y == c] = len(owners) + modes
        owners += [c] * (modes.max() + 1)
    return np.array(owners), k


def _seeds(
    z: np.ndarray,
    leftover: np.ndarray,
    k: np.ndarray,
    owners: np.ndarray,
    blur: np.ndarray,
    widening: float,
    r: float,
    overlap: bool,
    in_runs: bool,
) -> list[Seed]:
    centres, leftovers, rows = means(z, k), means(leftover, k), np.bincount(k)
    own = np.array([part.var(axis=0) for part in split(z, k)])
    pooled = np.average(own, axis=0, weights=rows)
    # A cluster of few independent rows borrows its shape, by the ratio so that a quiet one stays so.
    independent = rows[:, None] * (1 - r) / (1 + r)
    trust = independent / (independent + X_OWN) * (not overlap)
    shapes = (own * widening + blur) ** trust * (pooled * widening + blur) ** (1 - trust)
    shapes = shapes_with_room(shapes, centres, owners) if in_runs else shapes
    return [
        Seed(owners[i] + 1, rows[i], centres[i], shapes[i], own[i] + blur, leftovers[i])
        for i in range(len(owners))
    ]


def _least_error(
    z: np.ndarray, y: np.ndarray, owners: np.ndarray, k: np.ndarray, blur: np.ndarray
) -> float:
    """The error on the class that is easiest to tell from the rest."""
    covariances = np.array([np.diag(rows.var(axis=0) + blur) for rows in split(z, k)])
    parts = np.bincount(k) / np.bincount(y)[owners]
    scores = log_densities(z, means(z, k), covariances) + np.log(parts)[:, None]
    answers = owners[scores.argmax(axis=0)]
    errors = [
        (np.mean(answers[y == c] != c) + np.mean(answers[y != c] == c)) / 2
        for c in range(y.max() + 1)
        if np.any(y != c)
    ]
    return min(errors, default=0.0)
