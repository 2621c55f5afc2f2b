"""Calibration on a device: each state is held and named in turn, and no sample is kept.

A class in its lesson is a pupil, with one cluster that holds its running means. An exported node
learns it within the view that it came with. A blank node chooses its view too, in choice.py.
"""

from math import sqrt

from slayer_edge.core.choice import choose_model
from slayer_edge.core.defaults import (
    APART,
    FIRST_DOUBT,
    FREE_FROM,
    LARGEST_CHANGE,
    LARGEST_VALUE,
    NARROWEST,
)
from slayer_edge.core.groups import adopt, count_clusters, found, retire
from slayer_edge.core.kmeans import set_freedom
from slayer_edge.core.labels import NEW_NAME
from slayer_edge.core.opinion import sense, teach_opinion
from slayer_edge.core.pupils import count_classes, gap_to, reclaim, shape_pupils
from slayer_edge.core.records import (
    ESTABLISHED,
    FORMING,
    FOUND,
    HEARSAY,
    NOWHERE,
    PUPIL,
    UNNAMED,
    VACANT,
    Cluster,
    Memory,
)
from slayer_edge.core.roles import discount_class
from slayer_edge.core.settle import change_state, settle
from slayer_edge.core.steady import is_apart
from slayer_edge.core.traits import clear_traits, in_units, limited, note_reading, note_residuals
from slayer_edge.core.view import project
from slayer_edge.core.window import Floats

WARM_UP = 4.0  # samples that only find a level and a noise which no spike can spoil
FEWEST = 6.0  # samples that make a class; fewer may be a slip of the finger
WILDEST = 5.0  # noises from its class, at which a reading is cut off
WIDENING = 3.0  # times the gap of the reading before, to which that cut widens
LESSON_MEMORY = 4000.0  # samples
ENOUGH_SAMPLES = 60.0  # times the root of the noise's colour
REVIEW_EVERY = 20  # samples of a pupil that needs more

NO_LESSON = 0
NEEDS_MORE = 1
ENOUGH = 2
TOO_ALIKE = 3


def is_lesson(m: Memory, label: int) -> bool:
    """Whether this label calibrates. Any other is for `step`."""
    if not m.stream.pupil:
        return False
    if label == NEW_NAME or not count_clusters(m, label) or m.classes[label].standing == PUPIL:
        return True
    m.stream.pupil = NOWHERE
    return False


def get_ready(m: Memory) -> bool:
    """Call it before a `step` once there is a pupil. Returns whether there is any class."""
    ready = m.clusters[m.answer.cluster].owner > UNNAMED or count_classes(m) > 0
    if m.blank and ready and m.lessons[0].is_stale:
        choose_model(m)
    return ready


def learn(m: Memory, readings: Floats, label: int, reserved: int) -> int:
    """Returns the label's class, or 0 if there is no room. No new name gets a `reserved` slot."""
    c = spare_class(m, reserved) if label == NEW_NAME else label
    if not c:
        m.stream.pupil = NOWHERE
        return 0
    k = enrol(m, c, label == NEW_NAME)
    cluster = m.clusters[k]
    cluster.samples += 1.0
    rate = 1.0 / min(max(cluster.samples - WARM_UP + 1.0, 1.0), LESSON_MEMORY)
    for j in range(m.channels):
        take_reading(m, cluster, j, readings[j], rate)
    project(m, m.stream.values, m.scratch.point)
    project(m, cluster.usual, cluster.centre)
    if m.blank:
        note_residuals(m, cluster, rate)
    else:
        follow_in_view(m, k, rate)
    if cluster.owner == FORMING and cluster.samples >= FEWEST:
        adopt(m, k, c)
        m.classes[c].standing = PUPIL
        cluster.part = 1.0
        reclaim(m, cluster)
    if cluster.owner == c:
        review(m, cluster)
    answer_with(m, c, k)
    return c


