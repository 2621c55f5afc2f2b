"""The few directions in which the classes differ, and will go on differing."""

import numpy as np

from slayer_edge.model.stream.channels import means, slow_movement

MOST_DIRECTIONS = 12
FOLDS = 4
X_SLOW = 0.0
X_SHRINK = 0.5


def discriminants(
    within: np.ndarray, centres: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The `count` directions that best part the centres, each of spread 1, and the way back."""
    root = np.linalg.cholesky(within)
    whiten = np.linalg.inv(root)
    apart = (centres - centres.mean(axis=0)) @ whiten.T
    # The second term orders the directions that part nothing: those of most variance come first.
    order = apart.T @ apart + 1e-6 * root.T @ root
    turn = np.linalg.eigh(order)[1][:, ::-1][:, :count]
    return turn.T @ whiten, (root @ turn).T


def axes_for(
    x: np.ndarray, y: np.ndarray, floor: np.ndarray, count: int, in_runs: bool
) -> tuple[np.ndarray, np.ndarray]:
    """`floor` is the least variance of each channel."""
    centres = means(x, y)
    weights = 1 / np.bincount(y)[y] / len(centres)  # each class counts alike
    residuals = x - centres[y]
    within = residuals.T * weights @ residuals
    if in_runs:  # what moved slowly during calibration will move much further afterwards
        offsets, _ = slow_movement(x, y)
        within += X_SLOW * offsets.T @ offsets / len(offsets)
    # Few rows make correlations look stronger than they are.
    shrink = X_SHRINK * x.shape[1] / (X_SHRINK * x.shape[1] + len(x))
    within += np.diag(shrink * within.diagonal() / (1 - shrink) + floor)
    return discriminants(within, centres, count)


def folds(y: np.ndarray) -> np.ndarray:
    """For each row, which unbroken stretch of its class's rows it is in."""
    fold = np.zeros(len(y), int)
    for c in np.unique(y):
        count = np.count_nonzero(y == c)
        fold[y == c] = np.arange(count) * FOLDS // count if count >= FOLDS else -1
    return fold


def held_out(
    x: np.ndarray, y: np.ndarray, floor: np.ndarray, count: int, in_runs: bool
) -> tuple[float, np.ndarray]:
    """How much wider the classes are on rows that did not choose the view, and those rows' class."""
    fold, answers = folds(y), y.copy()
    seen = unseen = 1e-9
    for out in (fold == f for f in range(FOLDS) if np.any(fold == f)):
        z = x @ axes_for(x[~out], y[~out], floor, count, in_runs)[0].T
        centres = means(z[~out], y[~out])
        squared = np.array([((z - centre) ** 2).sum(axis=1) for centre in centres]).T
        own = squared[np.arange(len(y)), y]
        seen, unseen = seen + own[~out].mean(), unseen + own[out].mean()
        answers[out] = squared[out].argmin(axis=1)
    return max(unseen / seen, 1.0), answers
