"""Notices when a port falls silent or its board restarts."""

from collections.abc import Iterator

from slayer_edge.runtime.backlog import Notice

SILENT_SECONDS = 5.0  # longer than a bootloader takes after opening the port resets the board
BROKER_SILENT_SECONDS = 3600.0  # many MQTT sensors report only when their reading changes
RESET_BANNERS = (b"rst:0x", b"rst cause:", b"soft reboot")  # ESP32, ESP8266, MicroPython
RESET_SPACING_SECONDS = 5.0  # a board in a boot loop prints its banner many times a second


class PortHealth:
    def __init__(self, now: float, least_gap: float | None = None) -> None:
        self.silent = False
        self._least_gap = least_gap or SILENT_SECONDS
        self._heard = now
        self._usual_gap = 0.0
        self._tail = b""
        self._next_reset = now

    def overdue(self, now: float) -> float:
        """How long the port has been quiet, as a multiple of what this sensor is allowed."""
        return (now - self._heard) / self._allowed_gap()

    def heard(self, data: bytes, now: float) -> Iterator[Notice]:
        gap = now - self._heard
        if self.silent:
            yield Notice("resumed", f"Data is arriving again, after {gap:.0f} s.")
        # A slow sensor earns a longer allowance step by step, so one outage does not.
        self._usual_gap = max(min(gap, self._allowed_gap()), self._usual_gap - gap)
        self.silent, self._heard = False, now
        text = self._tail + data
        self._tail = text[-10:]
        if now >= self._next_reset and any(banner in text for banner in RESET_BANNERS):
            self._next_reset, self._tail = now + RESET_SPACING_SECONDS, b""
            yield Notice("reset", "The board restarted. The model is kept.")

    def quiet(self, now: float) -> Iterator[Notice]:
        if not self.silent and self.overdue(now) >= 1:
            self.silent = True
            yield Notice(
                "silent",
                f"Nothing has arrived for {now - self._heard:.0f} s. Still listening; "
                "check that the board has power and is printing.",
            )

    def _allowed_gap(self) -> float:
        return max(self._least_gap, 3 * self._usual_gap)
