"""Made machines, which stay in one state for a while, and channels that mislead."""

import numpy as np
from scipy.signal import lfilter

from slayer_edge import Tracker

NAMES = ["idle", "run", "load", "purge", "rinse", "spin"]


class Machine:
    """Its nearest two states are `apart` spreads apart. Each channel has its own units."""

    def __init__(self, seed, channels=4, states=3, apart=10.0, colour=0.3):
        self.rng = np.random.default_rng(seed)
        self.names = NAMES[:states]
        self.channels = channels
        self.colour = colour
        draws = self.rng.normal(size=(10, states, channels))
        places = max(draws, key=lambda draw: gaps(draw).min() / gaps(draw).max())
        self.places = dict(zip(self.names, places * apart / gaps(places).min(), strict=True))
        self.unit = 10.0 ** self.rng.uniform(-2, 1, channels)
        self.zero = self.unit * self.rng.uniform(60, 200, channels)

    def rounds(self, count, rows):
        """The true names, as each state is held in turn."""
        return np.repeat(self.names * count, rows)

    def shifts(self, count, rows):
        """The true names, as states follow at random and last for about so many rows."""
        steps = self.rng.integers(1, len(self.names), count).cumsum() % len(self.names)
        lengths = self.rng.integers(rows // 2, rows * 3 // 2, count)
        return np.repeat(np.array(self.names)[steps], lengths)

    def path(self, truth):
        return np.array([self.places[name] for name in truth])

    def direction(self):
        direction = self.rng.normal(size=self.channels)
        return direction / np.linalg.norm(direction)

    def read(self, truth, offset=0.0):
        """The readings in those states, moved by `offset` spreads."""
        white = self.rng.normal(size=(len(truth), self.channels))
        noise = lfilter([np.sqrt(1 - self.colour**2)], [1, -self.colour], white, axis=0)
        return self.zero + self.unit * (self.path(truth) + offset + noise)

    def calibrated(self, rows=120, rounds=1):
        truth = self.rounds(rounds, rows)
        return Tracker().fit(self.read(truth), truth)


def assorted(**alike):
    kinds = [(1, 3, 12, 0), (2, 2, 10, 0.6), (3, 5, 16, 0.3), (5, 3, 30, 0.6), (8, 4, 8, 0)]
    for seed, kind in enumerate(kinds):
        options = dict(zip(("channels", "states", "apart", "colour"), kind, strict=True))
        yield Machine(seed, **options | alike)


def gaps(places):
    first, second = np.triu_indices(len(places), 1)
    return np.linalg.norm(places[first] - places[second], axis=1)


def lagged(values, lag):
    return values[0] + lfilter([1 / lag], [1, 1 / lag - 1], values - values[0], axis=0)


def power(machine, truth):
    return np.array([machine.names.index(name) for name in truth], dtype=float)


def temperature(machine, truth, lag=400):
    heat = lagged(25 + 15 * power(machine, truth), lag)
    return np.round(heat + machine.rng.normal(0, 0.15, len(truth)), 1)


def energy(machine, truth):
    return np.round(5120 + np.cumsum(0.002 + 0.01 * power(machine, truth)), 2)


def radio(machine, truth):
    """It holds a level until something in the room is moved."""
    spell = np.cumsum(machine.rng.random(len(truth)) < 1 / 250)
    levels = machine.rng.normal(-68, 6, spell[-1] + 1)
    return np.round(levels[spell] + machine.rng.normal(0, 1.2, len(truth)))


def air(machine, truth):
    phase = np.arange(len(truth)) / 600 + machine.rng.uniform(0, 6)
    return 45 + 8 * np.sin(phase) + machine.rng.normal(0, 0.3, len(truth))


class Score:
    """Shares of the answers. Those that are unknown are not counted as wrong."""

    def __init__(self, answers, truth):
        right = np.asarray(answers.labels) == truth
        unknown = np.asarray(answers.unknown)
        self.unknown = unknown.mean()
        self.wrong = (~right & ~unknown).mean()
        self.right = (right & ~unknown).mean()
        self.sure_and_wrong = (~right & (np.asarray(answers.confidence) >= 0.9)).mean()


def play(tracker, machine, truth, offset=0.0, labels=None):
    return Score(tracker.classify(machine.read(truth, offset), labels), truth)
