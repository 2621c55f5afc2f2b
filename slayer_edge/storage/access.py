"""Who may do what to a state, and so to the files and folders beside it."""

import contextlib
import os
import stat
from pathlib import Path

from slayer_edge.storage.dumps import is_dump


def is_read_only(state: Path) -> bool:
    """By its mode too, since the system lets root write anything. A board's dump always is."""
    try:
        found = state.stat()
    except OSError:
        return False
    is_own = os.name == "posix" and os.geteuid() in (0, found.st_uid)
    may_write = found.st_mode & (0o200 if is_own else 0o222) and os.access(state, os.W_OK)
    return is_dump(state) if may_write else state.exists()


def is_guest(state: Path) -> bool:
    """Whether we may only read another user's state. Then we must leave nothing beside it."""
    return os.name == "posix" and is_read_only(state) and os.geteuid() not in owners(state)


def access_of(state: Path) -> object:
    """Equal for as long as the same users may read and write it."""
    try:
        found = os.stat(state)
    except FileNotFoundError:
        return None
    return found.st_mode, found.st_uid, found.st_gid


def owners(state: Path) -> set[int]:
    """The users who could make the state writable, or replace it."""
    return {0, *(path.stat().st_uid for path in (state, state.parent) if path.exists())}


def file_mode(original: os.stat_result, *, for_readers: bool) -> int:
    """For a file beside the state. Its owner may write it even while the state is read-only."""
    return 0o600 | (original.st_mode & 0o066 if for_readers else (original.st_mode & 0o022) * 3)


def follow_access(path: Path, like: Path, *, for_readers: bool = True) -> None:
    """Give a file the owner and the permissions of `like`, as far as we may."""
    if os.name != "posix":
        return
    with contextlib.suppress(OSError):
        now, original = path.lstat(), like.stat()
        mode = file_mode(original, for_readers=for_readers)
        wanted = stat.S_IFREG | mode, original.st_uid, original.st_gid
        # It is opened only if it must be: closing a file drops SQLite's locks on it.
        if stat.S_ISREG(now.st_mode) and (now.st_mode, now.st_uid, now.st_gid) != wanted:
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                give_access(descriptor, original, mode)
            finally:
                os.close(descriptor)


def give_access(descriptor: int, original: os.stat_result, mode: int) -> None:
    """Or an edit under `sudo` would take the model away from the service that owns it."""
    if os.name != "posix":
        return
    now = os.fstat(descriptor)
    if now.st_uid != original.st_uid:
        with contextlib.suppress(OSError):  # only root may
            os.fchown(descriptor, original.st_uid, -1)
    if now.st_gid != original.st_gid:
        try:
            os.fchown(descriptor, -1, original.st_gid)
        except OSError:  # then the group is another one, and gets what everyone gets
            mode = mode & ~0o070 | (mode & 0o007) << 3
    if stat.S_IMODE(now.st_mode) != mode:
        with contextlib.suppress(PermissionError):  # FAT has no permissions
            os.fchmod(descriptor, mode)
