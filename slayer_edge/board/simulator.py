"""Measures a model's needs on this machine: in a `micropython`, or in a real listener."""

import csv
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from slayer_edge.board.check import Check, Findings, parse
from slayer_edge.board.samples import check_rows
from slayer_edge.errors import SlayerError
from slayer_edge.tracker import Tracker

HEAP_STEP = 256  # bytes to which the smallest heap is found
ROOMY_HEAP = 16 << 20  # no collection interrupts a sample
GATEWAY_SAMPLES = 2000

# What each sample leaves as garbage, and what stays.
_WEIGH = """
import gc, struct
from array import array
print("bits", 8 * struct.calcsize("P"))
sample, file = array("f", range(len(sys.modules["slayer_node"].CHANNELS))), open("check.bin", "rb")
for _ in range(200):
    file.readinto(sample)
    gc.collect()
    before = gc.mem_alloc()
    node.step(sample)
    after = gc.mem_alloc()
    print("garbage", after - before)
"""

# On Linux a child's ru_maxrss starts from its parent's, so the child reads its own mark.
_LISTENER = """
import atexit, re, resource, sys
from pathlib import Path
from slayer_edge.cli import main

@atexit.register
def report():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if sys.platform == "linux":
        peak = 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
    print("peak", peak, file=sys.stderr)

main()
"""


def measure_board(tracker: Tracker, interpreter: str) -> dict[str, Any]:
    check, heap = Check(tracker, mpy=True), tracker.profile.heap_bytes
    with tempfile.TemporaryDirectory() as folder:
        for name, data in check.files.items():
            Path(folder, name).write_bytes(data)

        def run(size: int, more: str = "") -> Findings | None:
            return _run(interpreter, folder, size, check.script(".") + more)

        roomy = run(ROOMY_HEAP, _WEIGH)
        if roomy is None:
            raise SlayerError(f"The module does not run even in {ROOMY_HEAP >> 20} MB of heap.")
        capped = run(min(heap, ROOMY_HEAP))
        fails, works = (roomy["live"][0], min(heap, ROOMY_HEAP)) if capped else (heap, ROOMY_HEAP)
        while works - fails > HEAP_STEP:
            size = min((fails + works) // 2, 2 * fails)
            fails, works = (fails, size) if run(size) else (size, works)
    closest = capped or roomy  # to the device's heap
    return {
        "interpreter": interpreter,
        "pointer_bits": roomy["bits"][0],
        "heap_after_import_bytes": closest["imported"][0] - closest["before"][0],
        "peak_heap_bytes": max(roomy["live"]) - roomy["before"][0],
        "smallest_heap_bytes": works,
        "garbage_bytes_per_sample": round(float(np.mean(roomy["garbage"]))),
        "microseconds_per_sample": round(check.microseconds(closest, "step"), 1),
        "agreement": check.agreement(roomy, "step"),
    }


def _run(interpreter: str, folder: str, heap: int, script: str) -> Findings | None:
    """None if the heap is too small."""
    command = [interpreter, "-X", f"heapsize={heap}", "-c", script]
    done = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    output = done.stdout + done.stderr
    if b"MemoryError" in output:
        return None
    findings = parse(done.stdout)
    if done.returncode or not findings["free"]:
        last = output.decode(errors="replace").strip().rpartition("\n")[2]
        raise SlayerError(
            f"{interpreter} could not run the module ({last or 'no output'}). "
            "It must be MicroPython's unix port, 1.19 or later."
        )
    return findings


def measure_gateway(tracker: Tracker) -> dict[str, Any]:
    rows = check_rows(tracker, GATEWAY_SAMPLES)
    with tempfile.TemporaryDirectory() as folder:
        state, samples = Path(folder, "model"), Path(folder, "samples.csv")
        tracker.save(state)
        with samples.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([tracker.channels or (), *rows.tolist()])
        # The first run may have to compile, which takes more memory, once.
        peak = [_listen(samples, state) for _ in range(2)][-1]
    tracker.track(rows[:100])
    start = time.perf_counter()
    tracker.track(rows)
    seconds = time.perf_counter() - start
    return {
        "pointer_bits": 8 * struct.calcsize("P"),
        "peak_memory_bytes": peak,
        "microseconds_per_sample": round(1e6 * seconds / len(rows), 2),
    }


def _listen(samples: Path, state: Path) -> int:
    command = [sys.executable, "-c", _LISTENER, "listen", str(samples), "--state", str(state)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode:
        raise SlayerError(f"The listener failed: {done.stderr.decode(errors='replace').strip()}")
    return parse(done.stderr)["peak"][-1]
