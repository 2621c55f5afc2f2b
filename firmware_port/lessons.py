"""slayer_lessons: calibration on the board. A node imports it only once it has a use for it."""

from typing import Any

from slayer_edge.board.bridge import is_held
from slayer_edge.core.lessons import (
    TOO_ALIKE,
    forget,
    get_ready,
    is_lesson,
    learn,
    lesson_of,
    too_alike,
)


class Tutor:
    @staticmethod
    def take(node: Any, step: Any, sample: Any, code: int) -> Any:
        """Returns what the core's `step` does, or None if there is no class to answer with."""
        if code and is_lesson(node._memory, code):
            if taken := learn(node._memory, sample, code, 0):
                return taken
            code = 0
        return step(node._memory, sample, 0, code) if get_ready(node._memory) else None

    @staticmethod
    def drop(node: Any, code: int) -> bool:
        if code < 0 or (code and not is_held(node._memory, code)):
            return False
        forget(node._memory, code)
        return True

    @staticmethod
    def verdict(node: Any) -> Any:
        """How the last lesson stands, and the class that is too like its own."""
        lesson = lesson_of(node._memory)
        alike = too_alike(node._memory) if lesson == TOO_ALIKE else 0
        return (None, "needs_more", "enough", "alike")[lesson], node._names[alike]
