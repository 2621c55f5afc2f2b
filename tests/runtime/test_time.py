"""A live sensor, on a clock that the test moves."""

import json
from functools import partial

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.sources.virtual_fan import VirtualFan
from tests.appliances import moment
from tests.cli.running import cli
from tests.runtime.bench import PORT, TOPIC

RUNNING = partial(np.random.default_rng(0).normal, 2000, 20)


def runs(state, run):
    found = json.loads(cli("report", state, "--json").stdout)["runs"]
    spans = ((r["state"], moment(r["since"]), moment(r["until"])) for r in found)
    return [(name, round(a - run.began), round(b - run.began)) for name, a, b in spans]


def test_one_report_of_nothing_ends_a_run_when_its_pause_is_over(bench, washer):
    run = bench(washer)
    for watts, seconds in (0, 1000), (2000, 900), (2, 500), (150, 600), (0, 5000):
        run.report(watts, seconds)
    assert run.changes == [("off", 0, 0), ("running", 1100, 1000), ("off", 3600, 3000)]
    assert run.events("state_changed")[-1]["seconds"] == 2000
    assert not run.events("silent", "alarm")
    run.close()
    assert runs(washer, run) == [("off", 0, 1000), ("running", 1000, 3000), ("off", 3000, 8000)]
    assert run.seconds == {"off": 6000, "running": 2000, None: 0}


def test_a_model_with_no_times_settles_on_one_report_too(bench, meter):
    run = bench(meter)
    run.report(RUNNING, 60, every=1)
    run.report(0, 6)
    assert run.changes == [("running", 4, 0), ("off", 64, 60)]
    run.report(RUNNING, 10, every=1)
    assert run.changes[2:] == [("running", 70, 66)]


def test_a_spike_from_a_slow_sensor_is_no_change(bench, meter):
    run = bench(meter, TOPIC)
    run.report(RUNNING, 3000, every=60)
    run.report(0, 60)
    run.report(RUNNING, 600, every=60)
    assert [change[0] for change in run.changes] == ["running"]


@pytest.mark.parametrize(("source", "limit"), [(PORT, 5), (TOPIC, 10)])
def test_a_dead_meter_is_found_by_its_rhythm_and_its_time_is_no_state(bench, meter, source, limit):
    run = bench(meter, source)
    run.report(RUNNING, 60, every=1)
    run.wait(3540)
    run.report(RUNNING, 11, every=1)
    assert run.changes[1:] == [(None, 59 + limit, 59), ("running", 3604, 3600)]
    assert (run.alarms, run.cleared) == ([("silent", 69, 59)], [("silent", 3600)])
    assert [e["event"] for e in run.events("silent", "resumed")] == ["silent", "resumed"]
    assert run.seconds == {"off": 0, "running": 69, None: 0}
    run.wait(30)  # the outage has not taught it to wait an hour
    assert len(run.events("silent")) == 2


def test_a_slow_sensor_soon_stops_being_called_silent(bench, meter):
    run = bench(meter)
    run.report(RUNNING, 6000, every=60)
    assert 1 <= len(run.events("silent")) <= 3 and run.changes[-1][0] == "running"


def test_a_plug_that_reports_on_change_is_learned_from_its_first_rest(bench, meter):
    run = bench(meter)
    for _ in range(3):
        run.report(RUNNING, 600, every=2)
        run.report(0, 20_000)
    assert len(run.events("silent")) == 1


def test_silent_after_overrules_the_rhythm(bench, washer):
    run = bench(washer, silent_after=30)
    run.report(0, 100, every=10)
    run.wait(100)
    assert run.alarms == [("silent", 120, 90)]


def test_an_availability_topic_vouches_for_a_steady_sensor_and_tells_of_its_end(bench, meter):
    run = bench(meter, TOPIC)
    run.notice("online")
    run.report(RUNNING, 60, every=1)
    run.wait(7140)
    assert not run.events("silent")
    run.notice("offline")
    run.wait(100)
    run.notice("online")
    assert run.changes[-1] == (None, 7205, 7200) and run.seconds["running"] == 7200
    assert (run.alarms, run.cleared) == ([("silent", 7210, 7200)], [("silent", 7300)])
    assert run.station.trouble is None


