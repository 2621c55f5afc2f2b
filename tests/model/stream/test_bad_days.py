"""Faults, wear and careless labels must leave a model that still works."""

import numpy as np
import pytest

from slayer_edge import Tracker
from tests.model.stream.machines import Machine, assorted, play


def switched_off(machine, x):
    return machine.unit * machine.rng.normal(0, 0.1, x.shape)


def loose_wire(machine, x):
    x[:, 0] += machine.unit[0] * machine.rng.normal(0, 25, len(x))
    return x


def assert_recovers(tracker, machine, offset=0.0):
    """It has two rounds of the states in which to do so."""
    tracker.track(machine.read(machine.rounds(2, 200), offset))
    assert play(tracker, machine, machine.rounds(2, 200), offset).right > 0.97


@pytest.mark.parametrize("drift", [0, 12])
@pytest.mark.parametrize("fault", [switched_off, loose_wire])
def test_it_finds_its_way_back_when_a_fault_ends(fault, drift):
    for machine in assorted():
        tracker, offset = machine.calibrated(), drift * machine.direction()
        truth = machine.shifts(80, 200)
        tracker.track(machine.read(truth, np.outer(np.linspace(0, 1, len(truth)), offset)))
        tracker.track(fault(machine, machine.read(machine.shifts(15, 200), offset)))
        assert_recovers(tracker, machine, offset)


def test_days_in_one_state_lose_no_other():
    for machine in assorted():
        tracker = machine.calibrated()
        tracker.track(machine.read(["run"] * 30_000))
        assert play(tracker, machine, machine.rounds(1, 200)).right > 0.97


def test_wear_is_read_though_other_states_come_in_between():
    for machine in assorted(channels=3, states=3):
        tracker = machine.calibrated()
        truth = np.tile(np.repeat(["idle", "load"], [300, 200]), 20)
        progress = np.linspace(0, 1, len(truth)) * (truth == "idle")
        wear = np.outer(progress, machine.places["run"] - machine.places["idle"])
        tracker.track(machine.read(truth, wear))
        assert play(tracker, machine, np.repeat(["run", "load", "run"], 300)).right > 0.97


@pytest.mark.parametrize("early", [30, 100])
def test_a_label_that_is_switched_on_early_does_no_lasting_harm(early):
    for machine in assorted():
        tracker = machine.calibrated()
        labels = [None] * (500 - early) + ["run"] * (early + 300)
        tracker.track(machine.read(np.repeat(["idle", "run"], [500, 300])), labels)
        assert_recovers(tracker, machine)


def test_a_constant_channel_that_reads_500_is_unknown_until_two_states_have_shown_it():
    for machine in assorted():
        shown = machine.rounds(1, 120)
        tracker = Tracker().fit(np.c_[machine.read(shown), np.ones(len(shown))], shown)
        first = tracker.classify(np.c_[machine.read(["idle"] * 1000), np.full(1000, 500)])
        assert first.unknown.all()
        truth = np.r_[["run"] * 150, machine.shifts(20, 200)]
        later = tracker.classify(np.c_[machine.read(truth), np.full(len(truth), 500)])
        assert np.mean((later.confidence > 0.9)[150:] & (later.labels == truth)[150:]) > 0.95


@pytest.mark.parametrize("seed", range(6))
def test_a_new_state_outside_the_view_is_unknown_until_it_is_labelled(seed):
    machine, shown = Machine(seed, channels=6, states=3, apart=14), np.repeat(["idle", "run"], 120)
    tracker = Tracker().fit(machine.read(shown), shown)
    assert play(tracker, machine, np.repeat("load", 1000)).unknown > 0.95
    tracker.step(machine.read(["load"])[0], "load")
    assert_recovers(tracker, machine)


def test_a_current_stuck_at_zero_is_unknown():
    for machine in assorted():
        tracker = machine.calibrated()
        x = machine.read(["run"] * 3000)
        x[:, np.argmax([use.weight for use in tracker.uses().values()])] = 0
        assert tracker.classify(x).unknown.all()
        assert_recovers(tracker, machine)


@pytest.mark.parametrize("samples", [500, 3000, 30_000])
def test_a_machine_that_wears_into_another_state_reads_as_that_state(samples):
    for machine in assorted(states=2):
        tracker = machine.calibrated()
        wear = np.outer(np.linspace(0, 1, samples), machine.places["run"] - machine.places["idle"])
        tracker.track(machine.read(["idle"] * samples, wear))
        tracker.track(machine.read(["run"] * 300))
        assert play(tracker, machine, np.repeat("run", 1500)).right > 0.97
        assert_recovers(tracker, machine)


@pytest.mark.parametrize(
    "labels",
    [
        pytest.param(["idle"] * 600 + [None] * 200, id="left on"),
        pytest.param([None] * 100 + ["run"] + [None] * 699, id="one wrong"),
        pytest.param([f"r#n{n}" if n % 25 == 0 else None for n in range(800)], id="garbled"),
    ],
)
def test_careless_labels_do_no_lasting_harm(labels):
    for machine in assorted():
        tracker = machine.calibrated()
        tracker.track(machine.read(np.repeat(["idle", "run"], [300, 500])), labels)
        assert_recovers(tracker, machine)


@pytest.mark.parametrize("seed", range(3))
def test_garbled_labels_leave_room_for_a_real_class(seed):
    machine = Machine(seed, states=4, apart=16)
    *known, new = machine.names
    machine.names = known
    tracker = machine.calibrated()
    truth = machine.rounds(2, 250)
    labels = [f"r#n{n}" if n % 40 == 20 else None for n in range(len(truth))]
    tracker.track(machine.read(truth), labels)
    tracker.track(machine.read([new] * 100), [None] * 40 + [new] * 60)
    machine.names = [*known, new]
    assert_recovers(tracker, machine)
