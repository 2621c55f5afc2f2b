"""The rate that the examples keep to, and main.py on a stand-in for CircuitPython."""

import json

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.board.c.sources import sources
from slayer_edge.board.marks import VERSION
from tests.board.models import READ, cli, install, kettle, plain, shaker
from tests.board.parts import needs_avr, needs_micropython
from tools.c_runners import avr
from tools.firmware.running import run_unix

# CircuitPython's modules, on a board that has been on for a month, and whose drive is read-only.
CIRCUITPYTHON = """
import sys
class time:
    now = 2_600_000 * 10**9
    def monotonic_ns():
        time.now += 5000
        return time.now
    def sleep(seconds): time.now += round(1000 * seconds) * 10**6
class board:
    A0, A1 = 0, 1
class analogio:
    class AnalogIn:
        def __init__(self, pin): self.pin = pin
        value = property(lambda self: read(self.pin))
import os as drive
class os:
    listdir = drive.listdir
    def rename(*names): raise OSError(30)
class machine: pass
for module in time, board, analogio, os, machine: sys.modules[module.__name__] = module
"""
READ_ROWS = """
times, source = [], rows()
def read(pin):
    global row
    if not pin:
        times.append(time.now // 1000)
        if not (row := next(source, None)):
            print([t - times[0] for t in times[:3]])
            sys.exit()
    return row[pin]
"""


def with_pins(folder, pins):
    main = folder / "main.py"
    main.write_text(main.read_text().replace("ADC_PINS = ()", f"ADC_PINS = {pins}"))
    return run_unix(folder, CIRCUITPYTHON + READ + READ_ROWS + "import main; main.main()")


@needs_micropython
def test_windows_are_read_only_at_a_known_rate_and_on_circuitpython_too(tmp_path):
    tracker, x = shaker(16, windows=2)
    install(tmp_path, tracker, [*x[:16]] * 7 + [*x[16:]], mpy=False)
    (tmp_path / "state.bin").write_text("another model's")
    assert "Export with --rate" in with_pins(tmp_path, ("A0", "A1")).splitlines()[-1]
    header = sources(tracker)["slayer_node.h"]
    assert "#define SLAYER_RATE_HZ" not in header

    tracker.save(tmp_path / "model")
    command = "export", "--state", tmp_path / "model", "--out", tmp_path
    assert "Give --rate" in cli(*command).stderr
    assert "Give --rate" not in cli(*command, "--rate", 400).stderr
    *lines, times = with_pins(tmp_path, ("A0", "A1")).splitlines()
    answers = [json.loads(line) for line in lines if line[0] == "{"]
    assert json.loads(times) == pytest.approx([0, 2500, 5000], abs=20)
    assert [answer["label"] for answer in answers] == ["slow"] * 7 + ["fast"]
    assert (answers[0]["state"], answers[-1]["state"]) == (None, "slow")

    script = """
rows = list(rows())
node.track(rows[-15:], ["overrun"] * 15)
node.discard_window()
twin = slayer_node.Tracker()
print(node.track(rows[:16]) == twin.track(rows[:16]), node.distance == twin.distance)
print(node._names == twin._names, slayer_node.RATE, slayer_node.VERSION)
"""
    assert run_unix(tmp_path, READ + script).split() == ["True"] * 3 + ["400", VERSION]


@needs_micropython
def test_patience_goes_by_circuitpythons_clock_and_not_by_the_answer_before_a_load(tmp_path):
    tracker = kettle()[0]
    least = tracker.timing.habit("running").least
    install(tmp_path, tracker, [2200] * round(10 * least + 5), mpy=False)
    lines = with_pins(tmp_path, ("A0",)).splitlines()
    assert lines.index('# the node says "running"') == pytest.approx(10 * least, abs=4)
    script = "node.track(list(rows())); node.save('s'); node.load('s')\n"
    script += "print(node.wait(1e4), node.state)"
    assert run_unix(tmp_path, READ + script) == "False None\n"


@needs_avr
def test_the_sketch_classifies_no_real_reading_until_it_has_a_rate(tmp_path):
    def with_a_sensor_from_the_second_window(source):
        source = source.replace("RATE = 0;", "RATE{0};")  # which the runner then leaves as it is
        return source.replace("  n++;", "  is_made_up = ++n <= SLAYER_WINDOW;")

    x = np.random.default_rng(0).normal(size=(400, 1))
    tracker = Tracker(plain("uno"), window=8).fit(x, ["idle"] * 400)
    _, answer, *rest = avr.run_example(
        tmp_path, tracker, 3, edit=with_a_sensor_from_the_second_window
    ).lines
    assert json.loads(answer)["label"] == "idle"
    assert rest == ["# error: set RATE to the calibration's"] * 2


@pytest.mark.parametrize(("rate", "reason"), [(800, "calibrated at 1600"), ("nan", "a number")])
def test_a_rate_that_is_not_the_calibrations_is_refused(tmp_path, rate, reason):
    tracker = shaker(16)[0]
    tracker.windows.rate = 1600
    tracker.save(tmp_path / "model")
    result = cli("export", "--state", tmp_path / "model", "--out", tmp_path / "out", "--rate", rate)
    assert result.exit_code == 1 and reason in result.stderr and not (tmp_path / "out").exists()
