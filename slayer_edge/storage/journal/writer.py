"""Gathers what `listen` journals, and decides when to write it. That happens in the background."""

import contextlib
import math
import time
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from slayer_edge.errors import SlayerError
from slayer_edge.storage.background import Job
from slayer_edge.storage.files import reason
from slayer_edge.storage.journal import database, readings, runs
from slayer_edge.storage.journal.batch import (
    LATEST_TIME,
    Batch,
    State,
    as_json,
    goes_on,
)
from slayer_edge.storage.journal.database import DamagedJournal, Database
from slayer_edge.storage.journal.days import Run
from slayer_edge.storage.journal.entering import Clerk, storable
from slayer_edge.storage.ration import Ration

WRITE_EVERY_SECONDS = 60.0
RETRY_SECONDS = 10.0
# A new run or alarm is written early, unless they come thick and fast.
EARLY_SECONDS, EARLY_BURST, EARLY_SPACING_SECONDS = 1.0, 5, 20.0
EARLY_EVENTS = ("silent", "resumed")  # too, as their rule may have been removed
# A batch of this size is written at once. A listener that runs for months should stay small.
FULL_LIVE_BYTES, FULL_REPLAY_BYTES = 1 << 18, 4 << 20
BACKLOG_BYTES = 16 << 20  # that may wait while the journal cannot be written
ALL_BACKLOGS_BYTES = 64 << 20  # as a full disk fails every journal of a site
_failing: "weakref.WeakSet[Journal]" = weakref.WeakSet()


