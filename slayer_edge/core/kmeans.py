"""Soft mini-batch K-means. Of the samples, only sums and running means are kept."""

from math import sqrt

from slayer_edge.core.defaults import (
    FREE_AT,
    FREE_FROM,
    LEAST_SHARE,
    LOUDEST,
    LOUDNESS_MEMORY,
    SHAPE_MEMORY,
    SHARE_MEMORY,
    STRIDE,
    TAILS,
    TAILS_FREE,
    X_STRANGE,
    X_STRAY,
)
from slayer_edge.core.records import UNNAMED, Cluster, Memory


def absorb(m: Memory) -> None:
    """Share the current sample among the named clusters."""
    twice = 2.0 * m.stream.power
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        fit = m.fits[k]
        if fit.weight > 0.02 and cluster.owner != UNNAMED:
            # Under Student's density, the farther a sample lies the less it pulls.
            weight = fit.weight * twice / (twice - m.directions + fit.distance)
            rate = fit.weight / SHAPE_MEMORY
            if fit.distance > m.view.gate:
                weight *= X_STRAY * m.view.gate / fit.distance
                rate = 0.0
            elif m.answer.unknown:
                weight *= X_STRANGE
            cluster.count += weight
            for i in range(m.directions):
                residual = m.scratch.point[i] - cluster.centre[i]
                cluster.residuals[i] += weight * residual
                cluster.scatter[i] += rate * (residual * residual - cluster.scatter[i] + 1e-12)


def follow_loudness(m: Memory) -> None:
    """One factor widens every cluster alike, so that none can grow over its neighbours."""
    ratio = m.fits[m.answer.cluster].distance / m.directions
    loudness = m.drift.loudness * (1.0 + (ratio - 1.0) * STRIDE / LOUDNESS_MEMORY)
    m.drift.loudness = min(max(loudness, 1.0), LOUDEST)


def refresh_shape(m: Memory, cluster: Cluster) -> None:
    """Set the variances in use. Only a free cluster takes on the shape of its samples."""
    freedom = m.stream.freedom
    size = 0.0
    peak = cluster.part
    for i in range(m.directions):
        variance = cluster.shape[i] * m.drift.loudness
        variance += freedom * (max(cluster.scatter[i], 0.3 * cluster.shape[i]) - variance)
        size += variance
        cluster.precision[i] = 1.0 / (variance * (1.0 + cluster.doubt))
        peak *= sqrt(cluster.precision[i])
    cluster.size = size / m.directions
    cluster.peak = min(peak, 1e12)


def refresh_priors(m: Memory) -> None:
    """Set the freedom that the stream has earned, and how common each class and cluster is."""
    freedom = min(max((m.stream.leave - FREE_FROM) / (FREE_AT - FREE_FROM), 0.0), 1.0)
    m.stream.freedom = freedom
    m.stream.power = int(0.5 * (TAILS + freedom * (TAILS_FREE - TAILS) + m.directions + 1))
    # A class that sits out a long run is no less likely to come next, so shares need freedom too.
    rate = freedom * m.stream.follows / SHARE_MEMORY
    for c in range(m.stream.class_top):
        count = parts = 0.0
        for k in range(m.stream.top):
            cluster = m.clusters[k]
            if cluster.owner == c and cluster.part:
                cluster.part += 2.0 * rate * cluster.count
                count += cluster.count
                parts += cluster.part
        for k in range(m.stream.top):
            cluster = m.clusters[k]
            if cluster.owner == c and cluster.part:
                cluster.part = max(cluster.part / parts, LEAST_SHARE)
        known = m.classes[c]
        known.prior = max(known.prior + rate * (count - m.batch * known.prior), LEAST_SHARE)
        known.unlabelled += m.batch
