"""Following drift with no labels, and doing no harm."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from slayer_edge import Tracker
from tests import streams


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"run": 1},
        {"run": 3000},
        {"width": 1},
        {"width": 16},
        {"width": 128, "gap": 9},
        {"width": 6, "classes": 6},
        {"memory": 0.8},
        {"labelled": 20},
    ],
    ids=str,
)
def test_it_follows_drift_that_defeats_a_frozen_model(options):
    stream = streams.make(drift=15, **options)
    tracker = stream.fit()
    assert stream.error(tracker.predict(stream.x)) > 0.1
    assert stream.error(tracker.track(stream.x)) < 0.01


def test_classes_that_circle_each_other_are_followed():
    stream = streams.make(classes=2, width=2, run=1).interleaved()
    turn = np.exp(1j * np.linspace(0, 2 * np.pi, len(stream.x)))
    x = (stream.x @ [1, 1j] * turn)[:, None].view(float)
    assert stream.error(stream.fit().track(x)) < 0.01


def test_an_absent_class_moves_with_the_others():
    stream = streams.make(40_000, drift=20)
    away = np.flatnonzero(stream.y[:35_000] == "fault")
    stream.x[away] += stream.centres[0] - stream.centres[2]
    stream.y[away] = "idle"
    labels = stream.fit().track(stream.x)
    assert np.mean(labels[stream.y == "fault"] == "fault") > 0.99


def test_a_rare_class_keeps_its_place():
    stream = streams.make(40_000, drift=15, run=1, shares=[0.7, 0.29, 0.01])
    labels = stream.fit().track(stream.x)
    assert np.mean(labels[stream.y == "fault"] == "fault") > 0.95


def test_a_class_splits_in_two_and_merges_again():
    stream = streams.make(60_000, run=1, gap=10).interleaved()
    idle, away = stream.y == "idle", np.cross(*(stream.centres[1:] - stream.centres[0]))
    apart = np.interp(np.arange(60_000), [0, 20_000, 30_000, 50_000], [0, 5, 5, 0])
    sides = np.random.default_rng(0).choice([-1, 1], 60_000)
    stream.x += np.outer(idle * sides * apart, away / np.linalg.norm(away))
    tracker = stream.fit()
    first = tracker.classify(stream.x[:30_000])
    assert sum(summary.clusters for summary in tracker.summary()) == 4
    second = tracker.classify(stream.x[30_000:])
    assert sum(summary.clusters for summary in tracker.summary()) == 3
    assert stream.error(np.r_[first.labels, second.labels]) < 0.001
    assert first.unknown.mean() < 0.001


@pytest.mark.parametrize("seed", range(3))
def test_an_absent_class_does_not_feed_on_a_long_tail(seed):
    stream = streams.make(40_000, gap=5, run=400, labelled=400, seed=seed)
    noise = np.random.default_rng(seed).exponential(size=(41_200, 3)) - 1
    index = (np.r_[stream.y_cal, stream.y][:, None] == streams.NAMES).argmax(axis=1)
    stream.x_cal, stream.x = np.split(stream.centres[index] + noise, [1200])
    tracker = stream.fit()
    frozen = stream.error(tracker.predict(stream.x))
    assert stream.error(tracker.track(stream.x)) < frozen


def spiked(x):
    rng = np.random.default_rng(0)
    rows = np.flatnonzero(rng.random(len(x)) < 0.02)
    x[rows, rng.integers(3, size=len(rows))] = rng.choice([-1e25, 500, 1e6], len(rows))


def drowned(x):
    x += 10 * np.random.default_rng(0).normal(size=x.shape)


def stuck(x):
    x[:, 0] = x[0, 0]


def saturated(x):
    x[:, 1] = 4095


def frozen_sensor(x):
    x[:] = x[0]


@pytest.mark.parametrize("fault", [spiked, drowned, stuck, saturated, frozen_sensor])
def test_a_faulty_spell_leaves_the_model_intact(fault):
    stream = streams.make(30_000, drift=3)
    fault(stream.x[5000:15_000])
    answers = stream.fit().classify(stream.x)
    assert stream.error(answers.labels, slice(15_000, None)) < 0.003
    assert answers.unknown[15_000:].mean() < 0.005
    assert ("channel_stuck" in streams.kinds(answers.events)) == (fault not in (spiked, drowned))


def test_a_saturated_channel_gives_no_sure_answer():
    stream = streams.make(width=8, gap=8)
    stream.x[1000:, 2] = 4095
    answers = stream.fit().classify(stream.x)
    assert answers.unknown[1000:].all() and answers.confidence[1000:].max() <= 0.5


@pytest.mark.parametrize("memory", [0, 0.9])
def test_a_still_stream_of_a_million_samples_stays_quiet_and_right(memory):
    stream = streams.make(1_000_000, gap=5, memory=memory, run=1000, labelled=400)
    answers = stream.fit().classify(stream.x)
    assert len(streams.kinds(answers.events)) <= 3
    began = stream.error(answers.labels, slice(100_000))
    assert stream.error(answers.labels, slice(-100_000, None)) <= began + 0.001 < 0.006


@pytest.mark.parametrize("gap", [1, 2, 2.5, 3, 4])
def test_with_no_drift_it_is_no_worse_than_a_frozen_model(gap):
    stream = streams.make(100_000, gap=gap, run=1, labelled=400)
    frozen = LinearDiscriminantAnalysis().fit(stream.x_cal, stream.y_cal).predict(stream.x)
    assert stream.error(stream.fit().track(stream.x)) < stream.error(frozen) + 0.01


@pytest.mark.parametrize("seed", range(3))
def test_noise_that_wanders_slowly_is_not_taken_for_drift(seed):
    stream = streams.make(60_000, gap=5, memory=0.98, run=500, labelled=300, seed=seed)
    tracker = stream.fit()
    frozen = stream.error(tracker.predict(stream.x))
    assert stream.error(tracker.track(stream.x)) < frozen + 0.02


@pytest.mark.parametrize("seed", range(3))
def test_a_machine_that_settles_into_each_state_is_not_taken_for_drift(seed):
    stream = streams.make(40_000, gap=8, run=1500, seed=seed)
    centres = stream.centres[(stream.y[:, None] == streams.NAMES).argmax(axis=1)]
    stream.x += (
        lfilter([1 / 50], [1, 1 / 50 - 1], centres - centres[0], axis=0) + centres[0] - centres
    )
    tracker = stream.fit()
    frozen = stream.error(tracker.predict(stream.x))
    assert stream.error(tracker.track(stream.x)) < frozen + 0.005


def test_where_it_will_not_track_it_says_so():
    tracker = Tracker()
    events = tracker.classify(*streams.make(100, gap=1).whole()).events
    calibrated = [event for event in events if event["event"] == "calibrated"]
    assert not tracker.follows_drift and "not tracked" in calibrated[-1]["message"]


def test_a_sensor_that_prints_each_reading_many_times_is_tracked():
    stream = streams.make(3000, drift=10, run=20, labelled=20)
    x_cal, y_cal, x, y = (np.repeat(part, 20, axis=0) for part in astuple(stream)[:4])
    assert np.mean(Tracker().fit(x_cal, y_cal).track(x) != y) < 0.01


@pytest.mark.parametrize("channels", [slice(None), slice(1)])
def test_a_state_that_reads_exactly_zero_stays_put_while_the_others_drift(channels):
    stream = streams.make(drift=8, gap=8)
    stream.x_cal += 30
    stream.x += 30
    stream.x_cal[stream.y_cal == "fault", channels] = stream.x[stream.y == "fault", channels] = 0
    answers = stream.fit().classify(stream.x)
    assert stream.error(answers.labels) < 0.001 and answers.unknown.mean() < 0.001


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("factor", [0.2, 3])
def test_a_spell_of_other_noise_is_taken_in_its_stride(factor, seed):
    stream = streams.make(40_000, gap=20, run=500, seed=seed)
    centres = stream.centres[(stream.y[:, None] == streams.NAMES).argmax(axis=1)]
    spell = slice(5000, 15_000)
    stream.x[spell] = centres[spell] + factor * (stream.x - centres)[spell]
    answers = stream.fit().classify(stream.x)
    assert stream.error(answers.labels) < 0.005 and answers.unknown.mean() < 0.02


def test_rings_are_learned_as_several_clusters():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=20_000)
    x = (1 + 2 * y + 0.15 * rng.normal(size=len(y))) * np.exp(2j * np.pi * rng.random(len(y)))
    x = x[:, None].view(float)
    assert np.mean(Tracker().fit(x[:1000], y[:1000]).track(x[1000:]) != y[1000:]) < 0.01


@pytest.mark.parametrize("options", [{}, {"gap": 3.5, "run": 1}, {"width": 12}], ids=str)
def test_units_offsets_and_channel_order_change_next_to_nothing(options):
    stream = streams.make(drift=10, **options)
    width = stream.x.shape[1]
    scale, offset = np.resize([1e-6, -3, 1e5], width), np.resize([5, 1e9, -273], width)
    x_cal, x = ((part * scale + offset)[:, ::-1] for part in (stream.x_cal, stream.x))
    changed = Tracker().fit(x_cal, stream.y_cal).track(x)
    assert np.mean(changed != stream.fit().track(stream.x)) <= 0.001


@pytest.mark.parametrize("extra", [lambda x: x[:, :1], lambda x: np.full((len(x), 1), 3.3)])
def test_a_duplicated_or_constant_channel_is_harmless(extra):
    stream = streams.make(drift=10)
    x_cal, x = (np.hstack([part, extra(part)]) for part in (stream.x_cal, stream.x))
    answers = Tracker().fit(x_cal, stream.y_cal).classify(x)
    assert stream.error(answers.labels) < 0.003
    assert answers.unknown.mean() < 0.003


def test_coarse_readings_are_not_mistaken_for_clusters_or_faults():
    stream = streams.make(drift=10, gap=8)
    tracker = Tracker().fit(np.round(stream.x_cal / 2.5), stream.y_cal)
    assert [summary.clusters for summary in tracker.summary()] == [1, 1, 1]
    answers = tracker.classify(np.round(stream.x / 2.5))
    assert stream.error(answers.labels) < 0.005
    assert set(streams.kinds(answers.events)) == {"moved"}


def test_quiet_classes_are_told_apart_beside_a_loud_one():
    rng = np.random.default_rng(0)
    y = np.r_[np.repeat([0, 1, 2], 100), np.repeat(rng.integers(3, size=100), 100)]
    watts = np.array([0, 1, 500])[y] + np.array([0.01, 0.02, 20])[y] * rng.normal(size=len(y))
    assert np.mean(Tracker().fit(watts[:300], y[:300]).track(watts[300:]) != y[300:]) < 0.005
