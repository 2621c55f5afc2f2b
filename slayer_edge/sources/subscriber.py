"""One connection to a broker, whose messages go to any number of hearers."""

import functools
import os
import select
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from paho.mqtt.client import MQTTMessage, topic_matches_sub
from paho.mqtt.matcher import MQTTMatcher
from paho.mqtt.reasoncodes import ReasonCode

from slayer_edge.sources.broker import Broker, unshared
from slayer_edge.sources.broker_client import FILTERS_AT_ONCE, BrokerClient, own_topics
from slayer_edge.sources.source import Notice

# Waking for a message costs as much as reading it, so those of many sensors are left to gather.
MANY_FILTERS, NAP_SECONDS = 150, 0.1
REMEMBERED_TOPICS = 1 << 14


class Hearer(Protocol):
    filters: Sequence[str]  # the first must be allowed, and the others need not be

    def hear(self, topic: str, message: MQTTMessage) -> None:
        """On paho's thread."""

    def tell(self, notice: Notice) -> None: ...


class Subscriber:
    """Its owner calls `watch` every so often, and after `add` or `remove`."""

    def __init__(self, broker: Broker, qos: int) -> None:
        self.granted: dict[str, bool] = {}  # by filter, once the broker has answered
        self._qos = qos
        self._lock = threading.RLock()
        # paho's thread reads these three with no lock, so a value is replaced and never changed.
        self._hearers: dict[str, tuple[Hearer, ...]] = {}
        self._wildcards = MQTTMatcher()
        self._shares: tuple[str, ...] = ()  # apart, as one brings only some messages of its topics
        self._wild_hearers: Callable[[str], tuple[Hearer, ...]] = self._match
        self._asked: set[str] = set()
        self._requests: dict[int | None, list[str]] = {}
        self._unasked: set[str] = set()
        self._is_stale = False  # what has been asked for must be gone through again
        self._told: str | None = None
        self.client = BrokerClient(broker, f"slayer-edge-{os.urandom(5).hex()}", only_reads=True)
        self.client.on_message = self._on_message
        self.client.on_subscribe = self._on_subscribe
        self.client.on_ready = self._on_ready
        self.client.start()

    def add(self, hearer: Hearer) -> None:
        with self._lock:
            for wanted in hearer.filters:
                self._hearers[wanted] = (*self._hearers.get(wanted, ()), hearer)
            self._unasked.update(hearer.filters)
            self._follow_wildcards(hearer.filters)
        if self._told:
            hearer.tell(Notice("unavailable", f"{self._told} Waiting for it."))

    def remove(self, hearer: Hearer) -> None:
        with self._lock:
            for wanted in hearer.filters:
                if others := tuple(h for h in self._hearers.get(wanted, ()) if h is not hearer):
                    self._hearers[wanted] = others
                else:
                    self._hearers.pop(wanted, None)
            self._follow_wildcards(hearer.filters)
            self._is_stale = True

    def ask(self) -> None:
        if (self._unasked or self._is_stale) and self.client.is_connected():
            self._ask()

    def watch(self) -> None:
        """Subscribe to what is wanted, and tell the hearers if the broker has gone or come back."""
        self.ask()
        if (problem := self.client.problem) == self._told:
            return
        kind = "disconnected" if self.client.connections else "unavailable"
        self._told = problem
        for hearer in self._all():
            back = f"Reading {hearer.filters[0]} on {self.client.address} again."
            lost = f"{problem} Waiting for it to return."
            hearer.tell(Notice(kind, lost) if problem else Notice("reconnected", back))

    def close(self) -> None:
        self.client.on_message = None
        self.client.disconnect()

    def _all(self) -> Iterable[Hearer]:
        with self._lock:
            return dict.fromkeys(h for hearers in self._hearers.values() for h in hearers)

    def _follow_wildcards(self, changed: Sequence[str]) -> None:
        if any(_is_wild(wanted) or _is_share(wanted) for wanted in changed):
            self._shares = tuple(filter(_is_share, self._hearers))
            wildcards = MQTTMatcher()
            for wanted in filter(_is_wild, self._hearers):
                wildcards[wanted] = wanted
            self._wildcards, self._is_stale = wildcards, True
            self._wild_hearers = functools.lru_cache(REMEMBERED_TOPICS)(self._match)

    def _match(self, topic: str) -> tuple[Hearer, ...]:
        matches = [*self._wildcards.iter_match(topic)]
        matches += (wanted for wanted in self._shares if topic_matches_sub(unshared(wanted), topic))
        return tuple(dict.fromkeys(h for wanted in matches for h in self._hearers.get(wanted, ())))

    def _cover(self, wanted: str) -> str:
        """The widest filter that has all its topics. Asking for both could bring each twice."""
        wider = (w for w in self._wildcards.iter_match(wanted) if "#" in w or "#" not in wanted)
        return max(wider, key=lambda w: ("#" in w, -w.count("/"), w.count("+")), default=wanted)

    def _ask(self) -> None:
        with self._lock:
            needed = set(map(self._cover, self._hearers if self._is_stale else self._unasked))
            new = sorted(needed - self._asked)
            for start in range(0, len(new), FILTERS_AT_ONCE):
                some = new[start : start + FILTERS_AT_ONCE]
                self._requests[self.client.subscribe([(f, self._qos) for f in some])[1]] = some
            for unwanted in self._asked - needed if self._is_stale else ():
                self.client.unsubscribe(unwanted)
            self._asked = needed if self._is_stale else self._asked | needed
            self._unasked, self._is_stale = set(), False

    def _on_ready(self) -> None:
        with self._lock:
            self._asked, self._requests, self._is_stale = set(), {}, True
            self._ask()

    def _on_subscribe(self, _: Any, __: Any, mid: int, codes: list[ReasonCode], ___: Any) -> None:
        with self._lock:
            answers = dict(zip(self._requests.pop(mid, ()), codes, strict=False))
            self.granted |= {wanted: not code.is_failure for wanted, code in answers.items()}
        denied = {wanted for wanted, code in answers.items() if code.is_failure}
        for hearer in self._all() if denied else ():
            if (wanted := self._cover(hearer.filters[0])) in denied:
                hearer.tell(Notice("unavailable", self.denial(wanted)))

    def denial(self, wanted: str) -> str:
        return f"The broker at {self.client.address} does not let us read {wanted}."

    def _on_message(self, _: Any, __: Any, message: MQTTMessage) -> None:
        if (topic := message.topic) not in own_topics:
            self._route(topic, message)
        if len(self._hearers) > MANY_FILTERS and self._is_drained():
            time.sleep(NAP_SECONDS)

    def _route(self, topic: str, message: MQTTMessage) -> None:
        # Wildcards come first, as one of them may add a hearer for this very topic.
        heard = self._wild_hearers(topic)
        for hearer in heard:
            hearer.hear(topic, message)
        for hearer in self._hearers.get(topic, ()):
            if hearer not in heard:
                hearer.hear(topic, message)

    def _is_drained(self) -> bool:
        link: Any = self.client.socket()
        return bool(link) and not (link.pending() or select.select([link], [], [], 0)[0])


def _is_share(wanted: str) -> bool:
    return unshared(wanted) != wanted


def _is_wild(wanted: str) -> bool:
    return "+" in wanted or "#" in wanted
