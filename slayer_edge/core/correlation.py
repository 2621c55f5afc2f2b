"""How a blank node's channels vary together within its classes."""

from slayer_edge.core.records import ByChannel, Memory
from slayer_edge.core.traits import product_of

DISTRUST = 0.1  # variance added to each channel: correlations may not outlast drift
SWEEPS = 6  # of Gauss-Seidel, there and back


def covariance(m: Memory, i: int, j: int) -> float:
    """Of two channels' values. Few samples make correlations look stronger than they are."""
    lesson = m.lessons[0]
    if i == j:
        return 1.0 + DISTRUST + m.channels / (2.0 * lesson.rows)
    return product_of(m, i, j) * lesson.weight[i] * lesson.weight[j]


def solve(m: Memory, last_role: int, target: ByChannel, solved: ByChannel) -> None:
    """Divide by the covariance of the channels up to that role, with no matrix to work in."""
    for j in range(m.channels):
        solved[j] = 0.0
    for turn in range(2 * SWEEPS * m.channels):
        place = turn % (2 * m.channels)
        j = min(place, 2 * m.channels - 1 - place)
        if m.view.role[j] <= last_role:
            rest = target[j]
            for i in range(m.channels):
                rest -= covariance(m, i, j) * solved[i]
            solved[j] += rest / covariance(m, j, j)
