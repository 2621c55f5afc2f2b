"""Gives readings, and the seconds that each held, to the host and to each kind of board.

Each returns the changes of state: the row after which it changed, and the new state.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from slayer_edge import Tracker
from tools.c_runners import avr
from tools.c_runners.machines import Cortex, Node, names, steps
from tools.firmware.models import READ, install
from tools.firmware.running import run_firmware, run_unix

Changes = list[tuple[int, Any]]

WAITS = f"""{READ}
import json
with open("labels.json") as file:
    labels, width = json.load(file), width + 1
for n, row in enumerate(rows()):
    node.step(row[:-1], labels.get(str(n)))
    if node.wait(row[-1]):
        print(json.dumps([n, node.state]))
"""


def on_host(tracker: Tracker, x: np.ndarray, held: np.ndarray, labels: Any = None) -> Changes:
    """Of a copy. `labels` is by row."""
    twin, changes = Tracker.from_bytes(tracker.to_bytes()), []
    for n, (sample, seconds) in enumerate(zip(x.tolist(), held.tolist(), strict=True)):
        twin.step(sample, (labels or {}).get(n))
        if twin.wait(seconds):
            changes.append((n, twin.state))
    return changes


def in_micropython(
    folder: Path,
    tracker: Tracker,
    x: np.ndarray,
    held: np.ndarray,
    labels: Any = None,
    board: str | None = None,
) -> Changes:
    """In that board's firmware, or else in the unix port."""
    install(folder, tracker, np.c_[x, held])
    (folder / "labels.json").write_text(json.dumps(labels or {}))
    output = run_firmware(folder, WAITS, board) if board else run_unix(folder, WAITS)
    return [(n, state) for n, state in map(json.loads, output.splitlines())]


def in_c(
    folder: Path,
    tracker: Tracker,
    x: np.ndarray,
    held: np.ndarray,
    labels: Any = None,
    cortex: Cortex | None = None,
) -> Changes:
    samples = steps(x, [(labels or {}).get(n) for n in range(len(x))])
    pairs = zip(samples, [("t", 1, seconds) for seconds in held], strict=True)
    replies = Node(folder, tracker, cortex).run(*(order for pair in pairs for order in pair))[1::2]
    states = names(replies.state)
    return [(n, states[n]) for n in np.flatnonzero(replies.waits == 0).tolist()]


def on_avr(folder: Path, tracker: Tracker, x: np.ndarray, held: np.ndarray) -> Changes:
    shown = avr.replay(folder, tracker, np.c_[x, held])[0]
    states = [None, *(None if state == "None" else state for state in shown)]
    return [(n, state) for n, state in enumerate(states[1:]) if state != states[n]]
