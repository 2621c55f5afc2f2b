"""When to save a tracker. Writing happens in the background."""

import contextlib
import functools
import math
import time
from collections.abc import Callable
from typing import Protocol

from slayer_edge.errors import SlayerError
from slayer_edge.storage.background import Job
from slayer_edge.storage.files import reason
from slayer_edge.storage.history import CALIBRATION
from slayer_edge.storage.ration import Ration
from slayer_edge.storage.store import NotOursToWrite, StateStore
from slayer_edge.storage.watch import Watch

# Labels are someone's work, so they are saved early: once they pause, at most once a minute.
LABELS_SETTLE_SECONDS = 2.0
EARLY_SAVE_SPACING_SECONDS = 60.0
URGENT_BURST = 3  # saves for alarms, before they too are spaced


class Saveable(Protocol):
    def to_bytes(self) -> bytes: ...


class Checkpoints:
    def __init__(
        self, store: StateStore, every: float, event: Callable[[str, str], None], phase: float = 1.0
    ) -> None:
        """To keep many apart, a start or an early save is followed by `phase` of `every`."""
        self._store = store
        self._every, self._phase = every, phase
        self._event = event
        self._due = time.monotonic() + every * phase
        self._early_due = math.inf
        self._early_allowed = -math.inf
        self._is_urgent = False
        self._urgent = Ration(URGENT_BURST, EARLY_SAVE_SPACING_SECONDS)
        self._watch = Watch(store, event)
        self._unsaved = False
        self._writer: Job | None = None
        self._error: Exception | None = None
        self._failing = False
        self._calibration: bytes | None = None  # waiting to go into the history
        self._history_error: OSError | None = None
        self._history_failing = False

    def changed(self, *, taught: bool = False, urgent: bool = False) -> None:
        self._unsaved = True
        self._is_urgent |= urgent
        if taught:
            self._early_due = max(time.monotonic() + LABELS_SETTLE_SECONDS, self._early_allowed)

    def keep_calibration(self, data: bytes) -> None:
        self._calibration = data
        self.changed(taught=True)

    def wait(self) -> None:
        """Until no write is under way or owed, so that the caller can use the store."""
        if self._writer:
            self._writer.finish()
        if self._calibration and not self._store.is_read_only:
            self._store.history.keep(self._calibration, CALIBRATION)
            self._calibration = None

    def replacement(self) -> bytes | None:
        """A whole state that has been copied over ours. Accept it, or refuse it."""
        return self._watch.replacement

    def accept_replacement(self, displaced: Saveable | None) -> None:
        """The caller goes on with the replacement. The model that it had goes to the history."""
        with contextlib.suppress(OSError):
            self.wait()
        self._watch.accept(displaced.to_bytes() if displaced else None)
        self._unsaved, self._error, self._calibration = False, None, None

    def refuse_replacement(self, why: str) -> None:
        """The replacement is kept aside, and the caller's own model is saved in its place."""
        self._watch.refuse(why)

    def tick(self, tracker: Saveable | None, now: float) -> None:
        if self._writer:
            if not self._writer.is_done:
                return
            self._writer.finish()
            self._writer = None
            self._report()
        self._watch.tick(now)
        if not (tracker and self._watch.may_save):
            return
        if self._watch.take_owed_save() or self._is_due(now):
            if now >= self._early_due:
                self._early_allowed = now + EARLY_SAVE_SPACING_SECONDS
            share = 1.0 if now >= self._due else self._phase
            self._due, self._early_due = now + share * self._every, math.inf
            self._unsaved = self._is_urgent = False
            self._writer = Job(functools.partial(self._write, tracker.to_bytes()))

    def finish(self, tracker: Saveable) -> bool:
        """Save now, or raise a SlayerError. False if the file is read-only, or was replaced."""
        if self._writer:
            self._writer.finish()
        for _ in range(2):  # the file may be replaced during the save
            self._watch.settle()
            if self.replacement():
                self.accept_replacement(tracker)
                return False
            if self._store.is_read_only:
                return False
            if self._watch.take_owed_save() or self._unsaved or self._error:
                self._write(tracker.to_bytes())
            if not isinstance(self._error, NotOursToWrite):
                break
        if self._error:
            raise SlayerError(f"{self._failure()} What was learned since the last save is lost.")
        return True

    def _is_due(self, now: float) -> bool:
        if self._unsaved and now >= min(self._due, self._early_due):
            return True
        return self._is_urgent and self._urgent.take(now)

    def _write(self, data: bytes) -> None:
        try:
            self._store.save(data)
            self._error = None
        except (OSError, SlayerError) as error:
            self._error = error
            return
        try:
            if calibration := self._calibration:
                self._store.history.keep(calibration, CALIBRATION)
                self._calibration = None
            self._store.history.keep_daily(data)
            self._history_error = None
        except OSError as error:
            self._history_error = error

    def _report(self) -> None:
        if isinstance(self._error, NotOursToWrite):  # the watch will tell
            self._unsaved = True
            return
        if self._error:
            self._unsaved = True
            if not self._failing:
                self._event("checkpoint_failed", f"{self._failure()} Classification goes on.")
        elif self._failing:
            self._event("checkpoint_restored", f"{self._store.path} is being saved again.")
        self._failing = self._error is not None
        if self._history_error and not self._history_failing:
            folder, why = self._store.history.folder, reason(self._history_error)
            self._event("history_failed", f"Cannot keep copies in {folder}: {why}.")
        self._history_failing = self._history_error is not None

    def _failure(self) -> str:
        assert self._error
        return f"Cannot save {self._store.path}: {reason(self._error)}."
