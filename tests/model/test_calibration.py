import gc
import tracemalloc

import numpy as np
import pytest

from slayer_edge import SlayerError, Tracker
from tests import streams


@pytest.mark.parametrize("labelled", [20, 200, 6000])
@pytest.mark.parametrize("interleaved", [False, True])
def test_labelled_rows_in_a_stream_calibrate_it(labelled, interleaved):
    stream = streams.make(5000, drift=6, labelled=labelled)
    if interleaved:
        order = np.random.default_rng(0).permutation(3 * labelled)
        stream.x_cal, stream.y_cal = stream.x_cal[order], stream.y_cal[order]
    tracker = Tracker()
    answers = tracker.classify(*stream.whole())
    assert stream.error(answers.labels[3 * labelled :]) < 0.005
    assert len(tracker.to_bytes()) < tracker.state_bytes + 2500  # the rows are gone


@pytest.mark.parametrize("pause", [30, 400])
def test_pauses_between_the_labelled_states_do_no_harm(pause):
    stream = streams.make(5000, drift=6)
    tracker = Tracker()
    for name, centre in zip(streams.NAMES, stream.centres, strict=False):
        tracker.track(streams.blob(centre, 100, seed=pause), [name] * 100)
        tracker.track(streams.blob(centre, pause))
    assert stream.error(tracker.track(stream.x)) < 0.005


def test_making_the_model_again_does_not_announce_the_state_again():
    stream = streams.make(0, gap=10, labelled=400)
    events = Tracker().classify(stream.x_cal[:400], stream.y_cal[:400]).events
    assert [event["to"] for event in events if event["event"] == "state_changed"] == ["idle"]


def test_labels_that_start_after_it_has_found_a_group_take_over():
    stream = streams.make(5000, drift=6)
    tracker = Tracker().partial_fit(streams.blob(stream.centres[0], 1500))
    assert tracker.classes == ["cluster-1"]
    assert stream.error(tracker.track(*stream.whole())[600:]) < 0.005
    assert tracker.classes == ["idle", "running", "fault"]


def test_labels_rename_groups_that_turned_up_after_the_first():
    stream = streams.make(5000, gap=8)
    tracker = Tracker().partial_fit(streams.blob(stream.centres[0], 600)).partial_fit(stream.x)
    tracker.track(streams.blob(stream.centres[0], 50), ["idle"] * 50)
    tracker.track(stream.x)
    assert tracker.classes == ["idle", "cluster-2", "cluster-3"]


def test_it_waits_for_a_second_state_if_the_first_left_a_channel_constant():
    tracker = Tracker()
    off = np.c_[np.zeros(12_100), streams.blob([20], 12_100)]
    tracker.track(off, ["off"] * 100 + [None] * 12_000)
    tracker.track(streams.blob([9, 20], 101), ["on"] * 100 + [None])
    assert tracker.predict([[0, 20], [9, 20]]).tolist() == ["off", "on"]


def test_the_buffer_is_bounded_however_many_rows_come():
    stream = streams.make(0, labelled=15_000)
    tracker = Tracker().partial_fit(stream.x_cal[:1000], stream.y_cal[:1000])
    tracemalloc.start()
    for start in range(1000, 45_000, 1000):
        tracker.partial_fit(stream.x_cal[start : start + 1000], stream.y_cal[start : start + 1000])
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 200_000 < stream.x_cal.nbytes
    assert tracker.predict(stream.centres).tolist() == ["idle", "running", "fault"]


def test_it_is_deterministic():
    stream = streams.make(0)
    assert stream.fit().to_bytes() == stream.fit().to_bytes()


@pytest.mark.parametrize("width", [2, 10])
def test_one_name_may_cover_states_on_both_sides_of_another(width):
    places = np.eye(10)[[0, 0, 0], :width] * [[8], [-8], [0]]
    x = np.vstack([streams.blob(place, 120, seed) for seed, place in enumerate(places)])
    tracker = Tracker().fit(x, ["turning"] * 240 + ["stopped"] * 120)
    assert [summary.clusters for summary in tracker.summary()] == [2, 1]
    assert tracker.predict(places).tolist() == ["turning", "turning", "stopped"]


def test_spikes_and_a_mistyped_label_among_the_rows_do_no_harm():
    stream = streams.make(5000, drift=6)
    stream.x_cal[::70, 1] = 1e6
    stream.y_cal[50] = "idel"
    assert stream.error(stream.fit().track(stream.x)) < 0.005


def test_readings_without_noise_are_enough():
    tracker = Tracker().fit([[0, 5]] * 20 + [[1, 5]] * 20, ["off"] * 20 + ["on"] * 20)
    answers = tracker.classify([[0, 5]] * 300 + [[1, 5]] * 300 + [[0, 6]])
    assert answers.labels.tolist() == ["off"] * 300 + ["on"] * 300 + ["off"]
    assert not answers.unknown.any()


def test_a_column_of_serial_numbers_is_refused_as_labels():
    with pytest.raises(SlayerError, match="65 classes"):
        Tracker().fit(streams.blob([0], 1000), range(1000))
