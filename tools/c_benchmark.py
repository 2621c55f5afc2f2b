"""The C export's cost on emulated processors, and its agreement with the host.

    python -m tools.c_benchmark [--recording FILE CALIBRATION_ROWS WINDOW]...

It needs the `bench` extra, and the compilers and emulators that .ci/run installs. A recording is a
CSV file with a header and the label last. qemu counts instructions, and simavr cycles.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from slayer_edge import Tracker
from slayer_edge.sources.virtual import VirtualSensor
from slayer_edge.sources.virtual_fan import RATE, VirtualFan
from tools.c_runners import avr
from tools.c_runners.machines import M0, M4F, Node, names
from tools.firmware.models import blobs, plain, pump, rattler, timed_pump, washer

Row = tuple[str, str, str]  # what, the figure, and the target
SAMPLES = 20_000
M4F_HERTZ = 64e6
UNO_HERTZ = 16e6

MIXTURE = """
static const char *classify(const float *sample)
{
    float scores[3];
    model_predict_log_proba(sample, 3, scores);
    int best = scores[1] > scores[0];
    return class_names[scores[2] > scores[best] ? 2 : best];
}
"""
BAYES = """
static const char *classify(const float *sample)
{
    return class_names[model_predict(sample, 3)];
}
"""


def rows(recordings: Sequence[Sequence[str]] = ()) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        yield from cortex_m0(folder)
        yield from uno(folder)
        yield from cortex_m4f(folder)
        for path, calibration, window in recordings:
            yield recording(folder, Path(path), int(calibration), int(window))


def cortex_m0(folder: Path) -> Iterator[Row]:
    tracker, x, truth = pump("pico", SAMPLES, drift=1.0)
    node = Node(folder, tracker, M0)
    replies = node.track(x)
    cost = node.instructions(replies)
    figure = f"{cost.mean():,.0f}; the slowest step {cost.max():,.0f}"
    yield "C on a Cortex-M0, 3 channels, instructions a sample", figure, "20,000"
    node = Node(folder, tracker, M0, ["-DSLAYER_PLAIN_FLOAT"])
    yield (
        "... with GCC's own float arithmetic",
        f"{node.instructions(node.track(x)).mean():,.0f}",
        "",
    )
    error = np.mean(truth != names(replies.label))
    for title, code in emlearn_models(tracker.classes).items():
        (folder / "peer.h").write_text(code)
        flags = ["-w", "-DPEER", emlearn_include()]
        peer = Node(folder, tracker, M0, flags)
        theirs = peer.track(x)
        spent, wrong = peer.instructions(theirs).mean(), np.mean(truth != names(theirs.label))
        figure = f"{spent:,.0f}, so we take {cost.mean() / spent:.1f} times as many"
        yield f"... emlearn's {title}", f"{figure}; error {wrong:.1%}, and ours {error:.1%}", ""
    agreement = np.mean(tracker.track(x) == names(replies.label))
    yield f"C agrees with the host, {SAMPLES:,} drifting samples", f"{agreement:.2%}", "99.9%"
    tracker, x, _ = rattler(samples=2000)
    node = Node(folder, tracker, M0)
    cost = node.instructions(node.track(x))
    figure = f"{cost.mean():,.0f}; the slowest step {cost.max():,.0f}"
    yield "C on a Cortex-M0, 3 channels, with a second opinion", figure, ""
    tracker, x = blobs(16, 2000)
    node = Node(folder, tracker, M0)
    yield "C on a Cortex-M0, 16 channels", f"{node.instructions(node.track(x)).mean():,.0f}", ""


def emlearn_models(classes: Sequence[object]) -> dict[str, str]:
    """Both of its Gaussian models, fitted to the same calibration."""
    from sklearn.mixture import GaussianMixture
    from sklearn.naive_bayes import GaussianNB

    with np.errstate():  # importing it makes numpy raise on every underflow
        from emlearn import bayes, mixture

    sensor = VirtualSensor(labelled_per_state=100)
    x, labels = sensor.take(sensor.labelled)
    y = [classes.index(label) for label in labels]
    naive = GaussianNB().fit(x, y)
    gaussians = GaussianMixture(len(classes), means_init=naive.theta_, random_state=0).fit(x)
    spreads = np.sqrt(naive.var_)
    table = np.dstack([naive.theta_, spreads, np.log2(spreads)])
    head = "static const char *const class_names[] = {" + "".join(f'"{c}",' for c in classes) + "};"
    return {
        "static Gaussian mixture": (
            mixture.generate_code(mixture.Wrapper(gaussians, None), "model") + head + MIXTURE
        ),
        "naive Bayes, in fixed point": bayes.generate_c(table, "model") + head + BAYES,
    }


def emlearn_include() -> str:
    from emlearn import includedir

    return f"-I{includedir}"


def uno(folder: Path) -> Iterator[Row]:
    tracker, x, _ = pump("uno", 2000, drift=1.0)
    sketch = avr.run_example(folder, tracker, 1000)
    yield "C on an Uno, 3 channels: the example sketch", _room_in(sketch), "512 B to spare"
    milliseconds = 1000 * np.array(avr.replay(folder, tracker, x)[1]) / UNO_HERTZ
    figure = f"{milliseconds.mean():.1f} ms; the slowest step {milliseconds.max():.1f} ms"
    yield "... time a sample at 16 MHz", figure, ""
    for title, model in ("with patience", timed_pump), ("a one-channel appliance", washer):
        sketch = avr.run_example(folder / model.__name__, model("uno")[0], 1000)
        yield f"... {title}", _room_in(sketch), ""


def _room_in(sketch: avr.Sketch) -> str:
    return f"{sketch.spare_bytes} B of RAM to spare; {sketch.flash_bytes:,} of 32,256 B of flash"


def cortex_m4f(folder: Path) -> Iterator[Row]:
    fan = VirtualFan()
    x, labels = fan.take(fan.labelled)
    three = labels != fan.states[0]
    tracker = Tracker(plain("cortex-m4f"), window=256).fit(x[three], labels[three])
    node = Node(folder, tracker, M4F)
    cost = node.instructions(node.track(fan.take(400 * 256)[0]))
    figure = (
        f"{cost.mean() * RATE / M4F_HERTZ:.1%}; the slowest step {cost.max():,.0f} instructions"
    )
    yield "C, three axes at 1,600 Hz in windows of 256, on a 64 MHz M4F", figure, "under 10%"


def recording(folder: Path, path: Path, calibration: int, window: int) -> Row:
    """The host gets the true rows, and the M4F their nearest floats."""
    table = np.loadtxt(path, str, delimiter=",", skiprows=1)
    x, labels = table[:, :-1].astype(float), table[:calibration, -1]
    tracker = Tracker("cortex-m4f", window=window).fit(x[:calibration], labels)
    ends = slice(window - 1, None, window)
    board = names(Node(folder, tracker, M4F).track(x[calibration:]).label[ends])
    agreement = np.mean(tracker.track(x[calibration:])[ends] == board)
    title = f"C agrees with the host, {len(board):,} samples of {path.name.split('.')[0]}"
    return title, f"{agreement:.2%}", "99.9%"


def print_table(about: str, *sources: Callable[[Sequence[Sequence[str]]], Iterator[Row]]) -> None:
    parser = argparse.ArgumentParser(description=about.splitlines()[0])
    metavar = "FILE", "CALIBRATION_ROWS", "WINDOW"
    parser.add_argument("--recording", nargs=3, action="append", default=[], metavar=metavar)
    recordings = parser.parse_args().recording
    print("| 3 classes | Measured | Target |\n|---|---|---|")
    for row in (row for source in sources for row in source(recordings)):
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    print_table(__doc__, rows)
