"""Which class a sample belongs to, given its distances and the class of the sample before."""

from math import sqrt

from slayer_edge.core.defaults import (
    ALARM_MEMORY,
    ALL_VOTE,
    ASIDE,
    DEVIATION_MEMORY,
    HOLD,
    LAG,
    LEAVE_ODD,
    LONG_MEMORY,
    MOST_STRAIN,
    ODD_STRAIN,
    ORDINARY,
    RIVAL,
    SETTLING,
    SHORT_MEMORY,
    STEP,
)
from slayer_edge.core.records import (
    LEVELS,
    NOWHERE,
    ONE_CLASS,
    RELIED_ON,
    UNNAMED,
    ByDirection,
    Cluster,
    Memory,
)
from slayer_edge.core.steady import check_channels, excess


def squared_distance(m: Memory, cluster: Cluster, a: ByDirection, b: ByDirection) -> float:
    """Between two points, in the cluster's spreads."""
    total = before = 0.0
    for i in range(m.directions):
        gap = a[i] - b[i]
        unexplained = gap - cluster.slope[i] * before
        total += unexplained * unexplained * cluster.precision[i]
        before = gap
    return total


def misfit(m: Memory, k: int) -> float:
    """The current sample's squared distance from a cluster, in the view and by channel."""
    cluster = m.clusters[k]
    return squared_distance(m, cluster, m.scratch.point, cluster.centre) + excess(m, cluster)


def measure(m: Memory) -> None:
    """Set each named cluster's distance, and list those near enough to have a likelihood."""
    least = 1e30
    closest = m.answer.cluster
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        distance = 1e30
        if cluster.owner > UNNAMED:
            distance = squared_distance(m, cluster, m.scratch.point, cluster.centre)
            if distance < least:
                least = distance
                closest = k
        m.fits[k].distance = distance
    tails = float(2 * m.stream.power - m.directions)
    # Farther on, the density is under a millionth of the nearest's, whatever the tails.
    reach = least + max((tails + least) * (50.0 / tails) ** 2, m.view.gate)
    listed = 0
    for k in range(m.stream.top):
        fit = m.fits[k]
        fit.likelihood = fit.weight = 0.0
        m.fits[listed].shortlist = k
        listed += fit.distance <= reach
    m.scratch.listed = listed
    nearest = m.clusters[closest]
    for n in range(listed):
        k = m.fits[n].shortlist
        cluster = m.clusters[k]
        fit = m.fits[k]
        likelihood = cluster.peak
        if k != closest:
            # Student's density, over that of the nearest so that it stays within range.
            ratio = min((tails + least) / (tails + fit.distance), 1.0 + 20.0 / tails)
            likelihood *= ratio**m.stream.power
            # The view was chosen for the calibrated clusters. A later one may differ outside it.
            is_late = ALL_VOTE or max(cluster.number, nearest.number) > m.view.seeded
            if is_late and m.directions < m.channels and fit.distance < least + m.view.gate:
                ratio = (ORDINARY + excess(m, nearest)) / (ORDINARY + excess(m, cluster))
                likelihood *= min(ratio, 10.0) ** 5
        fit.likelihood = likelihood + 1e-30


def weigh(m: Memory) -> None:
    """Set each cluster's weight and each class's belief, then the answer."""
    leave = m.stream.leave
    total = alone = 0.0
    for n in range(m.scratch.listed):
        k = m.fits[n].shortlist
        fit = m.fits[k]
        owner = m.classes[m.clusters[k].owner]
        fresh = fit.likelihood * owner.prior
        fit.weight = leave * fresh + (1.0 - leave) * fit.likelihood * owner.belief
        alone += fresh
        total += fit.weight
    for c in range(m.stream.class_top):
        m.classes[c].belief = 0.0
    label = UNNAMED
    likeliest = m.answer.cluster
    most = 0.0
    for n in range(m.scratch.listed):
        k = m.fits[n].shortlist
        fit = m.fits[k]
        fit.weight /= total
        c = m.clusters[k].owner
        m.classes[c].belief += fit.weight
        if m.classes[c].belief > m.classes[label].belief:
            label = c
        if fit.weight > most:
            most = fit.weight
            likeliest = k
    m.answer.label = label
    judge(m, likeliest, alone)
    if not (m.answer.odd if LEAVE_ODD else m.answer.unknown):
        # Climb the likelihood. The first term is expectation-maximisation, which alone is too
        # slow to leave a low value when the classes overlap.
        gain = alone / total - 1.0
        leave += (leave * gain + 0.05 * min(gain, 3.0)) * m.stream.trust / SHORT_MEMORY
        m.stream.leave = min(max(leave, m.view.least_leave), 0.99)