def test_a_short_outage_splits_no_run_and_adds_no_hours(bench, washer):
    run = bench(washer)
    run.report(2000, 1000)
    run.notice("disconnected")
    run.wait(100)
    run.notice("reconnected")
    run.wait(400)
    run.report(0, 700)
    assert run.changes == [("running", 100, 0), ("off", 2100, 1500)]
    assert run.seconds["running"] == 1400


@pytest.mark.parametrize("away", [3, 200, 5000])
def test_a_run_outlasts_a_restart_only_if_that_is_short(bench, washer, world, away):
    first = bench(washer)
    first.report(2000, 1000)
    first.close()
    world.steady += away
    run = bench(washer)
    run.began = first.began
    run.wait(50)
    run.report(0, 700)
    run.close()
    if away < 600:
        assert run.changes == [("off", 1650 + away, 1050 + away)]
    else:
        assert [(c[0], c[2]) for c in run.changes] == [(None, 1000), ("off", 1050 + away)]
    assert run.seconds["running"] == {3: 1053, 200: 1050, 5000: 1000}[away]
    assert not run.alarms


def test_after_a_kill_no_time_is_journalled_twice(bench, washer, world):
    first = bench(washer)
    first.report(2000, 300, every=10)
    first.add_rule("absent", "off", 9999)  # which saves
    saved = washer.read_bytes()
    first.report(2000, 200, every=10)
    first.close()
    washer.write_bytes(saved)
    world.steady += 10
    run = bench(washer)
    run.report(2000, 200, every=10)
    run.close()
    assert runs(washer, first) == [("running", 0, 500), ("running", 510, 710)]


@pytest.mark.parametrize("step", [3600, -3600, 300 * 86_400])
def test_a_clock_that_is_set_invents_no_hours_and_no_alarm(bench, washer, world, step):
    run = bench(washer)
    run.add_rule("too_long", "running", 3000)
    run.report(2000, 1000)
    world.offset += step
    run.wait(500)
    run.report(0, 700)
    run.close()
    assert run.changes[-1] == ("off", 2100 + step, 1500 + step)
    assert run.seconds["running"] == run.events("state_changed")[-1]["seconds"] == 1500
    assert [e["seconds"] for e in run.events("clock_stepped")] == [step] and not run.alarms
    report = json.loads(cli("report", washer, "--json").stdout)
    assert sum(r["seconds"] for r in report["runs"] if r["state"] == "running") == 1500


def test_a_jam_raises_an_alarm_and_does_not_split_the_run(bench, washer):
    run = bench(washer)
    for watts, seconds in (150, 1000), (7000, 120), (150, 1000):
        run.report(watts, seconds)
    assert run.changes == [("running", 100, 0)]
    assert (run.alarms, run.cleared) == ([("unknown", 1020, 1000)], [("unknown", 1132.5)])
    (alarm,) = run.events("alarm")
    assert (alarm["channel"], alarm["now"], alarm["direction"]) == ("power", 7000, "up")


@pytest.mark.parametrize("every", [0.1, 1, 10, 30, 60])
def test_a_jam_of_two_minutes_is_found_at_any_rate_and_a_spike_is_not(bench, meter, every):
    run = bench(meter, TOPIC)
    for value, seconds in (RUNNING, 30 * every), (7000, every), (RUNNING, 30 * every):
        run.report(value, seconds, every)
    assert not run.alarms
    run.report(partial(np.random.default_rng(0).normal, 7000, 50), 120, every)
    assert [alarm[0] for alarm in run.alarms] == ["unknown"]


