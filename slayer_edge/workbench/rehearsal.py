"""Works out what `listen` would tell of a history, with its own monitor and no files."""

import copy
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from slayer_edge.runtime.alarms import Alarm
from slayer_edge.runtime.clock import Clock
from slayer_edge.runtime.logbook import NO_SENSOR, Logbook
from slayer_edge.runtime.monitor import Monitor
from slayer_edge.runtime.rhythm import Rhythm
from slayer_edge.runtime.scribe import Scribe
from slayer_edge.storage.journal.intervals import TOUCHING
from slayer_edge.tracker import Tracker

BLOCK = 1024  # rows


class Told(NamedTuple):
    state: str | None  # None is unknown
    since: float
    until: float


class _Dated(Clock):
    is_dated = is_recording = True

    def __init__(self) -> None:
        super().__init__(live=False, paced=False)
        self.is_real = True


class _Notes(Scribe):
    """Takes what would go in the journal."""

    def __init__(self, tracker: Tracker, logbook: Logbook, clock: Clock) -> None:
        super().__init__(tracker, logbook, clock, None)
        self.runs: list[Told] = []
        self.alarms: dict[str, Alarm] = {}

    def spend(self, counter: int, since: float, until: float, continues: bool) -> None:
        if counter == NO_SENSOR:
            return
        state, runs = self._logbook.label(counter), self.runs
        if runs and runs[-1].state == state and since - runs[-1].until <= TOUCHING:
            runs[-1] = Told(state, runs[-1].since, until)
        else:
            runs.append(Told(state, since, until))

    def alarm(self, alarm: Alarm) -> None:
        self.alarms[alarm["id"]] = alarm


class Rehearsal:
    """A row of NaN says that the sensor went away. Other threads may look while it runs."""

    def __init__(self, model: Tracker, times: np.ndarray, x: np.ndarray) -> None:
        self.progress = 0.0
        self._times, self._x = times, x
        self._tracker = tracker = copy.deepcopy(model)
        logbook, clock = Logbook(tracker), _Dated()
        self._notes = _Notes(tracker, logbook, clock)
        self._monitor = Monitor(tracker, logbook, clock, self._notes, Rhythm(tracker, clock, None))

    @property
    def runs(self) -> list[Told]:
        return [*self._notes.runs]

    @property
    def alarms(self) -> list[Alarm]:
        return [*self._notes.alarms.values()]

    def steps(self) -> Iterator[int]:
        """Works a block at a time, and yields how many rows are done."""
        monitor, is_absent = self._monitor, np.isnan(self._x[:, 0])
        deque(monitor.start(float(self._times[0])), 0)
        absences = np.flatnonzero(is_absent)
        edges = np.unique(np.r_[0 : len(is_absent) : BLOCK, absences, absences + 1, len(is_absent)])
        for rows in map(slice, edges[:-1], edges[1:]):
            times = self._times[rows].tolist()
            if is_absent[rows.start]:
                deque(monitor.advance(times[0]), 0)
                monitor.lose("The sensor is unavailable.", is_said=True)
            else:
                self._classify(times, self._x[rows])
            self.progress = float(rows.stop / len(is_absent))
            yield rows.stop
        monitor.stop()

    def _classify(self, times: list[float], x: np.ndarray) -> None:
        monitor, start = self._monitor, 0
        while start < len(x):
            deque(monitor.arrive(times[start]), 0)
            rows = slice(start, monitor.plain_rows(times, x, start))
            monitor.take(self._tracker.classify(x[rows]), np.array(times[rows]), x[rows], None)
            start = rows.stop
