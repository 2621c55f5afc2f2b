"""Hard K-means on a batch, and the elbow rule, both started from the clusters already known."""

from dataclasses import dataclass

import numpy as np

from slayer_edge.compiler import engine
from slayer_edge.model.paper import kernels
from slayer_edge.model.paper.settings import ITERATIONS, WORTH_ADDING, WORTH_KEEPING
from slayer_edge.profiles import Profile

TINY = 1e-12  # keeps logs and ratios finite when all of a cluster's samples are the same


@dataclass(frozen=True)
class Clustering:
    x: np.ndarray
    centroids: np.ndarray
    member: np.ndarray  # the cluster of each row of x
    squared: np.ndarray  # and its squared distance from that centroid

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.member, minlength=len(self.centroids))

    @property
    def radii(self) -> np.ndarray:
        farthest = np.full(len(self.centroids), TINY)
        np.maximum.at(farthest, self.member, self.squared)
        return np.sqrt(farthest)

    @property
    def log_densities(self) -> np.ndarray:
        """The log of Q / R^D, which itself overflows when D is large."""
        return np.log(self.counts + TINY) - self.x.shape[1] * np.log(self.radii)

    def gain_over(self, fewer: "Clustering") -> float:
        """The share of the within-cluster variation of `fewer` that this one explains."""
        return 1 - (self.squared.sum() + TINY) / (fewer.squared.sum() + TINY)


class KMeans:
    def __init__(self, profile: Profile) -> None:
        self._assign = engine.kernel(kernels.assign, profile)
        self._lloyd = engine.kernel(kernels.lloyd, profile)

    def nearest(self, x: np.ndarray, centroids: np.ndarray) -> np.ndarray:
        """The closest centroid to each row. For rows that are centroids, this is equation 1."""
        member = np.full(len(x), -1)
        self._assign(x, np.array(centroids, float), member, np.empty(len(x)))
        return member

    def fit(self, x: np.ndarray, start: np.ndarray) -> Clustering:
        found = Clustering(x, np.array(start, float), np.full(len(x), -1), np.empty(len(x)))
        sums = np.empty((len(start), x.shape[1] + 1))
        self._lloyd(x, found.centroids, found.member, found.squared, sums, ITERATIONS)
        return found

    def elbow(self, x: np.ndarray, start: np.ndarray, classes: np.ndarray, most: int) -> Clustering:
        """Add clusters to `start` while they pay, or else drop one that no longer does."""
        found = self.fit(x, start)
        while len(found.centroids) < most:
            more = self.one_more(found)
            if more.gain_over(found) <= WORTH_ADDING:
                break
            found = more
        if len(found.centroids) == len(start) > len(set(classes.tolist())):
            fewer = self._one_fewer(found, classes)
            if found.gain_over(fewer) < WORTH_KEEPING:
                return fewer
        return found

    def one_more(self, found: Clustering) -> Clustering:
        """Split the cluster with the most variation, toward its farthest sample."""
        widest = np.bincount(found.member, found.squared).argmax()
        farthest = found.x[np.where(found.member == widest, found.squared, -1).argmax()]
        twin = 0.9 * found.centroids[widest] + 0.1 * farthest
        return self.fit(found.x, np.vstack([found.centroids, twin]))

    def _one_fewer(self, found: Clustering, classes: np.ndarray) -> Clustering:
        """Join the two clusters of one class whose union adds the least variation."""
        centroids, counts = found.centroids.copy(), found.counts + TINY
        a, b = np.nonzero(np.triu(classes == classes[:, None], 1))
        pull = counts[b] / (counts[a] + counts[b])
        gaps = centroids[b] - centroids[a]
        best = (counts[a] * pull * (gaps**2).sum(axis=1)).argmin()
        centroids[a[best]] += pull[best] * gaps[best]
        return self.fit(found.x, np.delete(centroids, b[best], axis=0))
