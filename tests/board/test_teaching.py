"""A blank node, and an exported one that forgets, as C and as MicroPython."""

import json
from ctypes import c_float

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.board import export
from slayer_edge.board.blank import blank_tracker
from slayer_edge.core.lessons import ENOUGH, NEEDS_MORE, NO_LESSON, TOO_ALIKE, forget
from tests.board.models import cli, install, plain, pump, shaker, timed_pump, washer
from tests.board.parts import needs_firmware, needs_gcc, needs_micropython
from tests.model.stream.machines import Machine, energy, temperature
from tools.c_runners.library import Library
from tools.c_runners.machines import Node, names, steps
from tools.firmware.running import run_firmware, run_unix

pytestmark = needs_gcc
NO_ROOM, UNTAUGHT = 4, 8
WATTS = {"off": (0, 0), "standby": (3, 0.2), "on": (1800, 25)}  # a level and a noise


def blank(channels=4, profile="pico", **options):
    return blank_tracker(plain(profile), [f"x{j}" for j in range(channels)], **options)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("blank"), blank())


@pytest.fixture
def node(built):
    built.call("init")
    return built


def taught(node, machine, rows=150):
    truth = machine.rounds(1, rows)
    node.teach(machine.read(truth), truth)
    return node


def shares(node, x, truth):
    """Sure and right, and sure and wrong."""
    labels, confidence, unknown = node.classify(x)
    sure = (confidence >= 0.9) & ~unknown
    return np.mean(sure & (labels == truth)), np.mean(sure & (labels != truth))


def drifting(machine, spreads=15):
    truth = machine.shifts(40, 200)
    way = np.linspace(0, spreads, len(truth))[:, None] * machine.direction()
    return machine.read(truth, way), truth


@pytest.mark.parametrize(("seed", "states", "unit"), [(0, 2, 1), (1, 3, 1e-12), (2, 5, 1e11)])
def test_states_that_are_taught_in_turn_are_followed_in_any_units(node, seed, states, unit):
    machine = Machine(seed, states=states)
    machine.unit, machine.zero = machine.unit * unit, machine.zero * unit
    right, wrong = shares(taught(node, machine), *drifting(machine))
    assert right > 0.95 and wrong < 0.005


def test_it_has_no_answer_until_it_is_taught(node):
    machine = Machine(0)
    assert node.track(machine.read(["idle"] * 3)) == [None] * 3
    assert node.call("status") == UNTAUGHT and node.call("lesson") == NO_LESSON
    assert node.track(machine.read(["idle"] * 2), ["slip"] * 2) == ["slip"] * 2
    assert node.track(machine.read(["idle"])) == [None] and node.call("label_number") == 0
    taught(node, machine)
    assert node.track(machine.read(["run"])) == ["run"]
    assert [node.text("class", c) for c in range(1, 6)] == [None, "idle", "run", "load", None]


def samples_until_enough(node, machine, name):
    for count, row in enumerate(machine.read([name] * 1000), 1):
        node.track([row], [name])
        if node.call("lesson") != NEEDS_MORE:
            return count


def test_smooth_noise_takes_a_longer_lesson_and_each_is_enough(node):
    counts = []
    for colour in 0.0, 0.9:
        node.call("forget", None)
        machine = Machine(3, colour=colour)
        counts.append(max(samples_until_enough(node, machine, name) for name in machine.names))
        assert node.call("lesson") == ENOUGH and node.text("alike") is None
        assert shares(node, *drifting(machine))[0] > 0.9
    assert 60 <= counts[0] < 90 and 180 < counts[1] < 400


def test_it_says_which_state_it_cannot_tell_another_from_and_is_then_not_sure(node):
    machine = Machine(4)
    machine.places["load"] = machine.places["idle"] + 0.3
    taught(node, machine)
    assert (node.call("lesson"), node.text("alike")) == (TOO_ALIKE, "idle")
    assert shares(node, *drifting(machine, 0))[1] < 0.02
    assert node.call("forget", b"load") and not node.call("forget", b"load")
    truth = np.repeat(["idle", "run"], 200)
    assert shares(node, machine.read(truth), truth)[0] > 0.95


def test_one_class_makes_an_alarm_that_does_not_follow_wear(node):
    machine = Machine(5, states=2)
    node.classify(machine.read(["idle"] * 200), "idle")
    assert node.classify(machine.read(["idle"] * 3000))[2].mean() < 0.005
    wear = np.linspace(0, 8, 20_000)[:, None] * np.eye(4)[1]
    assert node.classify(machine.read(["idle"] * len(wear), wear))[2][-1000:].mean() > 0.99


