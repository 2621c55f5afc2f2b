"""The sensors on one connection. It hands them their commands, and tells once how it fares."""

import time
from collections import deque
from collections.abc import Sequence

from slayer_edge.runtime.outputs.base import Event, Output, StationView, tell_site
from slayer_edge.runtime.outputs.home_assistant import BIRTH_TOPIC, HomeAssistant, node_of
from slayer_edge.runtime.outputs.mqtt_link import Link
from slayer_edge.runtime.outputs.mqtt_publisher import COMMAND_TOPICS, Publisher, as_payload
from slayer_edge.sources.broker import Broker
from slayer_edge.sources.broker_client import own_topics, shared_prefixes

DROP_REPORT_SECONDS = 60.0
RETRY_SECONDS = 300.0  # for what the broker has denied
RIVALRY_CONNECTIONS, RIVALRY_SECONDS = 4, 30.0  # so many in so short a time are no outage
LINGER_SECONDS = 2.0  # after its last sensor has left, as a reload may bring that back
PATIENCE_SECONDS = 600.0  # after that, for a broker that is away and has yet to hear of it


class Session:
    def __init__(
        self,
        broker: Broker,
        identity: str,
        gateway: str | None,
        topic: str,
        outputs: Sequence[Output],
    ) -> None:
        """With no `gateway`, it serves only the sensor at `topic`."""
        self.publishers: dict[str, Publisher] = {}  # by topic
        self._gateway, self._prefix, self._outputs = gateway, broker.prefix, outputs
        self._scope = topic if gateway is None else f"{broker.prefix}/+"
        self._routes: dict[str, Publisher] = {}  # by topic, or by Home Assistant's id
        self._stirred: set[Publisher] = set()  # also written on paho's thread
        self._births = self._seen_births = 0
        self._empty_since: float | None = None
        self._seen_problem: str | None = None
        self._seen_connections = 0
        self._connected: deque[float] = deque(maxlen=RIVALRY_CONNECTIONS)  # when, lately
        self._told_drops, self._next_drop_report = 0, 0.0
        self._next_retry = time.monotonic() + RETRY_SECONDS
        self._told_subscriptions: set[str] = set()
        own = topic if gateway is None else f"{broker.prefix}/gateway/{gateway}"
        self.link = Link(broker, own, identity, self._hear)
        if gateway is not None:
            shared_prefixes.add(f"{broker.prefix}/")
            self.link.subscribe(f"{self._scope}/status", standing=True)

    def come_online(self) -> None:
        self._empty_since = None
        if not self.link.own.is_online:
            self.link.own.come_online()

    def join(self, station: StationView, topic: str) -> Publisher:
        link, settings = self.link, station.sensor.settings
        device, keys = None, [f"{topic}/status"]
        if settings.mqtt_labels:
            keys += [f"{topic}/{subtopic}" for subtopic in COMMAND_TOPICS]
            for subtopic in COMMAND_TOPICS:
                link.subscribe(f"{self._scope}/{subtopic}", standing=True)
        own_topics.update(keys)
        if settings.home_assistant:
            link.subscribe(BIRTH_TOPIC, standing=True)
            device = HomeAssistant(
                station.sensor.topic, topic, link.own.topic, take_labels=settings.mqtt_labels
            )
            keys.append(device.node)
        publisher = Publisher(station, link, topic, device, self._stirred.add)
        self._routes |= dict.fromkeys(keys, publisher)
        self.publishers[topic] = publisher
        return publisher

    def leave(self, publisher: Publisher) -> None:
        topic = publisher.outbox.topic
        if self.publishers.get(topic) is publisher:
            del self.publishers[topic]
            for subtopic in "status", *COMMAND_TOPICS:
                self._routes.pop(f"{topic}/{subtopic}", None)
            if publisher.device:
                del self._routes[publisher.device.node]
            publisher.finish()
            if publisher.outbox is not self.link.own:
                self.link.release(publisher.outbox)

    def site_event(self, event: Event) -> None:
        self.link.append(self.link.own, "event", as_payload(event), retain=False)

    def tick(self, now: float) -> None:
        link = self.link
        for _ in range(len(self._stirred)):
            self._stirred.pop().attend(now)
        link.flush()
        if self._seen_births != self._births:
            self._seen_births = self._births
            for publisher in self.publishers.values():
                publisher.announce()
        self._follow_connection()
        self._follow_denials(now)
        if link.dropped > self._told_drops and link.is_up and now >= self._next_drop_report:
            self._told_drops, self._next_drop_report = link.dropped, now + DROP_REPORT_SECONDS
            message = f"The MQTT queue was full: {link.dropped} messages have been dropped so far."
            self._tell("mqtt_dropped", message, dropped=link.dropped)

    def is_over(self, now: float) -> bool:
        """Whether its last sensor has left, and all has been said."""
        if self.publishers:
            return False
        self._empty_since = now if self._empty_since is None else self._empty_since
        waited = now - self._empty_since
        if waited < LINGER_SECONDS:
            return False
        self.link.own.go_offline()
        return self.link.is_idle or not self.link.connections or waited > PATIENCE_SECONDS

    def finish(self) -> None:
        for publisher in self.publishers.values():
            publisher.finish()

    def drain(self) -> bool:
        """Send some more. Returns whether there is no more to wait for."""
        self.link.flush()
        if self.link.is_idle:  # a gateway says it after all its sensors
            self.link.own.go_offline()
        return self.link.is_idle or bool(self.link.client.problem)

    def close(self) -> None:
        link = self.link
        lost, reasons = link.undelivered, [link.client.problem or ""]
        link.end(wait=True)
        for outbox in link.outboxes.values():  # a short file ends before the broker has answered
            reasons += [message for _, message in link.new_denials(outbox)]
        if lost:
            why = next(filter(None, reasons), "")
            self._say(f"{lost} MQTT messages were not delivered. {why}".strip())

    def _follow_connection(self) -> None:
        link, problem = self.link, self.link.client.problem
        is_new = link.connections > self._seen_connections
        if (problem and problem != self._seen_problem) or (is_new and self._seen_connections):
            for publisher in self.publishers.values():
                publisher.end_label()  # the message that ends it may never come
        if problem and problem != self._seen_problem:
            self._tell("mqtt_disconnected", f"{problem} Classification goes on.")
        self._seen_problem = problem
        if is_new:
            self._seen_connections = link.connections
            where = f"{self._prefix} as gateway {self._gateway}" if self._gateway else self._scope
            self._tell("mqtt_connected", f"Publishing to {where} on {link.client.address}.")
            self._look_for_rival()

    def _look_for_rival(self) -> None:
        """A broker ends the older of two connections with one ID, and may not say why."""
        self._connected.append(now := time.monotonic())
        is_full = len(self._connected) == RIVALRY_CONNECTIONS
        if is_full and now - self._connected[0] < RIVALRY_SECONDS:
            self._connected.clear()
            own = 'gateway = "..."' if self._gateway else "--name"
            self._say(
                "The broker keeps hanging up. If another listener also publishes to "
                f"{self.link.own.topic}, give each its own {own}."
            )

    def _follow_denials(self, now: float) -> None:
        link = self.link
        while link.refused_subscriptions:
            topic = link.refused_subscriptions.popleft()
            if topic.endswith(COMMAND_TOPICS) and topic not in self._told_subscriptions:
                self._told_subscriptions.add(topic)
                message = (
                    f"The broker at {link.client.address} does not let us read {topic}, so no "
                    "command there is taken. Allow it in the broker's ACL, and restart."
                )
                self._tell("mqtt_denied", message, topic=topic)
        for topic, message in link.new_denials(link.own):
            self._tell("mqtt_denied", message, topic=topic)
        if now >= self._next_retry:
            self._next_retry = now + RETRY_SECONDS
            link.retry_denied()

    def _tell(self, kind: str, message: str, **details: object) -> None:
        if alone := self.publishers.get(self.link.own.topic):
            alone.station.event(kind, message, **details)
        else:
            tell_site(self._outputs, kind, message, **details)

    def _say(self, text: str) -> None:
        if alone := self.publishers.get(self.link.own.topic):
            alone.station.message(text)
            return
        for output in self._outputs:
            output.message(text)

    def _hear(self, topic: str, payload: bytes, retained: bool) -> None:
        """On paho's thread. What is for another gateway's sensor has no route."""
        if topic == BIRTH_TOPIC:
            self._births += payload == b"online"
        elif publisher := self._routes.get(node_of(topic) or topic):
            publisher.post(topic, payload, retained)
