"""Calibration: from a buffer of rows to the units and clusters that the core starts with."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from slayer_edge.model.stream.channels import (
    channel_gain,
    channel_patience,
    least_spread,
    without_repeats,
    without_spikes,
)
from slayer_edge.model.stream.modes import autocorrelation, find_modes, log_densities, squared_gap

SEED_ROWS = 300  # of each class: more would smear a class that drifts during calibration
MOST_MODES = 6  # of a class
MOST_GROUPS = 12  # found without labels
GROUP_GAP = 3.2  # in spreads
HOPELESS_OVERLAP = 0.135  # the error of even the best class
HOPELESS_AUTOCORRELATION = 0.99


@dataclass
class Seed:
    owner: int
    rows: int
    centre: np.ndarray
    covariance: np.ndarray


@dataclass
class Seeds:
    origin: np.ndarray
    gain: np.ndarray
    floor: np.ndarray
    patience: np.ndarray
    clusters: list[Seed]
    typical: np.ndarray  # covariance
    autocorrelation: float
    leave: float  # chance that a row draws its class anew
    follows: bool
    correlated: bool


def make_seeds(x: np.ndarray, y: np.ndarray, most_clusters: int) -> Seeds:
    """`y` numbers the classes from 1. If it is all 0, each group found becomes a class."""
    by_class = [x[y == c] for c in np.unique(y)]
    quantum = least_spread(by_class)
    whole = by_class
    by_class = [without_spikes(rows, [rows], quantum) for rows in whole]
    patience = channel_patience(by_class)
    origin = np.mean([rows.mean(axis=0) for rows in by_class], axis=0).astype(np.float32)
    by_class = [without_repeats(rows) - origin for rows in by_class]
    # Finer steps than these would be lost in the core's float32.
    quantum = np.maximum(quantum, (quantum > 0) * 1e-5 * np.abs(np.vstack(by_class)).max(axis=0))

    owners, groups = _group(by_class, quantum, most_clusters, labelled=bool(y.any()))
    gain = channel_gain(groups, quantum)
    floor = 0.02 + (quantum * gain) ** 2 + (gain == 0)
    groups = [rows * gain for rows in groups]
    runs = [rows - rows.mean(axis=0) for rows in groups]
    residuals = np.vstack(runs)
    pooled = residuals.T @ residuals / max(len(residuals) - len(groups), 1)
    r = autocorrelation(*runs)
    clusters = [_seed(owner, rows, pooled, r) for owner, rows in zip(owners, groups, strict=True)]
    if not y.any():
        _join_neighbours(clusters, floor)
    follows = not y.any() or (
        not _only_wanders(runs) and _least_error(clusters, groups, floor) < HOPELESS_OVERLAP
    )
    if not follows:
        # A class that is no cluster has real rows far from its bulk, so only wild ones go.
        tame = [without_spikes(rows, whole, quantum) for rows in whole]
        clusters, pooled = _linear_discriminant([(rows - origin) * gain for rows in tame])
    changes = np.mean(np.diff(y, prepend=y[0]) != 0) if y.any() else 0.25
    independent_rows = len(residuals) * (1 - r * r) / (1 + r * r)
    return Seeds(
        origin=origin,
        gain=gain,
        floor=floor,
        patience=patience,
        clusters=clusters,
        typical=pooled,
        autocorrelation=r,
        leave=float(np.clip(2 * changes, 0.02, 0.98)),
        follows=follows,
        correlated=_is_correlated(pooled + np.diag(floor), independent_rows),
    )


def _group(
    by_class: list[np.ndarray], quantum: np.ndarray, most: int, labelled: bool
) -> tuple[list[int], list[np.ndarray]]:
    """Each cluster's class, and its rows."""
    owners: list[int] = []
    groups: list[np.ndarray] = []
    for c, rows in enumerate(by_class):
        rows = rows[:SEED_ROWS] if labelled else rows
        room = most - len(groups) - (len(by_class) - 1 - c)
        # A coarse channel is scaled down until its steps no longer look like clusters.
        unit = np.maximum(rows.std(axis=0), 15 * quantum)
        z = rows / np.where(unit > 0, unit, np.inf)
        modes = find_modes(z, min(room, MOST_MODES if labelled else MOST_GROUPS))
        for k in range(modes.max() + 1):
            groups.append(rows[modes == k])
            owners.append(c + 1 if labelled else len(groups))
    return owners, groups


