"""Move the clusters after a mini-batch: first all together, then each by what is left over."""

from math import sqrt

from slayer_edge.core.defaults import (
    ACCELERATION,
    CARRIED,
    CHANCE_SPEED,
    INTERLEAVED,
    MOMENTUM,
    OWN_DRIFT,
    OWN_DRIFT_FREE,
    SEEN,
    SHARED_DRIFT,
    STRAIN_TETHER,
    TETHER,
    TINY,
    UNSEEN_DOUBT,
)
from slayer_edge.core.records import UNNAMED, Cluster, Memory


def move(m: Memory) -> None:
    size = share_motion(m)
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.owner > UNNAMED:
            # What is a small drift for a loud class could carry a quiet one out of its place.
            carried = 1.0 if cluster.count > 1.0 else min(CARRIED * sqrt(cluster.size / size), 1.0)
            move_cluster(m, cluster, carried)


def share_motion(m: Memory) -> float:
    """A Kalman filter for the shared position. Returns the size of the clusters that moved it."""
    shift = m.scratch.work
    for i in range(m.directions):
        shift[i] = 0.0
    evidence = total = TINY * TINY
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.count:
            precision = 1.0 / (m.view.colour / cluster.count + cluster.doubt)
            evidence += precision
            total += precision / cluster.size
            for i in range(m.directions):
                shift[i] += precision * cluster.residuals[i] / (cluster.size * cluster.count)
    doubt = min(m.drift.doubt + m.batch * SHARED_DRIFT * SHARED_DRIFT, 1.0)
    m.drift.doubt = doubt / (1.0 + doubt * evidence)
    for i in range(m.directions):
        shift[i] *= m.drift.doubt * evidence / total
    return evidence / total


def move_cluster(m: Memory, cluster: Cluster, carried: float) -> None:
    """A constant-velocity Kalman filter, with one 2x2 covariance for all directions."""
    freedom = m.stream.freedom
    count = cluster.count + TINY
    unseen = 1.0 / (1.0 + SEEN * count / m.batch)
    noise = m.view.colour / count
    gain = cluster.doubt / (cluster.doubt + noise)
    velocity_gain = cluster.coupling / (cluster.doubt + noise)
    keep = min(freedom / INTERLEAVED, 1.0) * (1.0 - unseen * m.batch / MOMENTUM)
    # While samples fit nothing, even a class that is not seen gives up the drift that was its own.
    tether = (1.0 - freedom) * (count + STRAIN_TETHER * m.batch * m.stream.strain) / TETHER
    squared_shift = 0.0
    for i in range(m.directions):
        shift = carried * m.scratch.work[i]
        innovation = cluster.residuals[i] / count - shift
        velocity = cluster.velocity[i] + velocity_gain * innovation
        own = gain * innovation + velocity - tether * cluster.own[i]
        cluster.centre[i] += shift + own
        cluster.own[i] += (1.0 - freedom) * own
        cluster.velocity[i] = keep * velocity
        squared_shift += shift * shift

    # The update, as K R in place of P - K P, which cancels in single precision. Then the forecast.
    velocity_doubt = cluster.velocity_doubt - velocity_gain * cluster.coupling
    coupling = velocity_gain * noise
    drift = OWN_DRIFT + freedom * (OWN_DRIFT_FREE - OWN_DRIFT)
    doubt = gain * noise + 2.0 * coupling + velocity_doubt + m.batch * drift * drift
    cluster.doubt = min(doubt + unseen * UNSEEN_DOUBT * squared_shift / cluster.size, 1.0)
    cluster.coupling = keep * (coupling + velocity_doubt)
    change = freedom * ACCELERATION * m.batch
    cluster.velocity_doubt = keep * keep * velocity_doubt + (1.0 - unseen) * m.batch * change**2


def forecast(m: Memory) -> None:
    """Carry each cluster one sample further, by the part of its velocity that is no chance."""
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        speed = TINY * TINY
        for i in range(m.directions):
            speed += cluster.velocity[i] * cluster.velocity[i]
        chance = CHANCE_SPEED * m.directions * cluster.velocity_doubt * cluster.size
        for i in range(m.directions):
            cluster.centre[i] += cluster.velocity[i] / m.batch * speed / (speed + chance)
