"""Keep two sets of places to go back to: the calibration, and the last drift that was proved."""

from math import log

from slayer_edge.core.belief import squared_distance
from slayer_edge.core.defaults import (
    CLEARLY_BETTER,
    PROOF_MEMORY,
    SAME_PLACE,
    SHORT_MEMORY,
    STRIDE,
    TAILS,
)
from slayer_edge.core.records import UNNAMED, Memory


def compare_places(m: Memory, label: int) -> None:
    """Score each set of places on the current sample. A label is worth many samples."""
    now = proven = home = 4.0 * m.view.gate
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.owner > UNNAMED and (cluster.owner == label or not label):
            now = min(now, m.fits[k].distance)
            proven = min(proven, squared_distance(m, cluster, m.scratch.point, cluster.proven))
            home = min(home, squared_distance(m, cluster, m.scratch.point, cluster.home))
    rate = STRIDE / SHORT_MEMORY
    if label:
        rate *= min(m.classes[label].unlabelled + m.stream.fill, SHORT_MEMORY / 8) / STRIDE
    m.drift.misfit += rate * (log(TAILS + now) - m.drift.misfit)
    m.drift.proven_misfit += rate * (log(TAILS + proven) - m.drift.proven_misfit)
    m.drift.home_misfit += rate * (log(TAILS + home) - m.drift.home_misfit)


def review_places(m: Memory) -> None:
    """After a mini-batch: go back if that fits clearly better, or prove the drift."""
    needed = min(m.drift.misfit - CLEARLY_BETTER, log(TAILS + 0.5 * m.view.gate))
    if min(m.drift.home_misfit, m.drift.proven_misfit) < needed:
        go_back(m, m.drift.home_misfit < m.drift.proven_misfit)
    m.drift.drifting = max(m.drift.drifting - m.batch, 0)
    m.drift.disputed = 0
    witness = UNNAMED
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.owner > UNNAMED and cluster.count > 0.1 * m.batch:
            moved = squared_distance(m, cluster, cluster.centre, cluster.proven)
            cluster.moved = int(moved > SAME_PLACE * SAME_PLACE)
            if cluster.count > 0.5 * m.batch and m.stream.freedom < 0.5:
                dispute(m, k, moved)
        if cluster.owner > UNNAMED and cluster.moved:
            if witness != UNNAMED and witness != cluster.owner and m.stream.trust > 0.5:
                prove(m)
                m.drift.drifting = int(PROOF_MEMORY)
                return
            witness = cluster.owner


def dispute(m: Memory, k: int, moved: float) -> None:
    """One class that arrives alone where another stood is a machine that has changed."""
    cluster = m.clusters[k]
    for j in range(m.stream.top):
        other = m.clusters[j]
        if other.owner > UNNAMED and other.owner != cluster.owner and not m.drift.refuted:
            distance = squared_distance(m, other, cluster.centre, other.proven)
            if distance < min(moved, m.view.gate):
                m.drift.disputed = 1
                if (
                    distance < SAME_PLACE * SAME_PLACE
                    and 4.0 * distance < moved
                    and not m.drift.drifting
                ):
                    go_back(m, False)
                    return


def go_back(m: Memory, home: bool) -> None:
    """Going to the proven places swaps them with the present ones, which may yet prove right."""
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.owner > UNNAMED:
            for i in range(m.directions):
                centre = cluster.centre[i]
                if home:
                    cluster.centre[i] = cluster.home[i]
                else:
                    cluster.centre[i] = cluster.proven[i]
                    cluster.proven[i] = centre
                cluster.own[i] = cluster.velocity[i] = cluster.slope[i] = 0.0
            cluster.moved = 0
            for j in range(m.channels * home):
                cluster.leftover[j] = cluster.home_leftover[j]
    misfit = m.drift.misfit
    if home:
        m.drift.misfit = m.drift.home_misfit
    else:
        m.drift.misfit = m.drift.proven_misfit
        m.drift.proven_misfit = misfit
        m.drift.refuted = 1


def prove(m: Memory) -> None:
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        cluster.moved = 0
        for i in range(m.directions):
            cluster.proven[i] = cluster.centre[i]
    m.drift.proven_misfit = m.drift.misfit
    m.drift.refuted = m.drift.disputed = 0
