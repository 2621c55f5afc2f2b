"""Notices what people do to a state file while a listener has it: `chmod`, and copying over it."""

import math
import shlex
import time
from collections.abc import Callable

from slayer_edge.errors import SlayerError
from slayer_edge.storage import state_file
from slayer_edge.storage.files import reason
from slayer_edge.storage.store import StateStore, how_to_allow

LOOK_EVERY_SECONDS = 0.5
# For a copy that is half written to grow, or for the caller to take a whole one.
PATIENCE_SECONDS, PATIENCE_AT_EXIT_SECONDS = 10.0, 2.0


class Watch:
    """Not for use while a save is under way."""

    def __init__(self, store: StateStore, event: Callable[[str, str], None]) -> None:
        self.replacement: bytes | None = None
        self._store = store
        self._event = event
        self._seen: object = ()
        self._next_look = self._changed_at = -math.inf
        self._objection: str | None = None  # to what is in the file, while that is not ours
        self._is_read_only = self._owes_save = False

    @property
    def may_save(self) -> bool:
        return not (self._is_read_only or self._objection)

    def take_owed_save(self) -> bool:
        """Whether saving has just become possible again."""
        owes, self._owes_save = self._owes_save, False
        return owes

    def tick(self, now: float) -> None:
        if now >= self._next_look:
            self._next_look = now + LOOK_EVERY_SECONDS
            self._look(now)
            if self._objection and now - self._changed_at >= PATIENCE_SECONDS:
                self.refuse(self._objection)

    def settle(self) -> None:
        """At exit: wait for a copy that is half written, and set it aside if it stays so."""
        self._seen = ()
        self._look(time.monotonic())
        deadline = time.monotonic() + PATIENCE_AT_EXIT_SECONDS
        while self._objection and not self.replacement:
            if time.monotonic() > deadline:
                self.refuse(self._objection)
                return
            time.sleep(0.05)
            self._look(time.monotonic())

    def accept(self, displaced: bytes | None) -> None:
        assert self.replacement
        replacement, self.replacement, self._objection = self.replacement, None, None
        message = f"Another model was copied over {self._store.path}, and takes over."
        try:
            if copy := self._store.give_way(replacement, displaced):
                undo = shlex.join(["rollback", str(self._store.path), "--to", copy.name])
                message += f" `slayer-edge {undo}` brings back the one before."
        except (OSError, SlayerError) as error:
            message += f" The one before could not be kept: {reason(error)}."
        self._event("state_replaced", message)

    def refuse(self, why: str) -> None:
        self.replacement, self._objection = None, None
        message = f"A file was copied over {self._store.path}, and is not used: {why.rstrip('.')}."
        try:
            message += f" It is kept as {self._store.set_aside().name}."
            self._owes_save = True
        except (OSError, SlayerError) as error:
            message += f" Nothing is saved while it is there, and it stays: {reason(error)}."
        self._event("state_copy_refused", message)

    def _look(self, now: float) -> None:
        store = self._store
        try:
            found = store.path.stat()
            seen: object = found[:7], found.st_mtime_ns, found.st_ctime_ns  # all but its last read
        except OSError:
            seen = None
        if seen == self._seen:
            return
        self._seen, self._changed_at = seen, now
        store.follow_access()
        self._follow_read_only()
        self.replacement, self._objection = None, None
        try:
            if (intruder := store.intruder()) is None:
                return
            state_file.decode(intruder)
        except (OSError, SlayerError) as error:
            self._objection = reason(error)
        else:
            self.replacement, self._objection = intruder, "this listener has kept its own model"

    def _follow_read_only(self) -> None:
        path, was, self._is_read_only = (
            self._store.path,
            self._is_read_only,
            self._store.is_read_only,
        )
        if self._is_read_only and not was:
            message = f"{path} is read-only, so nothing is saved to it. Classification goes on."
            self._event("state_read_only", f"{message} {how_to_allow(path)}")
        elif was and not self._is_read_only:
            self._owes_save = True
            self._event("checkpoint_restored", f"{path} can be saved again.")
