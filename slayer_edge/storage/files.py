"""Writes files so that a crash leaves them whole, and a copy is as private as its original."""

import contextlib
import os
import stat
from collections.abc import Callable
from pathlib import Path

from slayer_edge.errors import SlayerError
from slayer_edge.storage.access import follow_access, give_access


def write_atomically(
    path: str | os.PathLike[str],
    data: bytes,
    like: Path | None = None,
    check: Callable[[], None] = lambda: None,
) -> None:
    """After a crash or a power cut, `path` holds all of the old bytes or all of the new.

    It gets the owner and the permissions of `like`, or else keeps its own. `check` is called
    at the last moment, and may raise to leave `path` as it is.
    """
    target = Path(path).resolve()  # through a link, not over it
    temporary = target.with_name(f".{target.name}.tmp")
    if target.exists() and not target.is_file():
        raise SlayerError(f"Cannot save to {path}: it is not a regular file.")
    original = next((p for p in (like, target) if p and p.exists()), None)
    try:
        temporary.unlink(missing_ok=True)  # left by a crash
        mode = 0o600 if original else 0o666
        with open(temporary, "xb", opener=lambda p, flags: os.open(p, flags, mode)) as file:
            _copy_access(original, file.fileno())
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            _copy_access(original, file.fileno())  # that may have taken seconds
        check()
        os.replace(temporary, target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
    sync_folder(target.parent)


def _copy_access(original: Path | None, descriptor: int) -> None:
    if original:
        found = original.stat()
        give_access(descriptor, found, stat.S_IMODE(found.st_mode))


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
        give_access(folder, original, mode)
    finally:
        os.close(folder)


def reason(error: Exception) -> str:
    """To end a sentence that has named the file."""
    return getattr(error, "strerror", None) or str(error).rstrip(".")