def spare_class(m: Memory, reserved: int) -> int:
    """A slot that was never used comes first, so that a forgotten name can have its own back."""
    if m.stream.class_top < m.slots:
        return m.stream.class_top
    for c in range(reserved + 1, m.slots):
        if m.classes[c].standing != ESTABLISHED and not count_clusters(m, c):
            return c
    return 0


def enrol(m: Memory, c: int, is_new: bool) -> int:
    """Returns the pupil's cluster. Groups go, as they may be this very state."""
    own = NOWHERE
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        is_begun = cluster.owner == FORMING and k != m.stream.forming  # by a lesson
        if cluster.owner == c or (is_begun and cluster.claimant == c and not is_new):
            own = k if own == NOWHERE else own
        elif cluster.owner <= UNNAMED and (cluster.claimant == c or not is_begun):
            retire(m, k)
    if own == NOWHERE:
        own = found(m, c)
        m.clusters[own].samples = 0.0
        m.classes[c].standing = HEARSAY
        m.stream.class_top = max(m.stream.class_top, c + 1)
    if m.blank and c != m.stream.pupil:
        m.lessons[0].run = 0.0
    m.stream.pupil = c
    return own


def take_reading(m: Memory, cluster: Cluster, j: int, reading: float, rate: float) -> None:
    """Welford's update of `usual` and `noise`, from the calmest pair of the first few readings."""
    most = LARGEST_CHANGE if m.blank else LARGEST_VALUE
    change = limited(reading - m.view.origin[j], LARGEST_CHANGE)
    value = limited(change * m.view.gain[j], most)
    noise = cluster.noise[j]
    if m.blank:  # the cluster's own has floors in it
        noise = m.lessons[0].noise[m.stream.pupil * m.channels + j] * m.view.gain[j]
    if rate < 1.0:
        gap = value - cluster.usual[j]
        before = abs(m.stream.values[j] - cluster.usual[j])
        if noise:
            gap = limited(gap, max(WILDEST * noise, WIDENING * before))
        elif m.blank and m.lessons[0].run:  # it has not moved yet, as a plug that is off does not
            gap = limited(gap, WILDEST * m.lessons[0].quantum[j] * m.view.gain[j])
        value = cluster.usual[j] + gap
        cluster.usual[j] += rate * gap
        noise = sqrt((1.0 - rate) * (noise * noise + rate * gap * gap))
    elif cluster.samples <= 2.0 or abs(value - cluster.first[j]) <= noise:
        noise = abs(value - cluster.first[j]) * (cluster.samples > 1.0)
        if m.blank and m.stream.class_top == 2:  # no other class is measured from the origin
            m.view.origin[j] = reading
            value = 0.0
        cluster.usual[j] = value
    if m.blank:
        m.lessons[0].noise[m.stream.pupil * m.channels + j] = in_units(m, j, noise)
        note_reading(m, cluster, j, reading, value, rate)
    cluster.noise[j] = max(noise, m.view.least_noise[j])
    cluster.first[j] = cluster.usual[j] if rate < 1.0 else value
    cluster.missed[j] = m.stream.deviation[j] = 0.0
    m.stream.values[j] = value


def follow_in_view(m: Memory, k: int, rate: float) -> None:
    cluster = m.clusters[k]
    for i in range(m.directions):
        gap = m.scratch.point[i] - cluster.centre[i]
        variance = gap * gap / (1.0 - rate) if rate < 1.0 else 0.0
        cluster.scatter[i] += rate * (max(variance, NARROWEST) - cluster.scatter[i])
    if m.senses:
        sense(m)
        teach_opinion(m, k, k, rate)


def review(m: Memory, cluster: Cluster) -> None:
    """Bring the model up to date, or only as far as `lesson_of` needs: a view takes long."""
    lacks = samples_lacking(m, cluster)
    if lacks > 0.0:
        m.classes[cluster.owner].unlabelled = 0.0
    if m.blank:
        if lacks > -1.0 and (lacks <= 0.0 or int(cluster.samples) % REVIEW_EVERY == 0):
            choose_model(m)
    else:
        shape_pupils(m, m.directions)


