"""The commands and the examples, for a model with patience."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.board import connection
from slayer_edge.board.c.avr import WIRE_BYTES
from slayer_edge.model.timing import Habit
from tests.board.models import READ, cli, install, kettle, plain, timed_pump, washer
from tests.board.parts import needs_avr, needs_firmware, needs_gcc, needs_micropython
from tools.c_runners import avr
from tools.c_runners.machines import STRICT, run, write
from tools.firmware.running import MICROPYTHON, emulated_board, run_firmware, run_unix

# Each sleep takes 10 s, and the ticks wrap as a board's do.
CLOCK = """
import main, sys
class Clock:
    now = 0
    time = ticks_us = lambda self: self.now
    ticks_ms = lambda self: (self.now * 1000 - 500_000) & 0x3FFFFFFF
    ticks_add = lambda self, a, b: a + b
    ticks_diff = lambda self, a, b: (a - b) & 0x3FFFFFFF
    def sleep(self, seconds):
        self.now += 10
        if self.now == 3000: sys.exit()
main.time = clock = Clock()
"""
WITH_OUTAGE = """
def read_sensor(n):
    print("at", clock.now)
    if 600 <= clock.now < 1600: raise OSError(5)
    return [2000 if clock.now < 500 else 0]
main.read_sensor, main.PRETEND = read_sensor, None
"""


def hum():
    """A model with a window, and a patience that its user has set."""
    loud = np.repeat([1, 9], 400)
    x = np.random.default_rng(0).normal(0, loud)[:, None] + 10 * loud[:, None]
    tracker = Tracker(plain("uno"), window=8).fit(x, np.where(loud > 1, "loud", "quiet"))
    tracker.timing.habits["loud"] = Habit(least=60.0)
    return tracker


def said(output):
    return re.findall(r'# the node says "?(\w+)', output)


@needs_micropython
@pytest.mark.parametrize("machine", [washer, kettle])
def test_the_example_makes_up_a_run_that_is_told(tmp_path, machine):
    install(tmp_path, machine()[0])
    output = run_unix(tmp_path, CLOCK + "main.main()", heap="40K")
    assert said(output) == ["off", "running", "off"]
    assert min(json.loads(line)["x0"] for line in output.splitlines() if line[0] == "{") >= 0


@needs_micropython
def test_the_example_goes_by_the_clock_and_counts_no_time_without_a_reading(tmp_path):
    tracker = washer()[0]
    tracker.timing.habits["running"] = Habit(pause=800.0, least=300.0)
    install(tmp_path, tracker)
    output = run_unix(tmp_path, CLOCK + WITH_OUTAGE + "main.main()")
    told = re.findall(r'at (\d+)\n.*\n# the node says "(\w+)', output)
    assert told == [("300", "running"), ("2290", "off")]


@needs_micropython
def test_the_example_for_windows_tells_a_run(tmp_path):
    install(tmp_path, hum())
    script = "def sleep_us(us): clock.sleep(0)\nclock.sleep_us = sleep_us\n"
    script += "clock.ticks_diff = lambda a, b: -1\nmain.main()"
    assert said(run_unix(tmp_path, CLOCK + script))[:3] == ["quiet", "loud", "quiet"]


@needs_avr
def test_the_sketch_for_windows_tells_a_run(tmp_path):
    lines = avr.run_example(tmp_path, hum(), 20, "nano").lines
    assert said("\n".join(lines)) == ["quiet", "loud"]


@needs_gcc
@pytest.mark.parametrize("machine", [washer, kettle, timed_pump])
def test_the_example_in_c_makes_up_runs_that_are_told(tmp_path, machine):
    tracker = machine()[0]
    write(tmp_path, tracker)
    run(
        tmp_path, "gcc", "-std=c99", *STRICT, "-I.", "examples/cmake/main.c", "slayer_node.c", "-lm"
    )
    run(tmp_path, "g++", "-x", "c++", *STRICT, "-fsyntax-only", "slayer_node.c")
    assert said(run(tmp_path, "./a.out")) == tracker.classes * 2


@needs_avr
@pytest.mark.parametrize("machine", [washer, timed_pump])
def test_the_sketch_fits_an_uno_and_tells_its_runs(tmp_path, machine):
    tracker = machine("uno")[0]
    sketch = avr.run_example(tmp_path, tracker, 100 * len(tracker.classes))
    assert said("\n".join(sketch.lines)) == tracker.classes and sketch.spare_bytes >= WIRE_BYTES


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "profile",
    [pytest.param("uno", marks=needs_avr), pytest.param("esp8266", marks=needs_micropython)],
)
def test_an_appliance_from_a_laptop_fits_the_smallest_boards(tmp_path, profile, channels):
    washer("laptop", channels)[0].save(tmp_path / "model")
    options = "--state", tmp_path / "model", "--profile", profile
    assert cli("export", *options, "--out", tmp_path / "out").exit_code == 0
    options += ("--micropython", MICROPYTHON) * (profile != "uno")
    report = json.loads(cli("profile", *options, "--json").stdout)
    assert report["fits"] and report["measured"].get("agreement", 1) == 1


@needs_firmware
@pytest.mark.parametrize("profile", ["esp8266", "pico"])
def test_flash_carries_a_state_over_and_gives_it_the_new_patience(tmp_path, profile):
    (drive := tmp_path / "drive").mkdir()
    old, x, _ = washer(profile, channels=3)
    (drive / "state.bin").write_bytes(old.partial_fit(x).to_bytes())
    model = washer("esp8266", channels=3)[0]
    model.timing.habits["running"] = replace(model.timing.habits["running"], least=7.0)
    model.save(tmp_path / "model")
    script = "import slayer_node as s\nn = s.Tracker(); n.load('state.bin'); n.save('x')"
    with emulated_board(drive, "esp8266") as port:
        result = cli("flash", port, "--state", tmp_path / "model")
        assert result.exit_code == 0 and "100.0% agreement" in result.stdout, result.output
        with connection.connect(port, 115200) as board:
            board.run(script + "; n.step((2000, 230, 0))")
            assert board.value("[n.wait(6), n.wait(1), n.state]") == [False, True, "running"]
            after = Tracker.from_bytes(board.read("x"))
    assert (after.samples, after.timing) == (len(x), model.timing)


@needs_firmware
def test_a_full_esp8266_loads_a_state_that_was_saved_under_other_patience(tmp_path):
    old, x, _ = timed_pump(samples=50)
    install(tmp_path, old, x)
    run_unix(tmp_path, READ + "node.track(list(rows())); node.save('state.bin')")
    old.timing.habits["pumping"] = Habit(pause=1.0)
    install(tmp_path, old)
    script = "import main\nnode = main.slayer_node.Tracker()\nmain.resume(node)\n"
    assert run_firmware(tmp_path, script + "print(node._samples[0])", "esp8266").strip() == "50"