@pytest.mark.parametrize("at", range(7))
def test_a_wild_reading_at_the_start_of_a_lesson_does_no_harm(node, at):
    machine = Machine(6)
    truth = machine.rounds(1, 150)
    x = machine.read(truth)
    x[at::150, :2] = 1e9, -1e30
    node.teach(x, truth)
    assert shares(node, *drifting(machine))[0] > 0.95


def plug(truth, seed=0):
    """Watts, and three channels that never move."""
    level, noise = np.transpose([WATTS[name] for name in truth])
    watts = np.random.default_rng(seed).normal(level, noise).round(1)
    return np.c_[watts, np.zeros((len(truth), 3))]


@pytest.mark.parametrize("spike_at", [None, 0, 3, 30, 150])
def test_a_plug_that_reads_exactly_0_is_taught_in_the_least_time_despite_a_spike(node, spike_at):
    truth = np.repeat([*WATTS], 60)
    x = plug(truth)
    if spike_at is not None:
        x[spike_at, :2] = 1800
    node.teach(x, truth)
    truth = np.repeat([*WATTS] * 3, 200)
    assert shares(node, plug(truth, 1), truth)[0] > 0.97


def test_a_bounce_of_the_button_before_any_lesson_leaves_no_mark(node):
    machine = Machine(14, states=2, apart=60.0)
    node.classify(machine.read(["idle"] * 4), "idle")
    for name in "run", "idle":
        node.classify(machine.read([name] * 100), name)
    machine.places["fault"] = 0.75 * machine.places["idle"] + 0.25 * machine.places["run"]
    assert node.call("lesson") == ENOUGH
    assert node.classify(machine.read(["fault"] * 200))[2].mean() > 0.95


def test_a_spoilt_lesson_that_is_forgotten_does_not_spoil_the_next(node):
    machine = Machine(2, apart=40.0)
    taught(node, machine).classify(machine.read(["idle"] * 60), "load")  # switched too early
    node.call("forget", b"load")
    assert samples_until_enough(node, machine, "load") < 150 and node.call("lesson") == ENOUGH
    assert shares(node, *drifting(machine, 5))[0] > 0.95


def test_samples_with_no_label_do_not_finish_a_lesson_but_end_it(node):
    machine = Machine(15)
    node.classify(machine.read(["idle"] * 8), "idle")
    for count, lesson in (400, NEEDS_MORE), (700, NO_LESSON):
        node.classify(machine.read(["idle"] * count))
        assert node.call("lesson") == lesson


def test_an_alarm_wants_enough_for_its_slowest_channel(node):
    machine = Machine(16, channels=3, colour=0.0)
    x = np.c_[machine.read(["idle"] * 3000), Machine(17, 1, colour=0.98).read(["idle"] * 3000)]
    node.classify(x[:200], "idle")
    assert node.call("lesson") == NEEDS_MORE
    node.classify(x[200:400], "idle")
    assert node.call("lesson") == ENOUGH and node.classify(x[400:])[2].mean() < 0.005


def test_a_refused_sample_does_not_pass_for_a_finished_lesson(node):
    machine = Machine(18)
    taught(node, machine).track(machine.read(["idle"]), ["x" * 200])
    assert node.call("lesson") == NO_LESSON
    node.track([[np.nan] * 4], ["purge"])
    assert node.call("lesson") == NEEDS_MORE


def test_forgetting_another_class_leaves_the_state_standing(node):
    machine = Machine(19)
    taught(node, machine).classify(machine.read(["idle"] * 50))
    node.call("forget", b"load")
    assert node.text("state") == "idle" and node.call("label_number") == 0
    node.classify(machine.read(["idle"]))
    assert not node.call("state_changed")


def test_channels_that_lag_count_or_never_move_do_not_mislead_it(node):
    machine = Machine(7, channels=1)

    def read(truth):
        others = temperature(machine, truth), energy(machine, truth), np.full(len(truth), 3.3)
        return np.c_[machine.read(truth), *others]

    truth = np.r_[machine.rounds(1, 300), machine.shifts(30, 200)]
    x = read(truth)
    node.teach(x[:900], truth[:900])
    assert shares(node, x[900:], truth[900:])[0] > 0.95


def test_states_may_be_taught_in_any_order_even_sample_by_sample(node):
    machine = Machine(13, colour=0.0)
    truth = machine.rounds(100, 1)
    node.teach(machine.read(truth), truth)
    assert shares(node, *drifting(machine))[0] > 0.95


