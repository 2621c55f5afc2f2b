"""The lock that gives a state one writer. Only those who may write the state can open it.

It is a file of its own, because every save replaces the state file.
"""

import contextlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import locket

from slayer_edge.errors import SlayerError
from slayer_edge.storage.access import file_mode, give_access, owners
from slayer_edge.storage.descriptors import out_of_the_way

LOCK_SECONDS = 1.0  # an edit holds the lock for a moment

Unlock = Callable[[], None]


class StateInUse(SlayerError):
    """Another program holds the lock."""


def lock_path(state: Path) -> Path:
    return state.with_name(f"{state.name}.lock")


def control_folder(state: Path) -> Path:
    return state.with_name(f"{state.name}.control")


def take_lock(state: Path) -> Unlock:
    path = lock_path(state)
    for _ in range(3):  # another program may have renewed the file while we waited
        try:
            unlock, found = _try_lock(path, state, LOCK_SECONDS)
        except PermissionError:
            if not (path.exists() and state.exists()):
                raise
            unlock, found = None, path.stat()  # the state has been given to us, and this has not
        else:
            if _is_at(path, found) and _is_private(found, state):
                if unlock:
                    return unlock
                break
        # Whoever holds a file that readers can open may be a reader, unless it is a listener.
        renewed = _renew(path, state, found) if unlock or not is_listening(state) else None
        if _is_at(path, found):
            if unlock:
                return unlock
            break
        if unlock:
            unlock()
        if renewed:
            return renewed
    raise StateInUse(f"{state} is in use by another listener. Stop it, or choose another --state.")


def listener_lock(state: Path, flags: int = 0) -> Any:
    """A lock that the listener holds. Testing the state's own would get in the way of a start."""
    descriptor = os.open(control_folder(state) / "listener.lock", os.O_RDONLY | flags, 0o644)
    descriptor = out_of_the_way(descriptor)
    return locket.lock_file(descriptor, timeout=1 if flags else 0.05, retry_period=0.01)


def is_listening(state: Path) -> bool:
    """Whether there is a listener that we may talk to."""
    try:
        if sys.platform == "win32":
            with listener_lock(state):
                return False
        import fcntl

        # Shared, so that no other who asks is taken for a listener, and none need be waited for.
        with open(control_folder(state) / "listener.lock", "rb", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return False
    except (locket.LockError, BlockingIOError):
        return True
    except OSError:
        return False


def _try_lock(path: Path, state: Path, seconds: float) -> tuple[Unlock | None, os.stat_result]:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        descriptor = os.open(path, os.O_RDONLY)
    else:
        if state.exists():
            original = state.stat()
            give_access(descriptor, original, file_mode(original, for_readers=False))
        else:  # after `sudo calibrate`, the service that owns the folder must be able to go on
            give_access(descriptor, state.parent.stat(), 0o600)
    descriptor = out_of_the_way(descriptor)
    found, lock = os.fstat(descriptor), locket.lock_file(descriptor, timeout=seconds)
    try:
        lock.acquire()
    except locket.LockError:
        return None, found
    return lock.release, found


def _renew(path: Path, state: Path, old: os.stat_result) -> Unlock | None:
    """Put a locked, private file in its place. `chmod` would not shut out one who has it open."""
    new, unlock = path.with_name(f".{path.name}.tmp"), None
    with contextlib.suppress(OSError):
        unlock, found = _try_lock(new, state, LOCK_SECONDS)  # so that only one program renews it
        if unlock and _is_at(new, found):
            try:
                if _is_at(path, old) and _is_private(found, state):  # on FAT, nothing is private
                    new.replace(path)
                    return unlock
            finally:
                if _is_at(new, found):
                    new.unlink()
    if unlock:
        unlock()
    return None


def _is_private(lock: os.stat_result, state: Path) -> bool:
    if os.name != "posix":
        return True
    if not state.exists():
        return not lock.st_mode & 0o066
    allowed = file_mode(state.stat(), for_readers=False)
    is_a_writers = lock.st_uid in owners(state) or bool(allowed & 0o066)
    return is_a_writers and not lock.st_mode & 0o066 & ~allowed


def _is_at(path: Path, found: os.stat_result) -> bool:
    try:
        return os.path.samestat(path.stat(), found)
    except FileNotFoundError:
        return False
