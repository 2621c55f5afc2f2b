"""The C on emulated processors, and in the builds that users have."""

import json
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np

from slayer_edge import Tracker
from slayer_edge.board.c import footprint
from tests.board.models import cli, pump, shaker, timed_pump
from tests.board.parts import needs, needs_arm, needs_avr, needs_gcc
from tools.c_runners import avr
from tools.c_runners.machines import M0, M4F, Node, names, run, steps, write


def listen(folder, tracker, lines):
    tracker.save(folder / "model")
    (folder / "lines").write_text("\n".join(lines) + "\n")
    output = run(folder, sys.executable, "-m", "slayer_edge", "listen", "lines", "--state", "model")
    records = map(json.loads, output.splitlines())
    return [record["label"] for record in records if "event" not in record]


@needs_arm
def test_a_cortex_m0_agrees_with_the_host_and_with_gccs_own_arithmetic(tmp_path):
    tracker, x, truth = pump("pico")
    orders = steps(x, [str(name) if i % 300 == 0 else None for i, name in enumerate(truth)])
    quick = Node(tmp_path / "quick", tracker, M0)
    plain = Node(tmp_path / "plain", tracker, M0, ["-DSLAYER_PLAIN_FLOAT"])
    replies, slower = (node.run(*orders, ("w", "state"))[:-1] for node in (quick, plain))
    for measure in "confidence", "distance":  # on which a logarithm's last digit has no bearing
        assert replies[measure].tobytes() == slower[measure].tobytes()
    assert replies.ticks.sum() < 0.42 * slower.ticks.sum()  # which are counts of instructions
    assert 100 < replies.stack.max() <= footprint.measure(tracker)["stack_bytes"]
    assert names(replies.label) == tracker.track(x, [label for _, label, _ in orders]).tolist()
    assert Tracker.load(quick.folder / "state").samples == len(x)


@needs_gcc
def test_the_quick_arithmetic_is_exact(tmp_path):
    source = files("slayer_edge.board.c").joinpath("templates/soft_float.c").read_text()
    (tmp_path / "soft_float.h").write_text(f"#define __ARM_ARCH_6M__\n{source}")
    checks = "-fsanitize=undefined", "-fno-sanitize-recover=all"
    run(
        tmp_path,
        "gcc",
        "-O2",
        *checks,
        "-I.",
        Path(__file__).with_name("soft_float_check.c"),
        "-lm",
    )
    assert run(tmp_path, "./a.out", "5000000") == ""


@needs_arm
def test_a_cortex_m4f_agrees_with_the_host_on_a_spectrum(tmp_path):
    tracker, x = shaker(256, windows=20, profile="cortex-m4f")
    replies, measured = Node(tmp_path, tracker, M4F).track(x), footprint.measure(tracker)
    assert 100 < replies.stack.max() <= measured["stack_bytes"]
    assert 0 <= measured["ram_bytes"] - footprint.node_bytes(tracker) < 200
    assert names(replies.label) == tracker.track(x).tolist()


@needs_avr
def test_the_sketch_with_wire_leaves_a_nano_4_kb_and_listen_reads_it(tmp_path):
    tracker = pump("uno")[0]
    sketch = avr.run_example(tmp_path, tracker, 300, "nano", avr.with_wire)
    assert sketch.flash_bytes <= 30_720 - 4096 and 32 <= sketch.spare_bytes < 500
    said = [line.split('"')[1] for line in sketch.lines if line.startswith('# the node says "')]
    assert said == tracker.classes
    assert np.mean(listen(tmp_path, tracker, sketch.lines) == np.repeat(said, 100)) > 0.98


@needs_avr
def test_an_avr_agrees_with_the_host_and_counts_past_16_bits(tmp_path):
    tracker, x, _ = pump("uno", samples=600)
    tracker.track(x[:20])
    tracker.model.records.settled.age = tracker.samples = 65_530
    labels, _, state, _ = avr.replay(tmp_path, tracker, x[20:60])
    assert labels == tracker.track(x[20:60]).tolist()
    saved = Tracker.from_bytes(state)
    assert saved.model.records.settled.age == saved.samples == 65_570
    assert avr.replay(tmp_path, saved, x[60:])[0] == tracker.track(x[60:]).tolist()


@needs_avr
def test_an_avr_reads_a_spectrums_tables_from_flash(tmp_path):
    tracker, x = shaker(32, profile="esp8266")
    assert avr.replay(tmp_path, tracker, x)[0] == list(map(str, tracker.track(x)))


@needs_avr
def test_the_sketch_for_windows_prints_an_answer_for_each(tmp_path):
    wave = np.sin(np.arange(400.0))[:, None] * np.random.default_rng(0).normal(1, 0.1, (400, 1))
    loud = np.repeat([1, 9], 200)
    tracker = Tracker(pump("uno")[0].profile, window=8).fit(wave * loud[:, None], loud)
    lines = avr.run_example(tmp_path, tracker, 20).lines
    answers = [json.loads(line) for line in lines if not line.startswith("# these")]
    assert len(answers) == 20 and (answers[5]["label"], answers[15]["label"]) == ("1", "9")
    assert [answers[n]["state"] for n in (0, 9, 10, 19)] == [None, "1", "1", "9"]


@needs_avr
def test_profile_says_that_a_pump_with_patience_fits_an_uno(tmp_path):
    timed_pump("uno")[0].save(tmp_path / "model")
    assert json.loads(cli("profile", "--state", tmp_path / "model", "--json").stdout)["fits"]


@needs("cmake", "gcc", "make")
def test_the_cmake_example_builds_and_listen_reads_it(tmp_path):
    tracker = pump()[0]
    folder = write(tmp_path / "a folder", tracker)
    run(tmp_path, "cmake", "-S", folder / "examples/cmake", "-B", "build")
    run(tmp_path, "cmake", "--build", "build")
    labels = listen(tmp_path, tracker, run(tmp_path, "build/example").splitlines())
    assert np.mean(labels == np.repeat(tracker.classes * 2, 100)) > 0.98
