"""The messages of an MQTT topic, as lines such as Zigbee2MQTT logs."""

import os
import queue
import time
from datetime import datetime
from typing import Any

from paho.mqtt.client import MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from slayer_edge.errors import SlayerError
from slayer_edge.messages import printable
from slayer_edge.sources import availability
from slayer_edge.sources.broker import DEFAULT_ROOT, parse_source
from slayer_edge.sources.broker_client import BrokerClient, own_topics
from slayer_edge.sources.source import CHUNK_BYTES, Access, Notice, Source, SourceLost

QUEUE_MESSAGES = 1000  # beyond this the broker is kept waiting
ANSWER_SECONDS = 10.0


class TopicSource(Source):
    live = True

    def __init__(self, url: str, access: Access) -> None:
        broker = parse_source(url, access)
        self._topic = broker.prefix
        self._lines: queue.Queue[bytes | Notice] = queue.Queue(QUEUE_MESSAGES)
        self._lines.put(b"\n")  # a reader distrusts the first line, and no message is a fragment
        self._granted: bool | None = None
        self._told: str | None = None
        self._availability = availability.topics(self._topic, access.availability)
        self._is_online: bool | None = None
        topics = [self._topic, *self._availability]
        self._client = BrokerClient(broker, f"slayer-edge-{os.urandom(5).hex()}", topics)
        self._client.on_message = self._on_message
        self._client.on_subscribe = self._on_subscribe
        self._client.start()
        deadline = time.monotonic() + ANSWER_SECONDS
        while self._granted is None and not self._client.problem and time.monotonic() < deadline:
            time.sleep(0.01)
        if not self._granted:
            error = self._why_not()
            self.close()
            raise error

    def read(self, timeout: float) -> bytes | Notice:
        if self._lines.empty() and (problem := self._client.problem) != self._told:
            self._told, self._is_online = problem, None
            if problem:
                return Notice("disconnected", f"{problem} Waiting for it to return.")
            return Notice("reconnected", f"Reading {self._topic} on {self._client.address} again.")
        try:
            data = self._lines.get(timeout=timeout)
        except queue.Empty:
            return b""
        while isinstance(data, bytes) and len(data) < CHUNK_BYTES and not self._lines.empty():
            if not isinstance(following := self._lines.queue[0], bytes):
                break
            data += following
            self._lines.get()
        return data

    def close(self) -> None:
        self._client.on_message = None
        while not self._lines.empty():  # paho's thread may be waiting for room
            self._lines.get()
        self._client.disconnect()
        self._client.loop_stop()

    def _why_not(self) -> SlayerError:
        address, problem = self._client.address, self._client.problem
        if self._granted is False:
            return SlayerError(f"The broker at {address} does not let us read {self._topic}.")
        if problem and ("refused the connection" in problem or "--mqtt-ca" in problem):
            return SlayerError(problem)
        return SourceLost(problem or f"The broker at {address} does not answer.")

    def _on_subscribe(self, _: Any, __: Any, ___: int, codes: list[ReasonCode], ____: Any) -> None:
        if self._granted is None:  # the first is our topic; the others need not be allowed
            self._granted = not codes[0].is_failure

    def _on_message(self, _: Any, __: Any, message: MQTTMessage) -> None:
        topic = message.topic
        ours = topic.startswith(f"{DEFAULT_ROOT}/") and not self._topic.startswith(DEFAULT_ROOT)
        if topic in self._availability and topic not in own_topics:
            is_online = availability.is_online(bytes(message.payload))
            if is_online is not None and is_online != self._is_online:
                self._is_online, why = is_online, f"{printable(topic)} says that it is offline."
                self._lines.put(Notice("online", "") if is_online else Notice("offline", why))
            return
        # A retained message may be of any age, and is replayed at every connection.
        if message.retain or ours or topic in own_topics:
            return
        # One message is one line, so it cannot pass for another topic's, or for a command.
        payload = b" ".join(message.payload[:CHUNK_BYTES].splitlines())
        now = datetime.now().astimezone().isoformat(timespec="milliseconds")
        self._lines.put(
            f"[{now}] topic '{printable(topic)}', payload '".encode() + payload.strip() + b"'\n"
        )
