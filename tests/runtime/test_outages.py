"""What is told after a connection has dropped, or the listener has."""

import json
from functools import partial

import numpy as np
import pytest

from tests.cli.running import cli
from tests.runtime.bench import TOPIC

RUNNING = partial(np.random.default_rng(0).normal, 2000, 20)


def blink(run, away, back):
    run.notice("disconnected")
    run.wait(away)
    run.notice("reconnected")
    run.wait(back)


def kill(run, state, saved):
    """The journal has gone on, and the state is as it was last saved."""
    run.close()
    state.write_bytes(saved)
    run.world.steady += 20


def test_a_port_that_keeps_reconnecting_and_sends_nothing_is_silent(bench, meter):
    run = bench(meter)
    run.report(RUNNING, 60, every=1)
    for _ in range(100):
        blink(run, 1, 2)
    assert [alarm[0] for alarm in run.alarms] == ["silent"] and not run.cleared
    assert run.seconds["running"] < 65


def test_a_broker_that_blinks_does_not_keep_a_dead_plug_alive(bench, washer):
    run = bench(washer, TOPIC, silent_after=7200)
    run.report(2000, 1000)
    for _ in range(5):
        blink(run, 2, 3600)
    assert run.changes[1:] == [(None, 7300, 0)] and run.alarms == [("silent", 7300, 0)]


def test_a_run_whose_end_may_have_been_missed_does_not_join_the_next(bench, washer, world):
    before = bench(washer, TOPIC)
    before.report(2000, 1000)
    before.close()
    world.steady += 500
    run = bench(washer, TOPIC)
    run.wait(2 * 86_400)
    run.report(2000, 1000)
    run.report(0, 1000)
    assert [change[0] for change in run.changes] == [None, "running", "off"]
    assert run.seconds["running"] == 2000


def test_a_plug_that_came_online_while_nothing_listened_is_no_longer_silent(bench, washer, world):
    before = bench(washer, TOPIC)
    before.notice("online")
    before.report(0, 100)
    before.notice("offline")
    before.wait(100)
    before.close()
    world.steady += 30
    run = bench(washer, TOPIC)
    assert not run.cleared
    run.notice("online")
    assert run.cleared == [("silent", 0)]


def test_absent_says_when_the_state_was_last_seen(bench, washer, world):
    before = bench(washer)
    before.add_rule("absent", "running", 4000)
    before.report(2000, 1000)
    before.report(0, 1000)
    before.close()
    world.steady += 86_400
    run = bench(washer)
    run.began = before.began
    run.report(0, 5000)
    assert run.alarms == [("absent", 91_400, 1000)]


def test_a_state_that_held_until_a_kill_is_not_absent(bench, meter):
    before = bench(meter, TOPIC)
    before.add_rule("absent", "running", 3600)
    before.report(RUNNING, 7200, every=10)
    before.add_rule("state", "off")
    saved = meter.read_bytes()
    before.report(RUNNING, 300, every=10)
    kill(before, meter, saved)
    run = bench(meter, TOPIC)
    run.report(RUNNING, 120, every=10)
    assert not run.alarms and not run.changes


def test_a_run_goes_on_through_a_kill(bench, washer):
    before = bench(washer)
    before.report(RUNNING, 2500, every=10)
    before.add_rule("too_long", "running", 3000)
    saved = washer.read_bytes()
    before.report(RUNNING, 100, every=10)
    kill(before, washer, saved)
    run = bench(washer)
    run.began = before.began
    run.report(RUNNING, 2500, every=10)
    run.report(0, 1000)
    assert run.changes == [("off", 5720, 5120)] and run.alarms == [("too_long", 3000, 0)]
    assert run.events("state_changed")[0]["seconds"] == 5120


def test_so_it_does_through_a_kill_before_the_first_save(bench, washer):
    cli("classes", washer, "patience", "running", "--shortest-run", "100s")
    saved, before = washer.read_bytes(), bench(washer)
    before.report(RUNNING, 1000, every=10)
    kill(before, washer, saved)
    run = bench(washer)
    run.report(0, 1000)
    assert [(e["from"], e["to"]) for e in run.events("state_changed")] == [("running", "off")]
    assert run.seconds["running"] == 1000


@pytest.mark.parametrize(("last", "ended"), [(0, ["off", "running"]), (2000, ["off"])])
def test_a_run_that_ends_in_a_long_outage_is_told_once(bench, washer, last, ended):
    run = bench(washer)
    run.report(0, 1000)
    run.report(2000, 1000)
    blink(run, 3600, 0)
    run.report(last, 1000)
    assert len(run.changes) == 4
    assert [e["ended"] for e in run.events("state_changed") if "ended" in e] == ended


def test_a_silence_shorter_than_a_pause_splits_no_run(bench, washer):
    run = bench(washer, silent_after=5)
    for watts in 2000, 2, 2000:
        run.report(watts, 120, every=1)
        run.wait(299)
    assert run.changes == [("running", 100, 0)] and len(run.events("silent")) == 3
    assert run.seconds["running"] == pytest.approx(360, abs=5)


def test_a_meter_that_dies_in_a_pause_does_not_end_the_run(bench, washer):
    run = bench(washer, silent_after=5)
    run.report(2000, 200, every=1)
    run.report(2, 10, every=1)
    run.wait(3600)
    assert [change[0] for change in run.changes] == ["running", None]