def judge(m: Memory, likeliest: int, alone: float) -> None:
    """Set the answer's distance, unknown flag and confidence."""
    label = m.answer.label
    least = 1e30
    own = 0.0
    for n in range(m.scratch.listed):
        k = m.fits[n].shortlist
        fit = m.fits[k]
        if m.clusters[k].owner == label:
            least = min(least, fit.distance)
            own += fit.likelihood
    cluster = m.clusters[likeliest]
    step = check_channels(m, cluster, is_settling(m))
    outside = m.fits[likeliest].distance > m.view.gate
    aside = m.stream.freedom < 0.5 and stands_aside(m, likeliest)
    m.answer.cluster = likeliest
    unknown = outside or step > STEP * STEP * (m.view.still != ONE_CLASS)
    odd = unknown or aside or step > 0.0
    m.stream.alarm += (odd - m.stream.alarm + 1e-9) / ALARM_MEMORY
    odd = odd or m.stream.alarm > 0.6
    m.answer.group = NOWHERE
    m.stream.spell = min(m.stream.spell + 1, SETTLING) if odd else 0
    if odd:
        least += excess(m, cluster)
        find_group(m)
        unknown = unknown or (aside and m.answer.group != NOWHERE)
    m.answer.distance = sqrt(least)
    m.answer.odd = int(odd)
    m.answer.unknown = int(unknown)
    # A group explains its samples, so the doubt that they cast on the others soon ends.
    if m.answer.group == NOWHERE or m.stream.strain < MOST_STRAIN:
        m.stream.strain += (max(outside, ODD_STRAIN * odd) - m.stream.strain + 1e-9) / LONG_MEMORY
    # The class of the sample before turns weak evidence into certainty, so it may not count alone.
    clear = own * m.classes[label].prior / alone
    cluster.clarity += (clear - cluster.clarity) / SHORT_MEMORY
    confidence = min(m.classes[label].belief, 1.0 - m.stream.strain)
    confidence = min(confidence, 1.0 - 0.85 * (1.0 - m.stream.freedom) * (1.0 - cluster.clarity))
    if odd or m.drift.disputed or m.stream.stuck:
        confidence *= 0.5 * m.view.gate / max(least, m.view.gate)
    m.answer.confidence = confidence


def find_group(m: Memory) -> None:
    least = m.view.gate
    for k in range(m.stream.top):
        if m.clusters[k].owner == UNNAMED:
            distance = misfit(m, k)
            if distance < least:
                least = distance
                m.answer.group = k


def is_settling(m: Memory) -> bool:
    return max(m.settled.age, m.stream.spell) < SETTLING and m.settled.before > 0


def stands_aside(m: Memory, k: int) -> bool:
    """Whether the last few samples lie to one side of their cluster, as between two classes."""
    cluster = m.clusters[k]
    mean = m.stream.mean
    if k != m.answer.cluster:  # as far from this cluster as it was from the last
        gap = squared_distance(m, cluster, mean, cluster.centre)
        kept = sqrt(m.stream.aside / max(gap, m.stream.aside))
        for i in range(m.directions):
            mean[i] = cluster.centre[i] + kept * (mean[i] - cluster.centre[i])
    rate = m.view.gate / (DEVIATION_MEMORY * max(m.fits[k].distance, m.view.gate))
    for i in range(m.directions):
        mean[i] += rate * (m.scratch.point[i] - mean[i])
    m.stream.aside = squared_distance(m, cluster, mean, cluster.centre) + 1e-6
    chance = m.view.colour / (m.view.colour + 2.0 * DEVIATION_MEMORY - 2.0)
    aside = m.stream.aside / (1.0 - HOLD * m.stream.alarm)
    if aside > ASIDE + m.view.gate * chance and m.view.still != LEVELS:
        missed = 0.0
        for j in range(m.channels):
            if m.view.role[j] == RELIED_ON:
                missed = max(missed, abs(cluster.missed[j]))
        if sqrt(aside) - LAG * missed < sqrt(ASIDE + m.view.gate * chance):
            return False
        for j in range(m.stream.top):
            other = m.clusters[j]
            if other.owner > UNNAMED and other.owner != cluster.owner:
                if squared_distance(m, other, mean, other.centre) < RIVAL * aside:
                    return True
    return False
