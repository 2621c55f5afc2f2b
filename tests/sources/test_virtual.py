import os
import re
import select
import subprocess
import sys
import time

import numpy as np
import serial
from click.testing import CliRunner

from slayer_edge.cli import demo
from slayer_edge.runtime import switchboard
from slayer_edge.sources import serial_port
from slayer_edge.sources.virtual import VirtualPort, VirtualSensor

SIMULATE = [sys.executable, "-m", "slayer_edge", "simulate"]


def test_the_stream_is_the_same_however_it_is_cut():
    cut = VirtualSensor(3)
    assert b"".join(cut.lines(n) for n in (1, 0, 598, 7, 2394)) == VirtualSensor(3).lines(3000)
    assert VirtualSensor(3).lines(10) != VirtualSensor(4).lines(10)


def test_only_the_start_is_labelled():
    labels = [line.split(b",")[-1] for line in VirtualSensor().lines(700).splitlines()]
    assert labels == [b"idle"] * 200 + [b"pumping"] * 200 + [b"blocked"] * 200 + [b""] * 100


def frozen_errors(sensor):
    x, truth = sensor.take(sensor.labelled)
    spread = x[truth == "idle"].std(axis=0)
    centres = np.array([x[truth == state].mean(axis=0) for state in sensor.states])
    x, truth = sensor.take(20_000)
    nearest = (((x[:, None] - centres) / spread) ** 2).sum(axis=2).argmin(axis=1)
    return np.array(sensor.states)[nearest] != truth


def test_drift_defeats_a_frozen_model():
    wrong = frozen_errors(VirtualSensor())
    assert wrong[:1000].mean() < 0.02
    assert wrong[10_000:].mean() > 0.4
    assert frozen_errors(VirtualSensor(drift=0)).mean() < 0.01


def test_the_port_waits_for_a_reader_and_keeps_to_its_rate():
    sensor = VirtualSensor()
    expected = b"\n" + sensor.header + VirtualSensor().lines(101)
    with VirtualPort(sensor, rate=500, samples=101) as port:
        time.sleep(0.4)
        assert sensor.samples == 0
        started = time.monotonic()
        with serial.Serial(port.path, timeout=30) as line:
            assert line.read(len(expected)) == expected
            assert time.monotonic() - started >= 0.2
            assert port.sent.wait(30)


def test_simulate_prints_its_path_and_ends_once_the_reader_has_left():
    expected = b"\n" + VirtualSensor.header + VirtualSensor(5).lines(3000)
    options = ["--samples", "3000", "--rate", "0", "--seed", "5"]
    with subprocess.Popen([*SIMULATE, *options], stdout=subprocess.PIPE, text=True) as process:
        try:
            with serial.Serial(process.stdout.readline().strip(), timeout=30) as line:
                assert line.read(len(expected)) == expected
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_simulate_writes_a_labelled_file():
    printed = subprocess.check_output([*SIMULATE, "--stdout", "--samples", "900", "--label-all"])
    assert printed == VirtualSensor.header + VirtualSensor(label_all=True).lines(900)
    assert b",\n" not in printed


def test_with_no_terminals_a_socket_serves_one_reader_after_another(monkeypatch):
    monkeypatch.setitem(sys.modules, "tty", None)
    expected = b"\n" + VirtualSensor.header + VirtualSensor().lines(3)
    with VirtualPort(VirtualSensor(), rate=0) as port:
        assert port.path.startswith("socket://127.0.0.1:") and not port.in_use
        for length in len(expected), 1 + len(VirtualSensor.header):
            with serial.serial_for_url(port.path, timeout=30) as line:
                assert line.read(length) == expected[:length]


def test_the_demo_runs_as_on_windows(monkeypatch):
    for module in "pty", "termios", "tty":
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delattr(os, "openpty")
    monkeypatch.delattr(select, "poll")
    for module in serial_port, switchboard:
        monkeypatch.setattr(module, "has_descriptor", lambda name: False)
    monkeypatch.setattr(demo, "SAMPLES", 1600)
    output = CliRunner().invoke(demo.command, ["--seconds", "0.1"], catch_exceptions=False).output
    assert float(re.findall(r"1,000 unlabelled samples: slayer-edge ([\d.]+)%", output)[0]) > 98