class Journal:
    """The caller holds the state's lock, and makes every call from one thread."""

    def __init__(
        self, state: Path, event: Callable[[str, str], None], keep: float = 0.0, phase: float = 1.0
    ) -> None:
        """`phase` is the share of the usual wait before the first write, to keep many apart."""
        self.edition: str | None = None  # for a recording, a fingerprint of the model
        self.path = database.journal_path(state)
        self._state, self._event, self._keep = state, event, keep
        self._clerk = Clerk(keep)
        self._batch = Batch()
        self._names: dict[tuple[str, int], State] = {}
        self._features: dict[str | None, int] = {}
        self._last_piece: Run | None = None
        self._last_live: float | None = None
        self._last_reading: float | None = None
        self._is_edited = self._has_news = False
        self._waiting_since: float | None = None
        self._early = Ration(EARLY_BURST, EARLY_SPACING_SECONDS)
        self._notices: list[tuple[str, str]] = []
        self._is_failing = self._has_lost = False
        self._patience = WRITE_EVERY_SECONDS * phase
        # The job has these to itself while it runs.
        self._job: Job | None = None
        self._failure: tuple[Batch, Exception] | None = None
        self._damage: str | None = None
        self._is_verified = False

    def carry_over(self, seconds: Mapping[State, float]) -> None:
        """Time that was counted before there was a journal. Only a new journal takes it."""
        self._clerk.earlier_seconds = dict(seconds)

    def name_states(self, states: Iterable[State]) -> None:
        for state in states:
            self._is_edited |= self._names.get(state[:2]) != state
            self._names[state[:2]] = state

    def add_stretch(
        self, state: State, since: float, until: float, *, continues: bool = False
    ) -> None:
        """With `continues`, it is the same run as the last piece, though the clock has stepped."""
        if not 0 <= since < until < LATEST_TIME:
            return
        piece = Run(state, float(since), float(until), bool(continues))
        self._has_news |= not (self._last_piece and goes_on(self._last_piece, piece))
        self._last_piece, self._names[state[:2]] = piece, state
        if self.edition is None:
            self._last_live = piece.until
        self._batch.add_stretch(piece)
        self._bound_memory()

    def add_alarm(self, alarm: dict[str, Any]) -> None:
        """Add it, or update the one with its `id`."""
        if alarm["raised"] is not None and 0 <= alarm["raised"] < LATEST_TIME:
            self._batch.add_alarm(alarm)
            self._has_news = True
            self._bound_memory()

    def add_event(self, time: float, event: dict[str, Any]) -> None:
        if 0 <= time < LATEST_TIME:
            self._batch.add_event(float(time), as_json(event))
            self._has_news |= event.get("event") in EARLY_EVENTS
            self._bound_memory()

    def add_answers(
        self,
        times: np.ndarray,
        confidence: np.ndarray,
        unknown: np.ndarray,
        distance: np.ndarray,
        wear: np.ndarray,
        worn_feature: str | None,
    ) -> None:
        number = self._features.setdefault(worn_feature, len(self._features))
        features = np.full(len(times), number, np.uint16)
        self._batch.add_answers(times, confidence, unknown, distance, wear, features)
        self._bound_memory()

    def add_readings(self, times: np.ndarray, values: np.ndarray, channels: Sequence[str]) -> None:
        if self._keep > 0 and len(times) and 0 <= times[0] <= times[-1] < LATEST_TIME:
            columns = (np.asarray(column, float).tobytes() for column in (times, values))
            self._batch.add_readings(tuple(channels), *columns)
            self._last_reading = float(times[-1])
            self._bound_memory()

    def rename_stretch(self, state: State, since: float, until: float) -> None:
        """That time is now this state, except where there was no sensor."""
        if self.edition is None and self._last_live is not None:  # what is to come is not named
            until = min(until, max(time.time(), self._last_live))
        if (since := max(since, 0)) < (until := min(until, LATEST_TIME)):
            self._names[state[:2]] = state
            self._batch.renames.append(Run(state, float(since), float(until), False))
            self._is_edited = self._has_news = True

    def live_since(self, time: float) -> list[Run]:
        """The pieces of runs that a live source has added since then, and at least its last."""
        if self._last_live is not None:
            self._write_now()
        with contextlib.suppress(SlayerError):  # the first write will say what is wrong
            return database.read(self._state, lambda db: runs.live_since(db, time)) or []
        return []

    def readings(self, since: float, until: float) -> readings.Found:
        """Channels, times and values, beginning with the reading that was in force at `since`."""
        self._write_now()
        last = self._last_reading if self.edition is None and since <= time.time() else None
        found = database.read(self._state, lambda db: readings.between(db, since, until, last))
        if found is None:
            raise SlayerError(readings.NONE_KEPT)
        return found

    def tick(self, now: float) -> None:
        if not self._is_writing():
            self._collect()
            if self._is_due(now):
                self._start()
        self._tell()

    def flush(self) -> None:
        """Write now, and wait."""
        self._write_now()
        self._tell()

    def close(self) -> None:
        self.flush()

    def _is_due(self, now: float) -> bool:
        if not (self._batch.size or self._is_edited):
            return False
        if self._waiting_since is None:
            self._waiting_since = now
        waited = now - self._waiting_since
        if self._is_failing:
            return waited >= RETRY_SECONDS
        if waited >= self._patience:
            self._patience = WRITE_EVERY_SECONDS
            return True
        return self._has_news and waited >= EARLY_SECONDS and self._early.take(now)

    def _bound_memory(self) -> None:
        if self._batch.size < (FULL_LIVE_BYTES if self.edition is None else FULL_REPLAY_BYTES):
            return
        if self.edition is not None or not self._is_writing():  # only a recording can wait
            self._collect()
            if not self._is_failing:
                self._start()
        most = BACKLOG_BYTES
        if self._is_failing:
            most = min(max(ALL_BACKLOGS_BYTES // (len(_failing) or 1), FULL_LIVE_BYTES), most)
        if self._batch.size > most:
            self._batch, self._has_lost = self._batch.lighter(most), True

    def _is_writing(self) -> bool:
        return self._job is not None and not self._job.is_done

    def _write_now(self) -> None:
        self._collect()
        if self._batch.size or self._is_edited:
            self._start()
            self._collect()

    def _start(self) -> None:
        # A rename also holds for the part of its time that was not certain yet.
        certain = math.inf if self._last_live is None else self._last_live
        renames = [rename for rename in self._batch.renames if rename.until > certain]
        batch, self._batch = self._batch, Batch(self._last_reading, renames=renames)
        self._is_edited = self._has_news = False
        self._waiting_since = None
        features = [name and storable(name) for name in self._features]
        details = self.edition, batch, list(self._names.values()), features

        def change(db: Database, is_new: bool) -> None:
            self._clerk.enter(db, is_new, *details)

        self._job = Job(lambda: self._write(batch, change))

    def _write(self, batch: Batch, change: Callable[[Database, bool], None]) -> None:
        try:
            if not (batch.size or self.path.exists()):
                return
            try:
                database.write(self._state, change, verify=not self._is_verified)
            except DamagedJournal as error:
                kept = database.set_aside(self._state)
                self._damage = f"{self.path} is damaged: {error}. It is kept as {kept.name}."
                database.write(self._state, change, verify=False)
            self._is_verified = True
        except Exception as error:  # whatever it is, it must not stop classifying
            self._failure = batch, error

    def _collect(self) -> None:
        """Wait for the job, and take back what it could not write."""
        if self._job is None:
            return
        self._job.finish()
        failure, damage = self._failure, self._damage
        self._job = self._failure = self._damage = None
        if damage:
            self._notices.append(("journal_failed", f"{damage} A new journal is begun."))
            self._is_failing = True
        if failure:
            batch, error = failure
            batch.extend(self._batch)
            self._batch, self._is_edited = batch, True
            if not self._is_failing:
                message = f"Cannot write {self.path}: {reason(error)}."
                self._notices.append(("journal_failed", f"{message} Classification goes on."))
        elif self._is_failing:
            lost = " Some of what waited for it had to be dropped." * self._has_lost
            self._notices.append(("journal_restored", f"{self.path} is being written again.{lost}"))
            self._has_lost = False
        self._is_failing = failure is not None
        (_failing.add if failure else _failing.discard)(self)

    def _tell(self) -> None:
        while self._notices:
            self._event(*self._notices.pop(0))
