"""The density check: split free clusters that stretch, merge those that meet, and find jumps."""

from math import sqrt

from slayer_edge.core.defaults import (
    AGREEMENT_KEPT,
    APART,
    CLEARLY_LONGER,
    INTERLEAVED,
    LONG_MEMORY,
    MOST_KIN,
    SAME_PLACE,
    STARVED,
    STRETCH,
    TWIN_DOUBT,
    TWIN_OFFSET,
    TWIN_SLOPE,
    TWINS,
)
from slayer_edge.core.groups import adopt, count_clusters, found, gap_between, retire
from slayer_edge.core.jumps import follow_jump
from slayer_edge.core.labels import open_class
from slayer_edge.core.opinion import teach_opinion
from slayer_edge.core.records import (
    ESTABLISHED,
    FOUND,
    HEARSAY,
    UNNAMED,
    UNUSED,
    VACANT,
    Cluster,
    Memory,
)
from slayer_edge.core.steady import is_apart
from slayer_edge.core.view import project, squared_distance


def check_density(m: Memory) -> None:
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        cluster.votes *= AGREEMENT_KEPT if cluster.votes < 0.0 else 1.0
        used = cluster.owner > UNNAMED and cluster.samples >= LONG_MEMORY
        if used and m.classes[cluster.owner].standing == HEARSAY:
            m.classes[cluster.owner].standing = ESTABLISHED
        for j in range(m.stream.top):
            if j != k and min(cluster.owner, m.clusters[j].owner) >= UNNAMED:
                merge_if_needless(m, k, m.clusters[j])
        if cluster.owner == UNNAMED and k == m.answer.group:
            if m.answer.unknown and is_untaught(m):
                name_by_itself(m, k)
            elif m.stream.follows and not m.stream.stuck:
                follow_jump(m, cluster)
        elif cluster.owner > UNNAMED and m.stream.freedom > INTERLEAVED and m.stream.follows:
            split_if_stretched(m, k)


def merge_if_needless(m: Memory, k: int, other: Cluster) -> None:
    """A twin joins its kin. A group, hearsay or a starved cluster gives way to a class."""
    cluster = m.clusters[k]
    if cluster.owner == UNNAMED and other.owner > UNNAMED and m.stream.follows:
        take_back(m, cluster, other)
    gap = gap_between(m, cluster, other)
    unproved = cluster.owner == UNNAMED or m.classes[cluster.owner].standing == HEARSAY
    needless = cluster.part < STARVED or (unproved and cluster.owner != other.owner)
    if cluster.owner == other.owner and gap < TWINS * TWINS and cluster.part <= other.part:
        other.part += cluster.part
        other.samples += cluster.samples
        pull = cluster.part / other.part
        for i in range(m.directions):
            other.centre[i] += pull * (cluster.centre[i] - other.centre[i])
        retire(m, k)
    elif gap < APART * APART and other.owner != UNNAMED and needless:
        retire(m, k)


def take_back(m: Memory, group: Cluster, cluster: Cluster) -> None:
    """A group that stands where a cluster was last seen is that one, which others carried off."""
    last_seen = m.scratch.work
    project(m, cluster.usual, last_seen)
    is_there = squared_distance(m, cluster, group.centre, last_seen) < SAME_PLACE * SAME_PLACE
    for k in range(m.stream.top):
        other = m.clusters[k]
        if other.owner > UNNAMED:
            gap = squared_distance(m, other, group.centre, other.centre)
            is_there = is_there and gap >= APART * APART
    if is_there and not is_apart(m, group, cluster):
        for i in range(m.directions):
            cluster.centre[i] = group.centre[i]


def split_if_stretched(m: Memory, slot: int) -> None:
    """The twins start a little apart along the direction that grew most. K-means does the rest."""
    cluster = m.clusters[slot]
    longest = 0
    usual = spread = variance = 0.0
    for i in range(m.directions):
        variance = cluster.scatter[i] + cluster.slope[i] ** 2 * variance
        spread += variance
        usual += cluster.shape[i]
        if cluster.scatter[i] > CLEARLY_LONGER * cluster.scatter[longest]:
            longest = i
    stretched = spread > STRETCH * usual
    room = m.slots - m.stream.top + count_clusters(m, UNUSED) > 1  # one slot is for a new group
    if stretched and room and count_clusters(m, cluster.owner) < MOST_KIN:
        k = found(m, UNNAMED)
        twin = m.clusters[k]
        offset = 0.0
        for i in range(m.directions):
            offset *= cluster.slope[i]
            if i == longest:
                offset = TWIN_OFFSET * sqrt(cluster.scatter[i] * (1.0 - usual / spread))
            cluster.slope[i] *= TWIN_SLOPE
            twin.slope[i] = cluster.slope[i]
            twin.centre[i] = cluster.centre[i] + offset
            cluster.centre[i] -= offset
            twin.velocity[i] = cluster.velocity[i]
            twin.shape[i] = cluster.shape[i]
            twin.scatter[i] = cluster.scatter[i] = min(cluster.scatter[i], cluster.shape[i])
        for j in range(m.channels):
            twin.usual[j] = cluster.usual[j]
            twin.noise[j] = cluster.noise[j]
        if m.senses:
            teach_opinion(m, k, slot, 0.0)
        twin.doubt = cluster.doubt = TWIN_DOUBT
        adopt(m, k, cluster.owner)
        twin.part = cluster.part = cluster.part / 2.0
        for i in range(m.directions):
            twin.home[i] = cluster.home[i]


def is_untaught(m: Memory) -> bool:
    """Until a label comes, new groups become classes by themselves."""
    most = VACANT
    for c in range(m.stream.class_top):
        most = max(most, m.classes[c].standing)
    return most == FOUND


def name_by_itself(m: Memory, k: int) -> None:
    c = open_class(m)
    if c:
        m.classes[c].standing = FOUND
        adopt(m, k, c)
