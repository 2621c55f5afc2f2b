"""What a model costs on emulated boards, in MicroPython and in C, and how well they agree.

    make parts && python -m tools.board_benchmark [--recording FILE CALIBRATION_ROWS WINDOW]...

It needs the `bench` extra. A recording is a CSV file with a header and the label last.
qemu counts instructions, garbage collection included. ulab runs in MicroPython's WebAssembly build,
by turns with the plain path, and each time is the least processor time of many rounds.
"""

import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from slayer_edge import Tracker
from slayer_edge.board import export
from slayer_edge.sources.virtual_fan import VirtualFan
from tools import c_benchmark
from tools.firmware.models import READ, blobs, install, plain, pump, rattler
from tools.firmware.running import run_firmware, run_ulab, run_unix

Row = tuple[str, str, str]  # what, the figure, and the target
ROUNDS = 30
LONGEST_RECORDING = 20_000  # rows after the calibration, as the emulator's flash is small

TIMED = f"""{READ}
import time
for sample in rows():
    start = time.ticks_us()
    node.step(sample)
    print(time.ticks_diff(time.ticks_us(), start))
"""
ANSWERS = f"""{READ}
import json
for sample in rows():
    print(json.dumps(node.step(sample)))
"""
BY_TURNS = f"""{READ}
import js, slayer_ulab
from ulab import numpy as np
x = list(rows())
inputs, times = (x, x, np.array(x)), ([], [], [])
def cpu_time():
    usage = js.process.cpuUsage()
    return usage.user + usage.system
def measure(way):
    slayer_ulab.STAMP = slayer_node.STAMP + (way == 0)
    node = slayer_node.Tracker()
    start = cpu_time()
    node.track(inputs[way])
    times[way].append(cpu_time() - start)
"""
IN_SMALL_HEAP = f"""{READ}
import gc
for n, sample in enumerate(rows()):
    node.step(sample)
    if n % 10_000 == 9_999:
        gc.collect()
        print(gc.mem_alloc())
"""


def rows(recordings: Sequence[Sequence[str]]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        yield from cortex_m0(folder)
        yield ulab(folder)
        yield agreement(folder, *pump("pico", 10_000, drift=1.0)[:2], "a drifting stream")
        for path, calibration, window in recordings:
            yield recording(folder, Path(path), int(calibration), int(window))
        yield small_heap(folder)


def cortex_m0(folder: Path) -> Iterator[Row]:
    def mean_cost() -> str:
        return f"{np.array(run_firmware(folder, TIMED).split(), int).mean():,.0f}k"

    for width, target in (3, "150k"), (16, "400k"):
        install(folder, *blobs(width))
        yield f"Stock MicroPython on the M0, {width} channels, instructions", mean_cost(), target
        (folder / f"{export.NATIVE}.mpy").unlink(missing_ok=True)
        yield f"... without `{export.NATIVE}.mpy`", mean_cost(), ""
    install(folder, *blobs(3, profile="esp8266"))
    yield "... 3 channels, in the form for a small heap", mean_cost(), ""
    install(folder, *rattler()[:2])
    yield "... 3 channels, with a second opinion", mean_cost(), ""


def ulab(folder: Path) -> Row:
    fan = VirtualFan()
    x, labels = fan.take(fan.labelled)
    three = labels != fan.states[0]
    tracker = Tracker(plain("pico"), window=256).fit(x[three], labels[three])
    install(folder, tracker, fan.take(4 * 256)[0])
    rounds = ["measure(0)", "measure(1)", "measure(2)"] * ROUNDS
    output = run_ulab(folder, BY_TURNS, *rounds, "print(*map(min, times))", optimise=True)
    without, *with_ulab = map(float, output.split())
    figure = "{:.1f} times on a list of rows, {:.1f} on an ndarray".format(
        *without / np.array(with_ulab)
    )
    return "ulab beside plain, three axes in windows of 256", figure, "10 times"


def recording(folder: Path, path: Path, calibration: int, window: int) -> Row:
    table = np.loadtxt(path, str, delimiter=",", skiprows=1)
    x, labels = table[:, :-1].astype(float), table[:calibration, -1]
    tracker = Tracker(plain("pico"), window=window).fit(x[:calibration], labels)
    return agreement(folder, tracker, x[calibration:][:LONGEST_RECORDING], path.name.split(".")[0])


def agreement(folder: Path, tracker: Tracker, x: np.ndarray, name: str) -> Row:
    """The host gets the true rows, and the board their nearest floats."""
    install(folder, tracker, x)
    board = [json.loads(line) for line in run_firmware(folder, ANSWERS).splitlines()]
    same = (tracker.track(x) == board)[tracker.window - 1 :: tracker.window]
    title = f"MicroPython agrees with the host, {len(same):,} samples of {name}"
    return title, f"{same.mean():.2%}", "99.9%"


def small_heap(folder: Path) -> Row:
    install(folder, *pump("esp8266", 60_000, drift=1.0)[:2])
    first, *_, last = map(int, run_unix(folder, IN_SMALL_HEAP, heap="32K").split())
    title = "Heap in use on the 64-bit unix port, after 10,000 and 60,000 samples"
    return title, f"{first:,} B and {last:,} B", "32 KB"


if __name__ == "__main__":
    c_benchmark.print_table(__doc__, c_benchmark.rows, rows)
