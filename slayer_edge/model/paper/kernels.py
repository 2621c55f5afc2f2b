"""The paper's loops over samples and clusters. Like the core, they run compiled or plain."""

from typing import Any, TypeAlias

Array: TypeAlias = Any  # a numpy array, or a memoryview of one


def assign(x: Array, centroids: Array, member: Array, squared: Array) -> int:
    """Set each row's nearest centroid and squared distance. Returns how many rows changed over."""
    changed = 0
    for i in range(len(x)):
        best, least = 0, 0.0
        for k in range(len(centroids)):
            total = 0.0
            for j in range(x.shape[1]):
                gap = x[i, j] - centroids[k, j]
                total += gap * gap
            if k == 0 or total < least:
                best, least = k, total
        changed += member[i] != best
        member[i], squared[i] = best, least
    return changed


def lloyd(
    x: Array, centroids: Array, member: Array, squared: Array, sums: Array, iterations: int
) -> None:
    """K-means from `centroids`, in place. `sums` is scratch, with an extra column to count in."""
    width = x.shape[1]
    for _ in range(iterations):
        if not assign(x, centroids, member, squared):
            return
        for k in range(len(centroids)):
            for j in range(width + 1):
                sums[k, j] = 0.0
        for i in range(len(x)):
            sums[member[i], width] += 1.0
            for j in range(width):
                sums[member[i], j] += x[i, j]
        for k in range(len(centroids)):
            if sums[k, width]:
                for j in range(width):
                    centroids[k, j] = sums[k, j] / sums[k, width]


def filter_centroids(
    covariances: Array, position: Array, velocity: Array, seen: Array, counts: Array, noise: float
) -> None:
    """Take each cluster's Kalman filter one step on, to the centroid `seen` of `counts` samples.

    The caller has already moved `position` by `velocity`. `covariances` has 3 numbers a cluster.
    """
    for k in range(len(position)):
        at = 3 * k  # the variance of position, its covariance with velocity, and that variance
        covariances[at] += 2.0 * covariances[at + 1] + covariances[at + 2] + noise / 3.0
        covariances[at + 1] += covariances[at + 2]
        covariances[at + 2] += noise
        if counts[k]:
            total = covariances[at] + 1.0 / counts[k]
            position_gain, velocity_gain = covariances[at] / total, covariances[at + 1] / total
            covariances[at + 2] -= velocity_gain * covariances[at + 1]
            covariances[at] = position_gain / counts[k]
            covariances[at + 1] = velocity_gain / counts[k]
            for j in range(position.shape[1]):
                innovation = seen[k, j] - position[k, j]
                position[k, j] += position_gain * innovation
                velocity[k, j] += velocity_gain * innovation
