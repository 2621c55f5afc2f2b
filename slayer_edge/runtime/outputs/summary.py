"""The slow figures of a sensor, for a dashboard: confidence, distance, problems and hours."""

import time
from typing import Any

from slayer_edge.runtime.alarms import Alarms
from slayer_edge.runtime.outputs.base import Block, Event, StationView

EVERY_SECONDS = 60.0
REQUEST_SECONDS = 24 * 3600.0  # after this a request that nobody answered stops being an alarm
ENDS = {
    "checkpoint_restored": "checkpoint_failed",
    "journal_restored": "journal_failed",
    "output_resumed": "output_stalled",
}


class Summary:
    def __init__(self, station: StationView) -> None:
        self.due = time.monotonic() + EVERY_SECONDS * station.phase
        self._station = station
        self._faults: set[str] = set()
        self._confidence, self._distance, self._count = 0.0, 0.0, 0  # sums
        self._latest: tuple[float, float] | None = None
        self._means: list[float | None] = [None, None]
        self._shown: object = None

    def add(self, block: Block) -> None:
        self._confidence += sum(block.confidence)
        self._distance += sum(block.distance)
        self._count += len(block.confidence)
        self._latest = block.confidence[-1], block.distance[-1]

    def note(self, event: Event) -> None:
        if event["event"] == "state_changed" and self._latest:  # it is of the state on show
            (self._confidence, self._distance), self._count = self._latest, 1
        if event["event"] in ENDS.values():
            self._faults.add(event["event"])
        self._faults.discard(ENDS.get(event["event"], ""))

    def take(
        self, now: float | None, classes: list[str], *, is_denied: bool
    ) -> dict[str, Any] | None:
        """The figures, if they are due or a problem has come or gone. A `now` of None insists."""
        station, problems = self._station, self._problems() + ["mqtt_denied"] * is_denied
        shown = problems, classes, bool(station.samples)
        if now is not None and now >= self.due:
            self.due = now + EVERY_SECONDS - (now - self.due) % EVERY_SECONDS
        elif now is not None and shown == self._shown:
            return None
        self._shown = shown
        if self._count:
            sums = self._confidence, self._distance
            self._means = [round(total / self._count, 4) for total in sums]
        self._confidence, self._distance, self._count = 0.0, 0.0, 0
        confidence, distance = (None, None) if station.trouble else self._means
        totals = station.logbook.totals()[:-1] if station.logbook else []
        return {
            "confidence": confidence,
            "distance": distance,
            "problems": problems,
            "hours": {str(t["state"]): round(t["seconds"] / 3600, 4) for t in totals},
        }

    def _problems(self) -> list[str]:
        station, problems = self._station, [*sorted(self._faults), *self._station.problems]
        tracker, logbook = station.tracker, station.logbook
        if station.trouble:
            problems.append(station.trouble)
        if not (tracker and logbook and tracker.calibrated):
            return [*problems, "no_model"]
        problems += [alarm["reason"] for alarm in Alarms(tracker).book.listed]
        if any(time.time() - r["unix_time"] < REQUEST_SECONDS for r in logbook.requests):
            problems.append("label_request")
        return list(dict.fromkeys(problems))
