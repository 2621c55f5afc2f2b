"""One connection to a broker, behind a bounded queue. The network is on paho's thread."""

import time
import zlib
from collections import deque
from collections.abc import Sequence
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTErrorCode

from slayer_edge.sources.broker import Broker
from slayer_edge.sources.broker_client import BrokerClient, own_topics

QUEUE_MESSAGES = 2000  # beyond this the oldest are dropped
UNCONFIRMED_MESSAGES = 200
INBOX_MESSAGES = 1000
INBOX_MESSAGE_BYTES = 1024


class Link:
    """The subtopic `status` of `topic` says `online` or, as a last will, `offline`."""

    def __init__(self, broker: Broker, topic: str, subscriptions: Sequence[str]) -> None:
        self.address = f"{broker.host}:{broker.port}"
        self.topic = topic
        self.dropped = 0
        self.queue: deque[tuple[str, str, bool]] = deque(maxlen=QUEUE_MESSAGES)
        self._sent = 0
        # These are written on paho's thread.
        self.inbox: deque[tuple[str, bytes, bool]] = deque(maxlen=INBOX_MESSAGES)
        self._confirmed = 0

        own_topics.update(subscriptions)
        # The same at every start. The broker then ends a connection that a power cut left open
        # as we arrive, and not later, when its will would leave `offline` standing.
        checksums = zlib.crc32(topic.encode()), zlib.adler32(topic.encode())
        client = BrokerClient(broker, "slayer{:08x}{:08x}".format(*checksums), subscriptions)
        client.will_set(f"{topic}/status", "offline", qos=1, retain=True)
        client.max_queued_messages_set(UNCONFIRMED_MESSAGES)
        client.on_publish = self._on_publish
        client.on_message = self._on_message
        client.start()
        self._client = client

    @property
    def problem(self) -> str | None:
        return self._client.problem

    @property
    def connections(self) -> int:
        return self._client.connections

    @property
    def undelivered(self) -> int:
        return len(self.queue) + self._sent - self._confirmed

    def publish(self, topic: str, payload: str, *, retain: bool) -> None:
        if len(self.queue) == QUEUE_MESSAGES:
            self.flush()
        self.dropped += len(self.queue) == QUEUE_MESSAGES
        self.queue.append((topic, payload, retain))

    def flush(self) -> None:
        """Hand paho as much as it may hold. Never waits."""
        while self.queue and self._client.is_connected():
            if self._sent - self._confirmed >= UNCONFIRMED_MESSAGES:
                return
            topic, payload, retain = self.queue[0]
            result = self._client.publish(topic, payload, 1, retain)
            if result.rc == MQTTErrorCode.MQTT_ERR_QUEUE_SIZE:
                return
            self._sent += 1  # paho keeps it for the next connection, if this one just broke
            self.queue.popleft()

    def close(self, deadline: float) -> None:
        """Deliver what can be delivered until `deadline`, and go offline."""
        # A short file can end before the first connection is made.
        while not (self.connections or self.problem) and time.monotonic() < deadline:
            time.sleep(0.01)
        if not self._client.is_connected():
            return
        self.publish(f"{self.topic}/status", "offline", retain=True)
        while self.undelivered and not self.problem and time.monotonic() < deadline:
            self.flush()
            time.sleep(0.01)
        if not self.undelivered:  # otherwise the will has to say it: a clean goodbye cancels that
            self._client.on_disconnect = None
            self._client.disconnect()
            self._client.loop_stop()

    def _on_publish(self, *_: object) -> None:
        self._confirmed += 1

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        payload = bytes(message.payload[:INBOX_MESSAGE_BYTES])
        self.inbox.append((message.topic, payload, message.retain))
