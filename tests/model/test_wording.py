"""What moved, in the sensor's units."""

import json

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.sources.virtual import VirtualSensor
from slayer_edge.sources.virtual_fan import RATE, VirtualFan, WearingFan


def drifts(events):
    return [event for event in events if event["event"] == "drift"]


def healthy(rows=500):
    return np.random.default_rng(rows).normal([1013.0, 36.0], [0.05, 0.3], (rows, 2))


def watching():
    return Tracker(channels=["pressure", "temp"]).fit(healthy(), ["normal"] * 500)


def test_drift_that_is_followed_names_its_channel():
    sensor = VirtualSensor()
    tracker = Tracker(channels=sensor.channels).fit(*sensor.take(sensor.labelled))
    event = next(e for e in drifts(tracker.classify(sensor.take(9000)[0]).events) if "now" in e)
    assert (event["channel"], event["direction"]) == ("current_a", "up")
    assert 1.75 < event["then"] < event["now"] - 0.05 < 2.3
    assert "current_a rose from" in event["message"] and json.dumps(event)


def test_one_class_reports_a_change_that_it_does_not_follow():
    tracker, x = watching(), healthy(1000)
    x[::50, 1] = 1e6  # spikes are no change
    assert not drifts(tracker.classify(x).events) and not tracker.summary()[0].moves
    (event,) = drifts(tracker.classify(healthy(400) - [0.4, 0]).events)
    assert (event["channel"], event["direction"]) == ("pressure", "down")
    assert (event["then"], event["now"]) == pytest.approx((1013, 1012.6), abs=0.05)
    saved = Tracker.from_bytes(tracker.to_bytes())
    assert "pressure fell from 1013 to 1012.6" in saved.wording.sentence(
        saved.summary()[0].moves[0]
    )


def test_a_second_fault_is_reported_like_the_first():
    tracker, fault = watching(), np.r_[healthy(400) + np.array([0, 3]), healthy(400)]
    for _ in range(2):
        events = [event for row in fault for event in (tracker.step(row), tracker.events)[1]]
        assert [event["channel"] for event in drifts(events)] == ["temp"]


def test_a_wearing_bearing_is_named_by_its_band():
    fan = WearingFan(drift=4)
    tracker = Tracker(channels=fan.channels, window=256, rate=RATE).fit(*fan.take(fan.labelled))
    answers = tracker.classify(fan.take(500 * 256)[0])
    assert not answers.unknown[:50].any() and answers.unknown[-200:].all()
    event = drifts(answers.events)[-1]
    low, high = event["band_hz"]
    assert event["channel"] == "x" and low < 560 < high * 1.1 and " Hz rose" in event["message"]
    assert 0.002 < event["then"] < 0.006 < event["now"] < 0.1  # in g


def test_a_tilt_and_a_sag_in_speed_disturb_nothing():
    fan = VirtualFan(drift=4)
    tracker = Tracker(window=256).fit(*fan.take(fan.labelled))
    x, y = fan.take(600 * 256)
    answers = tracker.classify(x)
    assert np.mean(answers.labels != y[128::256]) < 0.01 and answers.unknown.mean() < 0.02
    assert not drifts(answers.events)


def test_a_stuck_axis_is_named_as_the_sensor_knows_it():
    fan = VirtualFan()
    tracker = Tracker(channels=fan.channels, window=256).fit(*fan.take(fan.labelled))
    x = fan.take(250 * 256)[0]
    x[:, 1] = 0.25
    (event,) = (e for e in tracker.classify(x).events if e["event"] == "channel_stuck")
    assert event["channels"] == [1] and event["message"].startswith("Channel y has stuck")


def test_a_long_run_of_labels_leaves_a_model_that_opens():
    tracker = Tracker().fit(*VirtualSensor().take(600)).partial_fit(*VirtualSensor().take(60_000))
    assert Tracker.from_bytes(tracker.to_bytes()).classes == list(VirtualSensor.states)
