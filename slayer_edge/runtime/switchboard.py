"""Connects a site's sensors to a few threads: one a broker, one for meters, and one for ports."""

from __future__ import annotations

import functools
import os
import select
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from slayer_edge.errors import SlayerError
from slayer_edge.runtime.feed import POLL_SECONDS, Feed, Steps
from slayer_edge.runtime.inlet import Inlet, Tap
from slayer_edge.runtime.plan import Sensor
from slayer_edge.sources.broker import Broker, parse_source, split_source
from slayer_edge.sources.opener import is_broker, is_meter, is_port
from slayer_edge.sources.serial_port import has_descriptor
from slayer_edge.sources.source import Access

if TYPE_CHECKING:
    from slayer_edge.sources.modbus import Poller
    from slayer_edge.sources.scout import Scout
    from slayer_edge.sources.subscriber import Subscriber

# An acknowledgement would add nothing: a clean session keeps no message over an outage, and TCP
# loses none before it.
QOS = 0


class Switchboard:
    def __init__(self) -> None:
        self._subscribers: dict[object, Subscriber] = {}
        self._brokers: dict[object, Broker] = {}
        self._poller: Poller | None = None
        self._ports = Ports()

    def check(self, source: str, access: Access) -> None:
        """Raise a SlayerError if it could never be read."""
        if is_broker(source):
            if (login := _login(source, access)) not in self._brokers:
                self._brokers[login] = parse_source(source, access)
        elif os.path.isdir(source) or not (
            is_port(source) or source == "-" or os.path.exists(source)
        ):
            raise SlayerError(f"There is no file or port called {source}.")

    def renew_logins(self) -> None:
        """Read passwords and certificates again, as they are next checked."""
        self._brokers = {}

    def connect(self, sensor: Sensor, wake: Callable[[], None], scout: Scout | None) -> Inlet:
        """Never waits for a port or a network."""
        source, access = sensor.source, sensor.settings.access
        if not (is_broker(source) or is_meter(source)):
            return self._read(Feed(source, access, wake))
        tap = Tap(source, access, wake)
        if is_meter(source):
            from slayer_edge.sources.modbus import Poller

            self._poller = self._poller or Poller()
            tap.detach = self._poller.add(source, access, tap.deliver)
            return tap
        from slayer_edge.sources.topics import Topic

        subscriber = self.subscriber(source, access)
        topic = Topic(split_source(source)[1], access.availability, tap.deliver)
        subscriber.add(topic)
        if scout:
            scout.brief(topic)
        tap.detach = functools.partial(subscriber.remove, topic)
        return tap

    def subscriber(self, source: str, access: Access) -> Subscriber:
        from slayer_edge.sources.subscriber import Subscriber

        if (login := _login(source, access)) not in self._subscribers:
            self._subscribers[login] = Subscriber(self._brokers[login], QOS)
        return self._subscribers[login]

    def watch(self) -> None:
        for subscriber in [*self._subscribers.values()]:
            subscriber.watch()

    def tidy(self) -> None:
        """After a reload."""
        for login, subscriber in [*self._subscribers.items()]:
            if login in self._brokers:
                subscriber.client.log_in(self._brokers[login])
            else:
                self._subscribers.pop(login).close()

    def close(self) -> None:
        for subscriber in self._subscribers.values():
            subscriber.close()
        if self._poller:
            self._poller.close()

    def _read(self, feed: Feed) -> Feed:
        if feed.live and has_descriptor(feed.name):
            self._ports.add(feed)
        else:
            feed.start()
        return feed


class Ports:
    """Reads any number of ports on one thread, and opens them on others."""

    def __init__(self) -> None:
        self._new: deque[Steps] = deque()
        # Apart, as a host that does not answer takes seconds.
        self._opener, self._dialler = ThreadPoolExecutor(1, "open"), ThreadPoolExecutor(2, "dial")
        self._thread: threading.Thread | None = None

    def add(self, feed: Feed) -> None:
        self._new.append(feed.share(self._dialler if "://" in feed.name else self._opener))
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="ports", daemon=True)
            self._thread.start()

    def _run(self) -> None:
        waiting: dict[Steps, int | None] = {}
        sweep = 0.0
        while True:
            while self._new:
                waiting[self._new.popleft()] = None
            descriptors = [descriptor for descriptor in waiting.values() if descriptor is not None]
            ready = select.select(descriptors, [], [], max(sweep - time.monotonic(), 0))[0]
            is_sweep = time.monotonic() >= sweep
            if is_sweep:
                sweep = time.monotonic() + POLL_SECONDS
            for steps, descriptor in [*waiting.items()]:
                if is_sweep or descriptor in ready:
                    try:
                        waiting[steps] = next(steps)
                    except StopIteration:
                        del waiting[steps]


def _login(source: str, access: Access) -> object:
    """What sensors have in common if they can share a connection."""
    files = access.mqtt_ca, access.mqtt_cert, access.mqtt_key, access.mqtt_password_file
    return split_source(source)[0], files
