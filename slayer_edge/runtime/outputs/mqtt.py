"""Publishes label changes and events, and takes labels if asked to."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Sequence
from typing import Any

from slayer_edge.errors import SlayerError
from slayer_edge.parsing.commands import LateLabel, Unfit, parse_command
from slayer_edge.runtime.outputs.base import NO_SIGNAL_EVENTS, Block, Event, Output, StationView
from slayer_edge.runtime.outputs.mqtt_link import Link
from slayer_edge.runtime.plan import slug
from slayer_edge.sources.broker import Broker

LABEL_BYTES = 256
CLOSE_SECONDS = 3.0
DROP_REPORT_SECONDS = 60.0


class Mqtt(Output):
    """Each source has a connection of its own, so that each has a last will."""

    def __init__(self, broker: Broker, names: Sequence[str], *, take_labels: bool) -> None:
        topics = [f"{broker.prefix}/{slug(name)}" for name in names]
        if len(set(topics)) < len(topics):
            raise SlayerError("Two sources would share an MQTT topic. Give each a --name.")
        subscription = "label/set" if take_labels else None
        self._links = {
            name: Link(broker, topic, subscription)
            for name, topic in zip(names, topics, strict=True)
        }
        self._publishers: dict[StationView, Publisher] = {}

    def start(self, stations: Sequence[StationView]) -> None:
        self._publishers = {s: Publisher(s, self._links[s.name]) for s in stations}

    def answers(self, station: StationView, block: Block) -> None:
        self._publishers[station].answers(block)

    def event(self, station: StationView, event: Event) -> None:
        self._publishers[station].event(event)

    def tick(self, now: float) -> None:
        for publisher in self._publishers.values():
            publisher.tick(now)

    def close(self) -> None:
        deadline = time.monotonic() + CLOSE_SECONDS
        for station in self._publishers:
            link = self._links[station.name]
            link.close(deadline)
            if lost := link.dropped + link.undelivered:
                station.message(f"{lost} MQTT messages were not delivered. {link.problem or ''}")


class Publisher:
    def __init__(self, station: StationView, link: Link) -> None:
        self._station = station
        self._link = link
        self._answer: tuple[Any, bool] | None = None
        self._label_payload: str | None = None
        self._holding_label = False
        self._seen_problem: str | None = None
        self._seen_connections = 0
        self._seen_drops = 0
        self._reported_drops = 0
        self._next_drop_report = 0.0

    def answers(self, block: Block) -> None:
        for i, answer in enumerate(zip(block.labels, block.unknown, strict=True)):
            if answer != self._answer:
                self._answer = label, unknown = answer
                self._publish_label(
                    n=block.first + i,
                    label=None if label is None else str(label),
                    confidence=round(block.confidence[i], 4),
                    unknown=unknown,
                    **({"time": block.times[i]} if block.times else {}),
                )

    def event(self, event: Event) -> None:
        self._link.publish("event", _payload(event), retain=False)
        if event["event"] in NO_SIGNAL_EVENTS:  # or the retained label would pass for a fresh one
            self._answer = None
            self._publish_label(n=event["n"], label=None, confidence=0.0, unknown=True)

    def tick(self, now: float) -> None:
        link, station = self._link, self._station
        while link.inbox and station.started and not station.done:
            self._take_label(link.inbox.popleft())
        self._follow_connection()
        if link.dropped > self._seen_drops and not link.queue:
            self._seen_drops = link.dropped
            self._restate()  # the status or the last label may be among the dropped
        drops = self._seen_drops
        if drops > self._reported_drops and now >= self._next_drop_report:
            self._reported_drops, self._next_drop_report = drops, now + DROP_REPORT_SECONDS
            message = f"The MQTT queue was full: {drops} messages have been dropped so far."
            station.event("mqtt_dropped", message, dropped=drops)
        link.flush()

    def _follow_connection(self) -> None:
        link, station = self._link, self._station
        problem, connections = link.problem, link.connections
        if problem and problem != self._seen_problem:
            station.event("mqtt_disconnected", f"{problem} Classification goes on.")
            if self._holding_label:  # the message that ends it may never come
                self._take_label(b"")
        self._seen_problem = problem
        if connections > self._seen_connections:
            self._restate(label=self._seen_connections > 0)  # a broker forgets when it restarts
            self._seen_connections = connections
            station.event("mqtt_connected", f"Publishing to {link.topic} on {link.address}.")

    def _restate(self, *, label: bool = True) -> None:
        self._link.publish("status", "online", retain=True)
        message = ("label", self._label_payload, True)
        if label and self._label_payload and message not in self._link.queue:
            self._link.publish("label", self._label_payload, retain=True)

    def _publish_label(self, **fields: Any) -> None:
        self._label_payload = _payload(fields)
        self._link.publish("label", self._label_payload, retain=True)

    def _take_label(self, payload: bytes) -> None:
        try:
            label = parse_label(payload)
        except SlayerError as error:
            self._station.event("label_refused", str(error))
            return
        self._station.label(label)
        if not isinstance(label, LateLabel):
            self._holding_label = label is not None


def parse_label(payload: bytes) -> LateLabel | str | None:
    """What follows `!label` in a stream: `idle`, `idle n=1234`, or nothing."""
    text = payload.decode("utf-8-sig", "replace").strip()
    # JSON or binary sent here by mistake must not become a class.
    if len(payload) <= LABEL_BYTES and text.isprintable() and not set(text) & set("{}\ufffd"):
        with contextlib.suppress(Unfit):
            return parse_command(f"!label {text.removeprefix('!label')}")
    raise SlayerError(
        f"The MQTT label {text[:40]!r} was refused. Send plain text of up to {LABEL_BYTES} "
        "bytes: `idle` to start labelling, nothing to stop, or `idle n=1234` for one sample."
    )


def _payload(fields: dict[str, Any]) -> str:
    # The time says how old a retained or queued message is.
    return json.dumps(fields | {"unix_time": round(time.time(), 3)})
