"""A site that runs in this process, on a thread, and all that it has said."""

import json
import threading

import numpy as np

from slayer_edge import Tracker
from slayer_edge.cli._site import read_site
from slayer_edge.runtime.outputs.base import Output
from slayer_edge.runtime.site import SiteListener
from tests.runtime.harness import wait_until

LEVELS = {"off": (0.0, 0.0), "idle": (2.0, 1.0), "load": (4.0, 2.2)}
NOISE = {"off": 0.01, "idle": 0.05, "load": 0.08}
_random = np.random.default_rng(0)


def readings(state, count, gain=1.0):
    return gain * _random.normal(LEVELS[state], NOISE[state], (count, 2))


def payloads(state, count=1, gain=1.0):
    rows = readings(state, count, gain).round(4).tolist()
    return [json.dumps({"amps": amps, "bar": bar}) for amps, bar in rows]


def make_template(path):
    states = [*LEVELS] * 2
    x = np.concatenate([readings(state, 100) for state in states])
    Tracker("pi-zero-w", channels=["amps", "bar"]).fit(x, np.repeat(states, 100)).save(path)
    return path


class RunningSite(Output):
    def __init__(self, path):
        self.path, self.labels, self.events, self.messages = path, {}, [], []
        self.error = None
        self.listener = SiteListener(lambda: read_site(path))
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def answers(self, station, block):
        rows = zip(block.labels, block.unknown, block.times, strict=True)
        self.labels.setdefault(station.name, []).extend(
            (n, None if unknown else label, time)
            for n, (label, unknown, time) in enumerate(rows, block.first)
        )

    def event(self, station, event):
        self.events.append(event | {"source": station.name})

    def site_event(self, event):
        self.events.append(event)

    def message(self, text):
        self.messages.append(text)

    def is_subscribed(self):
        """To all that it wants, on every broker."""
        subscribers = [*self.listener._roster.switchboard._subscribers.values()]
        return subscribers and all(
            s.granted and not (s._requests or s._unasked) for s in subscribers
        )

    def answered(self, name, count):
        self._wait(lambda: len(self.labels.get(name, ())) >= count)
        return [label for _, label, _ in self.labels[name]]

    def told(self, kind, count=1, **fields):
        def found():
            return [e for e in self.events if e["event"] == kind and e | fields == e]

        self._wait(lambda: len(found()) >= count)
        return found()

    def reload(self, text):
        self.path.write_text(text)
        before = len(self._reloads())
        self.listener.reload()
        self._wait(lambda: len(self._reloads()) > before)
        return self._reloads()[-1]

    def stop(self):
        self.listener.stop()
        return self.wait()

    def wait(self):
        self._thread.join(60)
        assert not self._thread.is_alive()
        return self.error

    def _reloads(self):
        return [event for event in self.events if event["event"].startswith("reload")]

    def _wait(self, condition):
        wait_until(lambda: self.error or condition(), lambda: "\n".join(self.messages), 30)
        assert condition(), self.error

    def _run(self):
        try:
            self.listener.run([self])
        except Exception as error:
            self.error = error
