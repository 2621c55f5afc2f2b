"""Soft mini-batch K-means. Of the samples, only sums and running means are kept."""

from math import sqrt

from slayer_edge.core.defaults import (
    FREE_AT,
    FREE_FROM,
    LARGEST_VALUE,
    LEAST_SHARE,
    LEAST_WEIGHT,
    LONG_MEMORY,
    LOUDEST,
    MOST_STRAIN,
    PART_PACE,
    PRESENT,
    SHAPE_MEMORY,
    SHARE_MEMORY,
    SLOPE_MEMORY,
    SLOPE_PACE,
    STRAY_PULL,
    STRIDE,
    TAILS,
    TAILS_FREE,
    THINNEST,
    TINY,
)
from slayer_edge.core.records import Cluster, Memory
from slayer_edge.core.view import squared_distance


def absorb(m: Memory) -> None:
    """Share the current sample among the named clusters."""
    twice = 2.0 * m.stream.power
    for n in range(m.scratch.listed):
        k = m.fits[n].shortlist
        cluster = m.clusters[k]
        fit = m.fits[k]
        if fit.weight > LEAST_WEIGHT:
            # Under Student's density, the farther a sample lies the less it pulls.
            weight = fit.weight * twice / (twice - m.directions + fit.distance)
            rate = fit.weight * m.stream.follows / SHAPE_MEMORY
            if m.answer.odd:
                weight *= STRAY_PULL * m.view.gate / max(fit.distance, m.view.gate)
                rate = 0.0
            cluster.count += weight
            before = 0.0
            for i in range(m.directions):
                residual = m.scratch.point[i] - cluster.centre[i]
                cluster.residuals[i] += weight * residual
                unexplained = residual - cluster.slope[i] * before
                cluster.scatter[i] += rate * (unexplained * unexplained - cluster.scatter[i] + TINY)
                if i and m.stream.freedom:
                    pull = SLOPE_PACE * rate * m.stream.freedom * cluster.precision[i - 1]
                    cluster.slope[i] += pull * before * unexplained
                before = residual


def forget_batch(m: Memory, cluster: Cluster) -> None:
    cluster.count = 0.0
    for i in range(m.directions):
        cluster.residuals[i] = 0.0


def follow_loudness(m: Memory) -> None:
    """One factor widens every cluster alike, so that none can grow over its neighbours."""
    distance = m.fits[m.answer.cluster].distance
    if m.answer.odd:  # samples that lie to one side are no louder for that
        cluster = m.clusters[m.answer.cluster]
        distance = max(distance - squared_distance(m, cluster, m.stream.mean, cluster.centre), 0.0)
    rate = STRIDE * m.drift.loudness / LONG_MEMORY  # so that it soon comes down from a loud spell
    loudness = m.drift.loudness * (1.0 + (distance / m.directions - 1.0) * rate)
    m.drift.loudness = min(max(loudness, 1.0), LOUDEST)


def refresh_shape(m: Memory, cluster: Cluster) -> None:
    """Set the variances in use. Only a free cluster takes on the shape of its samples."""
    freedom = m.stream.freedom
    size = 0.0
    peak = cluster.part
    for i in range(m.directions):
        variance = cluster.shape[i] * m.drift.loudness
        variance += freedom * (max(cluster.scatter[i], THINNEST * cluster.shape[i]) - variance)
        size += variance
        cluster.slope[i] *= 1.0 - (1.0 - freedom) / SLOPE_MEMORY
        cluster.precision[i] = 1.0 / (variance * (1.0 + cluster.doubt))
        peak *= sqrt(cluster.precision[i])
    cluster.size = size / m.directions
    cluster.peak = min(peak, LARGEST_VALUE * LARGEST_VALUE)


def trust(m: Memory) -> float:
    """From 1 while samples fit, to 0 once many of them are odd."""
    return max(1.0 - m.stream.strain / MOST_STRAIN, 0.0)


def set_freedom(m: Memory, freedom: float) -> None:
    m.stream.freedom = freedom
    m.stream.power = int(0.5 * (TAILS + freedom * (TAILS_FREE - TAILS) + m.directions + 1))


def refresh_priors(m: Memory) -> None:
    """Set the freedom that the stream has earned, and how common each class and cluster is."""
    freedom = min(max((m.stream.leave - FREE_FROM) / (FREE_AT - FREE_FROM), 0.0), 1.0)
    # Classes that are mistaken for each other only seem to interleave.
    freedom *= 0.0 if m.view.confused else trust(m)
    set_freedom(m, freedom)
    # A class that sits out a long run is no less likely to come next, so shares need freedom too.
    rate = freedom * m.stream.follows / SHARE_MEMORY
    for c in range(1, m.stream.class_top):
        count = parts = 0.0
        for k in range(m.stream.top):
            cluster = m.clusters[k]
            if cluster.owner == c:
                cluster.part += PART_PACE * rate * cluster.count
                count += cluster.count
                parts += cluster.part
        for k in range(m.stream.top):
            cluster = m.clusters[k]
            if cluster.owner == c:
                cluster.part = max(cluster.part / parts, LEAST_SHARE)
                if count < PRESENT * m.batch * (1.0 - m.stream.leave / FREE_FROM):
                    # In runs, a class with so few samples is absent: they are its neighbour's.
                    forget_batch(m, cluster)
        known = m.classes[c]
        even = (1.0 - freedom) * m.batch / (m.stream.class_top - 1)
        change = (freedom * count + even - m.batch * known.prior) * m.stream.follows / SHARE_MEMORY
        known.prior = max(known.prior + change, LEAST_SHARE)
        known.unlabelled += m.batch
