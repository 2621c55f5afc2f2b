"""Publishes the state, label changes, alarms and events, and takes commands if asked to."""

import json
import time
from collections.abc import Sequence
from typing import Any

from slayer_edge.errors import SlayerError
from slayer_edge.parsing.commands import LateLabel
from slayer_edge.runtime.alarms import Alarms, describe
from slayer_edge.runtime.names import class_name, parse_label
from slayer_edge.runtime.outputs.base import NO_SIGNAL_EVENTS, Block, Event, Output, StationView
from slayer_edge.runtime.outputs.home_assistant import BIRTH_TOPIC, HomeAssistant
from slayer_edge.runtime.outputs.mqtt_link import Link
from slayer_edge.runtime.outputs.summary import Summary
from slayer_edge.runtime.plan import slug
from slayer_edge.sources.broker import Broker
from slayer_edge.spans import iso
from slayer_edge.tracker import Tracker

CLOSE_SECONDS = 3.0
DROP_REPORT_SECONDS = 60.0
COMMAND_TOPICS = ("label/set", "label/now", "alarms/ack")


class Mqtt(Output):
    """Each source has a connection of its own, so that each has a last will."""

    def __init__(
        self, broker: Broker, names: Sequence[str], *, take_labels: bool, home_assistant: bool
    ) -> None:
        topics = [f"{broker.prefix}/{slug(name)}" for name in names]
        if len(set(topics)) < len(topics):
            raise SlayerError("Two sources would share an MQTT topic. Give each a --name.")
        self._parts: dict[str, tuple[Link, HomeAssistant | None]] = {}
        for name, topic in zip(names, topics, strict=True):
            wanted = [f"{topic}/{subtopic}" for subtopic in COMMAND_TOPICS if take_labels]
            device = None
            if home_assistant:
                device = HomeAssistant(slug(name), topic, take_labels=take_labels)
                wanted += device.subscriptions
            self._parts[name] = Link(broker, topic, wanted), device
        self._publishers: dict[StationView, Publisher] = {}

    def add(self, station: StationView) -> None:
        self._publishers[station] = Publisher(station, *self._parts[station.name])

    def answers(self, station: StationView, block: Block) -> None:
        self._publishers[station].answers(block)

    def event(self, station: StationView, event: Event) -> None:
        self._publishers[station].event(event)

    def tick(self, now: float) -> None:
        for publisher in self._publishers.values():
            publisher.tick(now)

    def close(self) -> None:
        deadline = time.monotonic() + CLOSE_SECONDS
        for publisher in self._publishers.values():
            publisher.close(deadline)


