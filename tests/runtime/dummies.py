"""Stations that only say what they are told to, so that hundreds cost little."""

import time

import numpy as np

from slayer_edge import Tracker
from slayer_edge.runtime.logbook import Logbook
from slayer_edge.runtime.outputs.base import Block
from slayer_edge.runtime.plan import Sensor, Settings


def model(*classes):
    rows = [[10 * c + i / 10] for i in range(10) for c in range(len(classes))]
    return Tracker("pi-zero-w", channels=["x"]).fit(rows, list(classes) * 10)


class Dummy:
    live = started = True
    done, trouble, problems, samples, rejected, phase = False, None, (), 0, 0, 1.0

    def __init__(self, output, name, tracker, **settings):
        self.name, self.sensor = name, Sensor("-", name, settings=Settings(**settings))
        self.tracker, self.logbook = tracker, Logbook(tracker)
        self.events, self.messages, self.labels = [], [], []
        self.message, self.label = self.messages.append, self.labels.append
        self._output = output
        output.add(self)

    def event(self, kind, message="", **details):
        self.events.append({"event": kind, "n": self.samples, "message": message, **details})
        self._output.event(self, self.events[-1])

    def settle(self, state):
        self.logbook.note_state(self.logbook.number(state), 0.0, by_clock=True)
        self.event("state_changed", to=state)

    def answer(self, *labels, values=None):
        count = len(labels)
        ones, values = [1.0] * count, np.zeros((count, 1)) if values is None else values
        block = Block(self.samples, list(labels), ones, [False] * count, ones, None, values)
        self.samples += count
        self._output.answers(self, block)


def go_round(output, stations, later=0.0):
    now = time.monotonic() + later
    for station in stations:
        output.visit(station, now)
    output.tick(now)
