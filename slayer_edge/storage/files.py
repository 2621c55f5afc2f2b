"""Writes files so that a crash leaves them whole, and a copy is as private as its original."""

import contextlib
import os
import stat
from pathlib import Path

from slayer_edge.errors import SlayerError


def write_atomically(path: str | os.PathLike[str], data: bytes, like: Path | None = None) -> None:
    """After a crash or a power cut, `path` holds all of the old bytes or all of the new.

    It gets the owner and the permissions of `like`, or else keeps its own.
    """
    target = Path(path).resolve()  # through a link, not over it
    temporary = target.with_name(f".{target.name}.tmp")
    if target.exists() and not target.is_file():
        raise SlayerError(f"Cannot save to {path}: it is not a regular file.")
    original = next((p.stat() for p in (like, target) if p and p.exists()), None)
    try:
        temporary.unlink(missing_ok=True)  # left by a crash
        mode = 0o600 if original else 0o666
        with open(temporary, "xb", opener=lambda p, flags: os.open(p, flags, mode)) as file:
            if original:
                _give_access(file.fileno(), original, stat.S_IMODE(original.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
    sync_folder(target.parent)


def sync_folder(path: Path) -> None:
    """A rename lasts only once its folder is on disk."""
    if os.name == "posix":
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def make_file(path: Path, like: Path) -> None:
    """Make an empty file unless there is one, and have it follow `like`."""
    with contextlib.suppress(FileExistsError):
        mode = 0o600 if like.exists() else 0o666
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
    if not stat.S_ISREG(path.lstat().st_mode):
        raise SlayerError(f"{path.name} is not a regular file.")
    follow_access(path, like)


def follow_access(path: Path, like: Path) -> None:
    """Give a file the owner and permissions of `like`, if we may. Its owner can always write it."""
    if os.name != "posix":
        return
    with contextlib.suppress(OSError):
        now, original = path.lstat(), like.stat()
        mode = original.st_mode & 0o666 | 0o600
        wanted = stat.S_IFREG | mode, original.st_uid, original.st_gid
        # It is opened only if it must be: closing a file drops SQLite's locks on it.
        if stat.S_ISREG(now.st_mode) and (now.st_mode, now.st_uid, now.st_gid) != wanted:
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                _give_access(descriptor, original, mode)
            finally:
                os.close(descriptor)


def spare_name(path: Path, kind: str, most: int) -> Path:
    """`FILE.KIND-1`, or the next that is free. The last of `most` is used again and again."""
    names = [path.with_name(f"{path.name}.{kind}-{number + 1}") for number in range(most)]
    return next((name for name in names if not name.exists()), names[-1])


def make_folder(path: Path, like: Path, *, for_readers: bool) -> None:
    """Make a folder, or correct one, that only those who may write the file `like` can change.

    With `for_readers`, those who may read `like` can look inside.
    """
    path.mkdir(0o700, exist_ok=True)
    if os.name != "posix" or not like.exists():
        return
    original = like.stat()
    mode = 0o700 | (original.st_mode & 0o022) // 2 * 7
    if for_readers:
        mode |= (original.st_mode & 0o044) // 4 * 5
    folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        _give_access(folder, original, mode)
    finally:
        os.close(folder)


def _give_access(descriptor: int, original: os.stat_result, mode: int) -> None:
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
