import json
import os
import subprocess
import sys

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.board import native
from slayer_edge.board.check import Check, parse
from slayer_edge.board.export import NODE, load_for_board, sources
from slayer_edge.sources.virtual import VirtualSensor
from tests.board.models import blobs, cli, install, plain, pump
from tests.board.parts import needs_micropython, needs_ulab
from tools.firmware.running import run_ulab, run_unix

RUN_EXAMPLE = """
import sys
class Clock:
    left = 300
    def time(self):
        return 100 * (300 - self.left)
    def sleep(self, seconds):
        self.left -= 1
        if not self.left: sys.exit()
import main
main.time = Clock()
main.main()
"""
RUN_WINDOWS = """
import main, random, sys
class Clock:
    now = 0
    time = ticks_us = lambda self: self.now
    ticks_add, ticks_diff = lambda self, a, b: a + b, lambda self, a, b: a - b
    def sleep_us(self, us): self.now += us
    def sleep(self, seconds): pass
times = []
def read_sensor(n):
    if len(times) == 3 * 64:
        print(times[:64])
        sys.exit()
    times.append(main.time.now)
    main.time.now += %d
    return [random.random()]
main.time, main.read_sensor, main.PRETEND = Clock(), read_sensor, None
main.main()
"""
WITH_ADC = """
import sys
class machine:
    class ADC:
        def __init__(self, pin): self.value = 1000
        def read_u16(self):
            self.value += 1
            if self.value == 1050: raise OSError(5)
            return 1000 + self.value % 3
sys.modules["machine"] = machine
"""


@pytest.fixture
def export(tmp_path):
    def run(tracker, *options):
        tracker.save(tmp_path / "model")
        return cli("export", "--state", tmp_path / "model", "--out", tmp_path / "out", *options)

    return run


def test_mpy_comes_beside_the_source_never_stale_and_a_users_main_is_kept(export, tmp_path):
    out = tmp_path / "out"
    assert "--mpy" in export(pump()[0]).stderr
    assert sorted(os.listdir(out)) == [
        "main.py",
        "package.json",
        "slayer_lessons.py",
        "slayer_node.py",
        "slayer_ulab.py",
    ]
    (out / "main.py").write_text("mine")
    result = export(pump()[0], "--mpy")
    assert result.exit_code == 0 and "Kept the main.py" in result.stderr
    assert "without the .py" in result.stderr
    assert sorted(p.name for p in out.glob("slayer_node*")) == ["slayer_node.mpy", "slayer_node.py"]
    assert (out / "slayer_ulab.mpy").exists()
    export(pump()[0])
    assert not list(out.glob("*.mpy"))
    assert (out / "main.py").read_text() == "mine"


@pytest.mark.parametrize("name", ["slayer_node.py", "slayer_ulab.mpy"])
def test_a_file_that_export_did_not_write_stops_it(tmp_path, name):
    pump()[0].save(tmp_path / name)  # the input itself
    before = (tmp_path / name).read_bytes()
    result = cli("export", "--state", tmp_path / name, "--out", tmp_path)
    assert result.exit_code == 1 and f"{name} was not written by `export`" in result.stderr
    assert (tmp_path / name).read_bytes() == before and not (tmp_path / "main.py").exists()


@pytest.mark.parametrize(
    ("level", "window", "profile", "fits"),
    [
        (1e7, 1, "pico", False),
        (1e7, 32, "pico", False),
        (2e5, 1, "pico", True),
        (2e4, 32, "pico", True),
        (4e5, 1, "esp8266", False),
    ],
)
def test_a_channel_finer_than_a_boards_floats_is_refused(export, level, window, profile, fits):
    y = np.repeat([0, 1, 2], 40 * window)
    x = np.random.default_rng(0).normal(0, 0.1, (len(y), 2)) + np.c_[y % 2, level + 0.6 * y]
    tracker = Tracker(plain(profile), channels=["amps", "hertz"], window=window).fit(x, y)
    result = export(tracker)
    assert result.exit_code == (not fits)
    assert fits or ("'hertz' reads about" in result.stderr and "'amps'" not in result.stderr)


def test_the_check_gives_the_host_true_rows():
    y = np.repeat([0, 1, 2], 100)
    x = np.random.default_rng(0).normal(1e7 + 0.6 * y, 0.1)[:, None]
    tracker = Tracker(plain("pico")).fit(x, y)
    check = Check(tracker, mpy=False)
    rounded = np.frombuffer(check.files["check.bin"], "<f4")[:, None]
    assert np.mean(tracker.track(rounded) == check.expected) < 0.9


def test_it_says_what_a_refit_gives_up(export):
    assert "late labels" in export(pump("laptop")[0], "--profile", "pico").stderr
    assert "late labels" not in export(pump()[0], "--profile", "pico").stderr


