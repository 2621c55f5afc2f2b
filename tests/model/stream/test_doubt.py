"""Knowing when it does not know."""

import numpy as np
import pytest

from slayer_edge import Tracker
from tests import streams


def test_in_runs_it_is_no_surer_than_its_samples_are_on_their_own():
    stream = streams.make(20_000, drift=2, labelled=400, run=50, gap=3)
    answers = stream.fit().classify(stream.x)
    assert stream.error(answers.labels) < 0.05
    assert 0.7 < np.median(answers.confidence) < 0.9


def test_where_classes_interleave_confidence_is_the_chance_of_being_right():
    stream = streams.make(50_000, drift=5, labelled=400, run=1, gap=3.5)
    answers = stream.fit().classify(stream.x)
    right = answers.labels == stream.y
    for low, high in (0.5, 0.7), (0.7, 0.9), (0.9, 1.01):
        band = (low <= answers.confidence) & (answers.confidence < high)
        assert right[band].mean() == pytest.approx(answers.confidence[band].mean(), abs=0.06)


@pytest.mark.parametrize("distance", [6, 12, 1000])
def test_a_stranger_is_flagged_drags_nothing_and_takes_one_label(distance):
    stream = streams.make()
    tracker = stream.fit()
    tracker.track(stream.x[:2000])
    outward = stream.centres[0] - stream.centres.mean(axis=0)
    place = stream.centres[0] + distance * outward / np.linalg.norm(outward)
    answers = tracker.classify(streams.blob(place, 2000))
    assert answers.unknown.mean() > 0.97
    assert answers.confidence[answers.unknown].max() <= 0.5
    assert streams.kinds(answers.events) == ["new_group"]
    assert max(summary.drift for summary in tracker.summary()) < 1

    tracker.step(place, "jammed")
    assert set(tracker.track(streams.blob(place, 200, seed=2))) == {"jammed"}
    assert stream.error(np.r_[stream.y[:2000], tracker.track(stream.x[2000:])]) < 0.003


@pytest.mark.parametrize("run", [1, 200])
def test_after_a_jump_that_it_cannot_follow_it_says_so_and_is_not_confidently_wrong(run):
    stream = streams.make(run=run, gap=10)
    # Idle lands where running was, and the others go their own ways.
    jumps = {"idle": stream.centres[1] - stream.centres[0], "running": [30] * 3, "fault": [-9] * 3}
    stream.x[5000:] += [jumps[name] for name in stream.y[5000:]]
    answers = stream.fit().classify(stream.x)
    asked = [event["n"] for event in answers.events if event["event"] == "label_request"]
    assert 5000 < asked[0] < 6000 and len(asked) <= 3
    wrong = (answers.labels != stream.y)[asked[0] :]
    assert wrong.any() and answers.confidence[asked[0] :][wrong].max() < 0.9


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [{"run": 1}, {}, {"width": 1}, {"width": 16}], ids=str)
def test_a_jump_of_the_whole_sensor_is_followed_and_reported(options, seed):
    stream = streams.make(drift=4, gap=7, seed=seed, **options)
    stream.x[5000:] += 40
    answers = stream.fit().classify(stream.x)
    assert "jump" in streams.kinds(answers.events)
    assert stream.error(answers.labels, slice(9000, None)) < 0.005
    assert answers.unknown[9000:].mean() < 0.005


def test_a_jump_that_lands_most_classes_on_others_leaves_it_in_doubt():
    stream = streams.make(run=1, width=1)
    stream.x[5000:] += 6
    answers = stream.fit().classify(stream.x)
    assert answers.confidence[5300:10_000].max() < 0.9


def test_a_step_that_is_small_beside_the_gaps_is_still_the_same_class():
    stream = streams.make(run=100, gap=40)
    stream.x[5000:] += np.outer(stream.y[5000:] == "idle", [4, 4, 0])
    answers = stream.fit().classify(stream.x)
    assert stream.error(answers.labels) == 0 and answers.unknown[8000:].mean() < 0.001


def test_doubt_ends_though_a_class_never_comes_back():
    stream = streams.make(60_000, shares=[0.5, 0.5, 0])
    stream.x[500:700] += 40
    assert np.median(stream.fit().classify(stream.x).confidence[30_000:]) > 0.95


def test_a_loud_stranger_is_one_candidate():
    tracker = streams.make().fit()
    tracker.track(streams.make().x[:2000])
    loud = 80 + 8 * streams.blob([0, 0, 0], 3000)
    assert streams.kinds(tracker.classify(loud[:2000]).events) == ["new_group"]
    tracker.step(loud[2000], "jammed")
    assert tracker.classify(loud[2001:]).unknown.mean() < 0.01


def test_a_loud_state_forms_a_group_though_the_classes_so_far_interleaved():
    tracker = streams.make(run=1).interleaved().fit()
    tracker.track(200 + 30 * streams.blob([0, 0, 0], 2000))
    assert len(tracker.groups()) == 1


def test_samples_that_fit_nothing_and_keep_coming_raise_few_requests():
    tracker = streams.make().fit()
    answers = tracker.classify(streams.blob([0, 0, 0], 20_000) * 1000)
    assert answers.unknown.mean() > 0.99
    assert set(streams.kinds(answers.events)) <= {"lost", "new_group"}
    assert 1 <= len(streams.kinds(answers.events)) <= 7


def test_a_collision_raises_one_request_that_names_the_classes():
    stream = streams.make(30_000, run=1)
    meeting = np.minimum(np.arange(30_000) / 10_000, 1) * (stream.y == "idle")
    stream.x += np.outer(meeting, stream.centres[1] - stream.centres[0])
    requests = [e for e in stream.fit().classify(stream.x).events if e["event"] == "label_request"]
    assert [(e["reason"], e["classes"]) for e in requests] == [("collision", ["idle", "running"])]


def test_drift_is_reported_a_few_times_and_measured():
    stream = streams.make(drift=20)
    tracker = stream.fit()
    events = tracker.classify(stream.x).events
    assert set(streams.kinds(events)) == {"moved"} and 3 <= len(streams.kinds(events)) <= 9
    assert [summary.drift for summary in tracker.summary()] == pytest.approx([20] * 3, rel=0.2)


def test_growing_noise_is_reported_as_a_change_of_density():
    stream = streams.make(gap=15)
    centres = stream.centres[[list(streams.NAMES).index(name) for name in stream.y]]
    x = centres + (stream.x - centres) * np.linspace(1, 3.5, len(centres))[:, None]
    assert streams.kinds(stream.fit().classify(x).events) == ["density"] * 3


@pytest.mark.parametrize("options", [{"run": 1}, {"run": 1000}, {"run": 30, "width": 16}], ids=str)
def test_with_no_labels_it_finds_the_groups_and_labels_rename_them(options):
    stream = streams.make(drift=10, gap=7, **options)
    tracker = Tracker()
    answers = tracker.classify(stream.x)
    assert answers.events[0]["event"] == "self_calibrated"
    assert set(answers.labels[:500]) == {None}
    assert tracker.classes == ["cluster-1", "cluster-2", "cluster-3"]
    for name in streams.NAMES[:3]:
        found = answers.labels[10_000:][stream.y[10_000:] == name]
        assert np.unique(found, return_counts=True)[1].max() > 0.99 * len(found)

    now = stream.centres + (stream.centres[1] - stream.centres[0]) * 10 / 7
    tracker.track(now, streams.NAMES[:3])
    assert tracker.predict(now).tolist() == ["idle", "running", "fault"]
    assert sorted(tracker.classes) == ["fault", "idle", "running"]
