"""A step is not drift: it is not sure, it is not learned, and it is forgotten when it ends."""

import numpy as np
import pytest

from slayer_edge import Tracker
from tests import streams
from tests.model.stream.machines import Machine, assorted, lagged


def sure(answers):
    return (answers.confidence >= 0.9) & ~answers.unknown


def sure_and_right(answers, truth):
    return np.mean(sure(answers) & (answers.labels == truth))


def sure_and_wrong(answers, truth):
    return np.mean(sure(answers) & (answers.labels != truth))


class Plug:
    """Its noise grows with its power, so a quiet class is far finer than its room in the view."""

    def __init__(self, **watts):
        self.rng, self.watts = np.random.default_rng(0), watts

    def rounds(self, count, rows=100):
        return np.repeat([*self.watts] * count, rows)

    def read(self, truth):
        watts = np.array([self.watts.get(name, name) for name in truth], float)
        return self.rng.normal(watts, 0.015 * watts).round(1)[:, None]


@pytest.mark.parametrize("watts", [6, 40, 500, 1600])
def test_a_part_load_is_never_sure_and_leaves_no_trace(watts):
    plug = Plug(standby=4, heating=2000)
    tracker = Tracker().fit(plug.read(shown := plug.rounds(1, 200)), shown)
    tracker.track(plug.read(plug.rounds(3)))
    answers = tracker.classify(plug.read([watts] * 5000))
    assert not sure(answers).any() and answers.unknown[50:].all()
    assert streams.kinds(answers.events) == ["new_group"]
    assert [known.recent.item() for known in tracker.summary()] == pytest.approx([4, 2000], 0.02)
    tracker.track(plug.read(plug.rounds(3)))
    assert sure_and_right(tracker.classify(plug.read(truth := plug.rounds(3))), truth) > 0.98


def test_a_state_that_is_nearest_to_another_class_is_never_told_as_that_class():
    plug = Plug(standby=4, heating=2000)
    tracker = Tracker().fit(plug.read(shown := plug.rounds(1, 200)), shown)
    events = tracker.classify(plug.read(["heating"] * 200 + [500] * 500)).events
    assert [e["to"] for e in events if e["event"] == "state_changed"] == ["heating", None]


@pytest.mark.parametrize("seed", range(4))
def test_ten_noises_in_any_one_channel_are_not_sure(seed):
    machine = Machine(seed, channels=4, states=2, apart=150, colour=0.3 * seed)
    for channel in np.eye(4):
        tracker = machine.calibrated(300)
        tracker.track(machine.read(machine.rounds(2, 150)))
        assert not sure(tracker.classify(machine.read(["run"] * 1500, 10 * channel)))[10:].any()


def test_a_class_that_was_long_absent_has_no_room_if_nothing_drifted():
    machine = Machine(0, states=3, apart=100)
    tracker = machine.calibrated(300)
    tracker.track(machine.read(np.repeat(["idle", "run"] * 500, 200)))
    answers = tracker.classify(machine.read(["load"] * 500, [0, 10, 0, 0]))
    assert not sure(answers)[10:].any()


@pytest.mark.parametrize("drift", [0, 15])
def test_a_class_comes_back_after_a_long_absence(drift):
    machine = Machine(1, channels=3, states=3, apart=6, colour=0)
    tracker, offset = machine.calibrated(300), drift * machine.direction()
    truth = np.repeat(["idle", "run"] * 1500, 150)
    tracker.track(machine.read(truth, np.outer(np.linspace(0, 1, len(truth)), offset)))
    answers = tracker.classify(machine.read(truth := machine.rounds(4, 150), offset))
    assert sure_and_right(answers, truth) > 0.95


@pytest.mark.parametrize("apart", [8, 12, 40])
def test_a_state_midway_between_two_is_never_sure(apart):
    for machine in assorted(states=2, apart=apart, colour=0):
        tracker = machine.calibrated(300)
        half = (machine.places["run"] - machine.places["idle"]) / 2
        for _ in range(5):
            tracker.track(machine.read(machine.rounds(3, 200)))
            assert not sure(tracker.classify(machine.read(["idle"] * 500, half)))[15:].any()


@pytest.mark.parametrize("fault", ["sag", "probe"])
def test_a_sagging_battery_and_a_probe_that_falls_off_are_seldom_sure_and_wrong(fault):
    for seed in 0, 1, 2, 3, 5, 6, 7:  # in machine 4, a state would read within 4 spreads of another
        machine = Machine(seed, channels=3, apart=8, colour=0)
        tracker, truth = machine.calibrated(300), machine.shifts(30, 150)
        x = machine.read(truth)
        if fault == "sag":
            x *= np.linspace(1, 0.7, len(x))[:, None]
        else:
            x[:, 0] = machine.read(["idle"] * len(x))[:, 0]
        assert sure_and_wrong(tracker.classify(x), truth) < 0.03


@pytest.mark.parametrize("sag", [0, 4])
def test_mains_voltage_does_not_blur_off_and_standby(sag):
    plug = Plug(off=0, standby=3, washing=180, heating=1900)
    for _ in range(5):
        watts = plug.read(truth := np.r_[plug.rounds(1, 200), plug.rounds(3)])
        x = np.c_[watts, plug.rng.normal(230 - sag * watts / 1900, 1).round(1)]
        answers = Tracker().fit(x[:800], truth[:800]).classify(x[800:])
        assert sure_and_right(answers, truth[800:]) > 0.98


