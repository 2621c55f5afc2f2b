"""The second opinion, for classes that the view alone confuses."""

import numpy as np
import pytest

from slayer_edge import Tracker
from tests.model.stream.machines import Machine


def room(rounds, seed=0, offset=0.0):
    """The two states have one mean, and differ only in how restless they are."""
    truth = np.repeat(["empty", "busy"] * rounds, 150)
    noise = np.random.default_rng(seed).normal(size=(len(truth), 2))
    return np.add(offset, [20, 400]) + noise * np.where(truth == "busy", 3, 0.3)[:, None], truth


def has_opinion(tracker):
    return tracker.model.records.senses > 0


def error(tracker, x, truth):
    return np.mean(tracker.track(x) != truth)


def test_it_tells_states_that_differ_only_in_how_restless_they_are():
    assert error(Tracker().fit(*room(2)), *room(10, seed=1)) < 0.1


def test_a_clean_machine_has_none_and_a_noisy_one_has():
    assert not has_opinion(Machine(0, apart=10).calibrated())
    assert has_opinion(Machine(0, apart=3).calibrated())


def test_a_level_whose_noise_grows_with_it_goes_on_a_log_scale():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2] * 2, 150)
    gas = np.exp(rng.normal(2 * truth, 0.7))
    x = np.c_[gas, rng.normal(100 + truth, 1)]
    assert (Tracker().fit(x, truth).model.records.features.bend[::2] > 0).tolist() == [True, False]


def test_it_moves_with_drift_that_every_class_shows():
    machine = Machine(1, channels=3, apart=4, colour=0)
    tracker, truth = machine.calibrated(300), machine.shifts(400, 150)
    offset = np.outer(np.linspace(0, 12, len(truth)), machine.direction())
    answers = tracker.classify(machine.read(truth, offset))
    assert has_opinion(tracker) and np.mean(answers.labels != truth) < 0.02
    first, *_, last = (np.mean(part) for part in np.array_split(answers.confidence, 10))
    assert last > first - 0.05


def test_the_next_rows_probabilities_favour_the_labels_that_they_will_get():
    tracker, (x, _) = Tracker().fit(*room(2)), room(2, seed=1)
    likeliest = np.array(tracker.classes)[tracker.predict_proba(x, in_order=True).argmax(axis=1)]
    assert np.mean(likeliest == tracker.track(x)) > 0.99


def test_it_resumes_exactly_and_survives_edits():
    tracker, (x, truth) = Tracker().fit(*room(2)), room(4, seed=1)
    tracker.track(x[:500])
    twin = Tracker.from_bytes(tracker.to_bytes())
    assert np.array_equal(twin.classify(x[500:]).confidence, tracker.classify(x[500:]).confidence)
    party = room(1, seed=2, offset=60)[0][150:]
    tracker.track(party)
    tracker.label_now("party")
    tracker.rename_class("busy", "work")
    assert (
        tracker.classify(np.tile(party, (4, 1))).confidence[-1] > 0.9 and tracker.state == "party"
    )
    tracker.delete_class("party")
    assert error(tracker, x, np.where(truth == "busy", "work", truth)) < 0.1


@pytest.mark.parametrize(("profile", "kept"), [("pico", True), ("uno", False)])
def test_a_refit_keeps_it_where_there_is_room(tmp_path, profile, kept):
    machine = Machine(0, channels=3, apart=3)
    machine.calibrated().save(tmp_path / "state")
    tracker = Tracker.load(tmp_path / "state", profile)
    truth = machine.shifts(10, 100)
    assert has_opinion(tracker) == kept and error(tracker, machine.read(truth), truth) < 0.15
