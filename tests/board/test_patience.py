"""`wait` on each kind of board, beside the host's."""

import json
import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.board import export
from slayer_edge.board.c.sources import sources
from slayer_edge.model.timing import Habit, Timing
from tests.board.models import READ, install, kettle, pump, shaker, timed_pump, washer
from tests.board.parts import needs_arm, needs_avr, needs_firmware, needs_gcc, needs_micropython
from tools.c_runners.machines import M0, Node, names, steps
from tools.firmware.running import run_firmware, run_unix
from tools.replays import in_c, in_micropython, on_avr, on_host

UNIX = pytest.param(in_micropython, id="unix", marks=needs_micropython)
GCC = pytest.param(in_c, id="gcc", marks=needs_gcc)
BOARDS = [
    pytest.param("esp8266", in_micropython, id="unix", marks=needs_micropython),
    *(
        pytest.param(board, partial(in_micropython, board=board), id=board, marks=needs_firmware)
        for board in ("pico", "esp8266")
    ),
    pytest.param("cortex-m4f", in_c, id="gcc", marks=needs_gcc),
    pytest.param("pico", partial(in_c, cortex=M0), id="m0", marks=needs_arm),
    pytest.param("uno", on_avr, id="avr", marks=needs_avr),
]
MACHINES = {
    "washer": partial(washer, channels=3),
    "kettle": kettle,
    "pump": partial(timed_pump, samples=1200),
}


def with_habit(tracker, name, **changes):
    tracker.timing.habits[name] = replace(tracker.timing.habit(name), **changes)
    return tracker


@pytest.mark.parametrize(("profile", "replay"), BOARDS)
@pytest.mark.parametrize("machine", MACHINES)
def test_the_state_changes_at_the_same_samples_as_on_the_host(tmp_path, machine, profile, replay):
    tracker, x, held = MACHINES[machine](profile)
    expected = on_host(tracker, x, held)
    assert replay(tmp_path, tracker, x, held) == expected
    if machine == "pump":
        assert tracker.follows_drift and len(expected) >= 4
        tracker.timing = Timing()
        assert on_host(tracker, x, held) != expected
    else:
        assert tracker.timing.by_level
        assert [state for _, state in expected] == ["running", "off"] * 3


@pytest.mark.parametrize("replay", [UNIX, GCC])
def test_with_no_timing_it_tells_each_change_of_the_settled_state(tmp_path, replay):
    tracker, x, _ = pump(samples=1000)
    held = np.ones(len(x))
    assert replay(tmp_path, tracker, x, held) == on_host(tracker, x, held) != []


def test_a_model_with_no_timing_carries_none_of_the_patience():
    for model, is_there in (pump, False), (timed_pump, True):
        tracker = model()[0]
        module = export.modules(tracker, mpy=False)["slayer_node.py"].decode()
        c = sources(tracker)
        assert ("hold(" in module) == ("hold(" in c["slayer_node.c"]) == is_there
        assert ("node.wait(" in export.example(tracker).decode()) == is_there
        assert ("slayer_wait(" in c["examples/Classify/Classify.ino"]) == is_there


@pytest.mark.parametrize("replay", [UNIX, GCC])
def test_windows_have_patience_too(tmp_path, replay):
    tracker, x = shaker(16, windows=2)
    slow, fast = np.split(x, 2)
    x = np.vstack([slow] * 20 + [fast] * 15 + [slow] * 20 + [fast] * 60)
    with_habit(tracker, "fast", least=25.0)
    held = np.full(len(x), 1 / 16)
    expected = on_host(tracker, x, held)
    assert replay(tmp_path, tracker, x, held) == expected
    assert [state for _, state in expected] == ["slow", "fast"]


@pytest.mark.parametrize("replay", [UNIX, GCC])
@pytest.mark.parametrize("deleted", [None, "pumping"])
def test_a_new_class_has_no_patience_even_in_the_slot_of_one_that_had(tmp_path, replay, deleted):
    tracker, x, held = timed_pump(samples=900)
    if deleted:
        tracker.delete_class(deleted)
        x = x[pump(samples=900)[2] != deleted]
    x[100:200] += [3, -50, 9]
    labels, held = dict.fromkeys(range(150, 160), "leak"), held[: len(x)]
    expected = on_host(tracker, x, held, labels)
    assert replay(tmp_path, tracker, x, held, labels) == expected
    assert next(n for n, state in expected if state == "leak") < 170


# A pause of half an hour is counted in waits of 10 ms or 1 ms. MicroPython takes its first part
# in one wait, as the emulator is slow, and the rounding is worst at the end.
LONG_PAUSE = """
node.step((2000,)); node.wait(3600); node.step((0,)); node.wait(1780)
waits = 1
while not node.wait(%r):
    waits += 1
print(waits, node.state)
"""


@needs_firmware
@pytest.mark.parametrize("board", ["pico", "esp8266"])
def test_short_waits_add_up_in_a_boards_floats(tmp_path, board):
    install(tmp_path, with_habit(washer(board)[0], "running", pause=1800.0))
    for seconds in 0.01, 0.001:
        waits, state = run_firmware(tmp_path, READ + LONG_PAUSE % seconds, board).split()
        assert abs(int(waits) - 20 / seconds) <= 1 and state == "off"


