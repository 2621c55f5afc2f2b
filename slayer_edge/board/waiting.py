"""The core's patience on a board, which counts time in whole ticks.

A board's floats would round a millisecond away beside half an hour, but they add whole numbers
exactly. So `rules` is in ticks here, and `watch` also carries the part of a tick that is left over.
"""

from slayer_edge.core.patience import WATCH_LENGTH, hold
from slayer_edge.core.records import LEVELS, Memory
from slayer_edge.core.window import Floats

OWED = WATCH_LENGTH
BOARD_WATCH_LENGTH = OWED + 1
MOST_TICKS = 1e9  # within MicroPython's small integers, and past any rule


def hold_answer(m: Memory, rules: Floats, watch: Floats, ticks: float) -> bool:
    """The last answer held for so long. Returns whether that changed the state."""
    owed = min(watch[OWED] + ticks, MOST_TICKS)
    whole = float(int(owed))
    watch[OWED] = owed - whole
    shown = m.answer.label if m.view.still == LEVELS else m.settled.state
    return hold(rules, watch, shown, whole) >= 0.0
