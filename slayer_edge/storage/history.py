"""A few dated copies of a state, in a folder beside it, for `rollback`."""

import contextlib
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from slayer_edge.storage.access import follow_access
from slayer_edge.storage.files import make_folder, write_atomically

CALIBRATION, DAILY = "calibration", "daily"
BEFORE_CALIBRATE, BEFORE_SAVE, BEFORE_COPY = "before-calibrate", "before-save", "before-copy"
# Each kind has its own allowance, so that a run of edits cannot push out the calibration.
KEPT = {CALIBRATION: 4, DAILY: 14, BEFORE_CALIBRATE: 3, BEFORE_SAVE: 3, BEFORE_COPY: 3}
KEPT_EDITS = 10  # every other reason

_DATE = "%Y-%m-%dT%H-%M-%S"
_FILE = re.compile(r"(\d+)_(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d)_([a-z-]+)\.state")


@dataclass(frozen=True, order=True)
class Copy:
    number: int  # gives the order, as a gateway with no battery starts with a wrong clock
    name: str  # the local date and time
    reason: str
    path: Path


class History:
    def __init__(self, state: Path) -> None:
        self.folder = state.with_name(f"{state.name}.history")
        self._state = state

    def copies(self) -> list[Copy]:
        """Oldest first."""
        files = self.folder.iterdir() if self.folder.exists() else ()
        found = ((_FILE.fullmatch(path.name), path) for path in files)
        return sorted(Copy(int(m[1]), m[2], m[3], path) for m, path in found if m)

    def keep(self, data: bytes, reason: str) -> Copy:
        """Add a copy, then drop the oldest of its kind. The caller holds the state's lock."""
        make_folder(self.folder, self._state, for_readers=True)
        copies, when = self.copies(), datetime.now()
        while any(copy.name == when.strftime(_DATE) for copy in copies):
            when += timedelta(seconds=1)
        number, name = copies[-1].number + 1 if copies else 1, when.strftime(_DATE)
        new = Copy(number, name, reason, self.folder / f"{number:05}_{name}_{reason}.state")
        write_atomically(new.path, data, like=self._state)
        alike = [copy.path for copy in [*copies, new] if _kind(copy.reason) == _kind(reason)]
        left_by_crashes = self.folder.glob(".*.state.tmp")
        for path in [*alike[: -KEPT.get(reason, KEPT_EDITS)], *left_by_crashes]:
            with contextlib.suppress(OSError):
                path.unlink()
        return new

    def follow_access(self) -> None:
        if self.folder.exists():
            make_folder(self.folder, self._state, for_readers=True)
            for copy in self.copies():
                follow_access(copy.path, self._state)

    def keep_daily(self, data: bytes) -> None:
        today = datetime.now().strftime("%Y-%m-%d")
        if not any(c.name.startswith(today) for c in self.copies() if c.reason == DAILY):
            self.keep(data, DAILY)


def _kind(reason: str) -> str:
    return reason if reason in KEPT else "edit"
