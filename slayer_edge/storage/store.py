"""A state file with one writer at a time, a previous copy to fall back on, and a history."""

import contextlib
import errno
import os
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar

from slayer_edge.errors import SlayerError
from slayer_edge.storage import state_file
from slayer_edge.storage.access import access_of, follow_access, is_guest, is_read_only
from slayer_edge.storage.dumps import is_dump
from slayer_edge.storage.files import spare_name, write_atomically
from slayer_edge.storage.history import BEFORE_COPY, BEFORE_SAVE, Copy, History
from slayer_edge.storage.lock import StateInUse, lock_path, take_lock
from slayer_edge.storage.state_file import DamagedState

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
KEPT_ASIDE = 20  # damaged files, and as many that were copied over the state
_COPIES = ["previous", "journal", "journal-journal"]
_SPARES = [
    f"{kind}-{number + 1}"
    for kind in ("damaged", "copied", "journal.damaged")
    for number in range(KEPT_ASIDE)
]
Loaded = TypeVar("Loaded")


class NotOursToWrite(SlayerError):
    """The state is read-only, or someone has put another file in its place."""


class StateStore:
    """Holds the lock on `path` inside a `with` block. The system frees it if the process dies.

    A state that is read-only is refused, unless `or_read` says that it need not be saved.
    """

    def __init__(self, path: str | os.PathLike[str], *, or_read: bool = False) -> None:
        self.path = Path(os.path.realpath(path))  # two links to one file share one lock
        self.previous = self.beside("previous")
        self.history = History(self.path)
        self._or_read = or_read
        self._access: object = None  # that the rarer files were last given
        self._unlock: Callable[[], None] | None = None
        # Digests, as a site has thousands of stores.
        self._last_good: int | None = None
        self._ours: list[int | None] = [None]  # what it may hold if nobody else has written it
        self._keep_damaged_as: Path | None = None

    def __enter__(self) -> Self:
        if self.path.exists() and not self.path.is_file():
            raise SlayerError(f"{self.path} is not a regular file, so it cannot hold a model.")
        if not self._or_read:
            refuse_read_only(self.path)
        try:
            if not is_guest(self.path):  # who must not be able to keep the owner out
                self._take_lock()
        except OSError as error:
            # Otherwise the first save takes the lock.
            if error.errno not in DISK_FULL and not self.is_read_only:
                raise SlayerError(
                    f"Cannot keep a state in {self.path.parent}: {error.strerror}. "
                    "Give --state a place that you can write to."
                ) from error
        with contextlib.suppress(OSError):  # loading will say why
            self._ours = [_digest(self._on_disk())]
        return self

    def __exit__(self, *exception: object) -> None:
        if self._unlock:
            self._unlock()
            self._unlock = None

    @property
    def is_read_only(self) -> bool:
        return is_read_only(self.path)

    def beside(self, suffix: str) -> Path:
        return self.path.with_name(f"{self.path.name}.{suffix}")

    def load(
        self, read: Callable[[Path], Loaded], recovered: Callable[[str], None]
    ) -> Loaded | None:
        """What `read` makes of the state, or None if there is none. It may call `recovered`."""
        try:
            loaded = read(self.path)
            self._last_good = _digest(self.path.read_bytes())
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
            kept = self._keep_damaged_as = spare_name(self.path, "damaged", KEPT_ASIDE)
            fault, advice = "is damaged", f"The damaged file is kept as {kept.name}."
            if self.is_read_only:
                advice = "It is read-only, so it stays as it is."
        self._last_good = _digest(good := self.previous.read_bytes())
        with contextlib.suppress(OSError, NotOursToWrite):  # it stays in place until a save works
            self.save(good)
        recovered(f"{self.path} {fault}. Resuming from the save before it. {advice}")
        return loaded

    def save(self, data: bytes) -> None:
        """Save a later state of the same model. At every moment the file holds a whole one."""
        self._check_is_ours()
        self._take_lock()
        self.follow_access()
        if self._keep_damaged_as:
            write_atomically(self._keep_damaged_as, self.path.read_bytes(), like=self.path)
            self._keep_damaged_as = None
        is_first = not (self.path.exists() or self.previous.exists())
        write_atomically(self.previous, self._read_last_good() or data, like=self.path)
        if is_first and os.name == "posix" and os.geteuid() == 0:
            # After `sudo calibrate`, the service that owns the folder must be able to go on.
            folder = self.path.parent.stat()
            with contextlib.suppress(OSError):
                os.chown(self.previous, folder.st_uid, folder.st_gid, follow_symlinks=False)
        self._ours = [self._ours[0], digest := _digest(data)]
        like = None if self.path.exists() else self.previous
        write_atomically(self.path, data, like, self._check_is_ours)
        self._last_good, self._ours = digest, [digest]

    def replace(self, data: bytes, reason: str, old: bytes | None = None) -> Copy | None:
        """Save another model, or an edited one. The history gets `old`, or else the saved one."""
        if old is None:  # whatever is there, the history is about to get it
            self._ours = [_digest(self._on_disk())]
        self._check_is_ours()
        self._take_lock()
        saved = (path.read_bytes() for path in (self.path, self.previous) if path.exists())
        old = old or next(saved, None)
        copy = self.history.keep(old, reason) if old else None
        # The new model is its own fallback, or damage would bring back the one that it replaced.
        before, self._last_good = self._last_good, None
        try:
            self.save(data)
        except (OSError, NotOursToWrite):
            self._last_good = before
            raise
        return copy

    def intruder(self) -> bytes | None:
        """What the file holds, if someone else has written that. It may be half written."""
        found = self._on_disk()
        return None if _digest(found) in self._ours else found

    def give_way(self, intruder: bytes, own: bytes | None) -> Copy | None:
        """Take `intruder` as the saved model. The history gets `own`, which it displaces."""
        self._last_good = _digest(intruder)
        self._ours = [self._last_good]
        self._take_lock()
        copy = self.history.keep(own, BEFORE_COPY) if own else None
        with contextlib.suppress(OSError):  # the next save does it too
            write_atomically(self.previous, intruder, like=self.path)
        return copy

    def set_aside(self) -> Path:
        """Move the file away. If it is still being copied, the rest of it follows."""
        refuse_read_only(self.path)
        self._take_lock()
        kept = spare_name(self.path, "copied", KEPT_ASIDE)
        os.replace(self.path, kept)
        return kept

    def follow_access(self) -> None:
        """Make all that is beside the state as private as it is now."""
        if not (self._unlock and self.path.exists()):
            return
        follow_access(lock_path(self.path), self.path, for_readers=False)
        # By name, as listing a folder of thousands of states would cost far more.
        for suffix in _COPIES:
            follow_access(self.beside(suffix), self.path)
        before, self._access = self._access, access_of(self.path)
        if self._access == before:
            return
        for suffix in _SPARES:
            if os.path.lexists(f"{self.path}.{suffix}"):
                follow_access(self.beside(suffix), self.path)
        with contextlib.suppress(OSError):  # keeping a copy will say what is wrong
            self.history.follow_access()

    def _read_last_good(self) -> bytes | None:
        for path in (self.path, self.previous) if self._last_good else ():
            with contextlib.suppress(OSError):
                if _digest(data := path.read_bytes()) == self._last_good:
                    return data
        return None

    def _on_disk(self) -> bytes | None:
        try:
            return state_file.read(self.path)
        except FileNotFoundError:
            return None

    def _check_is_ours(self) -> None:
        refuse_read_only(self.path)
        if self.intruder() is not None:
            raise NotOursToWrite(f"Another file has just been copied over {self.path}. Try again.")

    def _take_lock(self) -> None:
        if not self._unlock:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._unlock = take_lock(self.path)
            self.follow_access()


def _digest(data: bytes | None) -> int | None:
    """SipHash. hashlib would bring 4 MB into a small gateway's memory."""
    return None if data is None else hash(data)


def refuse_read_only(path: Path) -> None:
    if is_read_only(path):
        raise NotOursToWrite(f"{path} is read-only, and was left as it is. {how_to_allow(path)}")


def how_to_allow(path: Path) -> str:
    if is_dump(path):
        return f"It is what a board saved: `slayer-edge unpack {path} --out FILE` makes a state."
    if os.name == "posix" and path.exists() and os.geteuid() not in (0, path.stat().st_uid):
        return "To change it, run as its owner, or have `chown` give it to you."
    return "To change it, make it writable, as with `chmod u+w`."


def save_from_outside(path: str | os.PathLike[str], data: bytes) -> None:
    """Write one plain file, unless the commands keep a model there: then keep to their rules."""
    store = StateStore(path)
    refuse_read_only(store.path)
    if not (lock_path(store.path).exists() or store.previous.exists()):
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