def samples_lacking(m: Memory, cluster: Cluster) -> float:
    return ENOUGH_SAMPLES * sqrt(m.view.colour) - cluster.samples


def answer_with(m: Memory, c: int, k: int) -> None:
    """The label is the answer, and all that went before it is explained."""
    answer = m.answer
    answer.label = c
    answer.cluster = k
    answer.group = NOWHERE
    answer.odd = answer.unknown = m.stream.held = m.drift.disputed = 0
    answer.confidence = 1.0
    answer.distance = m.stream.alarm = m.stream.strain = 0.0
    answer.changed = int(settle(m.settled, c, 1.0))
    for other in range(m.stream.class_top):
        m.classes[other].belief = 1.0 if other == c else 0.0
    for i in range(m.directions):
        m.stream.mean[i] = m.clusters[k].centre[i]


def lesson_of(m: Memory) -> int:
    """How the last lesson stands: one of NO_LESSON to TOO_ALIKE."""
    if m.stream.pupil <= 0 or m.classes[m.stream.pupil].standing == ESTABLISHED:
        return NO_LESSON
    for k in range(m.stream.top):
        if m.clusters[k].owner == m.stream.pupil and samples_lacking(m, m.clusters[k]) <= 0.0:
            return TOO_ALIKE if too_alike(m) else ENOUGH
    return NEEDS_MORE


def too_alike(m: Memory) -> int:
    """The class that the last pupil cannot be told from, or 0."""
    alike = 0
    least = APART * APART
    for k in range(m.stream.top):
        for n in range(m.stream.top):
            pupil = m.clusters[k]
            other = m.clusters[n]
            if pupil.owner == m.stream.pupil and UNNAMED < other.owner != pupil.owner:
                gap = gap_to(m, pupil, other)
                if gap < least and not (is_apart(m, pupil, other) and is_apart(m, other, pupil)):
                    least = gap
                    alike = other.owner
    return alike


def forget(m: Memory, label: int) -> None:
    """A class, or all of them for 0. From then on, a new name is taught by a lesson."""
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.owner == label or cluster.owner <= UNNAMED or not label:
            retire(m, k)
        cluster.claimant = UNNAMED
    for c in range(m.stream.class_top):
        if c == label or not label:
            m.classes[c].standing = VACANT
            m.classes[c].belief = m.classes[c].share = 0.0
        elif m.classes[c].standing == FOUND:  # or a group could name itself with the forgotten name
            m.classes[c].standing = ESTABLISHED
    if m.settled.state == label or not count_classes(m):
        change_state(m.settled, 0)
    m.settled.before = m.notice.other = 0
    m.settled.rival = m.settled.last = m.answer.label = m.answer.changed = m.answer.unknown = 0
    m.answer.confidence = m.answer.distance = 0.0
    m.stream.pupil = m.answer.group = NOWHERE
    if not count_classes(m):
        start_afresh(m)
    elif m.blank:
        discount_class(m, label)


def start_afresh(m: Memory) -> None:
    drift = m.drift
    drift.doubt = FIRST_DOUBT
    drift.loudness = 1.0
    drift.misfit = drift.proven_misfit = drift.home_misfit = m.settled.false_starts = 0.0
    drift.swapped = drift.drifting = 0
    m.stream.leave = max(FREE_FROM, m.view.least_leave)
    set_freedom(m, 0.0)
    for j in range(m.channels):
        drift.shown[j] = 0.0
    if m.senses:
        for f in range(m.senses):
            for k in range(m.slots):
                m.features[f].mean[k] = m.features[f].slope[k] = 0.0
    if m.blank:  # it has no numbers to keep, so they start from 1 again
        for c in range(m.stream.class_top):
            m.classes[c].standing = VACANT
        m.stream.class_top = 1
        clear_traits(m)
