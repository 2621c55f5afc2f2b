"""Publishes the state, label changes, alarms and events, and takes commands if asked to."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from slayer_edge.errors import SlayerError, require_extra
from slayer_edge.runtime.outputs.base import Block, Event, Output, StationView
from slayer_edge.runtime.plan import Settings
from slayer_edge.sources.broker import Broker, parse_broker

if TYPE_CHECKING:  # paho is an extra, and a site may never need it
    from slayer_edge.runtime.outputs.mqtt_publisher import Publisher
    from slayer_edge.runtime.outputs.mqtt_session import Session

CLOSE_SECONDS = 3.0
GOODBYE_SECONDS = 0.5  # more, for saying `offline`
SECONDS_A_SENSOR = 0.001  # and more again, for each that must say it


class Mqtt(Output):
    """With no `gateway`, each source has a connection of its own, so that each has a last will.

    With one, sensors that agree on the broker, the login and the prefix share a connection.
    """

    def __init__(self, gateway: str | None, outputs: Sequence[Output]) -> None:
        """`outputs` are told how a gateway's connections fare. This may be one of them."""
        self._gateway, self._outputs = gateway, outputs
        self._brokers: dict[tuple[str | None, ...], Broker] = {}
        self._sessions: dict[str, Session] = {}
        self._wanted: set[str] = set()  # sessions that the site asks for, even with no sensor yet
        self._unopened: list[Broker] = []
        self._publishers: dict[StationView, Publisher] = {}

    def check(self, settings: Iterable[Settings]) -> None:
        """Reads passwords and certificates anew, for the next time that a connection is made."""
        distinct = {_login(each): each for each in settings if each.mqtt is not None}
        brokers = {login: _parse(each) for login, each in distinct.items()}
        self._brokers |= brokers
        if self._gateway is not None:  # not opened yet, as the start may still be refused
            self._unopened = [*brokers.values()]
            self._wanted = {self._identity(broker, "") for broker in self._unopened}

    def add(self, station: StationView) -> None:
        settings = station.sensor.settings
        if settings.mqtt is None:
            return
        if _login(settings) not in self._brokers:
            self._brokers[_login(settings)] = _parse(settings)
        broker = self._brokers[_login(settings)]
        topic = f"{broker.prefix}/{station.sensor.topic}"
        session = self._open(broker, topic)
        if topic not in session.publishers:
            self._publishers[station] = session.join(station, topic)
        elif self._gateway is None:
            raise SlayerError("Two sources would share an MQTT topic. Give each a --name.")
        else:
            station.message(f"It is not published, as another sensor has {topic}. Rename one.")

    def remove(self, station: StationView) -> None:
        if publisher := self._publishers.pop(station, None):
            for session in self._sessions.values():
                session.leave(publisher)

    def answers(self, station: StationView, block: Block) -> None:
        if publisher := self._publishers.get(station):
            publisher.answers(block)

    def event(self, station: StationView, event: Event) -> None:
        if publisher := self._publishers.get(station):
            publisher.event(event)

    def site_event(self, event: Event) -> None:
        for session in self._sessions.values():
            session.site_event(event)

    def visit(self, station: StationView, now: float) -> None:
        if publisher := self._publishers.get(station):
            publisher.visit(now)

    def tick(self, now: float) -> None:
        while self._unopened:
            broker = self._unopened.pop()
            link = self._open(broker, "").link
            link.client.log_in(broker)
            link.retry_denied()
        for identity, session in [*self._sessions.items()]:
            session.tick(now)
            if identity not in self._wanted and session.is_over(now):
                self._sessions.pop(identity).link.end(wait=False)
                for other in self._sessions.values():  # it may have said `offline` for both
                    if other.link.own.topic == session.link.own.topic:
                        other.link.own.restate_status()

    def close(self) -> None:
        """Deliver what can be delivered in a few seconds, and go offline."""
        sessions = self._sessions.values()
        for session in sessions:
            session.finish()
        self._drain(CLOSE_SECONDS)
        for session in sessions:
            session.link.give_up()
        self._drain(GOODBYE_SECONDS + SECONDS_A_SENSOR * len(self._publishers))
        for session in sessions:
            session.close()

    def _open(self, broker: Broker, topic: str) -> Session:
        from slayer_edge.runtime.outputs.mqtt_session import Session

        if (identity := self._identity(broker, topic)) not in self._sessions:
            self._sessions[identity] = Session(
                broker, identity, self._gateway, topic, self._outputs
            )
        self._sessions[identity].come_online()
        return self._sessions[identity]

    def _drain(self, seconds: float) -> None:
        deadline, waiting = time.monotonic() + seconds, [*self._sessions.values()]
        while (waiting := [s for s in waiting if not s.drain()]) and time.monotonic() < deadline:
            time.sleep(0.005)

    def _identity(self, broker: Broker, topic: str) -> str:
        """Of the connection. It is the same at every start, and holds no secret."""
        if self._gateway is None:
            return topic
        place = broker.host, broker.port, bool(broker.tls), broker.prefix
        return repr((self._gateway, *place, broker.user, broker.certificate))


def _login(settings: Settings) -> tuple[str | None, ...]:
    access = settings.access
    files = access.mqtt_ca, access.mqtt_cert, access.mqtt_key, access.mqtt_password_file
    return settings.mqtt, *files


def _parse(settings: Settings) -> Broker:
    require_extra("mqtt", "paho")
    return parse_broker(settings.mqtt or "", settings.access)
