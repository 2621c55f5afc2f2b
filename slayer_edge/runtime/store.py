"""A state file with one writer at a time, and a previous copy to fall back on."""

import contextlib
import errno
import itertools
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, Self

from slayer_edge.errors import SlayerError
from slayer_edge.model.state_file import DamagedState, write_atomically
from slayer_edge.profiles import Profile
from slayer_edge.tracker import Tracker

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


class StateStore:
    """Holds the lock on `path` inside a `with` block. The system frees it if the process dies."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(os.path.realpath(path))  # two links to one file share one lock
        self.previous = self._beside("previous")
        self._lock: BinaryIO | None = None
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
        if self._lock:
            self._lock.close()

    def load(self, profile: Profile | None, recovered: Callable[[str], None]) -> Tracker | None:
        """The saved tracker, or None if there is no file. Calls `recovered` if it falls back."""
        if not self.path.exists():
            return None
        try:
            return self._read(self.path, profile)
        except DamagedState as damage:
            try:
                tracker = self._read(self.previous, profile)
            except (DamagedState, FileNotFoundError):
                raise SlayerError(
                    f"{damage} There is no good previous copy, and {self.path} was left as it is. "
                    "Restore it from a backup, or move it away to start with no model."
                ) from damage
        names = (self._beside(f"damaged-{number}") for number in itertools.count(1))
        kept = self._keep_damaged_as = next(name for name in names if not name.exists())
        with contextlib.suppress(OSError):  # on a full disk it stays in place until a save works
            self.save(tracker.to_bytes())
        recovered(
            f"{self.path} is damaged. Resuming from the previous good state, at sample "
            f"{tracker.samples}. The damaged file is kept as {kept.name}."
        )
        return tracker

    def save(self, data: bytes) -> None:
        """Replace the state. At every moment the file holds a whole one, old or new."""
        self._take_lock()
        if self._keep_damaged_as:
            shutil.copyfile(self.path, self._keep_damaged_as)
            self._keep_damaged_as = None
        # A new model is its own fallback, or a model that it replaced could come back.
        write_atomically(self.previous, self._last_good or data)
        write_atomically(self.path, data)
        self._last_good = data

    def _read(self, path: Path, profile: Profile | None) -> Tracker:
        tracker = Tracker.load(path, profile)
        self._last_good = path.read_bytes()
        return tracker

    def _beside(self, suffix: str) -> Path:
        return self.path.with_name(f"{self.path.name}.{suffix}")

    def _take_lock(self) -> None:
        if self._lock:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # A file of its own, because every save replaces the state file. Opened for reading,
        # so that one left behind by `sudo` does not shut its owner out.
        lock = os.fdopen(os.open(self._beside("lock"), os.O_RDONLY | os.O_CREAT, 0o644), "rb")
        try:
            _lock_or_fail(lock)
        except OSError:
            lock.close()
            raise SlayerError(
                f"{self.path} is in use by another listener. Stop it, or choose another --state."
            ) from None
        self._lock = lock


def _lock_or_fail(file: BinaryIO) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
