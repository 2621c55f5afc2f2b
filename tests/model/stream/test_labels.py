"""Late, sparse and wrong labels."""

import numpy as np
import pytest

from slayer_edge import SlayerError
from tests import streams


def track_with_late_labels(tracker, stream, every=100, delay=200):
    labels = []
    for start in range(0, len(stream.x), every):
        labels.append(tracker.track(stream.x[start : start + every]))
        if tracker.samples > delay:
            n = tracker.samples - 1 - delay
            tracker.label(stream.y[n], n)
    return np.concatenate(labels)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("run", [1, 200])
def test_sparse_late_labels_undo_a_swap_within_3000_samples(run, seed):
    stream = streams.make(12_000, drift=4, run=run, seed=seed)
    swap = {"idle": "running", "running": "idle", "fault": "fault"}
    stream.y[5000:] = [swap[name] for name in stream.y[5000:]]
    labels = track_with_late_labels(stream.fit(), stream)
    assert stream.error(labels, slice(8000, None)) < 0.02


@pytest.mark.parametrize("run", [1, 200])
def test_sparse_late_labels_recover_from_a_jump(run):
    stream = streams.make(20_000, run=run)
    stream.x[5000:] = 40 + stream.x[5000:] * 1.3
    labels = track_with_late_labels(stream.fit(), stream)
    assert stream.error(labels, slice(14_000, None)) < 0.01


def test_a_late_label_allows_for_the_drift_since():
    stream = streams.make(drift=120, run=1)
    labels = track_with_late_labels(stream.fit(), stream, every=5, delay=1000)
    assert stream.error(labels) < 0.01


@pytest.mark.parametrize("wrong", ["running", "idel"])
@pytest.mark.parametrize("run", [1, 200])
def test_one_wrong_label_does_no_harm(wrong, run):
    stream = streams.make(drift=5, run=run)
    labels = [None] * len(stream.x)
    labels[np.flatnonzero(stream.y == "idle")[100]] = wrong
    clean = stream.error(stream.fit().track(stream.x))
    assert stream.error(stream.fit().track(stream.x, labels)) < clean + 0.001


def test_a_stream_of_partly_wrong_labels_does_little_harm():
    stream = streams.make(drift=5, run=1)
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(20_000) < 0.1, rng.choice(streams.NAMES[:3], 20_000), stream.y)
    answers = stream.fit().classify(stream.x, labels)
    assert stream.error(answers.labels) < 0.01
    assert "relabelled" not in streams.kinds(answers.events)


def test_where_classes_overlap_the_pull_of_a_label_fades():
    stream = streams.make(5000, gap=1)
    tracker = stream.fit()
    tracker.step(stream.centres[0] + 3 * (stream.centres[1] - stream.centres[0]), "idle")
    assert not tracker.follows_drift and tracker.summary()[0].drift > 1
    assert tracker.partial_fit(stream.x).summary()[0].drift < 0.01


def test_a_label_left_on_too_long_swaps_nothing():
    stream = streams.make()
    tracker = stream.fit()
    held = np.vstack([streams.blob(stream.centres[1], 100), streams.blob(stream.centres[0], 15)])
    tracker.track(held, ["running"] * len(held))
    assert stream.error(tracker.track(stream.x)) < 0.003


def test_labels_that_lag_the_machine_during_calibration_swap_nothing():
    stream = streams.make()
    stream.x_cal[-5:] = streams.blob(stream.centres[0], 5)
    stream.x_cal[200:230] = streams.blob(stream.centres[0], 30)
    assert stream.error(stream.fit().track(stream.x)) < 0.005


def test_a_label_on_a_known_class_does_not_name_a_loud_candidate_around_it():
    stream = streams.make(4000)
    tracker = stream.fit().partial_fit(stream.x[:2000])
    loud = 14 + 10 * streams.blob([0, 0, 0], 1000)
    tracker.track(loud[:500])
    tracker.track(stream.x[2000:], stream.y[2000:])
    assert tracker.classify(loud[500:]).unknown.mean() > 0.95


def test_one_late_label_adds_a_class():
    stream = streams.make(100)
    tracker = stream.fit()
    tracker.step([30, 30, 30])
    tracker.track(stream.x)
    tracker.label("jammed", 0)
    assert tracker.predict([[30, 31, 29]]).tolist() == ["jammed"]


def test_labels_add_a_class_close_beside_another():
    stream = streams.make(run=50, width=4, classes=4, gap=4.5)
    stream.x_cal, stream.y_cal = stream.x_cal[:600], stream.y_cal[:600]
    tracker = stream.fit()
    tracker.track(streams.blob(stream.centres[3], 100), ["stall"] * 100)
    assert stream.error(tracker.track(stream.x)) < 0.03


@pytest.mark.parametrize(
    ("profile", "n", "reason"),
    [("laptop", 10, "too old"), ("laptop", 2000, "no sample 2000"), ("pico", 1999, "last 0")],
)
def test_a_label_outside_the_ring_is_refused(profile, n, reason):
    stream = streams.make(2000)
    tracker = stream.fit(profile).partial_fit(stream.x)
    before = tracker.to_bytes()
    with pytest.raises(SlayerError, match=reason):
        tracker.label("idle", n)
    assert tracker.to_bytes() == before


def test_a_class_past_the_limit_is_refused_and_the_rest_go_on():
    stream = streams.make(2000)
    tracker = stream.fit("esp8266")
    size = tracker.state_bytes
    kinds = []
    for i, name in enumerate("abcdef", 1):
        tracker.track(streams.blob([100.0 * i] * 3, 100), [name] * 100)
        kinds += streams.kinds(tracker.events)[:1]
    assert kinds == ["new_class"] * 4 + ["label_refused"] * 2
    assert stream.error(tracker.track(stream.x)) < 0.005
    assert tracker.state_bytes == size <= 4096
