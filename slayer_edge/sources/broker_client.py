"""A connection to an MQTT broker that logs in, reconnects, and says what is wrong."""

import sys
from collections.abc import Sequence
from typing import Any

from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from slayer_edge.sources.broker import Broker

KEEPALIVE_SECONDS = 30

# What this program publishes, or takes commands from. None of it is ever read as a sample.
own_topics: set[str] = set()


class BrokerClient(Client):
    """`problem` and `connections` are written on paho's thread."""

    def __init__(self, broker: Broker, client_id: str, subscriptions: Sequence[str] = ()) -> None:
        super().__init__(CallbackAPIVersion.VERSION2, client_id)
        self.address = f"{broker.host}:{broker.port}"
        self.problem: str | None = None
        self.connections = 0
        self._broker, self._subscriptions = broker, subscriptions
        if broker.tls:
            self.tls_set_context(broker.tls)
        if broker.user:
            self.username_pw_set(broker.user, broker.password)
        self.reconnect_delay_set(1, 30)
        self.on_connect = self._note_answer
        self.on_connect_fail = self._note_failure
        self.on_disconnect = self._note_hang_up

    def start(self) -> None:
        """Connect in the background, and again whenever the connection is lost."""
        self.connect_async(self._broker.host, self._broker.port, KEEPALIVE_SECONDS)
        self.loop_start()

    def publish(self, topic: str, *arguments: Any, **options: Any) -> MQTTMessageInfo:
        own_topics.add(topic)
        return super().publish(topic, *arguments, **options)

    def _note_answer(self, _: Client, __: Any, ___: Any, reason: ReasonCode, ____: Any) -> None:
        if reason.is_failure:
            self.problem = f"The broker at {self.address} refused the connection: {reason}."
            return
        for topic in self._subscriptions:
            self.subscribe(topic, qos=1)
        self.problem = None
        self.connections += 1

    def _note_failure(self, *_: object) -> None:
        error = sys.exception()  # paho calls this while it handles the error
        reason = getattr(error, "strerror", None) or error
        if distrust := getattr(error, "verify_message", None):
            reason = f"its certificate is not trusted ({distrust}); see --mqtt-ca"
        self.problem = f"Cannot reach the broker at {self.address}: {reason}."

    def _note_hang_up(self, *_: object) -> None:
        self.problem = self.problem or f"The broker at {self.address} hung up."
