"""What calibration rows show of each channel: its unit, its coarseness, its spikes."""

import numpy as np

from slayer_edge.core.settings import MOST_REPEATS


def least_spread(by_class: list[np.ndarray]) -> np.ndarray:
    """The least spread to assume for each channel, given how coarsely it is read. 0 if constant."""

    def least_step(rows: np.ndarray) -> np.ndarray:
        steps = np.diff(np.sort(rows, axis=0), axis=0)
        noise = 1e-13 * np.abs(rows).max(axis=0)  # rounding in a computed constant
        return np.where(steps > noise, steps, np.inf).min(axis=0, initial=np.inf)

    within = np.min([least_step(rows) for rows in by_class], axis=0)
    quantum = np.where(np.isfinite(within), 0.4 * within, 0.1 * least_step(np.vstack(by_class)))
    return np.where(np.isfinite(quantum), quantum, 0.0)


def without_spikes(rows: np.ndarray, among: list[np.ndarray], quantum: np.ndarray) -> np.ndarray:
    """Drop the rows that lie far outside the bulk of every set in `among`."""
    bulks = [np.quantile(part, [0.05, 0.95], axis=0, method="nearest") for part in among]
    low, high = np.min(bulks, axis=(0, 1)), np.max(bulks, axis=(0, 1))
    reach = 3 * (high - low + quantum) + 1e-12 * np.abs(high)
    kept = rows[((rows >= low - reach) & (rows <= high + reach)).all(axis=1)]
    return kept if 2 * len(kept) >= len(rows) else np.clip(rows, low, high)


def without_repeats(rows: np.ndarray) -> np.ndarray:
    """A sensor may print a reading many times over. As in the core, only the first few count."""
    changed = np.any(np.diff(rows, axis=0, prepend=np.nan) != 0, axis=1)
    return rows[_repeats(changed) <= MOST_REPEATS]


def _repeats(changed: np.ndarray) -> np.ndarray:
    """For each row, how many rows ago the last change was."""
    index = np.arange(len(changed))
    return (index - np.maximum.accumulate(index * changed.T, axis=-1)).T


def channel_patience(by_class: list[np.ndarray]) -> np.ndarray:
    """Repeats after which each channel counts as stuck; 0 if it rests for long in some class."""
    runs = [_repeats(np.diff(rows, axis=0, prepend=np.nan) != 0).max(axis=0) for rows in by_class]
    longest = np.max(runs, axis=0)
    constant = [(len(rows) > 1) & (np.ptp(rows, axis=0) == 0) for rows in by_class]
    return np.where((longest > 10) | np.any(constant, axis=0), 0, 12 + 4 * longest)


def channel_gain(groups: list[np.ndarray], quantum: np.ndarray) -> np.ndarray:
    """One over each channel's spread in its quietest cluster; 0 to ignore a constant channel."""
    variances = np.array([rows.var(axis=0) for rows in groups])
    sizes = np.array([len(rows) for rows in groups])[:, None]
    pooled = np.average(variances, axis=0, weights=sizes[:, 0])
    usable = (sizes > 4) & (variances > 1e-12 * pooled)
    # The top of each estimate's likely range, so that luck in a few rows sets no unit.
    quietest = np.where(usable, variances * (1 + 3 / np.sqrt(sizes)), np.inf).min(axis=0)
    unit = np.sqrt(np.clip(quietest, pooled / 900, pooled) + quantum**2)
    return 1 / np.where(quantum > 0, np.maximum(unit, 1e-30), np.inf)
