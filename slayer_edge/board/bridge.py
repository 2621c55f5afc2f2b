"""What the node reads in the core's records. These are lowered like the core's own functions."""

from typing import Any

from slayer_edge.core.labels import NEW_NAME
from slayer_edge.core.records import ESTABLISHED, UNNAMED, VACANT, Memory


def report(m: Memory, node: Any, names: Any) -> None:
    if m.blank:  # forgetting all frees their numbers
        while len(names) > m.stream.class_top:
            names.pop()
    while len(names) < m.stream.class_top:
        names.append("cluster-" + str(len(names)))
    if m.answer.label and names[m.answer.label] is None:  # in the slot of a deleted class
        names[m.answer.label] = "cluster-" + str(m.answer.label)
    # In a class with a property, setting an attribute takes twenty times as long as reading it.
    if node.label is not names[m.answer.label]:
        node.label = names[m.answer.label]
    if node.state is not names[m.settled.state]:
        node.state = names[m.settled.state]
    if node.unknown is not (m.answer.unknown > 0):
        node.unknown = m.answer.unknown > 0
    node.confidence = m.answer.confidence
    node.distance = m.answer.distance


def wants_tutor(m: Memory, label: int) -> bool:
    """False for most samples, so that they need not import slayer_lessons."""
    if not m.stream.pupil:
        return False
    if m.blank and m.lessons[0].is_stale:
        return True
    return label != 0 or m.clusters[m.answer.cluster].owner <= UNNAMED


def is_other_lesson(m: Memory, label: int) -> bool:
    """Whether the node takes lessons, and the last was not this label's."""
    return m.stream.pupil != 0 and (label == NEW_NAME or label != m.stream.pupil)


def is_held(m: Memory, c: int) -> bool:
    return m.classes[c].standing != VACANT


def is_listed(m: Memory, c: int) -> bool:
    """Not a name that has had no cluster, as a slip of the finger has not."""
    for k in range(m.stream.top):
        if m.clusters[k].owner == c:
            return True
    return m.classes[c].standing == ESTABLISHED
