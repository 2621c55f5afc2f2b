"""From what a lesson has measured of a cluster to the shape and the trust that it starts with."""

from math import exp, sqrt

from slayer_edge.core.defaults import CLASS_ROOM, FEW_ROWS, FIRST_DOUBT, HUGE, LARGEST_EXPONENT
from slayer_edge.core.kmeans import refresh_shape
from slayer_edge.core.records import PUPIL, UNNAMED, Cluster, Memory

IDLE_SHAPE = 0.1  # in a direction that is not in use, the same for all so that it favours none
ERROR_SLOPE = 0.85  # of a logistic curve that is near the Gaussian's, with longer tails


def count_classes(m: Memory) -> int:
    """Those that have a cluster."""
    count = 0
    for c in range(1, m.stream.class_top):
        for k in range(m.stream.top):
            if m.clusters[k].owner == c:
                count += 1
                break
    return count


def gap_to(m: Memory, cluster: Cluster, other: Cluster) -> float:
    """Squared, in the spreads that the two have shown."""
    total = 0.0
    for i in range(m.directions):
        gap = cluster.centre[i] - other.centre[i]
        total += 2.0 * gap * gap / (cluster.scatter[i] + other.scatter[i])
    return total


def nearest_rival(m: Memory, cluster: Cluster) -> float:
    """The least `gap_to` a cluster of another class."""
    least = HUGE
    for k in range(m.stream.top):
        if UNNAMED < m.clusters[k].owner != cluster.owner:
            least = min(least, gap_to(m, cluster, m.clusters[k]))
    return least


def error_at(gap: float) -> float:
    """The share of samples that lie nearer to a rival at this squared gap."""
    return 1.0 / (1.0 + exp(min(ERROR_SLOPE * sqrt(gap), LARGEST_EXPONENT)))


def shape_pupils(m: Memory, used: int) -> None:
    """In the first `used` directions. On a blank node each class is a pupil, as its view is new."""
    prior = 1.0 / count_classes(m)
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.owner > UNNAMED:
            known = m.classes[cluster.owner]
            clarity = 1.0 - error_at(nearest_rival(m, cluster))
            cluster.clarity = min(cluster.clarity, clarity)
            if known.standing == PUPIL or m.blank:
                known.prior = known.share = prior
                cluster.clarity = clarity
                shape_pupil(m, cluster, used)


def shape_pupil(m: Memory, cluster: Cluster, used: int) -> None:
    """However quiet a class was, it may stray a small part of the way to the next."""
    way = 0.0
    for k in range(m.stream.top):
        other = m.clusters[k]
        if UNNAMED < other.owner != cluster.owner:
            total = 0.0
            for i in range(m.directions):
                total += (cluster.centre[i] - other.centre[i]) ** 2
            way = min(way, total) if way else total
    widening = 1.0 + FEW_ROWS * m.view.colour / cluster.samples
    for i in range(m.directions):
        cluster.shape[i] = IDLE_SHAPE
        if i < used:
            cluster.shape[i] = cluster.scatter[i] * widening + CLASS_ROOM * CLASS_ROOM * way
        cluster.home[i] = cluster.proven[i] = cluster.centre[i]
        cluster.own[i] = cluster.velocity[i] = cluster.slope[i] = cluster.residuals[i] = 0.0
    cluster.doubt = FIRST_DOUBT
    cluster.count = cluster.coupling = cluster.velocity_doubt = 0.0
    cluster.moved = 0
    refresh_shape(m, cluster)
