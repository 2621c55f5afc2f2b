"""Small calibrated models, and streams to try them on."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from slayer_edge import Tracker
from slayer_edge.board import export
from slayer_edge.model.timing import Habit, Timing
from slayer_edge.profiles import Profile, load_profile
from slayer_edge.sources.virtual import VirtualSensor

STATES = ("idle", "running", "fault")


def plain(name: str) -> Profile:
    """The profile, with no wait for numba."""
    return dataclasses.replace(load_profile(name), numba=False)


def pump(
    profile: str = "esp8266", samples: int = 2000, drift: float = 4.0
) -> tuple[Tracker, np.ndarray, np.ndarray]:
    """A tracker for the virtual sensor, the readings that follow, and their true states."""
    sensor = VirtualSensor(drift=drift, labelled_per_state=100, mean_run=150)
    sensor.take(sensor.labelled)
    return Tracker.from_bytes(_pump_model(profile)), *sensor.take(samples)


@functools.cache
def _pump_model(profile: str) -> bytes:
    sensor = VirtualSensor(labelled_per_state=100)
    tracker = Tracker(plain(profile), channels=sensor.channels)
    return tracker.fit(*sensor.take(sensor.labelled)).to_bytes()


def blobs(
    width: int,
    samples: int = 1000,
    run: int = 100,
    profile: str = "pico",
    names: Sequence[Any] = STATES,
) -> tuple[Tracker, np.ndarray]:
    """A tracker for correlated channels far from zero, and drifting readings for it."""
    rng = np.random.default_rng(width)
    centres = 7 * np.eye(len(names), width) if width > 2 else 8.0 * np.arange(len(names))[:, None]
    runs = rng.integers(len(names), size=samples)[np.arange(samples) // run]
    state = np.r_[np.repeat(np.arange(len(names)), 100), runs]
    x = centres[state] + rng.normal(size=(len(state), width)) + rng.normal(size=(len(state), 1)) / 2
    x[-samples:] += 0.001 * np.arange(samples)[:, None]
    x = (1000 + x).astype(np.float32).astype(float)
    labels = [names[i] for i in state]
    tracker = Tracker(plain(profile)).fit(x[:-samples], labels[:-samples])
    return tracker, x[-samples:]


def rattler(profile: str = "pico", samples: int = 1000) -> tuple[Tracker, np.ndarray, np.ndarray]:
    """As `pump`, for states so alike in level that the model has a second opinion."""
    rng = np.random.default_rng(0)
    state = np.r_[np.repeat([0, 1, 2], 200), np.arange(samples) // 150 % 3]
    x = 2.0 * np.eye(3)[state] + rng.normal(size=(len(state), 3)) * (1 + state[:, None] / 2)
    x, labels = (100 + x).astype(np.float32).astype(float), np.array(STATES)[state]
    small = dataclasses.replace(plain(profile), clusters=8)  # qemu's Cortex-M0 has 16 KB
    tracker = Tracker(small).fit(x[:-samples], labels[:-samples])
    return tracker, x[-samples:], labels[-samples:]


def shaker(window: int, windows: int = 6, profile: str = "pico") -> tuple[Tracker, np.ndarray]:
    """A tracker for two axes that shake at one of two speeds, and rows for its windows."""
    fast = np.repeat(np.r_[[0] * 12, [1] * 12, np.arange(windows) % 2], window)
    wave = np.sin(np.cumsum(0.2 + 0.7 * fast))
    noise = np.random.default_rng(0).normal(0, 0.2, (len(fast), 2))
    x = (np.outer(wave, [3, 1]) + noise + np.array([2000, 0])).astype(np.float32).astype(float)
    known = 24 * window
    labels = np.where(fast[:known], "fast", "slow")
    return Tracker(plain(profile), window=window).fit(x[:known], labels), x[known:]


def washer(
    profile: str = "esp8266", channels: int = 1, runs: int = 3
) -> tuple[Tracker, np.ndarray, np.ndarray]:
    """A tracker for a plug that reports on change, later readings, and the seconds that each held.

    A run has phases and pauses. Between runs, a door lock draws power for a moment.
    """
    wash = [(2000, 600), (2, 120), (150, 900), (2, 400), (120, 600), (2, 60), (500, 300)]
    rest = [(0, 9000), (60, 10), (0, 20_000)]
    return _appliance(profile, channels, runs, wash, rest)


def kettle(
    profile: str = "esp8266", channels: int = 1, runs: int = 3
) -> tuple[Tracker, np.ndarray, np.ndarray]:
    """As `washer`, with short runs of one level."""
    return _appliance(profile, channels, runs, [(2200, 90)], [(0, 7000)])


Phases = list[tuple[int, int]]  # watts and seconds


def _appliance(
    profile: str, channels: int, runs: int, run: Phases, rest: Phases
) -> tuple[Tracker, np.ndarray, np.ndarray]:
    """The other channels are the mains voltage and the energy so far."""
    rng, rows = np.random.default_rng(0), []
    for cycle in range(3 + runs):
        for phases in run, rest:
            for watts, usual in phases:
                seconds = round(usual * rng.uniform(0.8, 1.2))
                holds = np.diff([*range(0, seconds, 30 if watts > 2 else 300), seconds])
                levels = np.round(watts * rng.normal(1, 0.05, len(holds)))
                rows += [(cycle, phases is run, *row) for row in zip(levels, holds, strict=True)]
    cycles, running, power, held = np.array(rows).T
    volts, energy = rng.normal(230, 1, len(rows)).round(), np.cumsum(power * held) // 3600
    x, known = np.c_[power, volts, energy][:, :channels], cycles < 3
    labels, times = np.where(running, "running", "off"), np.cumsum(held) - held
    tracker = Tracker(plain(profile)).fit(x[known], labels[known], times[known])
    return tracker, x[~known], held[~known]


def timed_pump(
    profile: str = "esp8266", samples: int = 2000
) -> tuple[Tracker, np.ndarray, np.ndarray]:
    """`pump` with patience, its readings, and the seconds that each held."""
    tracker, x, _ = pump(profile, samples)
    habits = Habit(20.0, rests=True), Habit(240.0, 45.5), Habit(10.0, 12.0)
    tracker.timing = Timing(
        3.0, pace=1.0, habits=dict(zip(map(str, tracker.classes), habits, strict=True))
    )
    return tracker, x, np.random.default_rng(0).choice([0.5, 1.0, 1.25], samples)


def install(folder: Path, tracker: Tracker, rows: Any = (), mpy: bool = True) -> None:
    """The modules in one form only, as on a board, with `rows` beside them for READ."""
    files = export.modules(tracker, mpy) | {export.EXAMPLE: export.example(tracker)}
    files["rows.bin"] = np.asarray(rows, "<f8").tobytes()
    folder.mkdir(parents=True, exist_ok=True)
    for name in export.superseded(files):
        (folder / name).unlink(missing_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)


READ = """
import slayer_node, struct
node = slayer_node.Tracker()
width = len(slayer_node.CHANNELS)
def rows():
    with open("rows.bin", "rb") as file:
        while data := file.read(8 * width):
            yield struct.unpack("<%dd" % width, data)
"""
