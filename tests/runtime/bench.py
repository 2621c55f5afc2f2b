"""A station driven by hand, on a clock that the test moves."""

from types import SimpleNamespace

from slayer_edge.runtime.feed import Feed
from slayer_edge.runtime.outputs.base import Output
from slayer_edge.runtime.plan import Sensor, Settings
from slayer_edge.runtime.station import Station
from slayer_edge.sources.source import Mark, Notice
from tests.appliances import START, moment

PORT, TOPIC = "/dev/ttyBENCH", "mqtt://bench/plug"


class World:
    """`wall` is the gateway's clock, which can be set."""

    def __init__(self, monkeypatch):
        self.steady, self.offset = 1000.0, START + 400 * 86_400 - 1000
        monkeypatch.setattr("time.time", lambda: self.wall)
        for module in "backlog", "clock":
            monkeypatch.setattr(f"slayer_edge.runtime.{module}.steady_time", lambda: self.steady)
        clock = SimpleNamespace(monotonic=lambda: self.steady)
        monkeypatch.setattr("slayer_edge.storage.checkpoints.time", clock)

    @property
    def wall(self):
        return self.steady + self.offset


class Bench(Output):
    def __init__(self, world, state, source=PORT, header=b"\npower\n", start_from=None, **settings):
        self.world, self.rows, self.began = world, [], world.wall
        self.feed = Feed(source, Settings().access, lambda: None)
        sensor = Sensor(
            source,
            "plug",
            state and str(state),
            settings=Settings(**settings),
            start_from=start_from,
        )
        self.station = Station(sensor, self.feed, [self], alone=True)
        self.put(Mark.OPENED)
        self.put(header)

    def event(self, station, event):
        self.rows.append(event)

    def put(self, item):
        self.feed.backlog.put(item)
        self.station.handle(self.feed.backlog.take())
        self.wait(0)

    def notice(self, kind):
        self.put(Notice(kind, f"It is {kind}."))

    def wait(self, seconds):
        self.world.steady += seconds
        self.station.tick(self.world.steady)

    def report(self, value, seconds=0, every=None):
        """Once, or again and again, and then let the time pass."""
        for _ in range(round(seconds / every) if every else 1):
            self.put(f"{value() if callable(value) else value}\n".encode())
            self.wait(every or seconds)

    def events(self, *kinds):
        return [event for event in self.rows if event["event"] in kinds]

    def told(self, *kinds, key):
        """For each event: that key, its time and its `since`, in seconds from the start."""
        return [
            (e[key], *(round(moment(e[name]) - self.began, 2) for name in ("time", "since")))
            for e in self.events(*kinds)
        ]

    @property
    def changes(self):
        return self.told("state_changed", key="to")

    @property
    def alarms(self):
        return self.told("alarm", key="reason")

    @property
    def cleared(self):
        return [found[:2] for found in self.told("alarm_cleared", key="reason")]

    @property
    def seconds(self):
        return {total["state"]: total["seconds"] for total in self.station.logbook.totals()}

    def add_rule(self, reason, state, seconds=None):
        request = {"alarms": "add", "reason": reason, "state": state, "seconds": seconds}
        self.station.command(request)

    def close(self):
        self.station.close()
