"""Spares an SD card: lets a few writes through at once, and then spaces them."""

import math


class Ration:
    def __init__(self, burst: int, spacing: float) -> None:
        self._spacing = spacing
        self._credit = (burst - 1) * spacing
        self._paid_until = -math.inf

    def take(self, now: float) -> bool:
        """Whether a write may go now. If so, it is counted."""
        if now < self._paid_until - self._credit:
            return False
        self._paid_until = max(self._paid_until, now) + self._spacing
        return True
