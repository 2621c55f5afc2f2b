"""Calibration with times, and the state by the clock."""

from itertools import pairwise

import numpy as np
import pytest

from slayer_edge import SlayerError, Tracker
from slayer_edge.core.patience import AGE
from slayer_edge.model.timing import Habit, Timing, Watch
from slayer_edge.sources.virtual import VirtualSensor
from tests.appliances import KINDS, history, labels


def taught(kind, runs=3, **options):
    times, watts, spans = history(kind, runs, **options)
    return Tracker().fit(watts, labels(times, spans), times)


def told_runs(tracker, times, x):
    watch, changes = Watch(tracker.timing), []
    for label, end, held in zip(tracker.track(x), times[1:], np.diff(times), strict=False):
        if watch.hold(label, held) >= 0:
            changes.append((end - watch.values[AGE], watch.state))
    pairs = pairwise(changes)
    return np.array([(a, b) for (a, state), (b, _) in pairs if state == "running"])


@pytest.mark.parametrize("heartbeat", [None, 300])
@pytest.mark.parametrize("runs", [1, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_each_run_is_told_once_with_its_own_times(kind, runs, heartbeat):
    tracker = taught(kind, runs, heartbeat=heartbeat)
    times, watts, spans = history(kind, 20, seed=1, heartbeat=heartbeat)
    assert told_runs(tracker, times, watts) == pytest.approx(spans, abs=5)


@pytest.mark.parametrize("scale", [0.001, -1, 1000])
def test_units_and_a_reversed_clamp_change_nothing(scale):
    times, watts, spans = history("washer", 3)
    tracker = Tracker().fit(scale * watts, labels(times, spans), times)
    times, watts, spans = history("washer", 5, seed=1)
    assert told_runs(tracker, times, scale * watts) == pytest.approx(spans)


def test_a_plugs_other_channels_are_left_out():
    def beside(times, watts):
        volts = np.random.default_rng(0).normal(230, 2, len(watts))
        return np.c_[volts, watts, np.cumsum(watts * np.diff(times, append=times[-1]))]

    times, watts, spans = history("washer", 3)
    tracker = Tracker().fit(beside(times, watts), labels(times, spans), times)
    times, watts, spans = history("washer", 5, seed=1)
    assert tracker.timing.level_channel == 1
    assert told_runs(tracker, times, beside(times, watts)) == pytest.approx(spans)


def test_one_row_that_holds_is_enough_for_off():
    times = np.r_[0, 30_000 + 5 * np.arange(60)]
    watts = np.r_[0, np.random.default_rng(0).normal(2000, 30, 60)]
    tracker = Tracker().fit(watts, ["off"] + ["running"] * 60, times)
    answers = tracker.classify([0, 2010, 1, 1900])
    assert answers.labels.tolist() == ["off", "running", "off", "running"]
    assert answers.confidence.min() > 0.9 and not answers.unknown.any()


def test_the_longest_pause_and_shortest_run_are_measured_inside_loose_labels():
    times, watts, spans = history("washer", 3)
    habit = (
        Tracker()
        .fit(watts, labels(times, spans + np.array([-1, 950])), times)
        .timing.habit("running")
    )
    assert habit.shortest_run == np.diff(spans).min()
    assert 210 <= habit.longest_pause <= 310 and habit.pause == 2 * habit.longest_pause


def test_a_run_that_the_file_cuts_short_is_not_the_shortest():
    times, watts, spans = history("washer", 3)
    rows = times <= spans[2, 0]
    tracker = Tracker().fit(watts[rows], labels(times, spans)[rows], times[rows])
    assert tracker.timing.habit("running").shortest_run == np.diff(spans[:2]).min()


def test_a_reading_far_above_any_run_is_unknown_and_still_running():
    answers = taught("washer").classify([2100, 7000])
    assert answers.unknown.tolist() == [False, True] and set(answers.labels) == {"running"}


def test_labels_on_pauses_do_not_spoil_an_appliance():
    tracker, (times, watts, spans) = taught("washer"), history("washer", 20, seed=1)
    before = tracker.predict(np.arange(3000))
    tracker.track(watts, labels(times, spans))
    assert np.array_equal(tracker.predict(np.arange(3000)), before)


@pytest.mark.parametrize(("name", "watts"), [("jam", 7000), ("running", 7000), ("spin", 900)])
def test_a_level_can_be_named_and_the_ranges_stay(name, watts):
    tracker = taught("washer")
    tracker.label_now(name, [watts] * 5)
    answers = tracker.classify([0, 3, 100, 2000, watts])
    assert answers.labels.tolist() == ["off", "off", "running", "running", name]
    assert not answers.unknown.any()


def test_a_machine_read_by_the_clock_keeps_its_tracker():
    x, y = VirtualSensor().take(600)
    plain, timed = Tracker().fit(x, y), Tracker().fit(x, y, np.arange(600))
    later = VirtualSensor().take(20_000)[0]
    assert timed.follows_drift and np.array_equal(timed.track(later), plain.track(later))
    assert timed.timing.silence == 3


def test_a_state_that_was_held_once_has_no_patience():
    x = np.random.default_rng(0).normal(np.repeat([0, 4], 1800), 0.05)
    timing = Tracker().fit(x, np.repeat(["off", "on"], 1800), np.arange(3600)).timing
    assert (timing.habit("on").pause, timing.habit("on").least) == (0, 0)


def test_pauses_are_taken_out_of_a_tracked_machines_run():
    on = np.tile(np.repeat([0, 1, 0, 1], [400, 200, 60, 200]), 2)
    x = np.random.default_rng(0).normal(np.outer(on, [4, 300]), [0.05, 3])
    y = np.tile(np.repeat(["off", "on"], [400, 460]), 2)
    tracker = Tracker().fit(x, y, np.arange(len(x)))
    assert tracker.follows_drift and tracker.timing.habit("on").longest_pause == 60
    assert np.array_equal(tracker.predict(x) == "on", on)


@pytest.mark.parametrize("heartbeat", [None, 300])
def test_silence_is_never_shorter_than_the_longest_gap(heartbeat):
    longest = np.diff(history("kettle", 3, heartbeat=heartbeat)[0]).max()
    silence = taught("kettle", heartbeat=heartbeat).timing.silence
    assert silence == (3 if heartbeat else 8) * longest


def test_timing_is_saved_and_follows_a_class():
    tracker = taught("kettle")
    habit = tracker.timing.habit("running")
    tracker.rename_class("running", "boiling")
    loaded = Tracker.from_bytes(tracker.to_bytes())
    assert loaded.timing == tracker.timing and loaded.timing.habit("boiling") == habit


def test_wait_makes_the_state_go_by_the_clock():
    tracker, states = taught("washer"), []
    for watts, seconds in (0, 9000), (2000, 60), (0, 9000), (2000, 600), (0, 200), (0, 9000):
        tracker.step([watts])
        tracker.wait(seconds)
        states.append(tracker.state)
    assert states == ["off", "off", "off", "running", "running", "off"]


def states_after(*steps):
    habits = {"off": Habit(10, rests=True), "run": Habit(600, 100), "jam": Habit()}
    watch = Watch(Timing(habits=habits))
    return [watch.state for shown, seconds in steps if watch.hold(shown, seconds) >= 0]


def test_patience_for_a_pause_hides_no_other_state():
    assert states_after(("run", 900), ("off", 500), ("run", 5), ("jam", 1)) == ["run", "jam"]


def test_blips_never_add_up_to_a_run_but_short_bursts_do():
    assert states_after(("off", 9), *[("run", 10), ("off", 300)] * 100) == ["off"]
    assert states_after(("off", 9), *[("run", 30), ("off", 60)] * 4) == ["off", "run"]


@pytest.mark.parametrize("times", [[0, 1], [0, 1, float("nan"), 3], list("abcd")])
def test_bad_times_are_refused(times):
    with pytest.raises(SlayerError, match=r"(?i)time"):
        Tracker().fit([0, 0, 9, 9], list("aabb"), times)


def test_datetimes_are_times_too():
    times, watts, spans = history("kettle", 3)
    tracker = Tracker().fit(watts, labels(times, spans), times.astype("datetime64[s]"))
    assert tracker.timing == taught("kettle").timing
