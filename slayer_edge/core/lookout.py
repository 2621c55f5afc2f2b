"""Notice what is worth an event. Hosts run it after each density check; it changes no answer."""

from math import sqrt

from slayer_edge.core.defaults import (
    ADRIFT,
    FIRST_DRIFT,
    HUGE,
    LASTING,
    MANY_CHANNELS,
    NEXT_DRIFT,
    RECENT_MEMORY,
    REQUEST_BURST,
    REQUEST_GAP,
    SAME_PLACE,
    SCATTER_CHANGE,
)
from slayer_edge.core.groups import gap_between
from slayer_edge.core.records import (
    COLLISION,
    LEVELS,
    LOST,
    MOVED,
    NEW_GROUP,
    NOWHERE,
    OVERLAP,
    SCATTERED,
    STUCK,
    UNNAMED,
    Memory,
)
from slayer_edge.core.view import squared_distance
from slayer_edge.core.window import Floats


def look_out(m: Memory) -> None:
    lookout = m.lookout
    lookout.budget = max(lookout.budget - 1, 0)
    if m.stream.stuck <= lookout.stuck or ask(m, STUCK, 0):
        lookout.stuck = m.stream.stuck
    if m.stream.alarm < LASTING or m.answer.group != NOWHERE:
        lookout.adrift = 0
    elif lookout.adrift != ADRIFT or ask(m, LOST, 0):
        lookout.adrift = min(lookout.adrift, ADRIFT) + 1
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        told = m.told[k]
        if cluster.owner < UNNAMED:
            continue
        if told.number != cluster.number:
            # A group none of whose samples was unknown is not worth a person's time.
            if cluster.owner == UNNAMED and not (told.seen >= 1.0 and ask(m, NEW_GROUP, k)):
                continue
            if told.number and cluster.owner != UNNAMED:
                told.seen = 0.0
            told.number = cluster.number
            told.collided = 0
            told.distance = told.scatter = 0.0
        if cluster.owner != UNNAMED and m.stream.follows:
            look_for_drift(m, k)
            look_for_collisions(m, k)
        elif cluster.owner != UNNAMED and told.seen >= RECENT_MEMORY:
            look_for_change(m, k)


def note_values(m: Memory, readings: Floats, start: int) -> None:
    """Keep what each cluster really reads. Where none follows, unknown samples count too."""
    k = m.answer.cluster
    if m.answer.odd and m.stream.forming != NOWHERE:
        m.told[m.stream.forming].seen = 0.0
    if (
        m.answer.unknown
        and m.answer.group != NOWHERE
        and m.clusters[m.answer.group].owner == UNNAMED
    ):
        note_group(m, m.answer.group, readings, start)
    if m.answer.odd and (m.stream.follows or m.stream.alarm < LASTING):  # a stranger, or a spike
        return
    if m.view.still != LEVELS:
        told = m.told[k]
        told.seen = min(told.seen + 1.0, RECENT_MEMORY)
        rate = 1.0 / told.seen
        for j in range(m.channels):
            told.recent[j] += rate * (m.stream.values[j] - told.recent[j])


def note_group(m: Memory, k: int, readings: Floats, start: int) -> None:
    """A person is shown all of a group's channels, even those that the model has no gain for."""
    told = m.told[k]
    told.seen = min(told.seen + 1.0, RECENT_MEMORY)
    for j in range(m.channels):
        value = m.stream.values[j] if m.view.gain[j] else readings[start + j] - m.view.origin[j]
        told.recent[j] += (value - told.recent[j]) / told.seen


def look_for_change(m: Memory, k: int) -> None:
    """As for drift, but the bar comes down again when the readings go back."""
    cluster = m.clusters[k]
    told = m.told[k]
    largest = total = 0.0
    for j in range(m.channels):
        change = (told.recent[j] - cluster.first[j]) * (m.view.gain[j] > 0.0)
        largest = max(largest, abs(change))
        total += change * change
    moved = max(largest, MANY_CHANNELS * sqrt(total))
    told.distance = min(told.distance, NEXT_DRIFT * moved)
    if moved > NEXT_DRIFT * told.distance + FIRST_DRIFT and report(m, MOVED, k):
        told.distance = moved


def look_for_drift(m: Memory, k: int) -> None:
    """Each report raises the bar for the next, so that steady drift gives few of them."""
    cluster = m.clusters[k]
    told = m.told[k]
    seen = m.scratch.work  # not the centre, which the other classes carry along
    for i in range(m.directions):
        seen[i] = 0.0
        for j in range(m.channels):
            seen[i] += m.view.axes[i * m.channels + j] * told.recent[j]
    moved = sqrt(squared_distance(m, cluster, seen, cluster.home)) * (told.seen >= RECENT_MEMORY)
    scatter = 0.0
    for i in range(m.directions):
        scatter += max(cluster.scatter[i], cluster.shape[i])  # less than it allows is no news
    if not told.scatter:
        told.scatter = scatter
    change = max(scatter / told.scatter, told.scatter / scatter)
    if moved > NEXT_DRIFT * told.distance + FIRST_DRIFT and report(m, MOVED, k):
        told.distance = moved
    elif change > SCATTER_CHANGE and report(m, SCATTERED, k):
        told.scatter = scatter


def look_for_collisions(m: Memory, k: int) -> None:
    """Ask once for each meeting of two classes, however long it lasts."""
    cluster = m.clusters[k]
    told = m.told[k]
    told.collided = max(told.collided - 1, 0)
    for j in range(m.stream.top):
        other = m.clusters[j]
        gap = HUGE
        if other.owner > cluster.owner:
            gap = max(gap_between(m, cluster, other), gap_between(m, other, cluster))
        if gap < SAME_PLACE * SAME_PLACE:
            if not told.collided:
                if not ask(m, COLLISION, k):
                    return
                m.notice.other = other.owner
            told.collided = REQUEST_GAP


def report(m: Memory, kind: int, k: int) -> bool:
    """Returns False if another notice is waiting."""
    if m.notice.kind:
        return False
    m.notice.kind = kind
    m.notice.cluster = k
    return True


def ask(m: Memory, kind: int, k: int) -> bool:
    """Report what needs a person, unless the budget for that is spent."""
    if kind != STUCK and m.view.still == OVERLAP:  # where a label's pull only fades
        return True
    if m.lookout.budget > (REQUEST_BURST - 1) * REQUEST_GAP or not report(m, kind, k):
        return False
    m.lookout.budget += REQUEST_GAP
    return True
