"""What calibration chooses to look at, on machines that stay in one state for a while."""

import numpy as np
import pytest

from slayer_edge import Tracker
from tests.model.stream import machines
from tests.model.stream.machines import Machine, Score, assorted, lagged, play


@pytest.mark.parametrize("rounds", [1, 2])
@pytest.mark.parametrize("rows", [60, 240])
def test_a_machine_is_followed_as_it_drifts_however_long_calibration_was(rows, rounds):
    for machine in assorted():
        tracker = machine.calibrated(rows, rounds)
        truth = machine.shifts(60, 200)
        drift = np.outer(np.linspace(0, 12, len(truth)), machine.direction())
        assert play(tracker, machine, truth, drift).right > 0.97


@pytest.mark.parametrize(
    "channel", [machines.temperature, machines.energy, machines.radio, machines.air]
)
def test_a_misleading_channel_is_no_worse_than_leaving_it_out(channel):
    for machine in assorted():
        shown = machine.rounds(2, 100)
        truth, n = np.r_[shown, machine.shifts(20, 400)], len(shown)
        good = machine.read(truth)
        by_hand, with_it = (
            Score(Tracker().fit(x[:n], shown).classify(x[n:]), truth[n:])
            for x in (good, np.c_[good, channel(machine, truth)])
        )
        assert with_it.right > by_hand.right - 0.02


def test_it_says_why_a_channel_is_not_relied_on():
    machine = Machine(0, channels=1)
    truth = machine.rounds(1, 120)
    others = machines.temperature(machine, truth), machines.energy(machine, truth), np.zeros(360)
    tracker = Tracker().fit(np.column_stack([machine.read(truth), *others]), truth)
    good, temperature, energy, constant = tracker.uses().values()
    assert good.weight == pytest.approx(1)
    assert "lags" in temperature.why_not
    assert "total" in energy.why_not
    assert "did not change" in constant.why_not


@pytest.mark.parametrize(("width", "rows"), [(32, 12), (96, 12), (96, 30)])
def test_a_wide_correlated_array_works_from_few_rows(width, rows):
    machine = Machine(width + rows)
    shown = machine.rounds(1, rows)
    truth, n = np.r_[shown, machine.shifts(15, 200)], len(shown)
    x = machine.read(truth) / machine.unit @ machine.rng.normal(size=(4, width))
    x += machine.rng.normal(0, 0.5, x.shape)
    assert Score(Tracker().fit(x[:n], shown).classify(x[n:]), truth[n:]).right > 0.95


def test_a_constant_channel_is_watched_and_labels_bring_it_into_use():
    for machine in assorted():
        shown = machine.rounds(1, 100)
        tracker = Tracker().fit(np.c_[machine.read(shown), np.zeros(len(shown))], shown)
        leaking = np.c_[machine.read(["idle"] * 200), np.full(200, 500)]
        assert tracker.classify(leaking[:100]).unknown.all()
        tracker.track(leaking[100:], ["leak"] * 100)
        truth = np.repeat(["idle", "leak", "run", "leak", "idle"], 200)
        leaks = truth == "leak"
        x = np.c_[machine.read(np.where(leaks, "idle", truth)), 500 * leaks]
        assert Score(tracker.classify(x), truth).right > 0.97


@pytest.mark.parametrize("lag", [5, 60])
def test_slow_changes_of_state_are_not_learned(lag):
    for machine in assorted():
        tracker = machine.calibrated()
        truth = machine.shifts(30, 500)
        play(tracker, machine, truth, lagged(machine.path(truth), lag) - machine.path(truth))
        assert play(tracker, machine, machine.rounds(1, 200)).right > 0.97


@pytest.mark.parametrize("apart", [1, 2, 3])
def test_classes_that_overlap_are_seldom_sure_and_wrong(apart):
    for machine in assorted(apart=apart):
        assert play(machine.calibrated(), machine, machine.shifts(60, 100)).sure_and_wrong < 0.02