def test_a_machine_that_takes_a_while_to_settle_changes_state_once_and_asks_for_nothing():
    machine = Machine(0, channels=2, states=2, apart=150, colour=0)
    truth = machine.rounds(21, 300)
    x = machine.read(truth) + machine.unit * (lagged(path := machine.path(truth), 8) - path)
    answers = Tracker().fit(x[:600], truth[:600]).classify(x[600:])
    assert [event.get("to") for event in answers.events[1:]] == ["idle", "run"] * 20
    assert answers.unknown.mean() < 0.05


def test_one_class_alarms_on_a_small_lasting_step_but_not_as_the_room_warms():
    rng, count = np.random.default_rng(0), 6000
    air = 20 + 2 * np.sin(np.arange(count) / 2000) + rng.normal(0, 0.01, count)
    x = np.c_[rng.normal(size=(count, 3)), air]
    x[5000:, 1] += 3
    unknown = Tracker().fit(x[:400], ["healthy"] * 400).classify(x[400:]).unknown
    assert unknown[:4600].mean() < 0.002 and unknown[4620:].mean() > 0.98


def teach(tracker, how, name, rows):
    if how == "stream":
        tracker.track(rows, [name] * len(rows))
    else:
        tracker.track(rows)
        tracker.label_now(name)


@pytest.mark.parametrize("how", ["stream", "label"])
@pytest.mark.parametrize("seed", range(3))
def test_labels_teach_a_state_five_spreads_away_in_a_channel_of_no_use_so_far(how, seed):
    machine = Machine(seed, channels=6, colour=0)
    machine.places = dict(zip(machine.names, 8 * np.eye(6), strict=False))
    tracker = machine.calibrated(300)
    tracker.track(machine.read(machine.shifts(20, 150)))
    machine.places["purge"] = machine.places["run"] + [0, 0, 0, 0, 5, 0]
    machine.names = [*machine.names, "purge"]
    teach(tracker, how, "purge", machine.read(["purge"] * 100))
    answers = tracker.classify(machine.read(truth := machine.shifts(40, 100)))
    assert np.mean(answers.labels == truth) > 0.98


@pytest.mark.parametrize("how", ["stream", "label"])
@pytest.mark.parametrize("gain", [0.3, 0.6, 0.9, 1.5])
def test_labels_teach_a_sensor_with_another_gain(how, gain):
    machine = Machine(2, channels=3, apart=8, colour=0)
    tracker = machine.calibrated(300)
    for name in machine.names:
        teach(tracker, how, name, gain * machine.read([name] * 200))
    answers = tracker.classify(gain * machine.read(truth := machine.shifts(40, 150)))
    assert np.mean(answers.labels == truth) > 0.98 and sure_and_right(answers, truth) > 0.8


def test_labels_on_the_tail_of_one_class_do_not_take_its_quiet_neighbours_only_cluster():
    rng = np.random.default_rng(0)
    shown = np.repeat(["off", "on"], 300)
    tracker = Tracker().fit(
        rng.normal(np.repeat([0, 5], 300), np.repeat([0.2, 2], 300))[:, None], shown
    )
    for _ in range(6):
        tracker.track(rng.normal(0, 0.2, (20, 1)), [None] * 19 + ["on"])
    assert set(tracker.track(rng.normal(0, 0.2, (100, 1)))[10:]) == {"off"}


@pytest.mark.parametrize("between", [[], ["standby"] * 1000], ids=["louder", "old"])
def test_two_strangers_that_happen_to_stand_as_two_classes_do_are_no_jump(between):
    """The first is too loud to be standby, or else standby has been seen since."""
    plug = Plug(standby=4, washing=200)
    tracker = Tracker().fit(plug.read(shown := plug.rounds(1, 200)), shown)
    first = plug.read(["standby"] * 300) + 1930 if between else plug.read([1934] * 300)
    x = np.vstack([first, plug.read(between).reshape(-1, 1), plug.read(["washing"] * 300) + 1930])
    assert "jump" not in streams.kinds(tracker.classify(x).events)


def test_short_runs_that_are_off_their_level_are_unknown_and_never_pass_for_the_state_before():
    plug = Plug(standby=4, heating=2000)
    tracker = Tracker().fit(plug.read(shown := plug.rounds(1, 200)), shown)
    answers = tracker.classify(plug.read((["standby"] * 60 + [1500] * 30) * 5))
    states = [event["to"] for event in answers.events if event["event"] == "state_changed"]
    assert states == ["standby", None] * 5
    assert answers.unknown.reshape(5, 90)[:, 60:].mean() > 0.6


def test_a_slight_step_in_the_mains_is_not_sure_but_raises_nothing():
    plug = Plug(standby=4, heating=2000)
    truth = np.r_[plug.rounds(1, 300), plug.rounds(4, 400)]
    volts = plug.rng.normal(231 + 4 * (np.arange(len(truth)) >= 1100), 0.4)
    x = np.c_[plug.read(truth), volts]
    answers = Tracker().fit(x[:600], truth[:600]).classify(x[600:])
    assert not sure(answers)[510:800].any() and sure(answers)[1200:].mean() > 0.95
    assert not answers.unknown.any() and not streams.kinds(answers.events)


def test_one_class_allows_for_what_a_short_calibration_of_smooth_noise_cannot_show():
    shares = []
    for seed in range(20):
        machine = Machine(seed, colour=0.8)
        tracker = Tracker().fit(machine.read(["idle"] * 60), ["idle"] * 60)
        shares.append(tracker.classify(machine.read(["idle"] * 2000)).unknown.mean())
    assert np.mean(shares) < 0.01