def test_a_second_round_still_counts_as_lessons_however_long_the_first_took(node):
    machine = Machine(14, states=6, colour=0.95)
    truth = machine.rounds(1, 500)
    node.teach(machine.read(truth), truth)
    node.classify(machine.read(["idle"] * 40))
    node.classify(machine.read(["idle"]), "idle")
    assert node.call("lesson") == ENOUGH


def test_a_flag_that_rises_within_each_run_is_no_running_total(node):
    truth = np.repeat(["idle", "run"] * 20, 50)
    x = Machine(15).read(["idle"] * len(truth))
    x[:, 0] = (truth == "run") & (np.arange(len(truth)) % 50 > 0)
    node.teach(x, truth)
    assert np.mean(node.classify(x)[0] == truth) > 0.95


@pytest.mark.parametrize("seed", range(8))
def test_a_step_in_a_steady_channel_that_tells_no_state_is_not_sure(node, seed):
    machine = Machine(seed)
    for place in machine.places.values():
        place[3] = 0
    taught(node, machine, rows=100).classify(machine.read(["run"] * 50))
    _, confidence, unknown = node.classify(machine.read(["run"] * 200, [0, 0, 0, 10]))
    assert np.mean((confidence >= 0.9) & ~unknown) < 0.05


def test_states_of_one_level_are_told_apart_by_how_restless_they_are(node):
    rng = np.random.default_rng(0)
    truth = np.repeat(["smooth", "rough"] * 6, 300)
    slow = Machine(0, colour=0.95).read(["idle"] * len(truth))
    x = np.where(truth[:, None] == "smooth", slow, rng.permuted(slow, axis=0))
    node.teach(x[:1200], truth[:1200])
    assert np.mean(node.classify(x[1200:])[0] == truth[1200:]) > 0.85


def test_quiet_states_are_told_apart_beside_a_loud_one(tmp_path):
    watts = {"off": 0.3, "standby": 1.5, "pump": 40.0, "heater": 2000.0}
    truth = np.repeat([*watts] * 3, 150)
    noise = np.random.default_rng(0).lognormal(0, 0.15, len(truth))
    x = (np.array([watts[name] for name in truth]) * noise)[:, None]
    node = Library(tmp_path, blank(1))
    node.teach(x[:600], truth[:600])
    assert np.mean(node.classify(x[600:])[0] == truth[600:]) > 0.95


def test_a_state_can_be_added_days_later_and_after_a_restart(node):
    machine = Machine(8)
    for name in machine.names:
        node.classify(machine.read([name] * 300))  # before anyone has named it
        node.classify(machine.read([name] * 150), name)
        node.classify(machine.read(["idle"] * 3000))
        record = node.record()
        node.call("init")
        assert node.load(record) == 0
    assert shares(node, *drifting(machine))[0] > 0.95
    node.classify(machine.read(["idle"]), "idle")
    assert node.call("lesson") == NO_LESSON


def test_a_class_too_many_is_refused_and_the_rest_go_on(tmp_path):
    node, machine = Library(tmp_path, blank(profile="uno", channels=2)), Machine(9, 2, states=6)
    taught(node, machine)
    assert node.call("status") == NO_ROOM and node.call("lesson") == NO_LESSON
    assert set(node.track(machine.read(["idle"] * 50))[10:]) == {"idle"}


def test_more_classes_than_directions_are_told_apart_by_their_channels(tmp_path):
    node, machine = Library(tmp_path, blank(12, "cortex-m4f")), Machine(0, 12)
    machine.names = [f"valve {c}" for c in range(12)]
    machine.places = dict(zip(machine.names, 12 * np.eye(12), strict=True))
    right, wrong = shares(taught(node, machine), *drifting(machine, 0))
    assert right > 0.92 and wrong < 0.005


def test_the_host_opens_what_it_was_taught_and_exports_that(node, tmp_path):
    machine = Machine(10)
    (tmp_path / "empty").write_bytes(node.state())
    assert not Tracker.load(tmp_path / "empty").calibrated
    (tmp_path / "unit").write_bytes(taught(node, machine).state())  # in the middle of a lesson
    x, truth = drifting(machine)
    assert Tracker.load(tmp_path / "unit").track(x[:1000]).tolist() == node.track(x[:1000])
    assert "load" in cli("inspect", tmp_path / "unit").output
    again = export.load_for_board(tmp_path / "unit", None, print, "c")
    assert shares(Library(tmp_path, again), x, truth)[0] > 0.95
    assert "SLAYER_CLASS_LOAD = 3" in (tmp_path / "slayer_node.h").read_text()


