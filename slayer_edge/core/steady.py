"""Each cluster by channel: where it reads, with what noise, and whether the stream has left it.

In the view a cluster has room for drift, which is also room for faults. Here it has none.
"""

from slayer_edge.core.defaults import (
    HOLD,
    NOISE_MEMORY,
    NOISE_OVER_GAP,
    ORDINARY,
    ROOM,
    SHOWN,
    STRIDE,
    TINY,
    USUAL_MEMORY,
)
from slayer_edge.core.records import ALIKE, Cluster, Memory
from slayer_edge.core.view import squared_distance


def room_in(cluster: Cluster, j: int) -> float:
    """An absent class may have drifted a few times as far as the others did, and no further."""
    return ROOM * max(abs(cluster.missed[j]) - cluster.noise[j], 0.0)


def gap_in(m: Memory, cluster: Cluster, j: int) -> float:
    """In the cluster's noise. A channel may also read as at first: faults come to an end."""
    gap = m.stream.values[j] - cluster.usual[j]
    if abs(cluster.missed[j]) > cluster.noise[j]:
        room = room_in(cluster, j)
        gap -= min(max(gap, -room), room)
    gap /= cluster.noise[j]
    if abs(gap) > ORDINARY:
        at_first = (m.stream.values[j] - cluster.first[j]) / cluster.noise[j]
        if abs(at_first) < abs(gap):
            gap = at_first
    return gap


def excess(m: Memory, cluster: Cluster) -> float:
    """The squared part of the current sample's gaps that noise hardly explains."""
    total = 0.0
    for j in range(m.channels):
        over = max(abs(gap_in(m, cluster, j)) - HOLD * m.view.limit[j], 0.0)
        total += over * over * (m.view.role[j] <= ALIKE)
    return total


def misfit(m: Memory, k: int) -> float:
    """The current sample's squared distance from a cluster, in the view and by channel."""
    cluster = m.clusters[k]
    return squared_distance(m, cluster, m.scratch.point, cluster.centre) + excess(m, cluster)


def is_apart(m: Memory, cluster: Cluster, other: Cluster) -> bool:
    """Whether a step from the other to this cluster would go on being odd."""
    for j in range(m.channels):
        gap = abs(cluster.usual[j] - other.usual[j]) - room_in(other, j)
        if gap > HOLD * m.view.limit[j] * other.noise[j] and m.view.role[j] <= ALIKE:
            return True
    return False


def follow_channels(m: Memory, cluster: Cluster, calm: bool) -> None:
    """A channel that may wander is always followed, but a wild reading only slowly."""
    rate = STRIDE / USUAL_MEMORY
    for j in range(m.channels):
        if m.view.role[j] > ALIKE or (calm and m.stream.follows):
            reach = m.view.limit[j] + ORDINARY
            news = min(max(gap_in(m, cluster, j), -reach), reach) * cluster.noise[j]
            if abs(cluster.missed[j]) < cluster.noise[j]:
                follow_noise(m, cluster, j, news, STRIDE / NOISE_MEMORY)
            cluster.usual[j] += rate * (m.stream.values[j] - cluster.usual[j] if calm else news)
            cluster.missed[j] += rate * (TINY - cluster.missed[j])
            m.drift.shown[j] += rate * news
            if abs(m.drift.shown[j]) > SHOWN * cluster.noise[j]:
                for k in range(m.stream.top):
                    if m.clusters[k].number != cluster.number:
                        m.clusters[k].missed[j] += m.drift.shown[j]
                m.drift.shown[j] = 0.0


def follow_noise(m: Memory, cluster: Cluster, j: int, gap: float, rate: float) -> None:
    noise = cluster.noise[j] + rate * (NOISE_OVER_GAP * abs(gap) - cluster.noise[j])
    cluster.noise[j] = max(noise, m.view.least_noise[j])
