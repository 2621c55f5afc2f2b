"""Each cluster by channel: where it reads, with what noise, and whether the stream has left it.

In the view a cluster has room for drift, which is also room for faults. Here it has none.
Gaps are in the cluster's own noise.
"""

from slayer_edge.core.defaults import (
    DEAD,
    DEVIATION_MEMORY,
    HOLD2,
    NOISE_MEMORY,
    NOISE_OVER_GAP,
    ORDINARY,
    ROOM,
    STEP,
    STRIDE,
    USUAL_MEMORY,
)
from slayer_edge.core.records import ALIKE, ONE_CLASS, RELIED_ON, Cluster, Memory


def room_in(cluster: Cluster, j: int) -> float:
    """An absent class may have drifted a few times as far as the others did, and no further."""
    return ROOM * max(abs(cluster.missed[j]) - cluster.noise[j], 0.0)


def gap_in(m: Memory, cluster: Cluster, j: int) -> float:
    """A channel may read as it has lately, or as it did at first: faults come to an end."""
    gap = m.stream.values[j] - cluster.usual[j]
    room = room_in(cluster, j)
    gap -= min(max(gap, -room), room)
    at_first = m.stream.values[j] - cluster.first[j]
    if abs(gap) > max(ORDINARY * cluster.noise[j], abs(at_first)):
        gap = at_first
    return gap / cluster.noise[j]


def excess(m: Memory, cluster: Cluster) -> float:
    """The squared part of the current sample's gaps that is past the limits."""
    total = 0.0
    for j in range(m.channels):
        over = max(abs(gap_in(m, cluster, j)) - (1.0 - HOLD2) * m.view.limit[j], 0.0)
        total += over * over
    return total


def check_channels(m: Memory, cluster: Cluster, settling: bool) -> float:
    """The squared gap in the channels that are past their limits; 0 if the sample is not odd.

    One sample must be far out to count. A small gap counts when it keeps coming.
    """
    total = 0.0
    for j in range(m.channels):
        limit = m.view.limit[j]
        gap = gap_in(m, cluster, j)
        # Where classes interleave, the sample before says nothing of this one.
        lasting = min(max(gap, -limit - STEP), limit + STEP) * (1.0 - m.stream.freedom)
        m.stream.deviation[j] += (lasting - m.stream.deviation[j] + 1e-9) / DEVIATION_MEMORY
        size = max(abs(m.stream.deviation[j]), abs(gap) - ORDINARY - 1.0)
        if size > limit * (1.0 - HOLD2 * m.stream.alarm):
            total += 0.01 if settling and m.view.role[j] == RELIED_ON else size * size
    return total


def follow_channels(m: Memory, cluster: Cluster, calm: bool) -> None:
    """A channel that may wander is always followed, but a wild reading only slowly."""
    rate = STRIDE / USUAL_MEMORY
    for j in range(m.channels):
        wanders = m.view.role[j] > ALIKE and m.view.still != ONE_CLASS
        if wanders or (calm and m.stream.follows):
            reach = m.view.limit[j] + ORDINARY
            news = min(max(gap_in(m, cluster, j), -reach), reach) * cluster.noise[j]
            change = m.stream.values[j] - cluster.usual[j] if calm else news
            if abs(cluster.missed[j]) < cluster.noise[j]:
                gap = min(abs(change), abs(news))
                follow_noise(m, cluster, j, gap, STRIDE / NOISE_MEMORY)
            cluster.usual[j] += rate * change
            cluster.missed[j] -= rate * (cluster.missed[j] - 1e-9)
            m.drift.shown[j] += rate * news
            if abs(m.drift.shown[j]) > DEAD * cluster.noise[j]:
                for k in range(m.stream.top):
                    if m.clusters[k].number != cluster.number:
                        m.clusters[k].missed[j] += m.drift.shown[j]
                m.drift.shown[j] = 0.0


def follow_noise(m: Memory, cluster: Cluster, j: int, change: float, rate: float) -> None:
    noise = cluster.noise[j] + rate * (NOISE_OVER_GAP * abs(change) - cluster.noise[j])
    cluster.noise[j] = max(noise, m.view.least_noise[j])


def is_apart(m: Memory, cluster: Cluster, other: Cluster) -> bool:
    """Whether the cluster's samples would be odd for the other."""
    for j in range(m.channels):
        gap = abs(cluster.usual[j] - other.usual[j]) - room_in(other, j)
        if gap > (1.0 - HOLD2) * m.view.limit[j] * other.noise[j]:
            return True
    return False
