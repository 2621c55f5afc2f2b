"""Clusters appear within the slots that the model was made with. Unknown samples form groups."""

from slayer_edge.core.belief import squared_distance
from slayer_edge.core.defaults import FREE_AT, GROUP_SAMPLES, LEAST_SHARE
from slayer_edge.core.kmeans import refresh_shape
from slayer_edge.core.records import FREE, NEW_CLASS, UNNAMED, Cluster, Memory
from slayer_edge.core.view import squared_leftover


def count_clusters(m: Memory, owner: int) -> int:
    count = 0
    for k in range(m.stream.top):
        count += m.clusters[k].owner == owner
    return count


def retire(m: Memory, k: int) -> None:
    m.clusters[k].owner = FREE
    m.clusters[k].part = m.clusters[k].count = 0.0
    m.fits[k].likelihood = m.fits[k].weight = 0.0
    if m.stream.forming == k:
        m.stream.forming = FREE


def spare_slot(m: Memory, owner: int) -> int:
    """A free slot, or that of the least used group. For a class, also of a cluster with kin."""
    slot = FREE
    least = 1e30
    for k in range(m.slots):
        cluster = m.clusters[k]
        if cluster.owner == FREE:
            m.stream.top = max(m.stream.top, k + 1)
            return k
        worth = cluster.samples
        if cluster.owner != UNNAMED:
            has_kin = count_clusters(m, cluster.owner) > 1
            worth = worth * 100.0 if has_kin and (owner or worth < GROUP_SAMPLES) else 1e30
        if worth < least:
            least = worth
            slot = k
    return slot


def found(m: Memory, owner: int) -> int:
    """Start a cluster at the current sample, shaped like the likeliest. FREE if none is spare."""
    k = spare_slot(m, owner)
    if k != FREE:
        retire(m, k)
        cluster = m.clusters[k]
        like = m.clusters[m.answer.cluster]
        for i in range(m.directions):
            cluster.shape[i] = cluster.scatter[i] = like.shape[i]
            cluster.velocity[i] = cluster.residuals[i] = cluster.slope[i] = 0.0
        m.fits[k].distance = m.fits[k].excess = 0.0
        m.stream.numbered += 1
        cluster.number = m.stream.numbered
        cluster.owner = cluster.rival = UNNAMED
        cluster.samples = cluster.leeway = cluster.doubt = 1.0
        cluster.coupling = cluster.velocity_doubt = 0.0
        pull(m, cluster, 1.0)
        refresh_shape(m, cluster)
    return k


def adopt(m: Memory, k: int, owner: int) -> None:
    """Put a group to use, as it stands, under a class or under UNNAMED."""
    cluster = m.clusters[k]
    if owner != UNNAMED and not count_clusters(m, owner):
        m.notice.kind = NEW_CLASS
        m.notice.cluster = k
    cluster.owner = owner
    cluster.part = cluster.clarity = 0.5
    cluster.votes = 0.0
    cluster.moved = 0
    for i in range(m.directions):
        cluster.home[i] = cluster.proven[i] = cluster.centre[i]
        cluster.own[i] = 0.0
    for j in range(m.channels):
        cluster.home_leftover[j] = cluster.leftover[j] + m.drift.leftover[j]
    m.classes[owner].prior = max(m.classes[owner].prior, 30.0 * LEAST_SHARE)
    if m.stream.forming == k:
        m.stream.forming = FREE
    refresh_shape(m, cluster)


def pull(m: Memory, cluster: Cluster, part: float) -> None:
    """Move a cluster this part of the way to the current sample."""
    for i in range(m.directions):
        cluster.centre[i] += part * (m.scratch.point[i] - cluster.centre[i])
    for j in range(m.channels):
        change = m.scratch.leftover[j] - m.drift.leftover[j] - cluster.leftover[j]
        cluster.leftover[j] += part * change


def gap_between(m: Memory, cluster: Cluster, other: Cluster) -> float:
    """Squared, in the other's spreads, within the view and outside it."""
    total = squared_distance(m, other, cluster.centre, other.centre)
    for j in range(m.channels):
        total += (cluster.leftover[j] - other.leftover[j]) ** 2 / other.leeway
    return total


def gather(m: Memory) -> None:
    """Give an unknown sample to the group that it fits, or to the one that is forming."""
    k = m.answer.cluster
    if m.clusters[k].owner != UNNAMED or m.fits[k].distance + m.fits[k].excess > m.view.gate:
        k = m.stream.forming
        if k == FREE:
            m.stream.forming = found(m, UNNAMED)
            return
    group = m.clusters[k]
    leftover = squared_leftover(m, group) / m.view.allowance
    distance = squared_distance(m, group, m.scratch.point, group.centre) / m.view.gate
    # Where classes last, misfits in a row are one state, and the first few show how loud it is.
    lost = m.stream.strain > 0.5 and count_clusters(m, UNNAMED) == 1  # and no tight group forms
    in_runs = lost or m.stream.leave < FREE_AT
    in_a_row = in_runs and m.stream.alarm > 0.25 and group.samples < 8.0
    near = max(distance * (1.0 + m.stream.leave), leftover / group.leeway) < 1.0
    if not group.part and (group.rival or not (in_a_row or near)):
        group.samples -= 1.0 - 0.8 * m.stream.leave
        if group.samples < 0.0:
            retire(m, k)
        return
    group.samples += 1.0
    rate = max(1.0 / group.samples, 0.01)
    # Where classes interleave, a group that could swell would swallow its like.
    if in_runs:
        for i in range(m.directions):
            residual = m.scratch.point[i] - group.centre[i]
            group.scatter[i] += rate * ((1.0 - rate) * residual * residual - group.scatter[i])
            group.shape[i] = max(group.scatter[i], group.shape[i] * (1.0 - 0.3 * rate), 0.01)
        group.leeway = max(group.leeway + rate * (8.0 * leftover - group.leeway), 1.0)
    group.doubt = rate
    pull(m, group, rate)
    refresh_shape(m, group)
    if not group.part and group.samples >= GROUP_SAMPLES:
        adopt(m, k, UNNAMED)
