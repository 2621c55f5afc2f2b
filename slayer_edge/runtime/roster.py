"""Who belongs to a site just now, each with the inlet that its readings come through."""

from __future__ import annotations

import functools
import threading
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from slayer_edge.messages import printable
from slayer_edge.runtime.devices import Devices
from slayer_edge.runtime.inlet import Inlet
from slayer_edge.runtime.plan import Sensor, Site
from slayer_edge.runtime.switchboard import Switchboard
from slayer_edge.sources.broker import split_source
from slayer_edge.sources.opener import is_broker
from slayer_edge.sources.source import Notice

if TYPE_CHECKING:
    from slayer_edge.sources.scout import Scout


class Member(NamedTuple):
    sensor: Sensor
    inlet: Inlet


class Roster:
    """Devices join on a broker's thread, so that their first readings are kept and dated."""

    def __init__(self, wake: Callable[[str], None], most_sensors: int) -> None:
        self.members: dict[str, Member] = {}  # by name
        self.joined: deque[str] = deque()
        self.news: deque[Notice] = deque()
        self.switchboard = Switchboard()
        self._wake, self._most_sensors = wake, most_sensors
        self._lock = threading.Lock()
        self._scouts: dict[Devices, Scout] = {}
        self._names: set[str] = set()
        self._topics: dict[str, set[str]] = {}  # that have a sensor, by broker

    @property
    def fleets(self) -> list[Devices]:
        return [*self._scouts]

    def follow(self, site: Site) -> list[Member]:
        """Returns those that have left. One whose settings have changed leaves, and joins again."""
        with self._lock:
            before, self._scouts = self._scouts, {}
            wanted = self._list(site, [s for devices in before for s in devices.sensors.values()])
            left = [m for name, m in self.members.items() if wanted.get(name) != m.sensor]
            kept = {}
            for sensor, inlet in left:
                del self.members[sensor.name]
                if inlet.live and inlet.serves(wanted.get(sensor.name)):
                    kept[sensor.name] = inlet
                else:
                    inlet.stop()
            for scout in self._scouts.values():
                scout.start(before.values())
            for name, sensor in wanted.items():
                if name not in self.members:
                    self._join(sensor, kept.get(name))
            for scout in before.values():
                scout.stop()
        self.switchboard.tidy()
        return left

    def reconnect(self, name: str) -> None:
        """Its inlet has been stopped."""
        with self._lock:
            self._join(self.members[name].sensor)

    def _list(self, site: Site, devices: list[Sensor]) -> dict[str, Sensor]:
        """`devices` are those that were known before."""
        sensors = {sensor.name: sensor for sensor in site.sensors}
        self._names = site.taken_names()
        self._topics = {}
        for broker, topic in (split_source(s.source) for s in site.sensors if is_broker(s.source)):
            self._topics.setdefault(broker, set()).add(topic)
        for fleet in map(Devices, site.fleets):
            self._scouts[fleet] = self._scout(fleet)
            for topic, name in fleet.known(devices):
                if sensor := self._admit(fleet, topic, name):
                    sensors[sensor.name] = sensor
        return sensors

    def _scout(self, devices: Devices) -> Scout:
        from slayer_edge.sources.scout import Scout

        source, access = devices.fleet.source, devices.fleet.settings.access
        return Scout(
            self.switchboard.subscriber(source, access),
            devices.wildcard,
            access.availability,
            self._topics.setdefault(devices.broker, set()),
            functools.partial(self._found, devices),
            functools.partial(self._told, devices),
        )

    def _found(self, devices: Devices, topic: str) -> None:
        with self._lock:
            if devices in self._scouts and (sensor := self._admit(devices, topic)):
                self._join(sensor)

    def _told(self, devices: Devices, notice: Notice) -> None:
        if not devices.sensors:  # or they tell of it themselves
            self.news.append(Notice(notice.event, f"{devices.wildcard}: {notice.message}"))

    def _admit(self, devices: Devices, topic: str, name: str | None = None) -> Sensor | None:
        topics = self._topics[devices.broker]
        if topic in topics or not devices.wants(topic):
            return None
        if len(devices.sensors) >= (most := devices.fleet.max_devices):
            advice = "Raise max_devices, narrow the topic, or split it among gateways."
            why = f"{devices.wildcard} has more than {most:,} devices."
        elif max(len(self.members), len(topics)) >= self._most_sensors:
            advice = "Allow more open files, with `ulimit -n` or LimitNOFILE."
            why = f"This gateway has room for {self._most_sensors:,} sensors."
        else:
            topics.add(topic)
            return devices.admit(topic, self._names, name)
        if not devices.is_full:
            devices.is_full = True
            left_out = f"{printable(topic[:200])} is not watched, nor any that comes later."
            self.news.append(Notice("too_many_devices", f"{why} {left_out} {advice}"))
        return None

    def _join(self, sensor: Sensor, inlet: Inlet | None = None) -> None:
        if inlet is None:
            own = (scout for fleet, scout in self._scouts.items() if sensor.device in fleet.sensors)
            wake = functools.partial(self._wake, sensor.name)
            inlet = self.switchboard.connect(sensor, wake, next(own, None))
        self.members[sensor.name] = Member(sensor, inlet)
        self.joined.append(sensor.name)