def test_no_order_of_lessons_and_readings_leaves_its_memory_or_its_numbers(tmp_path):
    rng, orders = np.random.default_rng(0), []
    for _ in range(400):
        name = str(rng.choice([*"abcdefg", "", "", ""]))
        scale = 10.0 ** rng.choice([-30, -14, 0, 0, 0, 0, 14, 29], 3) * (rng.random(3) < 0.8)
        rows = scale * (rng.normal(size=3) + rng.normal(size=(rng.integers(1, 80), 3)) / 9)
        orders += steps(rows.clip(-9e29, 9e29), [name] * len(rows))
        orders += [(rng.choice([*"fllwr"]), name)] if name else [("f", "")] * (rng.random() < 0.2)
    orders = [("w", "s")] + [(o[0], "s") if o[0] in "wr" else o for o in orders]
    for i, tracker in enumerate([blank(3, classes=3), pump("pico")[0]]):
        replies = Node(tmp_path / str(i), tracker).run(*orders)  # under the sanitizers
        assert np.all((replies.confidence >= 0) & (replies.confidence <= 1.001))
        assert np.isfinite(replies.distance).all() and len(set(names(replies.label))) > 5
        Tracker.load(tmp_path / str(i) / "s")


def test_windows_are_taught_too(tmp_path):
    _, x = shaker(64, windows=200)
    node = Library(tmp_path, blank(2, window=64))
    rows, truth = x.reshape(200, 64, 2), np.array(["slow", "fast"] * 100)
    for name in "slow", "fast":
        lesson = rows[:120][truth[:120] == name].reshape(-1, 2)
        for part in lesson[:1], lesson[1:64]:  # the first window is still open, and then full
            node.classify(part, name)
            assert node.call("lesson") == NEEDS_MORE
        node.classify(lesson[64:], name)
    tilted = rows[120:].reshape(-1, 2) + np.array([0, 1.0])
    labels, _, unknown = (column[63::64] for column in node.classify(tilted))
    assert np.all(labels == truth[120:]) and not unknown.any()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("exported"), timed_pump("pico")[0])


def weaker_unit():
    """Its lessons, last class first, and then its readings."""
    _, x, truth = pump("pico", 6000, drift=1.0)
    order = np.concatenate(
        [np.flatnonzero(truth == c)[:100] for c in ("blocked", "pumping", "idle")]
    )
    return x[order] / 2, truth[order], x / 2, truth


def test_an_exported_node_that_forgets_suits_a_unit_with_half_the_gain(exported):
    exported.call("init")
    numbered = [exported.text("class", c) for c in range(5)]
    *lessons, x, truth = weaker_unit()
    assert exported.call("forget", None) and exported.track(x[:1]) == [None]
    exported.teach(*lessons)
    assert exported.call("lesson") == ENOUGH
    right, wrong = shares(exported, x, truth)
    assert right > 0.95 and wrong < 0.005
    assert [exported.text("class", c) for c in range(5)] == numbered


def test_one_class_is_forgotten_and_taught_again_and_no_other_name_takes_its_number(exported):
    exported.call("init")
    _, x, truth = pump("pico", 3000, drift=0.0)
    number = [exported.text("class", c) for c in range(5)].index("blocked")
    assert exported.call("forget", b"blocked") and not exported.call("forget", b"typo")
    assert exported.classify(x[truth == "blocked"][:100])[2].mean() > 0.9
    exported.classify(x[truth == "blocked"][:100] * 2, "flood")
    assert exported.text("class", number) is None
    exported.classify(x[truth == "blocked"][:100], "blocked")
    assert exported.text("class", number) == "blocked" and shares(exported, x, truth)[0] > 0.95


def test_an_appliances_ranges_are_still_ranges_after_lessons(tmp_path):
    node, rng = Library(tmp_path, washer("pico")[0]), np.random.default_rng(0)
    watts = np.repeat([0, 2, 120, 500, 2000], 20)[:, None]
    truth = np.where(watts[:, 0] > 2, "running", "off")
    off = np.zeros((60, 1))
    for forgotten, run in (b"off", []), (None, [2000]), (None, [2000, 150, 2, 120, 500]):
        node.call("forget", forgotten)
        node.classify(off, "off")
        node.classify(rng.normal(np.repeat(run, 60), 1)[:, None], "running")
        assert node.call("lesson") == ENOUGH and shares(node, watts, truth) == (1, 0)