def test_too_many_clusters_are_not_blamed_on_the_classes(export, tmp_path):
    spot = np.arange(1200) % 12
    x = np.random.default_rng(0).normal(size=(1200, 2)) + 30 * np.c_[spot % 4, spot // 4]
    y = (spot % 4 + spot // 4) % 2
    exported = export(Tracker(plain("laptop")).fit(x, y), "--profile", "esp8266")
    sized = cli("profile", "--state", tmp_path / "model", "--profile", "esp8266")
    for result in exported, sized:
        assert result.exit_code == 1 and "calibrate again under 'esp8266'" in result.output
    assert export(Tracker(plain("esp8266")).fit(x, y)).exit_code == 0
    assert "calibrate again" not in export(blobs(20, 1)[0], "--profile", "esp8266").stderr


def test_labelled_rows_that_are_still_held_go_into_the_model(tmp_path):
    sensor = VirtualSensor(labelled_per_state=100)
    tracker = Tracker(plain("pico")).partial_fit(*sensor.take(sensor.labelled))
    tracker.save(tmp_path / "model")
    exported = load_for_board(tmp_path / "model", None, print)
    x, _ = sensor.take(1)
    assert exported.step(x[0]) == tracker.step(x[0])
    assert exported.distance == tracker.distance


def test_what_cannot_go_on_a_board_is_refused(export, tmp_path):
    _, x, y = pump(samples=1000)
    paper = Tracker(plain("laptop"), "paper").fit(x, y)
    cases = [
        (pump("laptop")[0], (), "not a board"),
        (Tracker(), ("--profile", "pico"), "no model yet"),
        (paper, ("--profile", "pico"), "stream method only"),
        (blobs(20, 1)[0], ("--profile", "esp8266"), "needs 20 channels"),
    ]
    for tracker, options, message in cases:
        result = export(tracker, *options)
        assert result.exit_code == 1 and message in result.stderr
    assert not (tmp_path / "out").exists()


@needs_micropython
@pytest.mark.parametrize("joined_at", [0, 7])
def test_listen_reads_what_the_example_prints(tmp_path, joined_at):
    tracker = pump()[0]
    install(tmp_path, tracker)
    lines = run_unix(tmp_path, RUN_EXAMPLE, heap="40K").splitlines(keepends=True)[joined_at:]
    assert not (tmp_path / "state.bin").exists()  # made-up readings must leave no trace
    (tmp_path / "log").write_text("".join(lines))
    tracker.save(tmp_path / "model")
    command = [sys.executable, "-m", "slayer_edge", "listen", "log", "--state", "model"]
    answers = map(json.loads, subprocess.check_output(command, cwd=tmp_path).splitlines())
    labels = [answer["label"] for answer in answers if "label" in answer]
    assert len(labels) == sum(line.startswith("{") for line in lines) > 290
    assert set(labels) == set(tracker.classes)


@needs_micropython
def test_the_example_reads_pins_outlasts_errors_and_resumes(tmp_path):
    install(tmp_path, blobs(2, 1)[0])
    main = tmp_path / "main.py"
    main.write_text(main.read_text().replace("ADC_PINS = ()", "ADC_PINS = (26, 27)"))
    (tmp_path / "state.bin").write_bytes(b"another model's")
    for saved in 287, 574:  # the last hour's samples are lost
        assert "# error" in run_unix(tmp_path, WITH_ADC + RUN_EXAMPLE)
        assert Tracker.load(tmp_path / "state.bin").samples == saved
    assert (tmp_path / "state.bin.unused").read_bytes() == b"another model's"


@needs_micropython
@pytest.mark.parametrize("reading_us", [100, 700])
def test_the_example_samples_by_the_clock_and_prints_once_a_window(tmp_path, reading_us):
    x = np.random.default_rng(0).normal(size=(3200, 1))
    install(tmp_path, Tracker(plain("pico"), window=64, rate=1500).fit(x, ["idle"] * 3200))
    first, *said, times = run_unix(tmp_path, RUN_WINDOWS % reading_us).splitlines()[1:]
    assert first == "# 1500 rows a second, in windows of 64"
    if reading_us < 1e6 / 1500:
        assert [json.loads(line)["label"] for line in said] == ["idle"] * 3
        assert [json.loads(line)["state"] for line in said] == [None] * 3  # not yet settled
        assert np.abs(json.loads(times) - np.arange(64) * 1e6 / 1500).max() <= 1
    else:
        assert said == ["# error: read_sensor is too slow for RATE"] * 3


@needs_ulab
@pytest.mark.parametrize("window", [1, 30])
def test_the_check_samples_cover_every_class_and_both_paths(tmp_path, window):
    loud = np.repeat([0, 1, 2], 900)
    x = np.random.default_rng(0).normal(size=(2700, 2)) + 9 * loud[:, None]
    check = Check(Tracker(plain("pico"), window=window).fit(x, loud), mpy=True)
    for name, data in check.files.items():
        (tmp_path / name).write_bytes(data)
    findings = parse(run_ulab(tmp_path, check.script(".")).encode())
    assert {0, 1, 2} <= set(check.expected) and check.agreement(findings, "step") == 1
    assert check.agreement(findings, "track") == (window > 1)


def test_what_a_model_never_runs_is_left_out():
    tracker = pump()[0]
    whole = sources(tracker, mpy=False)[NODE]
    tracker.freeze = True
    frozen = sources(tracker, mpy=False)[NODE]
    assert frozen.count("def ") < whole.count("def ") and len(frozen) < 0.9 * len(whole)


def test_export_says_when_it_cannot_make_the_machine_code(export, tmp_path, monkeypatch):
    monkeypatch.setattr(native, "_code", native._code.__wrapped__)
    monkeypatch.setitem(sys.modules, "slayer_edge.compiler.thumb.machine_code", None)
    result = export(pump("pico")[0], "--mpy")
    assert "slayer_native.mpy is left out, as it takes numba" in result.stderr
    assert {p.stem for p in tmp_path.rglob("*.mpy")} == {
        "slayer_node",
        "slayer_ulab",
        "slayer_lessons",
    }
