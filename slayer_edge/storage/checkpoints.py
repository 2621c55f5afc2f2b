"""When to save a tracker. Writing happens on a thread, as an SD card can stall for seconds."""

import math
import threading
import time
from collections.abc import Callable
from typing import Protocol

from slayer_edge.errors import SlayerError
from slayer_edge.storage.history import CALIBRATION
from slayer_edge.storage.store import StateStore

# Labels are someone's work, so they are saved early: once they pause, at most once a minute.
LABELS_SETTLE_SECONDS = 2.0
EARLY_SAVE_SPACING_SECONDS = 60.0


class Saveable(Protocol):
    def to_bytes(self) -> bytes: ...


class Checkpoints:
    def __init__(self, store: StateStore, every: float, event: Callable[[str, str], None]) -> None:
        self._store = store
        self._every = every
        self._event = event
        self._due = time.monotonic() + every
        self._early_due = math.inf
        self._early_allowed = -math.inf
        self._unsaved = False
        self._writer: threading.Thread | None = None
        self._error: Exception | None = None
        self._failing = False
        self._calibration: bytes | None = None  # waiting to go into the history
        self._history_error: OSError | None = None
        self._history_failing = False

    def changed(self, *, taught: bool) -> None:
        self._unsaved = True
        if taught:
            self._early_due = max(time.monotonic() + LABELS_SETTLE_SECONDS, self._early_allowed)

    def keep_calibration(self, data: bytes) -> None:
        self._calibration = data
        self.changed(taught=True)

    def wait(self) -> None:
        """Until no write is under way or owed, so that the caller can use the store."""
        if self._writer:
            self._writer.join()
        if self._calibration:
            self._store.history.keep(self._calibration, CALIBRATION)
            self._calibration = None

    def tick(self, tracker: Saveable, now: float) -> None:
        if self._writer:
            if self._writer.is_alive():
                return
            self._writer = None
            self._report()
        if self._unsaved and now >= min(self._due, self._early_due):
            if now >= self._early_due:
                self._early_allowed = now + EARLY_SAVE_SPACING_SECONDS
            self._due, self._early_due, self._unsaved = now + self._every, math.inf, False
            self._writer = threading.Thread(target=self._write, args=[tracker.to_bytes()])
            self._writer.start()

    def finish(self, tracker: Saveable) -> None:
        """Save now, or raise a SlayerError."""
        if self._writer:
            self._writer.join()
        if self._unsaved or self._error:
            self._write(tracker.to_bytes())
        if self._error:
            raise SlayerError(f"{self._failure()} What was learned since the last save is lost.")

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
        if self._error:
            self._unsaved = True
            if not self._failing:
                self._event("checkpoint_failed", f"{self._failure()} Classification goes on.")
        elif self._failing:
            self._event("checkpoint_restored", f"{self._store.path} is being saved again.")
        self._failing = self._error is not None
        if self._history_error and not self._history_failing:
            folder, reason = self._store.history.folder, self._history_error.strerror
            self._event("history_failed", f"Cannot keep copies in {folder}: {reason}.")
        self._history_failing = self._history_error is not None

    def _failure(self) -> str:
        reason = getattr(self._error, "strerror", None) or str(self._error).rstrip(".")
        return f"Cannot save {self._store.path}: {reason}."
