"""The exported module's time and garbage a row, plain and with ulab, and a long run.

    tools/fetch_parts.sh && python -m tools.board_benchmark

Both paths run in one interpreter, MicroPython's 32-bit WebAssembly build, by turns. Each figure
is the least processor time of many rounds, and none includes garbage collection.
"""

import tempfile
from pathlib import Path

import numpy as np

from tests.board.models import READ, install, pump, shaker
from tests.board.parts import run_ulab, run_unix

WINDOWS = (64, 256, 1024)
ROUNDS = 30

SETUP = f"""{READ}
import gc, js, slayer_ulab
x = list(rows())
best = {{}}
def cpu_time():
    usage = js.process.cpuUsage()
    return usage.user + usage.system
def measure(name):
    slayer_ulab.STAMP = slayer_node.STAMP + (name != "ulab")
    node = slayer_node.Tracker()
    before, start = gc.mem_alloc(), cpu_time()
    if name == "empty":
        [None for sample in x]
    else:
        node.track(x)
    spent = (cpu_time() - start) / len(x), (gc.mem_alloc() - before) / len(x)
    best[name] = min(best.get(name, spent), spent)
"""
PATHS = ("empty", "plain", "ulab")

BY_STEPS = f"""{READ}
import gc
for n, sample in enumerate(rows()):
    print(node.step(sample))
    if n % 10_000 == 9_999:
        gc.collect()
        print(gc.mem_alloc())
"""


def measure(window: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        install(Path(folder), *shaker(window, 2))
        rounds = [f"measure({name!r})" for name in PATHS] * ROUNDS
        report = f"for name in {PATHS}: print(*best[name])"
        output = run_ulab(folder, SETUP, *rounds, report, optimise=True)
    return [float(word) for word in output.split()]


def long_run(samples: int = 60_000) -> dict[str, str]:
    tracker, x, truth = pump("esp8266", samples, drift=1.0)
    with tempfile.TemporaryDirectory() as folder:
        install(Path(folder), tracker, x)
        words = run_unix(folder, BY_STEPS, heap="32K").split()
    plain = [word for word in words if not word.isdigit()]
    heap = [int(word) for word in words if word.isdigit()]
    frozen, host = tracker.predict(x), tracker.track(x)
    return {
        "State": f"{tracker.state_bytes:,} B",
        "Heap in use, first and last 10,000 samples": f"{heap[0]:,} B and {heap[-1]:,} B",
        "Error": f"{np.mean(truth != plain):.2%}",
        "Error of a frozen model": f"{np.mean(truth != frozen):.0%}",
        "Labels that differ from the host's": f"{np.sum(host != plain)}",
    }


def main() -> None:
    print("| Window | Empty loop | Plain | ulab | Ratio | Garbage, plain | ulab |")
    print("|---" * 7 + "|")
    for window in WINDOWS:
        empty, _, plain, plain_garbage, ulab, ulab_garbage = measure(window)
        print(
            f"| {window} | {empty:.1f} us "
            f"| {plain:.0f} us | {ulab:.1f} us | {plain / ulab:.1f} "
            f"| {plain_garbage / 1000:.1f} KB | {ulab_garbage / 1000:.2f} KB |"
        )
    print("\n| Figure | Value |\n|---|---|")
    for name, value in long_run().items():
        print(f"| {name} | {value} |")


if __name__ == "__main__":
    main()
