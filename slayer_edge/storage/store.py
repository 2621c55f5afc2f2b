"""A state file with one writer at a time, a previous copy to fall back on, and a history."""

import contextlib
import errno
import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar

import locket

from slayer_edge.errors import SlayerError
from slayer_edge.storage.files import write_atomically
from slayer_edge.storage.history import BEFORE_SAVE, Copy, History
from slayer_edge.storage.state_file import DamagedState

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
LOCK_SECONDS = 1.0  # an edit holds the lock for a moment
Loaded = TypeVar("Loaded")


class StateInUse(SlayerError):
    """Another program holds the lock."""


class StateStore:
    """Holds the lock on `path` inside a `with` block. The system frees it if the process dies."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(os.path.realpath(path))  # two links to one file share one lock
        self.previous = self.beside("previous")
        self.history = History(self.path)
        self._unlock: Callable[[], None] | None = None
        self._last_good: bytes | None = None
        self._keep_damaged_as: Path | None = None

    def __enter__(self) -> Self:
        if self.path.exists() and not self.path.is_file():
            raise SlayerError(f"{self.path} is not a regular file, so it cannot hold a model.")
        try:
            self._take_lock()
        except OSError as error:
            if error.errno not in DISK_FULL:  # in which case the first save takes the lock
                raise SlayerError(
                    f"Cannot keep a state in {self.path.parent}: {error.strerror}. "
                    "Give --state a place that you can write to."
                ) from error
        return self

    def __exit__(self, *exception: object) -> None:
        if self._unlock:
            self._unlock()
            self._unlock = None

    def beside(self, suffix: str) -> Path:
        return self.path.with_name(f"{self.path.name}.{suffix}")

    def load(
        self, read: Callable[[Path], Loaded], recovered: Callable[[str], None]
    ) -> Loaded | None:
        """What `read` makes of the state, or None if there is none. It may call `recovered`."""
        try:
            loaded = read(self.path)
            self._last_good = self.path.read_bytes()
            return loaded
        except FileNotFoundError:
            if not self.previous.exists():
                return None
            damage = None
        except DamagedState as error:
            damage = error
        try:
            loaded = read(self.previous)
        except (DamagedState, FileNotFoundError):
            if damage is None:
                return None
            raise SlayerError(
                f"{damage} There is no good previous copy, and {self.path} was left as it is. "
                "Restore it with `slayer-edge rollback`, or move it away to start with no model."
            ) from damage
        fault, advice = "is missing", f"To start with no model, delete {self.previous.name} too."
        if damage:
            names = (self.beside(f"damaged-{number}") for number in itertools.count(1))
            kept = self._keep_damaged_as = next(name for name in names if not name.exists())
            fault, advice = "is damaged", f"The damaged file is kept as {kept.name}."
        self._last_good = self.previous.read_bytes()
        with contextlib.suppress(OSError):  # on a full disk it stays in place until a save works
            self.save(self._last_good)
        recovered(f"{self.path} {fault}. Resuming from the save before it. {advice}")
        return loaded

    def save(self, data: bytes) -> None:
        """Save a later state of the same model. At every moment the file holds a whole one."""
        self._take_lock()
        if self._keep_damaged_as:
            write_atomically(self._keep_damaged_as, self.path.read_bytes(), like=self.path)
            self._keep_damaged_as = None
        is_first = not (self.path.exists() or self.previous.exists())
        write_atomically(self.previous, self._last_good or data, like=self.path)
        if is_first and os.name == "posix" and os.geteuid() == 0:
            # After `sudo calibrate`, the service that owns the folder must be able to go on.
            folder = self.path.parent.stat()
            with contextlib.suppress(OSError):
                os.chown(self.previous, folder.st_uid, folder.st_gid, follow_symlinks=False)
        write_atomically(self.path, data, like=None if self.path.exists() else self.previous)
        self._last_good = data

    def replace(self, data: bytes, reason: str, old: bytes | None = None) -> Copy | None:
        """Save another model, or an edited one. The history gets `old`, or else the saved one."""
        self._take_lock()
        saved = (path.read_bytes() for path in (self.path, self.previous) if path.exists())
        old = old or next(saved, None)
        copy = self.history.keep(old, reason) if old else None
        # The new model is its own fallback, or damage would bring back the one that it replaced.
        before, self._last_good = self._last_good, None
        try:
            self.save(data)
        except OSError:
            self._last_good = before
            raise
        return copy

    def _take_lock(self) -> None:
        if self._unlock:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # A file of its own, because every save replaces the state file. It is opened here, for
        # reading, so that one left behind by `sudo` does not shut the state's owner out.
        descriptor = os.open(self.beside("lock"), os.O_RDONLY | os.O_CREAT, 0o644)
        lock = locket.lock_file(descriptor, timeout=LOCK_SECONDS)
        try:
            lock.acquire()
        except locket.LockError:
            raise StateInUse(
                f"{self.path} is in use by another listener. Stop it, or choose another --state."
            ) from None
        self._unlock = lock.release


def save_from_outside(path: str | os.PathLike[str], data: bytes) -> None:
    """Write one plain file, unless the commands keep a model there: then keep to their rules."""
    store = StateStore(path)
    if not (store.beside("lock").exists() or store.previous.exists()):
        write_atomically(path, data)
        return
    try:
        with store:
            store.replace(data, BEFORE_SAVE)
    except StateInUse:
        raise StateInUse(
            f"{store.path} is in use by a listener, which would overwrite this save. Stop it "
            "first, or edit its model with `slayer-edge label` or `slayer-edge classes`."
        ) from None
