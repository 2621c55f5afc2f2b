"""Keep two sets of places to go back to: the calibration, and the last drift that was proved."""

from math import log

from slayer_edge.core.defaults import (
    APART,
    ARRIVED,
    ARRIVED_PART,
    CLEARLY_BETTER,
    FAR,
    FASTEST_DRIFT,
    GOOD_FIT,
    INTERLEAVED,
    LABEL_WORTH,
    LARGEST_VALUE,
    LONG_MEMORY,
    ON_VIEW,
    PROOF_MEMORY,
    PROOF_STRAIN,
    SAME_PLACE,
    SHORT_MEMORY,
    STRIDE,
    TAILS,
    WITNESS,
    WITNESS_FIT,
)
from slayer_edge.core.records import UNNAMED, Cluster, Memory
from slayer_edge.core.view import squared_distance


def compare_places(m: Memory, label: int) -> None:
    """Score each set of places on the current sample. A label is worth many samples."""
    now = proven = home = FAR * m.view.gate
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.owner > UNNAMED and (cluster.owner == label or not label):
            now = min(now, m.fits[k].distance)
            proven = min(proven, squared_distance(m, cluster, m.scratch.point, cluster.proven))
            home = min(home, squared_distance(m, cluster, m.scratch.point, cluster.home))
    rate = STRIDE / SHORT_MEMORY
    if label:
        rate *= min(m.classes[label].unlabelled + m.stream.fill, LABEL_WORTH) / STRIDE
    m.drift.misfit += rate * (log(TAILS + now) - m.drift.misfit)
    m.drift.proven_misfit += rate * (log(TAILS + proven) - m.drift.proven_misfit)
    m.drift.home_misfit += rate * (log(TAILS + home) - m.drift.home_misfit)


def note_witnesses(m: Memory) -> None:
    """A cluster has moved only if its samples say so: it may have been carried by another's."""
    seen = m.scratch.work
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.count > WITNESS * m.batch:
            for i in range(m.directions):
                seen[i] = cluster.centre[i] + cluster.residuals[i] / cluster.count
            before = squared_distance(m, cluster, seen, cluster.proven)
            now = squared_distance(m, cluster, seen, cluster.centre)
            cluster.moved = int(before > SAME_PLACE * SAME_PLACE + WITNESS_FIT * now)


def review_places(m: Memory) -> None:
    """After a mini-batch: go back if that fits clearly better, or prove the drift."""
    drift = m.drift
    needed = min(drift.misfit - CLEARLY_BETTER, log(TAILS + GOOD_FIT * m.view.gate))
    if min(drift.home_misfit, drift.proven_misfit) < needed:
        go_back(m, drift.home_misfit < drift.proven_misfit)
    drift.drifting = max(drift.drifting - m.batch, 0)
    if drift.swapped and not drift.drifting:
        prove(m)
    drift.disputed = 0
    reach = LARGEST_VALUE
    if drift.drifting and not drift.swapped:
        reach = APART + FASTEST_DRIFT * (PROOF_MEMORY - drift.drifting)
    proved = has_two_witnesses(m) and m.stream.strain < PROOF_STRAIN
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if (
            cluster.owner > UNNAMED
            and cluster.count > ON_VIEW * m.batch
            and m.stream.freedom < INTERLEAVED
        ):
            moved = squared_distance(m, cluster, cluster.centre, cluster.proven)
            if not (proved or drift.swapped) and take_as_worn(m, cluster, moved):
                return
            if moved > reach * reach:
                drift.disputed = 1
                return
    if proved:
        prove(m)
        drift.drifting = int(PROOF_MEMORY)


def has_two_witnesses(m: Memory) -> bool:
    witness = UNNAMED
    two = False
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.owner > UNNAMED and cluster.moved:
            two = two or (witness != UNNAMED and witness != cluster.owner)
            witness = cluster.owner
    return two


def take_as_worn(m: Memory, cluster: Cluster, moved: float) -> bool:
    """One class that arrives alone where another stood is a machine that has changed."""
    for k in range(m.stream.top):
        other = m.clusters[k]
        if other.owner > UNNAMED and other.owner != cluster.owner:
            distance = squared_distance(m, other, cluster.centre, other.proven)
            if distance < min(moved, m.view.gate):
                m.drift.disputed = 1
                if distance < min(ARRIVED * ARRIVED, ARRIVED_PART * moved) and not m.drift.drifting:
                    go_back(m, False)
                    for i in range(m.directions):  # it goes on from where the machine is now
                        other.centre[i] = cluster.proven[i]
                    m.drift.misfit = m.drift.proven_misfit
                    return True
    return False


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
    misfit = m.drift.misfit
    if home:
        m.drift.misfit = m.drift.home_misfit
    else:
        m.drift.misfit = m.drift.proven_misfit
        m.drift.proven_misfit = misfit
        m.drift.swapped = 1
        m.drift.drifting = int(PROOF_MEMORY)


def let_labels_fade(m: Memory) -> None:
    """Where classes overlap, a label tells of the moment, and no samples would undo its pull."""
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.owner > UNNAMED:
            for i in range(m.directions):
                cluster.centre[i] += (cluster.proven[i] - cluster.centre[i]) * m.batch / LONG_MEMORY
            for j in range(m.channels):
                cluster.usual[j] += (cluster.first[j] - cluster.usual[j]) * m.batch / LONG_MEMORY


def prove(m: Memory) -> None:
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        cluster.moved = 0
        for i in range(m.directions):
            cluster.proven[i] = cluster.centre[i]
    m.drift.proven_misfit = m.drift.misfit
    m.drift.swapped = m.drift.disputed = 0
