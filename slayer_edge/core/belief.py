"""Which class a sample belongs to, given its distances and the class of the sample before."""

from slayer_edge.core.defaults import (
    CHANNEL_ODDS,
    CHANNEL_POWER,
    HUGE,
    LEAVE_PUSH,
    LEAVE_SURPRISE,
    MOST_LEAVE,
    NEGLIGIBLE,
    ORDINARY,
    SHORT_MEMORY,
)
from slayer_edge.core.kmeans import trust
from slayer_edge.core.records import UNNAMED, Memory
from slayer_edge.core.steady import excess
from slayer_edge.core.verdict import judge
from slayer_edge.core.view import squared_distance


def measure(m: Memory) -> None:
    """Set each named cluster's distance, and list those near enough to have a likelihood."""
    least = HUGE
    closest = m.answer.cluster
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        distance = HUGE
        if cluster.owner > UNNAMED:
            distance = squared_distance(m, cluster, m.scratch.point, cluster.centre)
            if distance < least:
                least = distance
                closest = k
        m.fits[k].distance = distance
    tails = float(2 * m.stream.power - m.directions)
    # Farther on, the density is under a millionth of the nearest's, whatever the tails.
    reach = min(least + max((tails + least) * (NEGLIGIBLE / tails) ** 2, m.view.gate), HUGE)
    listed = 0
    for k in range(m.stream.top):
        fit = m.fits[k]
        fit.likelihood = fit.weight = 0.0
        m.fits[listed].shortlist = k
        listed += fit.distance < reach
    m.scratch.listed = listed
    nearest = m.clusters[closest]
    for n in range(listed):
        k = m.fits[n].shortlist
        cluster = m.clusters[k]
        fit = m.fits[k]
        likelihood = cluster.peak
        if k != closest:
            # Student's density, over that of the nearest so that it stays within range.
            ratio = (tails + least) / (tails + fit.distance)
            likelihood *= ratio**m.stream.power
            # The view was chosen for the calibrated clusters. A later one may differ outside it.
            is_late = max(cluster.number, nearest.number) > m.view.seeded
            if is_late and m.directions < m.channels and fit.distance < least + m.view.gate:
                ratio = (ORDINARY + excess(m, nearest)) / (ORDINARY + excess(m, cluster))
                likelihood *= min(ratio, CHANNEL_ODDS) ** CHANNEL_POWER
        fit.likelihood = likelihood + 1.0 / HUGE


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
    label = max(m.answer.label, 1)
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
    if not m.answer.odd:
        # Climb the likelihood. The first term is expectation-maximisation, which alone is too
        # slow to leave a low value when the classes overlap.
        gain = alone / total - 1.0
        leave += (leave * gain + LEAVE_PUSH * min(gain, LEAVE_SURPRISE)) * trust(m) / SHORT_MEMORY
        m.stream.leave = min(max(leave, m.view.least_leave), MOST_LEAVE)
