"""States that earlier releases saved, and what those releases said of them. Never remake them.

Format 1's answers are those of commit 9de4d06, format 2's and 3's of af72079, and those of 4-c and
4-micropython are what nodes of commit 7518cb8 answered after saving them.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from slayer_edge import Tracker
from tests.released import FOLLOWING, from_runs

STATES = Path(__file__).parents[1] / "states"
RELEASED = json.loads((STATES / "as-released.json").read_text())
SINCE_2 = [name for name in RELEASED if not name.startswith("1-")]


def opened(name):
    """As it is loaded, and once it has been saved again."""
    tracker = Tracker.load(STATES / f"{name}.state")
    return tracker, Tracker.from_bytes(tracker.to_bytes())


@pytest.mark.parametrize("name", RELEASED)
def test_the_next_labels_are_what_its_release_gave(name):
    saved = RELEASED[name]
    for tracker in opened(name):
        answers = tracker.classify(FOLLOWING[name]())
        same = np.asarray(answers.labels) == from_runs(saved["next"])
        if name == "1-candidate":  # format 1 had another idea of the class nearest to its group
            same |= np.asarray(answers.unknown) & (from_runs(saved["unknown"]) == "1")
        assert same.mean() >= 0.98


@pytest.mark.parametrize("name", RELEASED)
def test_classes_channels_and_counts_are_kept(name):
    saved = RELEASED[name]
    for tracker in opened(name):
        assert tracker.classes == saved["classes"]
        assert (list(tracker.channels), tracker.samples) == (saved["channels"], saved["samples"])


@pytest.mark.parametrize("name", SINCE_2)
def test_positions_groups_and_timing_are_kept(name):
    saved = RELEASED[name]
    for tracker in opened(name):
        assert (tracker.state, tracker.follows_drift) == (saved["state"], saved["follows_drift"])
        assert [[group.id, group.samples] for group in tracker.groups()] == saved["groups"]
        assert (tracker.timing.save() if tracker.timing else None) == saved["timing"]
        for c, known in enumerate(tracker.summary()):
            for key in "centres", "homes":
                near = {"rtol": 1e-6, "atol": 0.01 * known.spreads}
                assert np.allclose(getattr(known, key), saved[key][c], **near)


@pytest.mark.parametrize("name", [name for name in SINCE_2 if RELEASED[name]["late_labels"]])
def test_late_labels_reach_the_samples_from_before_it_was_saved(name):
    for tracker in opened(name):
        for age in 1, RELEASED[name]["late_labels"]:
            tracker.label(tracker.classes[0], tracker.samples - age)
        assert tracker.classes == RELEASED[name]["classes"]


def test_a_group_can_still_be_named():
    for tracker in opened("2-taught"):
        tracker.label_group("rinse", tracker.groups()[0].id)
        answers = tracker.classify(FOLLOWING["2-taught"]())
        assert set(answers.labels) == set(tracker.classes) and np.mean(answers.unknown) < 0.02


def test_a_model_that_does_not_track_keeps_no_room_from_its_conversion():
    for tracker in opened("2-one-class"):
        x = FOLLOWING["2-one-class"]()[:500]
        x[250:, 0] += 5 * x[:, 0].std()
        unknown = tracker.classify(x).unknown
        assert unknown[:250].mean() < 0.02 and unknown[270:].mean() > 0.98
