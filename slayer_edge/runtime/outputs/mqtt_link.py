"""One connection to a broker, on which outboxes take turns. The network is on paho's thread."""

import contextlib
import socket
import threading
import zlib
from collections import OrderedDict, deque
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from slayer_edge.runtime.outputs.mqtt_outbox import Outbox
from slayer_edge.sources.broker import Broker
from slayer_edge.sources.broker_client import FILTERS_AT_ONCE, BrokerClient

QUEUE_MESSAGES = 2000  # in one outbox; beyond this the oldest are dropped
SHARED_MESSAGES = 20_000  # in all; beyond this each outbox has only its share,
LEAST_SHARE = 10  # or this many
UNCONFIRMED_MESSAGES = 200
RECEIVED_BYTES = 1024
GOODBYE_SECONDS = 1.0


class Link:
    """The status of `own` says `online` or, as a last will, `offline`."""

    def __init__(
        self, broker: Broker, topic: str, identity: str, hear: Callable[[str, bytes, bool], None]
    ) -> None:
        """`hear` gets each message, and whether it was retained, on paho's thread."""
        self.outboxes: dict[str, Outbox] = {}
        self.dropped = 0
        self.refused = 0
        self.connections = 0  # that `flush` has caught up with
        self.refused_subscriptions: deque[str] = deque()
        self._hear = hear
        self._turns: OrderedDict[Outbox, None] = OrderedDict()
        self._chores: OrderedDict[Callable[[], None], None] = OrderedDict()
        self._released: set[str] = set()
        self._told_denials: set[str] = set()
        self._queued = 0
        self._unconfirmed: dict[int, tuple[Outbox, str]] = {}  # by message id
        self._is_resending = False
        self._standing: list[str] = []  # subscriptions
        self._to_subscribe: list[str] = []
        self._asked: dict[int | None, list[str]] = {}
        # These are written on paho's thread.
        self._confirmations: deque[tuple[int, ReasonCode]] = deque()
        self._grants: deque[tuple[int, list[ReasonCode]]] = deque()
        self._left_online: deque[str] = deque()  # topics, by an earlier run or connection

        self.own = self.outbox(topic)
        # The same at every start. The broker then ends a connection that a power cut left open
        # as we arrive, and not later, when its will would leave `offline` standing.
        checksums = zlib.crc32(identity.encode()), zlib.adler32(identity.encode())
        client_id = "slayer{:08x}{:08x}".format(*checksums)
        self._signature: Any = Properties(PacketTypes.PUBLISH)  # on each `online`
        self._signature.UserProperty = "client", client_id
        self.client = client = BrokerClient(broker, client_id)
        client.will_set(f"{topic}/status", "offline", qos=1, retain=True)
        client.on_publish = lambda _, __, mid, why, ___: self._confirmations.append((mid, why))
        client.on_subscribe = lambda _, __, mid, codes, ___: self._grants.append((mid, codes))
        client.on_message = self._on_message
        client.start()

    @property
    def is_up(self) -> bool:
        client = self.client
        return client.connections > 0 and not client.problem and client.is_connected()

    @property
    def is_idle(self) -> bool:
        return not (self._turns or self._chores or self._unconfirmed)

    @property
    def undelivered(self) -> int:
        waiting = sum(map(len, self._turns)) + len(self._unconfirmed)
        return self.dropped + self.refused + waiting

    def outbox(self, topic: str) -> Outbox:
        """That of an earlier sensor, if it has more to say, so that the order is kept."""
        self._released.discard(topic)
        if topic not in self.outboxes:
            self.outboxes[topic] = Outbox(topic, self._turns.setdefault)
        return self.outboxes[topic]

    def release(self, outbox: Outbox) -> None:
        """It is forgotten once it is empty."""
        if outbox:
            self._released.add(outbox.topic)
        else:
            del self.outboxes[outbox.topic]

    def new_denials(self, outbox: Outbox) -> list[tuple[str, str]]:
        """A topic and a message, once for each branch of topics that the broker must allow."""
        found = []
        for topic, reason in outbox.denied.items():
            branch = outbox.topic if topic.startswith(f"{outbox.topic}/") else topic.split("/")[0]
            if branch not in self._told_denials:
                self._told_denials.add(branch)
                is_acl = reason == "Not authorized"
                fix = f"Let this login write {branch}/# in its ACL." if is_acl else "See its log."
                refusal = f"The broker at {self.client.address} refused {topic}: {reason}."
                found.append((topic, f"{refusal} {fix}"))
        return found

    def retry_denied(self) -> None:
        for outbox in self.outboxes.values():
            if outbox.denied:
                self.later(outbox.restate)

    def append(self, outbox: Outbox, subtopic: str, payload: str, *, retain: bool) -> None:
        if self._is_full(outbox):
            self.flush()
        if self._is_full(outbox):
            self.dropped += outbox.drop()
            self._queued -= 1
        self._queued += 1
        outbox.append(subtopic, payload, retain=retain)

    def later(self, chore: Callable[[], None]) -> None:
        """Call it once there is room for what it publishes, so that news need not wait for that."""
        self._chores[chore] = None

    def subscribe(self, topic: str, *, standing: bool = False) -> None:
        """For this connection, or if `standing` for each."""
        if topic not in self._standing:
            self._to_subscribe.append(topic)
            self._standing += [topic] * standing

    def flush(self) -> None:
        """Hand paho as much as it may hold. Never waits."""
        self._take_answers()
        if not self.is_up:
            return
        if self.connections != self.client.connections:
            self._begin_connection()
        while self._left_online:
            self._take_offline_if_gone(self._left_online.popleft())
        if self._to_subscribe:
            self._send_subscriptions()
        # What paho sends again from the last connection must not overtake what is newer.
        self._is_resending = self._is_resending and bool(self._unconfirmed)
        room = 0 if self._is_resending else UNCONFIRMED_MESSAGES - len(self._unconfirmed)
        for turn in range(room):
            if self._chores and not (turn and self._turns):  # one at least, however busy we are
                self._chores.popitem(last=False)[0]()
            if self._turns:
                self._send_next(self._turns.popitem(last=False)[0])
            elif not self._chores:
                return

    def give_up(self) -> None:
        """There is time only to say who is offline."""
        self._chores.clear()
        self.dropped += sum(outbox.give_up() for outbox in self._turns)
        self._queued = 0

    def end(self, *, wait: bool) -> None:
        client = self.client
        client.on_ready = client.disconnect  # if it is just connecting
        if is_done := self.is_idle:
            client.disconnect()
        elif isinstance(opened := client.socket(), socket.socket):
            with contextlib.suppress(OSError):  # a clean goodbye would cancel the will
                opened.shutdown(socket.SHUT_RDWR)
        # paho's thread may be held up for seconds, by a broker that does not answer.
        stopping = threading.Thread(target=client.loop_stop, daemon=True)
        stopping.start()
        if wait and is_done:
            stopping.join(GOODBYE_SECONDS)

    def _is_full(self, outbox: Outbox) -> bool:
        most = QUEUE_MESSAGES
        if self._queued >= SHARED_MESSAGES:
            most = min(max(SHARED_MESSAGES // len(self.outboxes), LEAST_SHARE), most)
        return len(outbox.queue) >= most

    def _begin_connection(self) -> None:
        if self.connections:  # a restarted broker forgets
            self.own.restate_status()
            for outbox in self.outboxes.values():
                self.later(outbox.restate)
        self.connections, self._is_resending = self.client.connections, True
        self._to_subscribe = [*self._standing]
        self._asked.clear()

    def _take_offline_if_gone(self, topic: str) -> None:
        """After a power cut, a sensor that is not started again would be online for ever."""
        if topic not in self.outboxes:
            (outbox := self.outbox(topic)).restate_status()
            self.release(outbox)

    def _send_subscriptions(self) -> None:
        topics, self._to_subscribe = self._to_subscribe, []
        how: Any = SubscribeOptions(qos=1, noLocal=True) if self.client.protocol == MQTTv5 else 1
        for start in range(0, len(topics), FILTERS_AT_ONCE):
            some = topics[start : start + FILTERS_AT_ONCE]
            self._asked[self.client.subscribe([(topic, how) for topic in some])[1]] = some

    def _send_next(self, outbox: Outbox) -> None:
        if not outbox:
            return
        before = len(outbox.queue)
        topic, payload, retain = outbox.take()
        self._queued -= before - len(outbox.queue)
        properties = self._signature if payload == "online" else None
        # paho keeps it for the next connection, if this one just broke.
        sent = self.client.publish(topic, payload, 1, retain, properties)
        self._unconfirmed[sent.mid] = outbox, topic
        if outbox:
            self._turns[outbox] = None
        elif outbox.topic in self._released:
            self._released.remove(outbox.topic)
            del self.outboxes[outbox.topic]

    def _take_answers(self) -> None:
        while self._confirmations:
            mid, reason = self._confirmations.popleft()
            outbox, topic = self._unconfirmed.pop(mid)
            if reason.is_failure:
                self.refused += 1
                outbox.denied[topic] = str(reason)
            elif topic in outbox.denied:  # the broker's rules have been mended
                outbox.denied.clear()
                self.later(outbox.restate)
        while self._grants:
            mid, codes = self._grants.popleft()
            answers = zip(self._asked.pop(mid, ()), codes, strict=False)
            self.refused_subscriptions += [topic for topic, code in answers if code.is_failure]

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        topic = message.topic
        if not (message.retain and topic.endswith("/status")):
            self._hear(topic, bytes(message.payload[:RECEIVED_BYTES]), message.retain)
        elif getattr(message.properties, "UserProperty", None) == self._signature.UserProperty:
            self._left_online.append(topic.removesuffix("/status"))