def _seed(owner: int, rows: np.ndarray, pooled: np.ndarray, r: float) -> Seed:
    """A cluster of few rows borrows most of its shape from the others, but keeps its own size."""
    residuals = rows - rows.mean(axis=0)
    own = residuals.T @ residuals / max(len(rows) - 1, 1)
    size = np.trace(own) / (np.trace(pooled) + 1e-9) if len(rows) > 4 else 1.0
    trust = len(rows) / (len(rows) + 8 * len(own) * (1 + r * r) / (1 - r * r))
    covariance = trust * own + (1 - trust) * size * pooled
    if len(rows) > 4:  # a channel that never moved in it borrows no noise
        moves = np.ptp(rows, axis=0) > 0
        covariance *= np.outer(moves, moves)
    return Seed(owner, len(rows), rows.mean(axis=0), covariance)


def _gaussians(clusters: list[Seed], floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    covariances = np.array([cluster.covariance for cluster in clusters]) + np.diag(floor)
    return np.array([cluster.centre for cluster in clusters]), covariances


def _join_neighbours(clusters: list[Seed], floor: np.ndarray) -> None:
    """Clusters with only a shallow valley between them are one group. Renumbers the groups."""
    for a, b in combinations(clusters, 2):
        if squared_gap(*_gaussians([a, b], floor)) < GROUP_GAP**2:
            for cluster in [c for c in clusters if c.owner == b.owner]:
                cluster.owner = a.owner
    # By size, which no change of units or channel order can alter.
    owners = list(dict.fromkeys(c.owner for c in sorted(clusters, key=lambda c: -c.rows)))
    for cluster in clusters:
        cluster.owner = owners.index(cluster.owner) + 1


def _only_wanders(runs: list[np.ndarray]) -> bool:
    """Whether most channels trace slow paths, with next to no noise to make a cluster of."""
    variances = np.mean(np.vstack(runs) ** 2, axis=0)
    steps = np.sort(np.vstack([np.diff(run, axis=0) for run in runs]) ** 2, axis=0)
    usual = steps[: round(0.98 * len(steps)), variances > 0]  # not where two recordings join
    if not usual.size:
        return False
    r = 1 - usual.mean(axis=0) / (2 * variances[variances > 0])
    return bool(np.median(r) > HOPELESS_AUTOCORRELATION)


def _least_error(clusters: list[Seed], groups: list[np.ndarray], floor: np.ndarray) -> float:
    """The error on the class that is easiest to tell from the rest."""
    z = np.vstack(groups)
    owners = np.array([c.owner for c in clusters])
    truth = np.repeat(owners, [len(rows) for rows in groups])
    parts = [cluster.rows / np.sum(truth == cluster.owner) for cluster in clusters]
    scores = log_densities(z, *_gaussians(clusters, floor)) + np.log(parts)[:, None]
    answers = owners[scores.argmax(axis=0)]
    errors = [
        (np.mean(answers[truth == c] != c) + np.mean(answers[truth != c] == c)) / 2
        for c in set(owners)
        if np.any(truth != c)
    ]
    return min(errors, default=0.0)


def _linear_discriminant(by_class: list[np.ndarray]) -> tuple[list[Seed], np.ndarray]:
    """One cluster a class, all of one shape: the safest model where classes are not clusters."""
    residuals = np.vstack([rows - rows.mean(axis=0) for rows in by_class])
    pooled = residuals.T @ residuals / len(residuals)
    pooled = 0.95 * pooled + 0.05 * np.diag(pooled.diagonal())
    return [Seed(c, len(r), r.mean(axis=0), pooled) for c, r in enumerate(by_class, 1)], pooled


def _is_correlated(covariance: np.ndarray, rows: float) -> bool:
    """Whether the channels move together by clearly more than chance would have them."""
    spread = np.sqrt(covariance.diagonal())
    strongest = np.linalg.eigvalsh(covariance / np.outer(spread, spread))[-1]
    return bool(strongest > 1.25 * (1 + np.sqrt(len(spread) / rows)) ** 2)
