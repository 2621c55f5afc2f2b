"""A second opinion, for classes that the view alone confuses. It teaches the clusters nothing.

It sees two features of each channel: its level, perhaps on a log scale, and how restless it is.
A discriminant weighs them together, and then each votes alone, so that none has a veto.
"""

from math import exp, log

from slayer_edge.core.defaults import (
    CALM_STEP,
    DEDRIFT,
    HUGE,
    LARGEST_EXPONENT,
    LEAST_RATIO,
    MISS,
    OWN_SAY,
    STALE,
    STRANGE,
    TINY,
    UNREST_MEMORY,
    VOTE_TAILS,
)
from slayer_edge.core.records import ALIKE, UNNAMED, Memory
from slayer_edge.core.view import squared_distance


def sense(m: Memory) -> None:
    """Bring the features up to the current sample."""
    for j in range(m.channels):
        level = m.features[2 * j]
        unrest = m.features[2 * j + 1]
        value = level_of(m, j)
        step = abs(value - level.value)
        level.value = value
        before = exp(unrest.value / unrest.scale) - CALM_STEP
        unrest.value = unrest.scale * log(before + (step - before) / UNREST_MEMORY + CALM_STEP)


def level_of(m: Memory, j: int) -> float:
    """Less the drift that every calibrated cluster has shown."""
    least = HUGE
    most = -HUGE
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.owner > UNNAMED and cluster.number <= m.view.seeded:
            drift = cluster.usual[j] + cluster.missed[j] * MISS - cluster.first[j]
            least = min(least, drift)
            most = max(most, drift)
    value = m.stream.values[j]
    if least <= most and (DEDRIFT == 2 or (DEDRIFT == 1 and m.view.role[j] <= ALIKE)):
        value -= max(least, 0.0) + min(most, 0.0)
    level = m.features[2 * j]
    if level.bend:
        value = log(max(1.0 + level.bend * value, LEAST_RATIO))
    return value * level.scale


def consult(m: Memory) -> None:
    """Cap the answer's confidence at the opinion's, and change its label if that is plain."""
    answer = m.answer
    lines = votes = own_lines = own_votes = best_line = best_vote = -HUGE
    best = answer.label
    moved = count = 0.0
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.owner > UNNAMED:
            line = vote = 0.0
            for f in range(m.senses):
                feature = m.features[f]
                gap = feature.value - feature.mean[k]
                line += feature.slope[k] * (gap + feature.mean[k] / 2.0)
                vote -= feature.vote * log(1.0 + gap * gap / VOTE_TAILS)
            lines = log_sum(lines, line)
            votes = log_sum(votes, vote)
            if cluster.owner == answer.label:
                own_lines = log_sum(own_lines, line)
                own_votes = log_sum(own_votes, vote)
            elif line + vote > best_line + best_vote:
                best = cluster.owner
                best_line = line
                best_vote = vote
            moved += squared_distance(m, cluster, cluster.centre, cluster.home)
            count += 1.0
    support = exp(own_lines - lines) + exp(own_votes - votes)
    dissent = exp(best_line - lines) + exp(best_vote - votes)
    total = TINY
    for f in range(m.senses):
        total += m.features[f].vote
    say = min(max(2.0 + 2.0 * votes / (total * STRANGE), 0.0), 1.0)
    say *= max(1.0 - moved / (count * STALE), 0.0) * m.view.overrules
    if say * (dissent - support) > OWN_SAY + (1.0 - OWN_SAY) * answer.confidence:
        answer.label = best
    answer.confidence = min(answer.confidence, support / 2.0)


def log_sum(a: float, b: float) -> float:
    """log(exp(a) + exp(b))"""
    return max(a, b) + log(1.0 + exp(max(-abs(a - b), -LARGEST_EXPONENT)))


def teach_opinion(m: Memory, k: int, like: int, part: float) -> None:
    """Cluster k takes the features of another, or its own, moved this part of the way to now."""
    for f in range(m.senses):
        feature = m.features[f]
        value = feature.value if f % 2 else level_of(m, f // 2)
        change = part * (value - feature.mean[like])
        feature.mean[k] = feature.mean[like] + change
        feature.slope[k] = feature.slope[like] + change
