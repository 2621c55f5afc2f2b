"""Small calibrated models, and streams to try them on."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from slayer_edge import Tracker
from slayer_edge.board import export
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


def shaker(window: int, windows: int = 6, profile: str = "pico") -> tuple[Tracker, np.ndarray]:
    """A tracker for two axes that shake at one of two speeds, and rows for its windows."""
    fast = np.repeat(np.r_[[0] * 12, [1] * 12, np.arange(windows) % 2], window)
    wave = np.sin(np.cumsum(0.2 + 0.7 * fast))
    noise = np.random.default_rng(0).normal(0, 0.2, (len(fast), 2))
    x = (np.outer(wave, [3, 1]) + noise + np.array([2000, 0])).astype(np.float32).astype(float)
    known = 24 * window
    labels = np.where(fast[:known], "fast", "slow")
    return Tracker(plain(profile), window=window).fit(x[:known], labels), x[known:]


def install(folder: Path, tracker: Tracker, rows: Any = (), mpy: bool = True) -> None:
    """Export, with `rows` beside the module for READ."""
    export.export(tracker, folder, mpy)
    for source in folder.glob("slayer_*.py") if mpy else ():
        source.unlink()
    (folder / "rows.bin").write_bytes(np.asarray(rows, "<f8").tobytes())


READ = """
import slayer_node, struct
node = slayer_node.Tracker()
width = len(slayer_node.CHANNELS)
def rows():
    with open("rows.bin", "rb") as file:
        while data := file.read(8 * width):
            yield struct.unpack("<%dd" % width, data)
"""
