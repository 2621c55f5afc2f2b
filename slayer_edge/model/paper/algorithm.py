"""The paper's Algorithm 1, batch by batch. Line numbers are the paper's.

Samples are in units of within-class spread. Classes count from 1, and 0 is "no label".
"""

import numpy as np

from slayer_edge.compiler import engine
from slayer_edge.model.paper import kernels
from slayer_edge.model.paper.kmeans import TINY, Clustering, KMeans
from slayer_edge.model.paper.settings import (
    ACCELERATION_NOISE,
    EPSILON,
    FIRST_COVARIANCE,
    FORGETTING,
    MINI_BATCHES,
    MOST_MEMORY,
    PURER,
    VOTE_MEMORY,
)
from slayer_edge.profiles import Profile


def cluster_type(width: int, classes: int) -> np.dtype:
    """All that is known of one cluster."""
    return np.dtype(
        [
            ("votes", "<f4", classes + 1),  # recent labels of each class
            ("alpha", "<f4"),  # the forgetting factor of its class
            ("count", "<f4"),  # N, in the last mini-batch
            ("centroid", "<f4", (width,)),  # in the last mini-batch, corrected by equation 2
            ("log_density", "<f4"),  # in the last batch
            ("radius", "<f4"),
            ("position", "<f4", (width,)),  # the Kalman filter's
            ("velocity", "<f4", (width,)),
            ("covariance", "<f4", 3),
        ]
    )


def labels(clusters: np.ndarray) -> np.ndarray:
    """Line 4: the majority class of each cluster."""
    return clusters["votes"].argmax(axis=1)


def forecast(clusters: np.ndarray) -> np.ndarray:
    """Line 19: where the centroids will be in the middle of the next batch."""
    return clusters["position"] + clusters["velocity"].astype(float) * (MINI_BATCHES + 1) / 2


def forgetting(classes: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """Equation 3: for each cluster, a factor inverse to the mean step of its class's centroids."""
    mean_step = np.bincount(classes, moved)[classes] / np.bincount(classes)[classes]
    return np.minimum(FORGETTING / (mean_step + TINY), MOST_MEMORY)


def corrected(before: np.ndarray, centroids: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Equation 2: blend each centroid with that of the cluster `before` that it maps to."""
    old = before["alpha"] * before["count"]
    new = (1 - before["alpha"]) * counts
    return centroids + (old / (old + new + TINY))[:, None] * (before["centroid"] - centroids)


def vote(clusters: np.ndarray, member: np.ndarray, y: np.ndarray) -> None:
    """Count the labels among the samples toward the majority of their clusters."""
    member, y = member[y > 0], y[y > 0]
    clusters["votes"] *= VOTE_MEMORY ** np.bincount(member, minlength=len(clusters))[:, None]
    np.add.at(clusters["votes"], (member, y), 1)


class Algorithm:
    """Makes and updates an array of clusters. It keeps no state of its own."""

    def __init__(self, profile: Profile, most: int) -> None:
        self.kmeans = KMeans(profile)
        self._filter = engine.kernel(kernels.filter_centroids, profile)
        self._most = most

    def start(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Lines 1 to 4: cluster the labelled samples, with at least one cluster for each class."""
        present = np.unique(y)
        means = np.array([x[y == c].mean(axis=0) for c in present])
        found = self.kmeans.elbow(x, means, present, self._most)
        while len(found.centroids) < self._most:
            more = self.kmeans.one_more(found)
            if _impurity(found, y) - _impurity(more, y) < PURER:
                break
            found = more
        clusters = _described(found, y, self._most)
        if len(set(labels(clusters))) == len(present):
            return clusters
        # Some class is the majority nowhere. Its mean is the best that one centroid can do.
        member = np.searchsorted(present, y)
        squared = ((x - means[member]) ** 2).sum(axis=1)
        return _described(Clustering(x, means, member, squared), y, self._most)

    def learn(self, clusters: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, bool]:
        """Lines 7 to 20. Returns the new clusters, and whether the densities changed."""
        expected = forecast(clusters)
        found = self.kmeans.elbow(x, expected, labels(clusters), self._most)  # line 7
        omega = self.kmeans.nearest(found.centroids, expected)  # line 8
        log_densities = found.log_densities
        change = np.abs(log_densities - clusters["log_density"][omega]).max() > EPSILON * x.shape[1]
        if len(omega) != len(clusters):
            change = True
            clusters = clusters[omega]
            for place in ("position", "centroid"):
                clusters[place] += found.centroids - expected[omega]
        else:
            clusters = clusters.copy()
        clusters["log_density"], clusters["radius"] = log_densities, found.radii
        if change:  # line 15
            clusters["alpha"] = 0
        for b in range(MINI_BATCHES):  # lines 9 and 10
            rows = slice(b * len(x) // MINI_BATCHES, (b + 1) * len(x) // MINI_BATCHES)
            clusters = self._follow(clusters, x[rows], y[rows], forget=bool(change))
        return clusters, bool(change)

    def _follow(
        self, clusters: np.ndarray, x: np.ndarray, y: np.ndarray, forget: bool
    ) -> np.ndarray:
        """One mini-batch."""
        expected = clusters["position"].astype(float) + clusters["velocity"]
        found = self.kmeans.fit(x, expected)  # line 11
        mapping = self.kmeans.nearest(found.centroids, expected)  # line 12
        clusters, position, counts = clusters[mapping], expected[mapping], found.counts
        # Where two clusters map to one, neither is where that one was, so both start afresh.
        twins = np.bincount(mapping)[mapping] > 1
        position[twins] = clusters["centroid"][twins] = found.centroids[twins]
        if y.any():
            vote(clusters, found.member, y)
        moved = np.linalg.norm(found.centroids - clusters["centroid"], axis=1)
        centroids = corrected(clusters, found.centroids, counts)  # line 13
        if not forget:  # line 17
            clusters["alpha"] = forgetting(labels(clusters), moved)
        covariances, velocity = clusters["covariance"].flatten(), clusters["velocity"].astype(float)
        self._filter(covariances, position, velocity, centroids, counts, ACCELERATION_NOISE)
        clusters["covariance"] = covariances.reshape(-1, 3)
        clusters["position"], clusters["velocity"] = position, velocity
        clusters["centroid"], clusters["count"] = centroids, counts
        return clusters


def _described(found: Clustering, y: np.ndarray, classes: int) -> np.ndarray:
    clusters = np.zeros(len(found.centroids), cluster_type(found.x.shape[1], classes))
    clusters["centroid"] = clusters["position"] = found.centroids
    clusters["log_density"], clusters["radius"] = found.log_densities, found.radii
    clusters["count"] = found.counts / MINI_BATCHES
    clusters["covariance"] = FIRST_COVARIANCE
    vote(clusters, found.member, y)
    return clusters[found.counts > 0]


def _impurity(found: Clustering, y: np.ndarray) -> float:
    """The share of the samples that are not of their cluster's majority class."""
    return 1 - sum(np.bincount(y[found.member == k]).max() for k in set(found.member)) / len(y)
