"""States that release 0.1 saved from made machines, and what it said of them. Never remake them."""

import json
from pathlib import Path

import numpy as np
import pytest

from slayer_edge import Tracker
from tests.model.stream.machines import Machine, play

STATES = Path(__file__).parents[1] / "states"
AS_SAVED = json.loads((STATES / "1-as-saved.json").read_text())
DRIFT = 1.5  # spreads in every channel, by the time that they were saved


def load(name):
    return Tracker.load(STATES / f"1-{name}.state")


@pytest.mark.parametrize("name", AS_SAVED)
def test_classes_channels_counts_and_positions_are_kept(name):
    saved = AS_SAVED[name]
    for tracker in load(name), Tracker.from_bytes(load(name).to_bytes()):
        assert tracker.classes == saved["classes"]
        assert list(tracker.channels) == saved["channels"]
        assert tracker.samples == saved["samples"]
        for known, centres in zip(tracker.summary(), saved["centres"], strict=True):
            assert np.all(np.abs(known.centres - centres) < 0.01 * known.spreads)


@pytest.mark.parametrize(("name", "channels"), [("full-board", 16), ("wide", 32)])
def test_a_wide_model_carries_on(name, channels):
    machine = Machine(6, channels, states=6)
    assert play(load(name), machine, machine.rounds(2, 100), DRIFT).right > 0.97


def test_a_candidate_is_a_group_that_a_label_names():
    tracker, machine = load("candidate"), Machine(5)
    (group,) = tracker.groups()
    tracker.label_group("load", group.id)
    assert play(tracker, machine, np.repeat("load", 200)).right > 0.97


def test_groups_found_without_labels_can_still_be_named():
    tracker, machine = load("unlabelled"), Machine(3)
    truth = machine.rounds(1, 50)
    tracker.track(machine.read(truth, DRIFT), truth)
    assert sorted(tracker.classes) == sorted(machine.names)
    assert play(tracker, machine, machine.rounds(2, 100), DRIFT).right > 0.97


def test_an_open_calibration_carries_on():
    tracker, machine = load("open"), Machine(7)
    truth = np.repeat(["run", "load"], 60)
    tracker.track(machine.read(truth), truth)
    tracker.finish_calibration()
    assert play(tracker, machine, machine.rounds(2, 100)).right > 0.97
