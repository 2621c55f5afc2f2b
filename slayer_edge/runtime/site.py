"""Listens to a whole site: its sensors come and go, and one that fails is started again."""

from __future__ import annotations

import math
import signal
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from slayer_edge.errors import SlayerError
from slayer_edge.runtime.listener import Listener
from slayer_edge.runtime.outputs.base import tell_site
from slayer_edge.runtime.plan import Site
from slayer_edge.runtime.roster import Member, Roster
from slayer_edge.runtime.site_checks import check_site
from slayer_edge.storage.descriptors import room_for_states
from slayer_edge.storage.lock import is_listening

if TYPE_CHECKING:
    from slayer_edge.runtime.outputs.base import Output
    from slayer_edge.runtime.station import Station

SEATS_A_ROUND = 20  # as opening a state takes some milliseconds, in which the others wait
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 5.0, 900.0
QUIET_FLEET_SECONDS = 60.0
FEW_SENSORS = 8  # beyond which their routine messages would crowd the faults out of a log
BACKLOGS_BYTES, LEAST_BACKLOG_BYTES = 128 << 20, 64 << 10  # in all, and for one sensor


class SiteListener(Listener):
    def __init__(self, read: Callable[[], Site]) -> None:
        """`read` is called now, and at each reload."""
        super().__init__([])
        self._read, self._most_sensors = read, room_for_states()
        self._roster = Roster(self._rota.call, self._most_sensors)
        self._must_reload = False
        self._backlog_bytes = 0  # for each sensor
        self._retries: dict[str, float] = {}  # when each is due
        self._waits: dict[str, float] = {}  # before its last try
        self._next_retry = self._next_look = math.inf
        self.site = read()
        check_site(self.site, self._roster.switchboard, self._most_sensors)

    def reload(self) -> None:
        """Safe in a signal handler."""
        self._must_reload = True

    def _handlers(self) -> dict[int, Any]:
        reload = {signal.SIGHUP: lambda *_: self.reload()} if hasattr(signal, "SIGHUP") else {}
        return super()._handlers() | reload

    def run(self, outputs: Sequence[Output]) -> None:
        try:
            super().run(outputs)
        finally:
            self._roster.switchboard.close()

    def _begin(self) -> None:
        self._check_outputs(self.site)
        self._roster.follow(self.site)
        first = [*self._roster.members.values()][:SEATS_A_ROUND]
        if first and all(map(_is_taken, first)):
            raise SlayerError(
                "Another listener is using this site's states. Stop it, or to have it read the "
                "file again, send it SIGHUP."
            )
        self._follow_fleets()

    def _follow_fleets(self) -> None:
        self._next_look = time.monotonic() + QUIET_FLEET_SECONDS
        for devices in self._roster.fleets:
            known = f" {len(devices.sensors):,} have been seen before." * bool(devices.sensors)
            self._say(f"Watching {devices.fleet.source} for devices.{known}")

    def _goes_on(self, now: float) -> bool:
        roster = self._roster
        if self._must_reload and not self._stopping:
            self._must_reload = False
            self._reload()
        roster.switchboard.watch()
        while roster.news:
            notice = roster.news.popleft()
            tell_site(self.outputs, notice.event, notice.message)
        if now >= self._next_retry:
            self._retry(now)
        if now >= self._next_look:
            self._next_look = math.inf
            for devices in (devices for devices in roster.fleets if not devices.sensors):
                advice = "Check the topic, and that the broker lets us read it."
                self._say(f"No device has reported on {devices.wildcard} yet. {advice}")
        for _ in range(0 if self._stopping else min(len(roster.joined), SEATS_A_ROUND)):
            name = roster.joined.popleft()
            if name in roster.members and name not in self._stations:
                self._admit(roster.members[name])
        awaits = roster.fleets or roster.joined or self._retries
        return bool(self._running or (awaits and not self._stopping))

    def _admit(self, member: Member) -> None:
        sensor, inlet = member
        self._failures.pop(sensor.name, None)
        if _is_taken(member):  # a station would tell the broker that it is offline
            why = f"{sensor.state_path(None)} is in use by another listener."
            self._failures[sensor.name] = SlayerError(why)
            self._say(f"{sensor.name}: {why} Give each gateway its own states.")
            inlet.stop()
            self._try_later(member)
            return
        count = len(self._roster.members)
        if inlet.is_announced or sensor.is_placed:  # so an absent one is missed from the start
            inlet.reopen()
        self._share_backlogs(member, count)
        self._seat(sensor, inlet, is_terse=bool(sensor.device) or count > FEW_SENSORS)
        if sensor.device and count <= FEW_SENSORS:
            self._say(f"{sensor.name}: Reading {sensor.device}.")

    def _share_backlogs(self, newcomer: Member, count: int) -> None:
        """By halves, so that the others' share seldom changes."""
        most = max(BACKLOGS_BYTES >> (count - 1).bit_length(), LEAST_BACKLOG_BYTES)
        for member in (
            [newcomer] if most == self._backlog_bytes else [*self._roster.members.values()]
        ):
            member.inlet.limit_backlog(most)
        self._backlog_bytes = most

    def _attempt(self, work: Callable[[Station], None], station: Station) -> None:
        try:
            super()._attempt(work, station)
        except Exception as error:  # whatever it is, it must not stop the others
            self._fail(station, _unforeseen(error))
            self._end(station)

    def _close(self, station: Station) -> None:
        try:
            super()._close(station)
        except Exception as error:
            self._failures.setdefault(station.name, _unforeseen(error))

    def _end(self, station: Station) -> None:
        super()._end(station)
        if station.name in self._failures and not self._stopping:
            if station.samples:
                self._waits.pop(station.name, None)
            self._try_later(Member(station.sensor, station.feed))

    def _try_later(self, member: Member) -> None:
        name = member.sensor.name
        if member.inlet.live:
            wait = min(2 * self._waits.get(name, FIRST_RETRY_SECONDS / 2), LAST_RETRY_SECONDS)
            self._waits[name], self._retries[name] = wait, time.monotonic() + wait
            self._next_retry = min(self._next_retry, self._retries[name])

    def _retry(self, now: float) -> None:
        for name in [name for name, due in self._retries.items() if due <= now]:
            self._dismiss(name)
            self._roster.reconnect(name)
        self._next_retry = min(self._retries.values(), default=math.inf)

    def _dismiss(self, name: str) -> None:
        self._retries.pop(name, None)
        if station := self._stations.get(name):
            had_failed = name in self._failures
            self._close(station)
            if name in self._failures and not had_failed:
                station.event("error", str(self._failures[name]))
            del self._stations[name]
            self._rota.leave(name)
            for output in self.outputs:
                output.remove(station)

    def _reload(self) -> None:
        roster = self._roster
        try:
            site = self._read()
            check_site(site, roster.switchboard, self._most_sensors)
            self._check_outputs(site)
        except (SlayerError, OSError) as error:
            tell_site(
                self.outputs, "reload_refused", f"Not reloaded, and nothing has changed. {error}"
            )
            return
        before = set(roster.members)
        left = roster.follow(site)
        for sensor, inlet in left:
            while inlet.is_stopped and sensor.name in self._running and not inlet.backlog.is_empty:
                self._attempt(self._serve, self._stations[sensor.name])
            self._dismiss(sensor.name)
            self._failures.pop(sensor.name, None)
        self._retry(math.inf)  # whatever was wrong may have been put right
        added, removed = len(roster.members.keys() - before), len(before - roster.members.keys())
        counts = f"{added:,} added, {len(left) - removed:,} changed, {removed:,} removed"
        fixed = [(s.gateway, s.as_json, s.quiet) for s in (site, self.site)]
        later = " A new gateway, json or quiet waits for a restart." * (fixed[0] != fixed[1])
        tell_site(self.outputs, "reloaded", f"Reloaded. Of the sensors, {counts}.{later}")
        self._follow_fleets()

    def _check_outputs(self, site: Site) -> None:
        for output in self.outputs:
            output.check(entry.settings for entry in site.entries)

    def _say(self, text: str) -> None:
        for output in self.outputs:
            output.message(text)


def _unforeseen(error: Exception) -> SlayerError:
    return SlayerError(f"It has stopped on {error!r}.")


def _is_taken(member: Member) -> bool:
    path = member.sensor.state_path(None)
    return bool(path and is_listening(path.resolve()))
