"""A machine that is polled, and calibrated on long clean runs."""

import numpy as np
import pytest

from slayer_edge import Tracker
from tests.appliances import START, moment, stamp
from tests.cli.running import cli
from tests.runtime.test_recordings import replay, told

READINGS = {"off": (0, 5), "running": (8, 300), "jam": (30, 20), "burst": (8, 20)}


def rows(plan, every):
    names = np.repeat([name for name, _ in plan], [seconds // every for _, seconds in plan])
    values = np.random.default_rng(len(names)).normal([READINGS[n] for n in names], [0.1, 2])
    return values.round(2), names, START + every * np.arange(len(names))


@pytest.fixture
def pump(tmp_path):
    def make(every, *states):
        tracker = Tracker("pi-zero-w", channels=["amps", "kpa"])
        tracker.fit(*rows([(state, 1200) for state in states] * 3, every)).save(tmp_path / "s")
        return tmp_path / "s"

    return make


def listen(state, plan, every):
    values, _, times = rows(plan, every)
    lines = (f"{stamp(t)},{a},{b}\n" for t, (a, b) in zip(times, values, strict=True))
    return replay(state.with_name("in.csv"), state, "time,amps,kpa\n" + "".join(lines))


def alarms(found):
    return [row for row in found if row.get("event") == "alarm"]


def test_short_cycling_is_told_run_by_run(pump):
    found = listen(
        pump(1, "off", "running"), [("off", 120), ("running", 30)] * 9 + [("off", 99)], 1
    )
    assert np.ptp(told(found), axis=1).tolist() == [30] * 9


@pytest.mark.parametrize("every", [1, 10, 30, 60])
def test_a_jam_that_has_a_name_and_a_rule_is_still_found(pump, every):
    state = pump(every, "off", "running", "jam")
    cli("alarms", state, "add", "jam")
    plan = [("running", 600), ("jam", 120), ("running", 600), ("off", 600), ("jam", 120)]
    found = listen(state, [*plan, ("off", 600), ("jam", every), ("off", 600)], every)
    assert [moment(alarm["since"]) - START for alarm in alarms(found)] == [600, 1920]


def test_a_rule_shortens_a_faults_patience_and_not_a_washes(pump, washer):
    state = pump(1, "off", "running", "jam")
    cli("classes", state, "patience", "jam", "--shortest-run", "3m")
    assert "jam now counts after 20 s" in cli("alarms", state, "add", "jam").output
    assert Tracker.load(state).timing.habit("jam").least == 20
    cli("alarms", washer, "add", "running")
    assert Tracker.load(washer).timing.habit("running").least == 100


def test_the_alarm_names_what_left_the_state_that_it_was_in(pump):
    (alarm,) = alarms(listen(pump(1, "off", "running"), [("running", 300), ("burst", 60)], 1))
    assert (alarm["channel"], alarm["direction"]) == ("kpa", "down")
