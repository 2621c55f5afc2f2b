"""What moved, in the sensor's units."""

import io
import json

import numpy as np
import pytest
from rich.console import Console

from slayer_edge import Tracker
from slayer_edge.sources.virtual import VirtualSensor
from slayer_edge.sources.virtual_fan import RATE, VirtualFan, WearingFan
from slayer_edge.workbench import describe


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


def pump(state, count, start=0, offset=0.0):
    """Its current, the room's air, and an energy meter."""
    n, rng = start + np.arange(count), np.random.default_rng(start)
    amps = {"idle": 1.0, "run": 2.0, "jam": 9.0}[state] + offset + rng.normal(0, 0.05, count)
    return np.c_[amps, 20 + np.sin(n / 300) + rng.normal(0, 0.02, count), 500 + 0.01 * n]


def calibrated_pump():
    x = np.vstack([pump("idle", 200), pump("run", 200, 200)])
    return Tracker(channels=["amps", "air", "energy"]).fit(x, np.repeat(["idle", "run"], 200))


def shown(tracker):
    describe.show(tracker, Console(file=(text := io.StringIO()), width=120))
    return text.getvalue()


def test_a_class_that_was_only_carried_along_has_not_moved():
    tracker, x = calibrated_pump(), pump("run", 20_000, 400, np.linspace(0, 3, 20_000))
    events = [event for event in drifts(tracker.classify(x).events) if "now" in event]
    assert events and all(event["classes"] == ["run"] for event in events)
    for event in events:
        assert event["now"] == pytest.approx(x[event["n"] - 150 : event["n"], 0].mean(), abs=0.03)
    idle, run = tracker.summary()
    assert idle.centres[0, 0] > 2 and not idle.moves and run.moves
    first = pump("idle", 200).mean(axis=0)
    assert idle.recent[0, :2] == pytest.approx(first[:2], rel=1e-4)
    (means,) = describe.facts(tracker)["classes"][1]["centres"]
    assert means[0] == pytest.approx(5, abs=0.05) and means[2] is None
    assert "idle *" in shown(tracker) and "502" not in shown(tracker)


def test_a_group_keeps_the_readings_that_it_gave():
    tracker, jam = calibrated_pump(), pump("jam", 200, 5000)
    tracker.track(np.vstack([pump("run", 4600, 400), jam]))
    tracker.track(pump("run", 9000, 5200, np.linspace(0, 1, 9000)))
    (group,) = tracker.groups()
    assert np.all((jam.min(axis=0) < group.centre) & (group.centre < jam.max(axis=0)))


def appliance():
    watts = np.tile(np.r_[np.zeros(40), [2000] * 10, [150, 90] * 10, [1900] * 10], 3)
    x = np.c_[watts, np.random.default_rng(0).normal(230, 1, len(watts))]
    labels, times = np.where(watts, "running", "off"), np.arange(len(x)) * 60.0
    tracker = Tracker(channels=["watts", "volts"]).fit(x, labels, times)
    assert tracker.timing.by_level
    return tracker


def test_an_appliance_shows_its_ranges_and_no_drift():
    tracker = appliance()
    assert not drifts(tracker.classify(np.tile([2000, 240], (3000, 1))).events)
    assert "90 to 2000" in shown(tracker) and "Clusters" not in shown(tracker)
    running = describe.facts(tracker)["classes"][1]
    assert running["range"] == {"channel": "watts", "low": 90, "high": 2000}
    assert not running["centres"] and not running["moved"]
    assert tracker.uses()["volts"].why_not == "one channel's level tells the states"