def test_no_group_names_itself_with_a_name_that_was_forgotten():
    machine = Machine(20, apart=20.0)
    tracker = Tracker(plain("pico")).fit(machine.read(np.repeat(["idle", "run"], 150)))
    forget(tracker.model.records, 1)
    tracker.track(machine.read(["load"] * 400))
    assert tracker.classes == ["cluster-2"]


SCRIPT = """
import json, slayer_node
node, said = slayer_node.Tracker(), []
with open("rows") as rows:
    for line in rows:
        row, label = json.loads(line)
        if row is None:
            node.forget(label)
            node.save("state.bin")
            node = slayer_node.Tracker()
            node.load("state.bin")
        else:
            print(node.step(row, label), node.state, node.confidence > 0, node.lesson, node.alike)
node.save("state.bin")
"""


def in_both(folder, library, tracker, mpy, rows):
    """What C says of each row, after the files for MicroPython. No row is a `forget`."""
    for name, data in export.modules(tracker, mpy).items():
        (folder / name).write_bytes(data)
    said = []
    with open(folder / "rows", "w") as file:
        for row, label in rows:
            print(json.dumps([row and np.float32(row).tolist(), label]), file=file)
            if row is None:
                library.call("forget", label and label.encode())
            else:
                (answer,) = library.track([row], [label])
                lesson = (None, "needs_more", "enough", "alike")[library.call("lesson")]
                state, has_confidence = (
                    library.text("state"),
                    library.call("confidence", gives=c_float) > 0,
                )
                said.append(f"{answer} {state} {has_confidence} {lesson} {library.text('alike')}")
    return said


def a_day(machine):
    truth = np.r_[machine.rounds(1, 90), ["idle"] * 100]
    labels = [*truth[:-100], *["twin"] * 100]
    lessons = list(zip(machine.read(truth).tolist(), map(str, labels), strict=True))
    rest = [(row, None) for row in drifting(machine)[0][:600].tolist()]
    return [*lessons[:5], *rest[:3], *lessons[-70:], (None, None), *lessons, (None, "twin"), *rest]


@needs_micropython
def test_micropython_agrees_with_c(node, tmp_path):
    said = in_both(tmp_path, node, blank(), False, a_day(Machine(11)))
    assert run_unix(tmp_path, SCRIPT).splitlines() == said and "twin twin True alike idle" in said
    assert Tracker.load(tmp_path / "state.bin").classes == ["idle", "run", "load"]


@needs_micropython
def test_the_loop_in_the_docs_teaches_windows_in_micropython(tmp_path):
    install(tmp_path, blank(1, window=4), mpy=False)
    script = """
import random, slayer_node
random.seed(0)
node = slayer_node.Tracker()
for level, name in enumerate(["idle", "run"]):
    node.step([10 * level + random.random()], name)
    while node.lesson == "needs_more":
        node.step([10 * level + random.random()], name)
    print(node.lesson, *node.classes)
"""
    assert run_unix(tmp_path, script).splitlines() == ["enough idle", "enough idle run"]


@needs_firmware
def test_a_picos_firmware_agrees_with_c(node, tmp_path):
    said = in_both(tmp_path, node, blank(), True, a_day(Machine(12)))
    assert run_firmware(tmp_path, SCRIPT).splitlines() == said


@needs_micropython
def test_micropython_forgets_as_c_does(exported, tmp_path):
    exported.call("init")
    lessons, labels, x, _ = weaker_unit()
    rows = [(None, None), *zip(lessons.tolist(), labels.tolist(), strict=True)]
    rows += [(row, None) for row in x[:500].tolist()]
    said = in_both(tmp_path, exported, timed_pump("pico")[0], False, rows)
    assert run_unix(tmp_path, SCRIPT).splitlines() == said


def test_the_example_teaches_no_more_states_than_were_asked_for():
    assert b"STATES = ('idle',)" in export.example(blank(classes=1))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("", "Give --state"),
        ("--blank", "--columns x,y,z"),
        ("--blank --columns x,x", "same name"),
        ("--blank --columns x --profile laptop", "not a board"),
        ("--blank --columns x --profile esp8266", "--target c"),
        ("--blank --columns x --classes 16", "fewer --classes"),
        ("--blank --columns x,y,z --window 256 --profile uno", "a shorter --window"),
    ],
)
def test_a_blank_export_that_cannot_work_is_refused_with_the_fix(tmp_path, options, complaint):
    result = cli("export", "--out", tmp_path / "out", *options.split())
    assert result.exit_code and complaint in result.output and not (tmp_path / "out").exists()