class Publisher:
    def __init__(self, station: StationView, link: Link, device: HomeAssistant | None) -> None:
        self._station = station
        self._link = link
        self._device = device
        self._summary = Summary(station)
        self._retained: dict[str, str] = {}  # the last payload of each retained subtopic
        self._answer: tuple[Any, bool] | None = None
        self._state: tuple[Any] | None = None
        self._announced: object = None
        self._alarms: object = None
        self._no_model = Tracker()
        self._holding_label = False
        self._seen_problem: str | None = None
        self._seen_connections = 0
        self._seen_drops = 0
        self._reported_drops = 0
        self._next_drop_report = 0.0

    def answers(self, block: Block) -> None:
        self._summary.add(block)
        for i, answer in enumerate(zip(block.labels, block.unknown, strict=True)):
            if answer != self._answer:
                self._answer = label, unknown = answer
                self._retain(
                    "label",
                    n=block.first + i,
                    label=_text(label),
                    confidence=round(block.confidence[i], 4),
                    unknown=unknown,
                    distance=round(block.distance[i], 2),
                    **({"time": block.times[i]} if block.times else {}),
                )

    def event(self, event: Event) -> None:
        self._summary.note(event)
        self._link.publish(f"{self._link.topic}/event", _payload(event), retain=False)
        if event["event"] == "state_changed":
            self._publish_state(event["to"], event["n"])
        elif event["event"] in NO_SIGNAL_EVENTS:  # or what is retained would pass for the present
            self._answer = None
            self._retain(
                "label", n=event["n"], label=None, confidence=0.0, unknown=True, distance=0.0
            )
            self._publish_state(None, event["n"])

    def tick(self, now: float) -> None:
        link, station = self._link, self._station
        self._follow_connection()
        if station.started and not station.done:
            self._follow_model(now)
            for _ in range(len(link.inbox)):  # a flood must not hold up the sensor
                self._receive(*link.inbox.popleft())
        if link.dropped > self._seen_drops and not link.queue:
            self._seen_drops = link.dropped
            self._restate()  # the status or the last label may be among the dropped
        drops = self._seen_drops
        if drops > self._reported_drops and now >= self._next_drop_report:
            self._reported_drops, self._next_drop_report = drops, now + DROP_REPORT_SECONDS
            message = f"The MQTT queue was full: {drops} messages have been dropped so far."
            station.event("mqtt_dropped", message, dropped=drops)
        link.flush()

    def close(self, deadline: float) -> None:
        link = self._link
        if self._station.samples:
            self._follow_model(None)
        link.close(deadline)
        if lost := link.dropped + link.undelivered:
            self._station.message(f"{lost} MQTT messages were not delivered. {link.problem or ''}")

    def _follow_model(self, now: float | None) -> None:
        """A restart, a returning sensor and an edit change these with no `state_changed`."""
        station, tracker = self._station, self._station.tracker
        if tracker and station.logbook and not station.trouble:
            state = station.logbook.state
            if station.samples or (station.live and state is not None):
                self._publish_state(state, tracker.samples)
        if now is not None and (self._link.problem or not self._link.connections):
            return  # only the latest of what follows matters, so an outage need not queue it
        classes = [str(label) for label in tracker.classes] if tracker else []
        alarms = Alarms(tracker or self._no_model)
        rules = {rule["id"]: describe(rule) for rule in alarms.book.rules}
        if self._device and (classes, rules) != self._announced:
            self._announced = classes, rules
            self._device.announce(self._link, classes, rules)
        listed = [(a["id"], a["cleared"], a["acknowledged"]) for a in alarms.book.listed]
        if (shown := (rules, listed, alarms.book.sensitivity)) != self._alarms:
            self._alarms = shown
            self._retain("alarms", **alarms.facts())
        if fields := self._summary.take(now, classes):
            self._retain("summary", **fields)

    def _follow_connection(self) -> None:
        link, station = self._link, self._station
        problem, connections = link.problem, link.connections
        if problem and problem != self._seen_problem:
            station.event("mqtt_disconnected", f"{problem} Classification goes on.")
            if self._holding_label:  # the message that ends it may never come
                self._take_label(b"")
        self._seen_problem = problem
        if connections > self._seen_connections:
            self._restate(only_status=not self._seen_connections)  # a restarted broker forgets
            self._seen_connections = connections
            station.event("mqtt_connected", f"Publishing to {link.topic} on {link.address}.")

    def _restate(self, *, only_status: bool = False) -> None:
        link = self._link
        link.publish(f"{link.topic}/status", "online", retain=True)
        if only_status:
            return
        self._announced = None
        for subtopic, payload in self._retained.items():
            if (f"{link.topic}/{subtopic}", payload, True) not in link.queue:
                link.publish(f"{link.topic}/{subtopic}", payload, retain=True)

    def _publish_state(self, state: Any, n: int) -> None:
        if (_text(state),) != self._state:
            self._state = (_text(state),)
            logbook = self._station.logbook
            since = logbook.since if logbook and state is not None else None
            self._retain("state", n=n, state=_text(state), since=since and iso(since))

    def _retain(self, subtopic: str, **fields: Any) -> None:
        self._retained[subtopic] = payload = _payload(fields)
        self._link.publish(f"{self._link.topic}/{subtopic}", payload, retain=True)

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        subtopic = topic.removeprefix(f"{self._link.topic}/")
        if subtopic in COMMAND_TOPICS:
            if retained:  # it is old, and replayed at every connection
                return
            if subtopic == "alarms/ack":
                self._acknowledge()
            else:
                self._take_label(payload, now=subtopic == "label/now")
        elif topic == BIRTH_TOPIC:
            if payload == b"online" and not retained:
                self._announced = None
        elif self._device:
            self._device.hear(self._link, topic, payload)

    def _acknowledge(self) -> None:
        try:
            self._station.command({"alarms": "ack"})
        except (SlayerError, OSError) as error:
            self._station.event("ack_refused", str(error))

    def _take_label(self, payload: bytes, *, now: bool = False) -> None:
        try:
            if not now:
                self._station.label(label := parse_label(payload))
                if not isinstance(label, LateLabel):
                    self._holding_label = label is not None
            elif text := payload.decode("utf-8-sig", "replace").strip():
                self._station.command({"edit": "label", "name": class_name(text)})
        except (SlayerError, OSError) as error:
            self._station.event("label_refused", str(error))


def _text(label: Any) -> str | None:
    return None if label is None else str(label)


def _payload(fields: dict[str, Any]) -> str:
    # The time says how old a retained or queued message is.
    return json.dumps(fields | {"unix_time": round(time.time(), 3)})
