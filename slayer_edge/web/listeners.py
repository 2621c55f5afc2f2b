"""Whether a state has a listener at work, found without disturbing it."""

import contextlib
import enum
import os
from pathlib import Path

from slayer_edge.storage.lock import control_folder, is_listening, lock_path


class Listener(enum.Enum):
    RUNNING = "running"
    FROZEN = "frozen"  # by Ctrl-Z or SIGSTOP
    NONE = "none"


class Listeners:
    """As they are at one moment."""

    def __init__(self) -> None:
        self._holders = _lock_holders()
        processes = {each for held in (self._holders or {}).values() for each in held.values()}
        self._frozen = set(filter(_is_frozen, processes))

    def of(self, state: Path) -> tuple[Listener, float]:
        """With the time at which it started, if we may know that."""
        try:
            started = os.stat(control_folder(state) / "listener.lock").st_mtime
        except PermissionError:  # we may only read this state, and so cannot test that lock
            started = 0.0
            if self._holders is not None and self._holder(state) is None:
                return Listener.NONE, started
        except OSError:
            return Listener.NONE, 0.0
        else:
            if not is_listening(state):
                return Listener.NONE, 0.0
        is_frozen = self._frozen and self._holder(state) in self._frozen
        return Listener.FROZEN if is_frozen else Listener.RUNNING, started

    def _holder(self, state: Path) -> str | None:
        with contextlib.suppress(OSError):
            lock = os.stat(lock_path(state))
            holders = (self._holders or {}).get(lock.st_ino, {})
            # On btrfs and overlays, the device that `stat` gives is not the one that is listed.
            return holders.get(lock.st_dev) or next(iter(holders.values()), None)
        return None


def _lock_holders() -> dict[int, dict[int, str]] | None:
    """The process that holds each file's lock, by inode and device. Only Linux tells."""
    try:
        lines = Path("/proc/locks").read_text().splitlines()
    except OSError:
        return None
    holders: dict[int, dict[int, str]] = {}
    for _, kind, _, mode, process, file, *_ in map(str.split, lines):
        if (kind, mode) == ("FLOCK", "WRITE"):
            major, minor, inode = file.split(":")
            holders.setdefault(int(inode), {})[os.makedev(int(major, 16), int(minor, 16))] = process
    return holders


def _is_frozen(process: str) -> bool:
    try:
        return Path("/proc", process, "stat").read_bytes().rpartition(b")")[2].split()[0] == b"T"
    except (OSError, IndexError):
        return False
