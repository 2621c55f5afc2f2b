"""Every sensor at a glance, with trouble first."""

import math
import re
import shlex
import time
from collections import Counter

from slayer_edge.reporting.tables import title
from slayer_edge.web.listeners import Listeners
from slayer_edge.web.present import Present, Status
from slayer_edge.web.roster import Roster

PAGE_ROWS = 500
GROUPS = {
    "alarm": "With alarms",
    "unwatched": "Not watched",
    "unsure": "Unknown or silent",
    "fine": "Fine",
}


class Overview:
    def __init__(self, roster: Roster, search: str, group: str, page: int) -> None:
        sensors = roster.sensors()
        self.now, listeners = time.time(), Listeners()
        every = [Present(sensor, listeners, self.now) for sensor in sensors]
        self.paths, self.problems = roster.paths, roster.problems
        first = shlex.quote(str(roster.paths[0]))
        self.start = f"SOURCE --state {first}" if roster.paths[0].is_dir() else f"--config {first}"
        self.search, self.group = search, group if group in GROUPS else ""
        self.total = len(every)
        self.counts = Counter(name for present in every for name in present.groups)
        statuses = Counter(present.status for present in every)
        down = Status.STOPPED, Status.FROZEN, Status.UNRESPONSIVE
        self.down = {status: statuses[status] for status in down if statuses[status]}

        words = search.casefold().split()
        found = [p for p in every if not self.group or self.group in p.groups]
        found = [p for p in found if not words or all(word in _text(p) for word in words)]
        found.sort(key=lambda present: _as_people_sort(present.name))
        found.sort(key=lambda present: present.urgency, reverse=True)
        self.found, self.pages = len(found), math.ceil(len(found) / PAGE_ROWS)
        self.page = max(1, min(page, self.pages))
        self.rows = found[(self.page - 1) * PAGE_ROWS :][:PAGE_ROWS]


def _text(present: Present) -> str:
    """What a search looks through."""
    now = title(present.stay.state) if present.stay else present.status.value
    alarms = (f"alarm {alarm['reason']} {alarm['message']}" for alarm in present.alarms)
    names = present.name, present.sensor.name, present.topic
    return " ".join([*names, now, present.complaint.get("message", ""), *alarms]).casefold()


def _as_people_sort(name: str) -> str:
    """pump2 before pump10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())
