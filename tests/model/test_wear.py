"""Wear is found, stands, and is accepted; and a healthy machine raises none."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

from slayer_edge import SlayerError, Tracker
from slayer_edge.model.wear import SENSITIVITIES, Wear
from slayer_edge.profiles import load_profile
from slayer_edge.sources.virtual import VirtualSensor
from slayer_edge.sources.virtual_fan import RATE, VirtualFan
from slayer_edge.storage import state_file
from tests.model.stream import machines
from tests.model.test_wording import appliance

STATES = Path(__file__).parents[1] / "states"
WINDOW = 256
SPEEDS = {"off": 0, "slow": 25, "medium": 40, "fast": 100}
LEVELS = {"idle": (1.8, 238, 38), "running": (2.05, 243.5, 38), "blocked": (1.9, 246, 39.1)}
NOISE = np.array([0.04, 1.5, 0.2])


class Rig:
    """A machine that is watched. `found` gathers the findings."""

    pace = 1.0

    def __init__(self, *states, count=100, **options):
        self.rng, self.found = np.random.default_rng(0), []
        x = np.vstack([self.rows(state, count) for state in states])
        self.tracker = Tracker(**options).fit(x, np.repeat(states, len(x) // len(states)))

    def feed(self, x, labels=None, sensitivity="normal"):
        self.answers = answers = self.tracker.classify(x, labels)
        times = (answers.first + np.arange(len(answers))) * self.pace
        self.levels, found = Wear(self.tracker).watch(answers, times, sensitivity)
        self.found += found
        return self

    def run(self, *arguments, **options):
        return self.feed(self.rows(*arguments, **options))

    @property
    def story(self):
        return [finding.worn for finding in self.found]


class Fan(Rig):
    pace = WINDOW / RATE

    def __init__(self, *states, **options):
        super().__init__(*states, count=30, channels="xy", window=WINDOW, rate=RATE, **options)

    def rows(self, state, windows, whine=0.0, speed=1.0):
        """`whine` and `speed` are each a value, or the two ends of a ramp."""
        n = windows * WINDOW
        whine, speed = (np.linspace(*np.broadcast_to(ends, 2), n) for ends in (whine, speed))
        angle = 2 * np.pi * np.cumsum(SPEEDS[state] * speed) / RATE
        wave = (np.sin(angle) + 0.2 * np.sin(2 * angle)) * np.minimum(speed, 1)
        wave += whine * np.sin(2 * np.pi * 510 * np.arange(n) / RATE)
        return np.outer(wave, [0.1, 0.05]) + self.rng.normal([0, 1], 0.008, (n, 2))


class Pump(Rig):
    def __init__(self, *states, **options):
        super().__init__(*states, channels=["amps", "kpa", "temp"], **options)

    def rows(self, state, count, amps=0.0):
        x = LEVELS[state] + NOISE * self.rng.normal(size=(count, 3))
        x[:, 0] += np.linspace(*np.broadcast_to(amps, 2), count)
        return x

    def shifts(self, rounds, amps=0.0, drift=0.0):
        """`amps` adds to the running current alone, and `drift` to every current."""
        ramps = (np.linspace(*np.broadcast_to(ends, 2), rounds) for ends in (amps, drift))
        for own, shared in zip(*ramps, strict=True):
            self.run("idle", 150, shared).run("running", 250, own + shared)
        return self


def test_slow_wear_of_several_speeds_is_tracked_and_named_by_its_band():
    fan = Fan("slow", "medium", "fast")
    for whine in np.linspace(0, 0.15, 30):
        for speed in "slow", "medium", "fast":
            assert fan.run(speed, 20, whine).answers.labels[-1] == speed
    (finding,) = fan.found
    low, high = finding.facts["band_hz"]
    assert finding.worn and low < 510 < high and finding.facts["channel"] == "x"
    assert finding.facts["now"] > 2 * finding.facts["then"] and json.dumps(finding.facts)
    assert finding.message.startswith(f"{finding.facts['state']} has changed since calibration: x")
    assert 0 < finding.since < finding.n * fan.pace and fan.levels[-1] > 1
    assert fan.tracker.follows_drift and Wear(fan.tracker).leading == "x at 450-570 Hz"


@pytest.mark.parametrize("states", [["fast"], ["slow", "fast"], ["off", "slow", "fast"]])
def test_it_stands_through_a_stop_and_another_speed_until_a_repair(states):
    fan = Fan(*states).run("fast", 400, whine=(0, 0.3))
    fan.run("fast", 60, speed=(1, 0)).run("off", 1500).run("slow", 1500).run("fast", 50, 0.3)
    assert fan.story == [True] and Wear(fan.tracker).worn
    assert fan.run("fast", 200).story == [True, False] and fan.found[1].facts == {}


@pytest.mark.parametrize("states", [["fast"], ["slow", "fast"], ["off", "medium", "fast"]])
@pytest.mark.parametrize("ramp", [5, 60])
def test_starting_and_stopping_raise_none(states, ramp):
    fan = Fan(*states)
    for _ in range(3):
        fan.run("fast", ramp, speed=(0, 1)).run("fast", 100).run("fast", ramp, speed=(1, 0))
        fan.run("off", 1200, whine=0.1 * ("off" in states))  # the machine next to it
    assert not fan.found


@pytest.mark.parametrize("states", [["fast"], ["slow", "fast"]])
@pytest.mark.parametrize("whine", [0.15, 3])
def test_a_motor_that_is_bad_from_its_first_window(states, whine):
    (finding,) = Fan(*states).run("fast", 50, whine).found
    assert finding.facts["state"] == "fast" and finding.since < 1


@pytest.mark.parametrize("speed", [0.96, 1.04])
def test_a_small_change_of_speed_is_none(speed):
    fan = Fan("slow", "medium", "fast")
    for state in "slow", "medium", "fast":
        assert fan.run(state, 150, speed=speed).levels.max() < 0.75


def test_a_step_is_wear_once_it_has_outlasted_a_knock_and_stands_through_a_stop():
    fan = Fan("fast").run("fast", 100).run("fast", 30, 3).run("fast", 500)
    assert not fan.found
    (finding,) = fan.run("fast", 60, 3).run("off", 500).found
    assert finding.worn and finding.since == pytest.approx(630 * fan.pace, abs=1)


@pytest.mark.parametrize("options", [{}, {"freeze": True}])
@pytest.mark.parametrize("states", [["running"], list(LEVELS)])
@pytest.mark.parametrize("pace", [0.01, 1])
def test_spikes_jams_and_stops_of_a_pump_are_none(options, states, pace):
    pump = Pump(*states, **options)
    pump.pace = pace
    for amps, seconds in [(1e6, 2), (28, 120), (1, 120), (-2.05, 900)] * 2:
        pump.run("running", round(300 / pace)).run("running", round(seconds / pace), amps)
    assert not pump.found


@pytest.mark.parametrize("options", [{}, {"freeze": True}])
@pytest.mark.parametrize("states", [["fast"], ["slow", "fast"]])
@pytest.mark.parametrize("whine", [0.2, 2])
def test_accept_makes_the_present_healthy_and_known(options, states, whine):
    fan = Fan(*states, **options)
    for state in states:
        fan.run(state, 100, whine)
    assert ", ".join(states) in Wear(fan.tracker).accept() and not Wear(fan.tracker).worn
    for state, loud in [(state, loud) for loud in (whine, 0) for state in states]:
        answers = fan.run(state, 100, loud).answers
        assert answers.unknown.mean() < 0.03 and answers.labels[-1] == state
    assert fan.story == [True, False] and fan.tracker.classes == states
    assert fan.run("fast", 600, (whine, 4 * whine)).story == [True, False, True]


def test_accept_takes_a_worn_speed_that_has_stopped_but_not_one_that_was_never_seen():
    fan = Fan("slow", "fast").run("fast", 100, 0.5).run("off", 100)
    assert Wear(fan.tracker).accept().endswith("still judged as calibrated: slow.")
    assert fan.run("fast", 200, 0.5).story == [True, False]
    assert fan.run("off", 50).answers.unknown.all()
    assert fan.run("slow", 100, 0.5).found[-1].facts["state"] == "slow"


def test_accept_needs_recent_samples_of_a_known_state():
    fan = Fan("fast")
    with pytest.raises(SlayerError, match="no recent samples"):
        Wear(fan.tracker).accept()
    with pytest.raises(SlayerError, match="such as a stop"):
        Wear(fan.run("fast", 50).run("off", 50).tracker).accept()


@pytest.mark.parametrize("edit", [Tracker.label_now, Tracker.replace_sensor])
@pytest.mark.parametrize("states", [["running"], ["idle", "running"]])
@pytest.mark.parametrize("amps", [0.25, 1.5])
def test_a_label_or_a_new_sensor_clears_it(edit, states, amps):
    pump = Pump(*states, freeze=True).run("running", 2000, (0, amps))
    edit(pump.tracker, "running")
    assert not Wear(pump.tracker).worn
    assert pump.run("running", 2000, amps).story == [True, False]


def test_a_stop_that_was_named_as_normal_does_not_clear_it():
    fan = Fan("fast").run("off", 40)
    fan.tracker.label_now("fast")
    assert fan.run("off", 100).run("fast", 100, 0.5).run("off", 300).story == [True]


@pytest.mark.parametrize("method", ["stream", "paper"])
def test_what_one_class_shows_alone_is_wear_and_what_all_show_is_drift(method):
    assert not Pump(*LEVELS, method=method).shifts(80, drift=(0, 0.7)).found
    pump = Pump(*LEVELS, method=method).shifts(60, amps=(0, 0.7)).run("idle", 3000)
    (finding,) = pump.found
    assert (finding.facts["state"], finding.facts["channel"]) == ("running", "amps")
    assert finding.facts["then"] == pytest.approx(2.05, abs=0.02)
    Wear(pump.tracker).accept()
    assert pump.shifts(60, amps=0.7, drift=(0, 0.5)).story == [True, False]


def test_a_sudden_rise_of_one_class_is_wear_and_a_repair_ends_it():
    pump = Pump(*LEVELS).shifts(5).shifts(5, amps=0.7)
    assert pump.story == [True] and pump.shifts(5).story == [True, False]


def test_a_pump_that_slowly_clogs():
    pump = Pump(*LEVELS)
    way = np.linspace(0, 1, 30_000)[:, None] * np.subtract(LEVELS["blocked"], LEVELS["running"])
    (finding,) = pump.feed(pump.rows("running", 30_000) + way).found
    assert finding.facts["state"] == "running" and finding.n < 24_000


def test_one_class_finds_a_rise_of_five_spreads_within_a_few_slow_samples():
    pump = Pump("running")
    pump.pace = 600
    (finding,) = pump.run("running", 2000).run("running", 10, 0.2).found
    assert 2000 <= finding.n <= 2006


def test_a_drifting_sensor_is_quiet_at_any_sensitivity():
    for sensor, count, window in (VirtualSensor(), 120_000, 1), (VirtualFan(drift=8), 200_000, 256):
        rig = Pump("idle")
        rig.tracker = Tracker(window=window).fit(*sensor.take(sensor.labelled))
        assert not rig.feed(sensor.take(count)[0], sensitivity="high").found


@pytest.mark.parametrize("other", [machines.temperature, machines.air, machines.energy])
def test_channels_that_wander_are_no_wear(other):
    for machine in machines.assorted():
        truth = np.r_[machine.rounds(1, 200), machine.shifts(100, 300)]
        drift = np.linspace(0, 12, len(truth))[:, None] * machine.direction()
        x, known = (
            np.c_[machine.read(truth, drift), other(machine, truth)],
            200 * len(machine.names),
        )
        rig = Pump("idle")
        rig.tracker = Tracker().fit(x[:known], truth[:known])
        assert not rig.feed(x[known:]).found


def test_a_higher_sensitivity_finds_it_sooner():
    x = Pump("running").rows("running", 3000, (0, 0.4))
    low, normal, high = (Pump("running").feed(x, sensitivity=s).found[0].n for s in SENSITIVITIES)
    assert low > normal > high
    with pytest.raises(SlayerError, match="low, normal or high"):
        Pump("running").feed(x, sensitivity="loud")


def test_it_follows_a_rename_a_merge_and_a_delete():
    fan = Fan("slow", "medium", "fast").run("fast", 100, 0.5)
    fan.tracker.rename_class("fast", "top")
    fan.tracker.merge_classes("top", "medium")
    assert fan.run("medium", 200).run("slow", 100).story == [True]
    assert fan.run("fast", 200).run("fast", 400, (0, 0.5)).story == [True, False, True]
    assert fan.found[-1].facts["state"] == "medium"
    fan.tracker.delete_class("medium")
    assert fan.run("slow", 1).story[-1] is False


def test_a_class_that_is_named_later_is_watched_too():
    fan = Fan("slow").run("fast", 40)
    fan.tracker.label_now("fast")
    assert not fan.run("fast", 200).found
    assert fan.run("fast", 400, (0, 0.3)).found[0].facts["state"] == "fast"


def in_pieces(size, x, labels, reload=False, profile="laptop"):
    tracker, levels, found = Tracker(profile), [], []
    for at in range(0, len(x), size):
        answers = tracker.classify(x[at : at + size], labels[at : at + size])
        result = np.zeros(len(answers)), []
        if tracker.calibrated:
            result = Wear(tracker).watch(answers, at + np.arange(len(answers)), "normal")
        levels, found = [*levels, *result[0]], found + result[1]
        tracker = Tracker.from_bytes(tracker.to_bytes()) if reload else tracker
    return levels, found


def test_blocks_saves_and_a_model_that_is_made_anew_change_nothing():
    pump = Pump("idle")
    parts = [("running", 60, 0), ("running", 500, (0, 0.5)), ("idle", 90, 0), ("idle", 300, 0)]
    x = np.vstack([pump.rows(*part) for part in parts] + [pump.rows("running", 600)])
    labels = ["running"] * 60 + [None] * 500 + ["idle"] * 90 + [None] * 900
    levels, found = in_pieces(len(x), x, labels)
    assert [finding.worn for finding in found] == [True, False] and found[1].n > 950
    assert in_pieces(1, x, labels) == in_pieces(37, x, labels, reload=True) == (levels, found)
    plain = dataclasses.replace(load_profile("laptop"), numba=False)
    assert in_pieces(500, x, labels, profile=plain)[0] == pytest.approx(levels)


def test_a_group_that_a_label_renames_keeps_its_baseline():
    pump = Pump("idle")
    x = np.vstack([pump.rows(state, 300) for state in ["idle", "running"] * 3])
    pump.tracker = Tracker().fit(x)
    pump.feed(pump.rows("running", 20), [None] * 10 + ["running"] * 10).shifts(8, amps=0.7)
    assert pump.found[0].facts["state"] == "running"


@pytest.mark.parametrize("name", ["1-board", "1-one-class", "1-paper", "1-wide", "2-tracking"])
def test_a_state_of_an_earlier_release_is_watched(name):
    rig = Pump("idle")
    rig.tracker = Tracker.load(STATES / f"{name}.state")
    first, *others = sorted(rig.tracker.summary(), key=lambda known: -known.centres[0, 0])

    def rounds(count, rise):
        for known in [first, *others] * count:
            noise = rig.rng.normal(size=(200, len(rig.tracker.features)))
            x = known.centres[0] + 0.7 * known.spreads[0] * noise
            yield x * np.r_[1 + rise * (known is first), np.ones(x.shape[1] - 1)]

    assert not rig.feed(np.vstack([*rounds(3, 0)])).found
    assert rig.feed(np.vstack([*rounds(6, 0.6)])).story == [True]


def test_an_appliance_has_phases_and_no_wear():
    tracker = appliance()
    answers = tracker.classify(np.c_[np.linspace(500, 4000, 3000), np.full(3000, 230)])
    levels, found = Wear(tracker).watch(answers, np.arange(3000) * 60.0, "high")
    assert not (found or levels.any() or Wear(tracker).leading)
    with pytest.raises(SlayerError, match="no wear"):
        Wear(tracker).accept()


@pytest.mark.parametrize("seed", range(5))
def test_a_short_calibration_of_many_features_gives_no_false_alarm(seed):
    x = np.random.default_rng(seed).normal(size=(1020, 30)) + 50
    rig = Pump("idle")
    rig.tracker = Tracker().fit(x[:20], ["normal"] * 20)
    assert not rig.feed(x[20:]).found and rig.answers.unknown.mean() < 0.02


def test_the_offset_of_a_sensor_that_only_shakes_may_stray():
    x = np.random.default_rng(0).normal(size=(500 * WINDOW, 1))
    tracker = Tracker(window=WINDOW).fit(x[: 30 * WINDOW], ["normal"] * 30 * WINDOW)
    answers = tracker.classify(x + 0.7)
    assert not answers.unknown.any() and "drift" not in [e["event"] for e in answers.events]


@pytest.mark.parametrize("make", [Pump, Fan])
def test_a_state_with_no_baseline_finds_wear(make):
    state = "fast" if make is Fan else "running"
    rig = make(state)
    meta, arrays = state_file.decode(rig.tracker.to_bytes())
    assert rig.tracker.notes == {}
    rig.tracker = Tracker.from_bytes(state_file.encode(meta | {"notes": {}}, arrays))
    assert not rig.run(state, 300).found and rig.run(state, 500, (0, 0.5)).story == [True]


def test_a_damaged_baseline_is_refused():
    meta, arrays = state_file.decode(Pump("idle").tracker.to_bytes())
    meta["notes"]["_baseline"]["labels"].append("more")
    with pytest.raises(state_file.DamagedState):
        Tracker.from_bytes(state_file.encode(meta, arrays))


def test_wear_shows_through_drift():
    sensor, rig = VirtualSensor(), Pump("idle")
    rig.tracker = Tracker().fit(*sensor.take(sensor.labelled))
    x, y = sensor.take(40_000)
    x[:, 0] += (y == "pumping") * np.linspace(0, 1, len(y))
    assert rig.feed(x).found[0].facts["state"] == "pumping" and rig.story == [True]
