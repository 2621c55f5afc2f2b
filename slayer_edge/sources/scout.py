"""Looks out for the devices on a wildcard."""

from collections.abc import Callable, Container, Iterable, Sequence

from paho.mqtt.client import MQTTMessage, topic_matches_sub

from slayer_edge.sources import availability
from slayer_edge.sources.source import Notice
from slayer_edge.sources.subscriber import Subscriber
from slayer_edge.sources.topics import Topic, is_reading

REMEMBERED = 20_000  # availability messages
_ANY = "any\ue000"  # stands for a + while a convention is applied


class Scout:
    """Calls `found` on paho's thread with a topic that is not `known`, and `told` with faults."""

    def __init__(
        self,
        subscriber: Subscriber,
        wildcard: str,
        stated: str | None,
        known: Container[str],
        found: Callable[[str], None],
        told: Callable[[Notice], None],
    ) -> None:
        self._subscriber, self._known, self._found, self._told = subscriber, known, found, told
        usual = availability.topics(wildcard.replace("+", _ANY), None)
        self._availability = [stated] if stated else [t.replace(_ANY, "+") for t in usual]
        self.filters: Sequence[str] = [wildcard, *self._availability]
        self._said: dict[str, MQTTMessage] = {}  # as it mostly comes before the device is known

    def start(self, earlier: Iterable["Scout"]) -> None:
        """In place of those, as the broker will not repeat what it has told them."""
        for scout in earlier:
            if scout._subscriber is self._subscriber:
                self._said |= scout._said
        self._subscriber.add(self)

    def stop(self) -> None:
        self._subscriber.remove(self)

    def brief(self, device: Topic) -> None:
        for topic in device.filters[1:]:
            if message := self._said.get(topic):
                device.hear(topic, message)

    def tell(self, notice: Notice) -> None:
        self._told(notice)

    def hear(self, topic: str, message: MQTTMessage) -> None:
        if topic in self._known:
            return
        if any(topic_matches_sub(wanted, topic) for wanted in self._availability):
            is_word = availability.is_online(bytes(message.payload)) is not None
            if is_word and (topic in self._said or len(self._said) < REMEMBERED):
                self._said[topic] = message
        elif message.payload and is_reading(topic, message, self.filters[0]):
            self._found(topic)