@pytest.mark.parametrize(("sensitivity", "time"), [("high", 6), ("normal", 20), ("low", 100)])
def test_sensitivity_sets_how_long_that_takes(bench, washer, sensitivity, time):
    run = bench(washer, sensitivity=sensitivity)
    run.report(7000, 120)
    assert run.alarms == [("unknown", time, 0)]


def test_rules_on_a_state_a_long_run_and_an_absence(bench, washer):
    run = bench(washer)
    run.add_rule("state", "running")
    run.add_rule("too_long", "running", 2000)
    run.add_rule("absent", "running", 4000)
    for watts, seconds in (0, 1000), (150, 1900), (0, 5100), (150, 3000), (0, 700):
        run.report(watts, seconds)
    assert run.alarms == [
        ("state", 1100, 1000),
        ("absent", 6900, 2900),
        ("state", 8100, 8000),
        ("too_long", 10_000, 8000),
    ]
    assert run.cleared == [
        ("state", 3500),
        ("absent", 8100),
        ("state", 11_600),
        ("too_long", 11_600),
    ]


def test_absent_fires_while_the_sensor_is_silent_and_other_alarms_stand(bench, washer):
    run = bench(washer, silent_after=50)
    run.add_rule("state", "off")
    run.add_rule("absent", "running", 4000)
    run.report(0, 100, every=10)
    run.wait(5000)
    assert [alarm[:2] for alarm in run.alarms] == [("state", 0), ("silent", 140), ("absent", 4000)]
    assert not run.cleared


def test_time_with_no_listener_is_no_absence(bench, washer, world):
    first = bench(washer)
    first.add_rule("absent", "running", 4000)
    first.report(0, 3000)
    first.close()
    world.steady += 50_000
    run = bench(washer)
    run.report(0, 2000)
    assert [alarm[:2] for alarm in run.alarms] == [("absent", 1000)]


def test_a_reading_that_holds_can_be_named(bench, washer):
    run = bench(washer)
    run.report(150, 1000)
    run.report(7000, 60)
    run.station.command({"edit": "label", "name": "jam"})
    run.wait(60)
    assert run.changes[-1][0] == "jam" and [found[0] for found in run.cleared] == ["unknown"]


def test_last_nights_fault_is_named_from_loose_times(bench, washer):
    run = bench(washer, keep=86_400)
    for watts, seconds in (150, 3000), (7000, 120), (150, 3000), (0, 30_000):
        run.report(watts, seconds)
    run.close()
    done = cli("label", washer, "jam", "--from", "35000s", "--to", "31000s")
    assert "2 min from" in done.output, done.output
    assert ("jam", 3000, 3120) in runs(washer, run)
    assert Tracker.load(washer).predict([150, 2000, 7000]).tolist() == ["running"] * 2 + ["jam"]


def test_without_keep_there_is_no_stretch_to_name(bench, washer):
    run = bench(washer)
    run.report(150, 3000)
    run.close()
    done = cli("label", washer, "jam", "--from", "1h")
    assert done.exit_code == 1 and "--keep" in done.output


def test_another_rate_is_reported_and_no_answer_is_trusted(bench, tmp_path):
    fan, state = VirtualFan(), tmp_path / "fan.state"
    tracker = Tracker(channels=fan.channels, window=256, rate=1600)
    tracker.fit(*fan.take(10_240 * len(fan.states))).save(state)
    run = bench(state, header=b"\n" + ",".join(fan.channels).encode() + b"\n")

    def send(rate, seconds):
        for _ in range(10 * seconds):
            rows = fan.take(rate // 10)[0]
            run.put("".join(",".join(map(str, row)) + "\n" for row in rows.tolist()).encode())
            run.wait(0.1)

    send(1600, 6)
    assert not run.events("rate_changed")
    send(800, 8)
    assert [(e["rate"], e["expected"]) for e in run.events("rate_changed")] == [(800, 1600)]
    assert run.changes[-1][0] is None and "800 a second" in run.events("alarm")[-1]["message"]
    send(1600, 20)
    assert run.changes[-1][0] is not None and run.cleared[-1][0] == "unknown"
