"""slayer_lessons: calibration on the board. A node imports it only once it has a use for it."""

from typing import Any

import slayer_node

from firmware_port.model import PATIENT, STAMP, WINDOW
from slayer_edge.board.bridge import is_held, is_other_lesson, report
from slayer_edge.board.waiting import BOARD_WATCH_LENGTH
from slayer_edge.core.lessons import (
    NEEDS_MORE,
    forget,
    get_ready,
    is_lesson,
    learn,
    lesson_of,
    too_alike,
)
from slayer_edge.core.patience import STATE

if slayer_node.STAMP != STAMP:
    raise ImportError("slayer_lessons is another export's")


class Tutor:
    """Its names are the node's own, as each new one would take heap there."""

    @staticmethod
    def step(node: Any, step: Any, sample: Any, code: int) -> Any:
        """Returns what the core's `step` does, or None if there is no class to answer with."""
        if code and is_lesson(node._memory, code):
            if taken := learn(node._memory, sample, code, 0):
                return taken
            code = 0
        if get_ready(node._memory):
            return step(node._memory, sample, 0, code)
        node.label, node.confidence = None, 0.0
        if not (PATIENT and node._watch):
            node.state = None
        return None

    @staticmethod
    def forget(node: Any, label: Any) -> bool:
        code = 0 if label is None else node._code_of(label)
        if code < 0 or (code and not is_held(node._memory, code)):
            return False
        forget(node._memory, code)
        report(node._memory, node, node._names)
        if WINDOW > 1:
            node.discard_window()
            node._due = None
        if PATIENT:  # noqa: SIM102  (export drops the branch)
            if node._watch:
                if not code or node._watch[STATE] == code:
                    node._watch = [0.0] * BOARD_WATCH_LENGTH
                node.state = node._names[int(node._watch[STATE])]
        return True

    @staticmethod
    def lesson(node: Any) -> Any:
        lesson = lesson_of(node._memory)
        if WINDOW > 1:  # noqa: SIM102  (export drops the branch)
            if node._due is not None and is_other_lesson(node._memory, node._code_of(node._due)):
                lesson = NEEDS_MORE
        return (None, "needs_more", "enough", "alike")[lesson]

    @staticmethod
    def alike(node: Any) -> Any:
        return node._names[too_alike(node._memory)] if node.lesson == "alike" else None