@pytest.mark.parametrize(("away", "alarms"), [(100, [("too_long", 500, 0)]), (1000, [])])
def test_a_run_is_too_long_across_a_short_time_with_no_state(bench, meter, away, alarms):
    run = bench(meter)
    run.add_rule("too_long", "running", 500)
    for _ in range(2):
        run.report(RUNNING, 300, every=1)
        run.wait(away)
    assert [alarm for alarm in run.alarms if alarm[0] != "silent"] == alarms


def test_a_steady_run_is_too_long_though_the_broker_blinked(bench, washer):
    run = bench(washer, TOPIC)
    run.add_rule("too_long", "running", 7200)
    run.report(2000, 1000)
    blink(run, 6, 9000)
    run.report(0, 1000)
    assert run.alarms == [("too_long", 7200, 0)] and run.seconds["running"] == 10_000


def test_a_run_that_may_have_ended_in_an_outage_is_silent_and_not_too_long(bench, washer):
    run = bench(washer, TOPIC)
    run.add_rule("too_long", "running", 3000)
    run.report(2000, 1000)
    blink(run, 300, 9000)
    blink(run, 2, 100)
    assert run.alarms == [("silent", 1010, 1000), ("silent", 5200, 1000)]
    assert run.changes[-1] == (None, 5200, 1000) and len(run.cleared) == 1


def test_a_plug_that_is_offline_stays_so_through_a_reconnect_and_a_restart(bench, washer):
    before = bench(washer, TOPIC)
    before.report(0, 100)
    before.notice("offline")
    before.wait(100)
    blink(before, 2, 100)
    before.close()
    run = bench(washer, TOPIC)
    run.notice("connected")
    run.wait(100)
    assert not before.events("resumed", "alarm_cleared") + run.events("resumed", "alarm_cleared")


def test_the_same_online_after_a_reconnect_does_not_bring_back_a_mute_plug(bench, washer):
    run = bench(washer, TOPIC, silent_after=600)
    run.notice("online")
    run.report(0, 1000)
    blink(run, 2, 0)
    run.notice("online")
    assert run.alarms == [("silent", 600, 0)] and not run.cleared


def test_a_restart_waits_to_hear_that_a_quiet_plug_is_online(bench, meter):
    before = bench(meter, TOPIC)
    before.notice("online")
    before.report(0, 20_000)
    before.close()
    run = bench(meter, TOPIC)
    run.wait(1)
    run.notice("online")
    run.wait(100)
    assert not before.events("silent") + run.events("silent", "alarm")


def test_the_runs_between_the_last_save_and_a_kill_all_count(bench, meter):
    before = bench(meter)
    before.report(RUNNING, 200, every=1)
    before.add_rule("too_long", "running", 400)
    saved = meter.read_bytes()
    for watts in RUNNING, 0, RUNNING:
        before.report(watts, 100, every=1)
    kill(before, meter, saved)
    run = bench(meter)
    run.report(RUNNING, 100, every=1)
    assert not run.alarms
    assert run.seconds == pytest.approx({"off": 100, "running": 500, None: 0}, abs=10)


def test_a_model_that_is_copied_in_counts_no_time_again(bench, meter):
    other, run = meter.read_bytes(), bench(meter, checkpoint_every=1e6)
    run.report(RUNNING, 100, every=1)
    run.add_rule("state", "off")  # which writes the state and the journal
    run.report(RUNNING, 30, every=1)
    meter.write_bytes(other)
    run.report(RUNNING, 100, every=1)
    run.close()
    report = json.loads(cli("report", meter, "--json").stdout)
    assert run.events("state_replaced") and report["total_no_sensor_hours"] < 5 / 3600


def test_a_restart_does_not_keep_a_dead_meter_running(bench, washer):
    before = bench(washer, silent_after=15)
    before.add_rule("too_long", "running", 3000)
    before.report(RUNNING, 1000, every=5)
    before.wait(30)
    before.close()
    run = bench(washer, header=b"\n", silent_after=15)
    run.wait(86_400)
    assert [change[0] for change in run.changes] == [None] and not run.alarms
    assert run.seconds["running"] == 995


def test_restarts_do_not_put_off_a_plugs_silence(bench, washer):
    run, alarms = bench(washer, TOPIC, silent_after=5000), []
    run.report(2000, 2000)
    for _ in range(3):
        run.close()
        run = bench(washer, TOPIC, b"\n", silent_after=5000)
        run.wait(2000)
        alarms.append(len(run.alarms))
    assert alarms == [0, 1, 0]


def test_an_online_that_comes_late_brings_back_a_quiet_plug(bench, meter):
    before = bench(meter, TOPIC)
    before.notice("online")
    before.report(0, 20_000)
    before.close()
    run = bench(meter, TOPIC, b"\n")
    run.wait(60)
    run.notice("online")
    assert run.cleared == [("silent", 60)]


def test_a_plug_stays_offline_for_a_model_that_is_copied_in(bench, meter):
    other, run = meter.read_bytes(), bench(meter, TOPIC, checkpoint_every=1e6)
    run.report(0, 5)
    run.add_rule("state", "running")
    run.notice("offline")
    meter.write_bytes(other)
    for _ in range(8):
        run.wait(1)
    blink(run, 20, 20)
    assert run.events("state_replaced") and run.alarms and not run.cleared


def test_a_broker_that_is_back_is_not_blamed_for_a_mute_plug(bench, washer):
    run = bench(washer, TOPIC, silent_after=120)
    run.report(RUNNING, 1000, every=10)
    run.report(0, 200)
    blink(run, 2, 2000)
    assert "Nothing has arrived" in run.events("alarm")[0]["message"]
    assert run.station.trouble == "silent"
