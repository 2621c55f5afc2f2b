"""The rows that follow each state in tests/states/, and what is recorded of its release.

The recorded answers belong to exactly these rows, so change neither them nor their machines.
"""

import itertools

import numpy as np

from slayer_edge.sources.virtual import VirtualSensor
from tests import appliances
from tests.model.stream.machines import Machine, energy, radio, temperature

NEXT = 1000  # answers


def rows(machine, start, stop=None, window=1, run=100):
    """With every channel drifting from `start` spreads to `stop`."""
    truth = machine.shifts(NEXT * 2 // run + 1, run)[:NEXT].repeat(window)
    drift = np.linspace(start, start + 0.3 if stop is None else stop, len(truth))
    return machine.read(truth, drift[:, None])


def alone(machine, offset):
    """Its first state, but for a visit to the second."""
    return machine.read(np.repeat(["idle", "run", "idle"], [500, 100, NEXT - 600]), offset)


def interleaved(machine, start, stop):
    truth = machine.rng.choice(machine.names, NEXT)
    return machine.read(truth, np.linspace(start, stop, NEXT)[:, None])


def with_bystanders(machine, truth, offset=0.0):
    others = temperature(machine, truth), energy(machine, truth), radio(machine, truth)
    return np.c_[machine.read(truth, offset), *others, np.full(len(truth), 3.3)]


def wide():
    machine = Machine(25)
    return with_bystanders(machine, machine.shifts(21, 100), 1.0)[:NEXT]


def sensor(start):
    return VirtualSensor().take(start + NEXT)[0][start:]


FOLLOWING = {
    "1-board": lambda: sensor(8000),
    "1-candidate": lambda: rows(Machine(5), 0.0),
    "1-full-board": lambda: rows(Machine(6, 16, states=6), 1.5),
    "1-one-class": lambda: alone(Machine(2), 0.0),
    "1-paper": lambda: sensor(700),
    "1-tracking": lambda: sensor(8000),
    "1-unlabelled": lambda: rows(Machine(3), 1.5),
    "1-wide": lambda: rows(Machine(6, 32, states=6), 1.5),
    "1-windowed": lambda: rows(Machine(4, 2), 0.0, window=8, run=20),
    "2-tracking": lambda: sensor(8000),
    "2-taught": lambda: rows(Machine(21, states=5, apart=14), 3.0),
    "2-one-class": lambda: alone(Machine(22), 0.0),
    "2-overlapping": lambda: rows(Machine(23, apart=1.5), 0.0, 0.0),
    "2-interleaved": lambda: interleaved(Machine(24, colour=0), 3.0, 3.5),
    "2-wide": wide,
    "2-windowed": lambda: rows(Machine(26, 2), 1.0, window=8, run=20),
    "2-micropython": lambda: rows(Machine(27, 3), 3.0),
    "2-c": lambda: rows(Machine(28, 3), 3.0),
    "3-appliance": lambda: appliances.history("washer", 9, seed=1)[1][:NEXT, None],
    "3-tracking": lambda: rows(Machine(29), 3.0),
    "4-c": lambda: rows(Machine(30, 3, states=4), 3.0),
    "4-micropython": lambda: rows(Machine(31, 3, states=4), 3.0),
}


def runs(values):
    """As text, such as "idle*40 run*2"."""
    return " ".join(f"{value}*{len([*run])}" for value, run in itertools.groupby(values))


def from_runs(text):
    values, lengths = zip(*(run.split("*") for run in text.split()), strict=True)
    return np.repeat(values, np.array(lengths, int))
