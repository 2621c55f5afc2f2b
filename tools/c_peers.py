"""The C export beside emlearn's static classifiers, built and measured alike on a Cortex-M0."""

import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np

from slayer_edge.sources.virtual import VirtualSensor
from tools.c_runners.machines import HERE, M0, Node, names, run, write
from tools.firmware.models import pump

HEADS = (
    "Classifier",
    "Instructions a sample, GCC's floats",
    "Flash (B)",
    "Instructions a sample, our floats",
    "Flash (B)",
    "RAM (B)",
    "Error, steady",
    "Error, drifting",
)
SAMPLES = 20_000
TREES = 10
SECTIONS = ["-ffunction-sections", "-fdata-sections"]  # as SDKs build
GCC = ["arm-none-eabi-gcc", *M0.flags.split(), "-std=c99", *SECTIONS]
LENT = HERE / "lent_floats.c"
PEER = """
const char *classify(const float *sample)
{{
    static const char *const names[] = {{{names}}};
    {body}
}}
"""
PREDICT = "return names[model_predict(sample, 3)];"
LIKELIEST = """float scores[3];
    model_predict_log_proba(sample, 3, scores);
    int best = scores[1] > scores[0];
    return names[scores[2] > scores[best] ? 2 : best];"""


class Linked(Node):
    """Its `flags` name objects that are compiled already."""

    def build(self, flags: Sequence[str]) -> None:
        driver = "-O2", "-DCORTEX_M", "-I.", HERE / "driver.c"
        run(self.folder, *M0.gcc, *driver, *flags, "-lm", "-o", "driver")


def rows(folder: Path) -> Iterator[tuple[str, ...]]:
    tracker = pump("pico")[0]
    write(folder, tracker)
    (folder / "node.c").write_text('#include "slayer_node.h"\nslayer_node_t one_node = {0};\n')
    templates = files("slayer_edge.board.c") / "templates"
    run(folder, *GCC, "-O2", "-c", "node.c", f"-I{templates}", LENT)
    for level in "-O2", "-Os":
        run(folder, *GCC, level, "-c", "slayer_node.c", "-DSLAYER_PLAIN_FLOAT", "-o", "plain.o")
        run(folder, *GCC, level, "-c", "slayer_node.c")
        builds = ["plain.o", "node.o"], ["slayer_node.o", "node.o"]
        title = "slayer-edge" + f", built with `{level}`" * (level != "-O2")
        yield title, *measure(folder, builds, ["slayer_step", "slayer_init", "one_node"])
    routines = re.findall(r"\blent_(\w+)\(", LENT.read_text())
    lending = [f"--redefine-sym=__aeabi_{name}=lent_{name}" for name in routines]
    for title, code in emlearn_models(tracker.classes).items():
        (folder / "peer.c").write_text(code)
        run(folder, *GCC, "-O2", "-w", "-c", emlearn_include(), "peer.c")
        run(folder, "arm-none-eabi-objcopy", *lending, "peer.o", "lent.o")
        builds = ["peer.o"], ["lent.o", "lent_floats.o"]
        yield title, *measure(folder, builds, ["classify"], ["-DPEER", "slayer_node.o"])


def measure(
    folder: Path, builds: Sequence[list[str]], kept: list[str], for_driver: Sequence[str] = ()
) -> Iterator[str]:
    """Sizes are of the symbols `kept` and all that they need, the float library included."""
    tracker, x, truth = pump("pico", SAMPLES, drift=1.0)
    link = ["--specs=nano.specs", "-nostartfiles", f"-Wl,--gc-sections,-e,{kept[0]}"]
    for objects in builds:
        node = Linked(folder, tracker, M0, [*objects, *for_driver])
        replies = node.track(x)
        run(folder, *GCC, *link, *(f"-Wl,-u,{name}" for name in kept), *objects, "-lm")
        code, data, zeros = map(int, run(folder, "arm-none-eabi-size", "a.out").split()[6:9])
        yield from map(rough, [node.instructions(replies).mean(), code + data])
    yield rough(data + zeros)
    _, steady, states = pump("pico", SAMPLES, drift=0.0)
    yield f"{np.mean(states != names(node.track(steady).label)):.2%}"
    yield f"{np.mean(truth != names(replies.label)):.2%}"


def rough(count: float) -> str:
    return f"{float(f'{count:.3g}'):,.0f}"


def emlearn_models(classes: Sequence[object]) -> dict[str, str]:
    """Fitted to the pump's own calibration."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.mixture import GaussianMixture
    from sklearn.naive_bayes import GaussianNB

    with np.errstate():  # importing it makes numpy raise on every underflow
        from emlearn import bayes, convert, mixture

    sensor = VirtualSensor(labelled_per_state=100)
    x, labels = sensor.take(sensor.labelled)
    y = [classes.index(label) for label in labels]
    naive = GaussianNB().fit(x, y)
    gaussians = GaussianMixture(len(classes), means_init=naive.theta_, random_state=0).fit(x)
    forest = RandomForestClassifier(TREES, random_state=0).fit(x, y)
    spreads = np.sqrt(naive.var_)
    table = np.dstack([naive.theta_, spreads, np.log2(spreads)])
    quoted = ", ".join(f'"{name}"' for name in classes)
    predict, likeliest = (PEER.format(names=quoted, body=body) for body in (PREDICT, LIKELIEST))
    return {
        "emlearn's Gaussian mixture": (
            mixture.generate_code(mixture.Wrapper(gaussians, None), "model") + likeliest
        ),
        "emlearn's naive Bayes, in fixed point": bayes.generate_c(table, "model") + predict,
        f"emlearn's random forest of {TREES} trees": (
            convert(forest, method="inline", dtype="float").save(name="model") + predict
        ),
    }


def emlearn_include() -> str:
    from emlearn import includedir

    return f"-I{includedir}"
