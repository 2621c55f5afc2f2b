"""Bring a reading into the view that calibration chose, and watch what the view leaves over."""

from slayer_edge.core.defaults import LEFTOVER_MEMORY, STRIDE
from slayer_edge.core.records import ALIKE, Cluster, Memory
from slayer_edge.core.window import Floats


def observe(m: Memory, readings: Floats, start: int) -> None:
    """Take `readings[start:]` as the current values, and count the channels that are stuck."""
    stuck = 0
    for j in range(m.channels):
        value = (readings[start + j] - m.view.origin[j]) * m.view.gain[j]
        if not -1e6 < value < 1e6:  # so that squares stay finite
            value = 1e6 if value > 0.0 else -1e6
        before = m.stream.values[j]
        m.stream.values[j] = value
        if m.stream.values[j] != before:
            m.stream.repeats[j] = 0
        elif m.stream.repeats[j] < m.view.patience[j]:
            m.stream.repeats[j] += 1
        elif m.view.patience[j]:
            stuck += 1
        m.scratch.leftover[j] = value
    m.stream.stuck = stuck


def project(m: Memory) -> None:
    """Split the values in `scratch.leftover` into a point in the view, and the rest."""
    for i in range(m.directions):
        row = i * m.channels
        total = 0.0
        for j in range(m.channels):
            total += m.view.axes[row + j] * m.scratch.leftover[j]
        m.scratch.point[i] = total
    if m.directions == m.channels:  # then the view leaves nothing over
        for j in range(m.channels):
            m.scratch.leftover[j] = 0.0
        return
    for i in range(m.directions):
        row = i * m.channels
        total = m.scratch.point[i]
        for j in range(m.channels):
            m.scratch.leftover[j] -= m.view.back[row + j] * total


def squared_leftover(m: Memory, cluster: Cluster) -> float:
    """A channel may read as it has lately, or as it did at calibration: faults come to an end."""
    if m.directions == m.channels:
        return 0.0
    total = 0.0
    for j in range(m.channels):
        lately = m.scratch.leftover[j] - m.drift.leftover[j] - cluster.leftover[j]
        at_first = m.scratch.leftover[j] - cluster.home_leftover[j]
        total += min(lately * lately, at_first * at_first)
    return total


def follow_leftover(m: Memory, cluster: Cluster, fits: bool) -> None:
    """A channel that may wander is always followed, but a wild reading only slowly."""
    rate = STRIDE / LEFTOVER_MEMORY
    for j in range(m.channels):
        change = m.scratch.leftover[j] - m.drift.leftover[j] - cluster.leftover[j]
        if m.view.role[j] > ALIKE:
            m.drift.leftover[j] += rate * min(max(change, -3.0), 3.0)
        elif fits and m.stream.follows:
            m.drift.leftover[j] += rate * change
            if m.view.role[j] != ALIKE:
                cluster.leftover[j] += 0.6 * rate * change
