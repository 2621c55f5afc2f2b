"""Compares a C node that restarts from its record with one that never stops.

python -m tools.restarts [MACHINES]
"""

import dataclasses
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from ctypes import c_float
from pathlib import Path
from typing import Any

import numpy as np

from slayer_edge import Tracker
from tools.c_runners.library import Library
from tools.firmware.models import plain

NAMES = np.array(["idle", "running", "fault", "purge", "taught"])
SAMPLES = 21_600
RESTARTS = {  # the samples between them, and whether the node saves
    "never": (SAMPLES, True),
    "every 3,600": (3600, True),
    "every 360": (360, True),
    "every 60": (60, True),
    "every 360, with no record": (360, False),
}
BOARDS = {"Pico": ("armv6m", 6), "Uno": ("atmega328p", 5), "Smallest": ("atmega328p", 6)}
Stream = tuple[np.ndarray, np.ndarray, list[Any]]  # readings, true names and labels


class Machine:
    """Three channels, and states that lie about eight spreads apart."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        corners = np.array([[0, 0, 0], [8, 0, 0], [0, 8, 0], [0, 0, 8], [12, 12, 12]])
        self.places = corners + self.rng.normal(size=corners.shape)
        self.way = self.rng.normal(size=3)
        self.way /= np.linalg.norm(self.way)

    def read(self, states: np.ndarray, offset: Any = 0.0) -> np.ndarray:
        return 100 + self.places[states] + offset + self.rng.normal(size=(len(states), 3))

    def tracker(self, march: str, slots: int) -> Tracker:
        """Of four classes, in a profile that has just so many slots."""
        profile = dataclasses.replace(plain("uno"), state_bytes=2040, clusters=slots, march=march)
        states = np.arange(4).repeat(100)
        return Tracker(profile).fit(self.read(states), NAMES[states])

    def stream(self, run: int, drift: float, samples: int = SAMPLES, classes: int = 4) -> Stream:
        """A fifth class is taught at the start."""
        states = self.rng.integers(classes, size=samples)[np.arange(samples) // run]
        states[:100] = classes - 1
        labels = [NAMES[4] if classes > 4 and i < 100 else None for i in range(samples)]
        offset = np.linspace(0, drift, samples)[:, None] * self.way
        return self.read(states, offset), NAMES[states], labels

    def streams(self, slots: int) -> Iterator[tuple[str, Stream]]:
        yield "runs of 200", self.stream(200, 30)
        yield "runs of 1,500", self.stream(1500, 12)
        yield "interleaved", self.stream(1, 30)
        if slots > 5:
            yield "a taught class", self.stream(200, 30, classes=5)


def play(node: Library, stream: Stream, every: int, saves: bool) -> np.ndarray:
    """The shares of answers that are wrong, wrong and sure, and not sure."""
    node.call("init")
    rows, truth, labels = stream
    right, sure = np.zeros((2, len(rows)), bool)
    for i in range(len(rows)):
        if i and i % every == 0:
            record = node.record() if saves else b""
            node.call("init")
            node.load(record)
        right[i] = node.track(rows[i : i + 1], labels[i : i + 1]) == [truth[i]]
        sure[i] = node.call("confidence", gives=c_float) >= 0.9
    return np.array([np.mean(~right), np.mean(~right & sure), np.mean(~sure)])


def main(machines: int = 4) -> None:
    print("Wrong / wrong and sure / not sure, in %, for restarts:", " | ".join(RESTARTS))
    for board, (march, slots) in BOARDS.items():
        scores = defaultdict(list)
        for machine in map(Machine, range(machines)):
            with tempfile.TemporaryDirectory() as folder:
                node = Library(Path(folder), machine.tracker(march, slots))
                for name, stream in machine.streams(slots):
                    scores[name].append([play(node, stream, *how) for how in RESTARTS.values()])
        print(f"{board}: {node.record_bytes} B")
        for name, rows in scores.items():
            cells = (" /".join(f"{v:6.2f}" for v in row) for row in 100 * np.mean(rows, 0))
            print(f"  {name:16}", *cells, sep=" | ")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
