"""The density check: split free clusters that stretch, merge those that meet, and find jumps."""

from math import sqrt

from slayer_edge.core.belief import squared_distance
from slayer_edge.core.defaults import (
    APART,
    LEAST_SHARE,
    LONG_MEMORY,
    ROOM,
    SAME_PLACE,
    STRETCH,
    TWINS,
    UNEVEN,
)
from slayer_edge.core.groups import adopt, count_clusters, found, gap_between, retire
from slayer_edge.core.labels import open_class
from slayer_edge.core.records import (
    ESTABLISHED,
    FOUND,
    HEARSAY,
    JUMPED,
    NOWHERE,
    UNNAMED,
    UNUSED,
    Cluster,
    Memory,
)


def check_density(m: Memory) -> None:
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        cluster.votes *= 0.7 if cluster.votes < 0.0 else 1.0
        used = cluster.owner > UNNAMED and cluster.samples >= LONG_MEMORY
        if used and m.classes[cluster.owner].standing == HEARSAY:
            m.classes[cluster.owner].standing = ESTABLISHED
        for j in range(m.stream.top):
            if j != k and min(cluster.owner, m.clusters[j].owner) >= UNNAMED:
                merge_if_needless(m, k, m.clusters[j])
        if cluster.owner == UNNAMED and k == m.answer.group:
            if m.stream.untaught and m.answer.unknown:
                name_by_itself(m, k)
            elif m.stream.follows and not m.stream.stuck:
                follow_jump(m, cluster)
        elif cluster.owner > UNNAMED and m.stream.freedom > 0.5 and m.stream.follows:
            split_if_stretched(m, cluster)


def merge_if_needless(m: Memory, k: int, other: Cluster) -> None:
    """A twin joins its kin. A group, hearsay or a starved cluster gives way to a class."""
    cluster = m.clusters[k]
    gap = gap_between(m, cluster, other)
    unproved = cluster.owner == UNNAMED or m.classes[cluster.owner].standing == HEARSAY
    needless = cluster.part < 2.0 * LEAST_SHARE or (unproved and cluster.owner != other.owner)
    if cluster.owner == other.owner and gap < TWINS * TWINS and cluster.part <= other.part:
        other.part += cluster.part
        other.samples += cluster.samples
        pull = cluster.part / other.part
        for i in range(m.directions):
            other.centre[i] += pull * (cluster.centre[i] - other.centre[i])
        retire(m, k)
    elif gap < APART * APART and other.owner != UNNAMED and needless:
        retire(m, k)


def split_if_stretched(m: Memory, cluster: Cluster) -> None:
    """The twins start a little apart along the direction that grew most. K-means does the rest."""
    longest = 0
    usual = spread = variance = 0.0
    for i in range(m.directions):
        variance = cluster.scatter[i] + cluster.slope[i] ** 2 * variance
        spread += variance
        usual += cluster.shape[i]
        if cluster.scatter[i] > 1.3 * cluster.scatter[longest]:
            longest = i
    stretched = spread > STRETCH * usual
    room = m.slots - m.stream.top + count_clusters(m, UNUSED) > 1  # one slot is for a new group
    if stretched and room and count_clusters(m, cluster.owner) < 4:
        k = found(m, UNNAMED)
        twin = m.clusters[k]
        offset = 0.0
        for i in range(m.directions):
            offset *= cluster.slope[i]
            if i == longest:
                offset = 0.85 * sqrt(cluster.scatter[i] * (1.0 - usual / spread))
            cluster.slope[i] *= 0.25
            twin.slope[i] = cluster.slope[i]
            twin.centre[i] = cluster.centre[i] + offset
            cluster.centre[i] -= offset
            twin.velocity[i] = cluster.velocity[i]
            twin.shape[i] = cluster.shape[i]
            twin.scatter[i] = cluster.scatter[i] = min(cluster.scatter[i], cluster.shape[i])
        for j in range(m.channels):
            twin.usual[j] = cluster.usual[j]
            twin.noise[j] = cluster.noise[j]
        twin.doubt = cluster.doubt = 0.12
        adopt(m, k, cluster.owner)
        twin.part = cluster.part = 0.5 * cluster.part
        for i in range(m.directions):
            twin.home[i] = cluster.home[i]


def name_by_itself(m: Memory, k: int) -> None:
    c = open_class(m)
    if c:
        m.classes[c].standing = FOUND
        adopt(m, k, c)


def follow_jump(m: Memory, group: Cluster) -> None:
    """If the groups stand just as the classes do, the whole sensor has jumped."""
    origin = NOWHERE
    # Among many classes in few directions, two strangers could too easily stand as two of them do.
    crowded = m.stream.class_top > m.directions + 2
    most = 0
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.owner > UNNAMED:
            matches = count_matches(m, group, cluster)
            if (
                crowded
                and squared_distance(m, cluster, group.centre, cluster.centre) > SAME_PLACE**2
            ):
                matches -= 1
            if matches >= most:
                origin = k if matches > most else NOWHERE
                most = matches
    if origin == NOWHERE:
        return
    m.notice.kind = JUMPED
    m.stream.strain = m.stream.alarm = 0.0
    for i in range(m.directions):
        jump = group.centre[i] - m.clusters[origin].centre[i]
        for k in range(m.stream.top):
            if m.clusters[k].owner > UNNAMED:
                m.clusters[k].centre[i] += jump
    for j in range(m.channels):
        jump = group.usual[j] - m.clusters[origin].usual[j]
        m.stream.deviation[j] = 0.0
        for k in range(m.stream.top):
            if m.clusters[k].owner > UNNAMED:
                m.clusters[k].usual[j] += jump
                m.clusters[k].missed[j] += UNEVEN * jump / ROOM


def count_matches(m: Memory, group: Cluster, origin: Cluster) -> int:
    """How many other groups are classes, if every class has jumped as from `origin` to `group`."""
    matches = 0
    before = m.scratch.shift
    for g in range(m.stream.top):
        other = m.clusters[g]
        if other.owner == UNNAMED:
            for i in range(m.directions):
                before[i] = other.centre[i] - group.centre[i] + origin.centre[i]
            for k in range(m.stream.top):
                cluster = m.clusters[k]
                if cluster.owner > UNNAMED and cluster.owner != origin.owner:
                    alike = squared_distance(m, cluster, before, cluster.centre) < SAME_PLACE**2
                    for j in range(m.channels):
                        jump = group.usual[j] - origin.usual[j]
                        noise = max(cluster.noise[j], origin.noise[j])
                        room = m.view.limit[j] * noise + UNEVEN * abs(jump)
                        room += ROOM * (abs(cluster.missed[j]) + abs(origin.missed[j]))
                        alike = alike and abs(other.usual[j] - cluster.usual[j] - jump) < room
                    matches += alike
    return matches
