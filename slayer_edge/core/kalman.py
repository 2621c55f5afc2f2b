"""Move the clusters after a mini-batch: first all together, then each by what is left over."""

from math import sqrt

from slayer_edge.core.defaults import (
    ACCELERATION,
    FASTEST_DRIFT,
    MOMENTUM,
    MOST_DOUBT,
    OWN_DRIFT,
    OWN_DRIFT_FREE,
    SHARED_DRIFT,
    SHARED_DRIFT_FREE,
    TETHER,
    UNSEEN_DOUBT,
    X_DOUBTSEEN,
)
from slayer_edge.core.records import FREE, Cluster, Memory


def move(m: Memory) -> None:
    size = share_motion(m)
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.owner != FREE:
            # What is a small drift for a loud class could carry a quiet one out of its place.
            carried = 1.0 if cluster.count > 1.0 else min(3.0 * sqrt(cluster.size / size), 1.0)
            move_cluster(m, cluster, carried)


def share_motion(m: Memory) -> float:
    """Set the shared shift and speed. Returns the size of the clusters that showed them."""
    shift = m.scratch.shift
    speed = m.scratch.speed
    for i in range(m.directions):
        shift[i] = speed[i] = 0.0
    evidence = total = 1e-12
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.count:
            precision = 1.0 / (m.view.colour / cluster.count + cluster.doubt)
            weight = precision / cluster.size
            evidence += precision
            total += weight
            for i in range(m.directions):
                shift[i] += weight * cluster.residuals[i] / cluster.count
                speed[i] += weight * cluster.velocity[i]
    freedom = m.stream.freedom
    drift = SHARED_DRIFT + freedom * (SHARED_DRIFT_FREE - SHARED_DRIFT)
    doubt = min(m.drift.doubt + m.batch * drift * drift, MOST_DOUBT)
    m.drift.doubt = doubt / (1.0 + doubt * evidence)
    gain = m.drift.doubt * evidence / total
    squared = 1e-30
    for i in range(m.directions):
        squared += (gain * shift[i]) ** 2
    size = evidence / total
    gain *= min((m.batch * FASTEST_DRIFT + freedom) * sqrt(size / squared), 1.0)
    for i in range(m.directions):
        shift[i] *= gain
        speed[i] /= total
    return size


def move_cluster(m: Memory, cluster: Cluster, carried: float) -> None:
    """A constant-velocity Kalman filter, with one 2x2 covariance for all directions."""
    freedom = m.stream.freedom
    count = cluster.count + 1e-9
    seen = count / (count + X_DOUBTSEEN * m.batch)
    noise = m.view.colour / count
    gain = cluster.doubt / (cluster.doubt + noise)
    velocity_gain = cluster.coupling / (cluster.doubt + noise)
    keep = 1.0 - m.batch / MOMENTUM
    keep *= min(2.0 * freedom, 1.0)
    tether = (1.0 - freedom) * count / TETHER
    unseen = 0.0
    for i in range(m.directions):
        shift = carried * m.scratch.shift[i]
        innovation = cluster.residuals[i] / count - shift
        # A cluster that is not seen takes on the motion of those that are.
        velocity = cluster.velocity[i] + velocity_gain * innovation
        velocity += 0.2 * (1.0 - seen) ** 4 * (m.scratch.speed[i] - velocity)
        own = gain * innovation + velocity - tether * cluster.own[i]
        cluster.centre[i] += shift + own
        cluster.own[i] += (1.0 - freedom) * own
        cluster.velocity[i] = keep * velocity
        cluster.residuals[i] = 0.0
        unseen += shift * shift

    # The update, as K R in place of P - K P, which cancels in single precision. Then the forecast.
    velocity_doubt = cluster.velocity_doubt - velocity_gain * cluster.coupling
    coupling = velocity_gain * noise
    drift = OWN_DRIFT + freedom * (OWN_DRIFT_FREE - OWN_DRIFT)
    doubt = gain * noise + 2.0 * coupling + velocity_doubt + m.batch * drift * drift
    doubt += (1.0 - seen) * UNSEEN_DOUBT * unseen / cluster.size
    cluster.doubt = min(doubt, MOST_DOUBT)
    cluster.coupling = keep * (coupling + velocity_doubt)
    change = freedom * ACCELERATION * m.batch
    cluster.velocity_doubt = keep * keep * velocity_doubt + seen * m.batch * change * change
