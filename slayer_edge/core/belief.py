"""Which class a sample belongs to, given its distances and the class of the sample before."""

from math import sqrt

from slayer_edge.core.defaults import (
    ALARM_MEMORY,
    LONG_MEMORY,
    SHORT_MEMORY,
)
from slayer_edge.core.records import UNNAMED, ByDirection, Cluster, Memory
from slayer_edge.core.view import squared_leftover


def squared_distance(m: Memory, cluster: Cluster, a: ByDirection, b: ByDirection) -> float:
    """Between two points, in the cluster's spreads."""
    total = before = 0.0
    for i in range(m.directions):
        gap = a[i] - b[i]
        unexplained = gap - cluster.slope[i] * before
        total += unexplained * unexplained * cluster.precision[i]
        before = gap
    return total


def measure(m: Memory) -> None:
    """Set each cluster's distance, excess and likelihood. `answer.cluster` is the nearest named."""
    least = 1e30
    closest = m.answer.cluster
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.part:
            distance = squared_distance(m, cluster, m.scratch.point, cluster.centre)
            m.fits[k].distance = distance
            if cluster.owner != UNNAMED and distance < least:
                least = distance
                closest = k
    m.answer.cluster = closest
    nearest = m.clusters[closest]
    usual = squared_leftover(m, nearest)
    tails = float(2 * m.stream.power - m.directions)
    # Farther on, the density is under a millionth of the nearest's, whatever the tails.
    list_near(m, least + max((tails + least) * (50.0 / tails) ** 2, m.view.gate), usual)
    for n in range(m.scratch.listed):
        k = m.fits[n].shortlist
        cluster = m.clusters[k]
        fit = m.fits[k]
        likelihood = cluster.peak
        if k != closest:
            # Student's density, over that of the nearest so that it stays within range.
            ratio = min((tails + least) / (tails + fit.distance), 1.0 + 20.0 / tails)
            likelihood *= ratio**m.stream.power
        if k != closest and fit.distance < least + m.view.gate:
            leftover = squared_leftover(m, cluster)
            fit.excess = excess_of(m, cluster, leftover)
            # The view was chosen for the calibrated clusters. A later one may differ outside it.
            if max(cluster.number, nearest.number) > m.view.seeded:
                noise = 0.25 * m.view.allowance
                likelihood *= min((noise + usual) / (noise + leftover), 30.0) ** 3
        fit.likelihood = likelihood + 1e-30


def list_near(m: Memory, reach: float, leftover: float) -> None:
    """List the clusters within `reach`, and give all the excess of this squared leftover."""
    listed = 0
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        fit = m.fits[k]
        fit.likelihood = fit.weight = 0.0
        if cluster.part:
            fit.excess = excess_of(m, cluster, leftover)
            m.fits[listed].shortlist = k
            listed += fit.distance <= reach
    m.scratch.listed = listed


def excess_of(m: Memory, cluster: Cluster, leftover: float) -> float:
    return max(leftover / (cluster.leeway * m.drift.loudness) - m.view.allowance, 0.0)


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
    label = m.clusters[m.answer.cluster].owner
    likeliest = m.answer.cluster
    most = 0.0
    for n in range(m.scratch.listed):
        k = m.fits[n].shortlist
        fit = m.fits[k]
        fit.weight /= total
        c = m.clusters[k].owner
        m.classes[c].belief += fit.weight
        if c != UNNAMED and m.classes[c].belief > m.classes[label].belief:
            label = c
        if fit.weight > most:
            most = fit.weight
            likeliest = k
    m.answer.label = label
    m.answer.cluster = likeliest
    judge(m, alone)
    if not m.answer.unknown:
        # Climb the likelihood. The first term is expectation-maximisation, which alone is too
        # slow to leave a low value when the classes overlap.
        gain = alone / total - 1.0
        leave += (leave * gain + 0.05 * min(gain, 3.0)) * m.stream.trust / SHORT_MEMORY
        m.stream.leave = min(max(leave, m.view.least_leave), 0.99)


def judge(m: Memory, alone: float) -> None:
    """Set the answer's distance, unknown flag and confidence."""
    label = m.answer.label
    least = 1e30
    own = 0.0
    for n in range(m.scratch.listed):
        k = m.fits[n].shortlist
        fit = m.fits[k]
        if m.clusters[k].owner == label:
            least = min(least, fit.distance + fit.excess)
            own += fit.likelihood
    m.answer.distance = sqrt(least)
    cluster = m.clusters[m.answer.cluster]
    fit = m.fits[m.answer.cluster]
    unknown = cluster.owner == UNNAMED or fit.distance + fit.excess > m.view.gate
    # An excess that is too small to count alone does count when it keeps coming.
    odd = unknown or fit.excess > 0.0
    m.stream.alarm += (odd - m.stream.alarm + 1e-9) / ALARM_MEMORY
    unknown = unknown or (odd and m.stream.alarm > 0.7)
    m.answer.unknown = int(unknown)
    m.stream.strain += (unknown - m.stream.strain + 1e-9) / LONG_MEMORY
    # The class of the sample before turns weak evidence into certainty, so it may not count alone.
    clear = own * m.classes[label].prior / alone
    cluster.clarity += (clear - cluster.clarity) / SHORT_MEMORY
    confidence = min(m.classes[label].belief, 1.0 - m.stream.strain)
    confidence = min(confidence, 1.0 - 0.85 * (1.0 - m.stream.freedom) * (1.0 - cluster.clarity))
    if unknown or m.drift.disputed or m.stream.stuck:
        confidence *= 0.5 * m.view.gate / max(least, m.view.gate)
    m.answer.confidence = confidence