@needs_gcc
@pytest.mark.parametrize("flags", [[], ["-O2", "-ffast-math", "-fno-sanitize=all"]])
def test_in_c_short_waits_add_up_and_a_bad_one_is_ignored(tmp_path, flags):
    node = Node(tmp_path, with_habit(washer()[0], "running", pause=1800.0), flags=flags)
    start = [("s", "", 2000), ("t", 1, 1e30), ("s", "", 0)]
    bad = [("t", 5, seconds) for seconds in (-1, math.nan, math.inf, -math.inf, 3e38)]
    for seconds in 0.01, 0.001:
        replies = node.run(*start, *bad, ("t", 10**7, seconds))
        assert replies.waits[3:-1].tolist() == [5] * 5 and not replies.changed[3:-1].any()
        assert abs(replies.waits[-1] + 1 - 1800 / seconds) <= 1
        assert names(replies.state[-2:]) == ["running", "off"]


@needs_micropython
def test_in_micropython_a_bad_wait_is_refused_and_changes_nothing(tmp_path):
    install(tmp_path, washer()[0])
    script = """
print(node.wait(9000), node.state)
node.step((2000,)); node.wait(299)
for seconds in -1, float("nan"), float("inf"), None, "1":
    try:
        print("accepted", node.wait(seconds))
    except (ValueError, TypeError):
        pass
print(node.wait(0.5), node.wait(0.5), node.state)
node.step((0,))
print(node.state, node.wait(1e30), node.state)
"""
    lines = run_unix(tmp_path, READ + script).splitlines()
    assert lines == ["False None", "False True running", "running True off"]


@needs_gcc
def test_in_c_the_state_goes_by_the_samples_until_the_first_wait_and_after_a_load(tmp_path):
    running, off = steps([2000] * 20), steps([0] * 20)
    orders = [("t", 1, 9000), ("w", "state"), ("r", "state"), *running]
    orders += [("t", 1, 300), *off, ("t", 1, 1)]
    replies = Node(tmp_path, washer()[0]).run(*orders)
    assert names(replies.state[:3]) == [None] * 3 and replies.changed[:23].sum() == 1
    assert set(names(replies.state[22:])) == {"running"}
    assert replies.changed[23:].tolist() == [1] * 21 + [0]


@needs_micropython
def test_a_program_that_never_waits_has_the_settled_state(tmp_path):
    tracker, x, _ = timed_pump(samples=600)
    install(tmp_path, tracker, x)
    script = "import json\nprint(json.dumps([(node.step(row), node.state) for row in rows()]))"
    expected = [[tracker.step(row), tracker.state] for row in x]
    assert json.loads(run_unix(tmp_path, READ + script)) == expected


@needs_gcc
def test_a_state_from_c_has_the_timing_and_can_be_exported_again(tmp_path):
    tracker, x, held = washer()
    Node(tmp_path, tracker).run(*steps(x[:50]), ("w", "state"))
    saved = Tracker.load(tmp_path / "state")
    assert saved.timing == tracker.timing
    assert in_c(tmp_path / "again", saved, x, held) == on_host(tracker, x, held)


@needs_micropython
def test_a_state_from_micropython_has_the_timing_and_can_be_exported_again(tmp_path):
    tracker, x, held = washer()
    script = READ + "node.track(list(rows())); node.save('state.bin'); node.load('state.bin')"
    for model, rows in pump(samples=50)[:2], (tracker, x[:50]):
        install(tmp_path, model, rows)
        run_unix(tmp_path, script)
        saved = Tracker.load(tmp_path / "state.bin")
        assert saved.timing == model.timing
    assert in_micropython(tmp_path, saved, x, held) == on_host(tracker, x, held)


# Twice: from the state that it is given, and from the one that it then saves.
PAUSE_AFTER_LOADING = """
for _ in range(2):
    node = None
    node = slayer_node.Tracker()
    node.load("state.bin"); node.save("state.bin")
    node.step((2000,)); node.wait(3600); run = node.state
    node.step((0,))
    print(run, 1 + [node.wait(1) for _ in range(1000)].index(True), node.state)
"""


def pause_after_loading(folder, exported, saved):
    install(folder, exported)
    saved.save(folder / "state.bin")
    first, second = run_unix(folder, READ + PAUSE_AFTER_LOADING).splitlines()
    assert first == second
    return first, Tracker.load(folder / "state.bin").timing


@needs_micropython
def test_the_patience_is_the_exports_whatever_the_state_has(tmp_path):
    exported, untimed = with_habit(washer()[0], "running", pause=77.0), washer()[0]
    untimed.timing = Timing()
    for saved in washer()[0], untimed:
        assert pause_after_loading(tmp_path, exported, saved) == ("running 77 off", exported.timing)
    install(tmp_path, untimed)
    run_unix(tmp_path, READ + "node.load('state.bin')")


@needs_micropython
def test_a_class_that_a_host_has_renamed_brings_its_patience(tmp_path):
    saved = with_habit(washer()[0], "running", pause=77.0)
    saved.rename_class("running", "wäscht 🌀")
    saved.rename_class("off", "running")
    told = pause_after_loading(tmp_path, washer()[0], saved)
    assert told == ("wäscht 🌀 77 running", saved.timing)


@needs_micropython
def test_a_class_that_a_host_has_put_in_anothers_slot_has_no_patience(tmp_path):
    saved = washer()[0]
    saved.delete_class("running")
    saved.label_now("heating", [[2000.0]] * 10)
    told = pause_after_loading(tmp_path, washer()[0], saved)
    assert told == ("heating 1 off", saved.timing)


@needs_micropython
def test_a_habit_with_nothing_set_is_saved_too(tmp_path):
    tracker = washer()[0]
    tracker.timing.habits["running"] = Habit()
    assert pause_after_loading(tmp_path, tracker, tracker) == ("running 1 off", tracker.timing)
