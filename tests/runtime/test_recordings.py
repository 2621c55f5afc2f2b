"""`calibrate`, `listen` and `report` on files that have times."""

import json
import shlex
import subprocess
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.sources.source import Mark
from tests.appliances import START, csv, history, labels, moment, stamp
from tests.cli.running import cli
from tests.model.test_wear import Fan
from tests.runtime.harness import COMMAND, LIGHT


def replay(path, state, text=None, *options):
    if text is not None:
        path.write_text(text)
    command = [COMMAND, "listen", path, "--state", state, *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def told(rows, to="running"):
    changes = [row for row in rows if row.get("event") == "state_changed"]
    pairs = pairwise(changes)
    return np.array([(moment(a["since"]), moment(b["since"])) for a, b in pairs if a["to"] == to])


def reported(state):
    runs = json.loads(cli("report", state, "--json").stdout)["runs"]
    return np.array(
        [(moment(r["since"]), moment(r["until"])) for r in runs if r["state"] == "running"]
    )


def counted(state):
    totals = json.loads(cli("inspect", state, "--json").stdout)["time_in_state"]
    return {total["state"]: total["seconds"] for total in totals}


def export(times, watts):
    rows = (f"sensor.washer_power,{w},{stamp(t)}\n" for t, w in zip(times, watts, strict=True))
    return "entity_id,state,last_changed\n" + "".join(rows)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "history.csv"


@pytest.fixture
def zone(set_zone):
    set_zone("CET-1CEST,M3.5.0,M10.5.0/3")


def test_an_unlabelled_export_suggests_the_command_that_finds_its_runs(file, tmp_path, zone):
    times, watts, runs = history("washer", 8)
    file.write_text(export(times, watts))
    state = tmp_path / "washer.state"
    first = cli("calibrate", file, "--state", state, *LIGHT).stdout
    assert Tracker.load(state).classes == ["history"]
    words = shlex.split(first[first.rindex("slayer-edge calibrate") :].replace("\\\n", ""))
    second = cli(*words[1:], *LIGHT).stdout
    assert "longest pause" in second and "shortest run" in second
    assert told(replay(file, state)) == pytest.approx(runs)


def calibrate_as_suggested(file, state):
    printed = cli("calibrate", file, "--state", state, *LIGHT).stdout
    command = shlex.split(printed[printed.index("slayer-edge calibrate") :].replace("\\\n", ""))
    done = cli(*command[1:], *LIGHT)
    assert done.exit_code == 0, done.output


def test_the_hourly_means_that_begin_a_long_export_are_left_out(file, tmp_path):
    times, watts, runs = history("washer", 5)
    hours = START - 3600 * np.arange(2000, 0, -1)
    means = np.where(np.arange(2000) % 24 == 9, 400.5, 0)
    file.write_text(export(np.r_[hours, times + 1], np.r_[means, watts]))
    calibrate_as_suggested(file, tmp_path / "s")
    rows = replay(file, tmp_path / "s")
    assert told(rows) == pytest.approx(runs, abs=100)
    assert not [row for row in rows if row.get("event") == "alarm"]


def test_an_export_of_power_and_energy_gives_a_model_of_the_power(file, tmp_path):
    times, watts, _ = history("washer", 4)
    energy = export(times[::20], np.arange(len(times[::20])) / 10).replace("_power", "_energy")
    file.write_text(energy + export(times, watts).partition("\n")[2])
    calibrate_as_suggested(file, tmp_path / "s")
    assert Tracker.load(tmp_path / "s").channels == ("sensor.washer_power",)


def test_when_leaves_the_rest_out_and_cuts_a_row_that_holds(file, tmp_path):
    times = START + np.array([0, 20_000, 20_090, 50_000, 50_100, 60_000])
    file.write_text(csv(times, [0, 2200, 0, 9000, 0, 0]))
    when = [
        f"{stamp(START + a)}..{stamp(START + b)}={name}"
        for a, b, name in [(100, 9000, "off"), (19_990, 20_100, "on")]
    ]
    done = cli("calibrate", file, "--state", tmp_path / "s", *(f"--when={w}" for w in when))
    assert done.exit_code == 0, done.output
    answers = Tracker.load(tmp_path / "s").classify([0, 2200, 9000])
    assert answers.labels.tolist() == ["off", "on", "on"]
    assert answers.unknown.tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("when", "message"),
    [
        ("yesterday=off", "is not FROM..TO=NAME"),
        ("1.3.2026..2.3.2026=off", "is not a time"),
        ("2026-03-02..2026-03-01=off", "ends before it begins"),
        ("2025-03-01..2025-03-02=off", "outside the history, which runs from 2026-0"),
    ],
)
def test_a_bad_stretch_is_refused_with_its_cause(file, tmp_path, when, message):
    file.write_text(csv(*history("kettle", 3)[:2]))
    done = cli("calibrate", file, "--state", tmp_path / "s", "--when", when)
    assert done.exit_code and message in done.output and not (tmp_path / "s").exists()


def test_when_needs_dates(file, tmp_path):
    file.write_text("power\n" + "1\n2\n" * 30)
    done = cli("calibrate", file, "--state", tmp_path / "s", "--when", "2h..1h=off")
    assert done.exit_code == 1 and "have dates" in done.output


def test_patience_can_be_overruled_at_calibration_and_later(file, tmp_path):
    times, watts, runs = history("washer", 3)
    file.write_text(csv(times, watts, labels(times, runs)))
    state = tmp_path / "s"
    cli(
        "calibrate",
        file,
        "--state",
        state,
        "--longest-pause",
        "20m",
        "--shortest-run",
        "running=1m",
    )
    habit = Tracker.load(state).timing.habit("running")
    assert (habit.pause, habit.least) == (1200, 60)
    cli("classes", state, "patience", "running", "--longest-pause", "90s")
    assert len(told(replay(file, state))) == 6  # each is cut in two at its soak
    assert (
        "rest between runs"
        in cli("classes", state, "patience", "off", "--shortest-run", "1m").output
    )


def test_what_falls_due_between_rows_has_its_own_time_and_place(file, washer):
    cli("alarms", washer, "add", "running", "--longer-than", "10m")
    rows = replay(file, washer, csv(START + np.array([0, 1000, 2000, 9000]), [0, 2000, 0, 0]))
    found = [(row.get("event"), moment(row["time"]) - START) for row in rows]
    assert found == [
        (None, 0),
        ("state_changed", 0),
        (None, 1000),
        ("state_changed", 1100),
        ("alarm", 1600),
        (None, 2000),
        ("state_changed", 2600),
        ("alarm_cleared", 2600),
        (None, 9000),
    ]


def test_replaying_counts_nothing_twice(file, washer):
    times, watts, runs = history("washer", 8)
    watts[np.searchsorted(times, runs[2, 0]) + 1] = 9000
    middle, pause = len(times) // 2, np.flatnonzero(watts > 2.5)[40]
    for rows in slice(middle, None), slice(middle + 30), slice(None), slice(pause, None):
        replay(file, washer, csv(times[rows], watts[rows]))
        alarms = json.loads(cli("alarms", washer, "--json").stdout)["alarms"]
        assert len(alarms) == (rows.stop == middle + 30)
        cli("alarms", washer, "ack")
    assert reported(washer) == pytest.approx(runs)
    assert counted(washer)["running"] == np.diff(runs).sum()
    assert len(json.loads(cli("report", washer, "--json").stdout)["alarms"]) == 1


def test_a_replay_after_a_change_of_patience_replaces_the_runs(file, washer):
    times, watts, runs = history("washer", 3)
    cli("classes", washer, "patience", "running", "--longest-pause", "90s")
    replay(file, washer, csv(times, watts))
    cli("classes", washer, "patience", "running", "--longest-pause", "10m")
    replay(file, washer)
    assert reported(washer) == pytest.approx(runs)


def test_unavailable_is_no_state_unless_it_is_a_blink(file, washer):
    rows = [(0, 0), (1000, 150), (2000, "unavailable"), (2000.02, 150), (3000, "unavailable")]
    rows += [(9000, 150), (9500, 0), (20_000, 0)]
    times, watts = zip(*rows, strict=True)
    events = replay(file, washer, export(START + np.array(times), watts))
    assert (told(events) - START).tolist() == [[1000, 3000], [9000, 9500]]
    assert [e["reason"] for e in events if e.get("event") == "alarm"] == ["silent"]
    assert counted(washer) == {"off": 11_500, "running": 2500, None: 0}


def test_a_steady_entity_beside_a_busy_one_is_not_silent(file, tmp_path):
    times, watts, runs = history("washer", 4)
    volts = np.arange(START, times[-1], 120)
    lines = (f"sensor.volts,{230 + i % 3},{stamp(t)}\n" for i, t in enumerate(volts))
    file.write_text(export(times, watts) + "".join(lines))
    when = ["..=off", *(f"{stamp(a)}..{stamp(b)}=running" for a, b in runs[:3])]
    cli("calibrate", file, "--state", tmp_path / "s", *LIGHT, *(f"--when={w}" for w in when))
    rows = replay(file, tmp_path / "s")
    assert told(rows) == pytest.approx(runs) and not any(r.get("event") == "silent" for r in rows)


FORMS = {
    "time": [
        lambda t: f"{t:.0f}",
        lambda t: f"{1000 * t:.0f}",
        lambda t: f"{datetime.fromtimestamp(t):%Y-%m-%d %H:%M:%S}",
        lambda t: f"{datetime.fromtimestamp(t):%d.%m.%Y %H:%M:%S}",
        lambda t: f"{datetime.fromtimestamp(t):%d/%m/%Y %H:%M:%S}",
        lambda t: f"{datetime.fromtimestamp(t):%m/%d/%y %I:%M:%S %p}",
        lambda t: f"{datetime.fromtimestamp(t):%Y/%m/%d %H:%M:%S}",
    ],
    "millis": [lambda t: f"{1000 * (t - START):.0f}"],
    "elapsed (s)": [lambda t: f"{t - START:.1f}"],
    "clock time": [lambda t: f"{datetime.fromtimestamp(t, UTC):%H:%M:%S}"],
}


@pytest.mark.parametrize(("title", "write"), [(t, w) for t in FORMS for w in FORMS[t]])
def test_each_way_of_writing_times_gives_the_same_runs(file, washer, zone, title, write):
    times, watts, runs = history("washer", 3, heartbeat=1800)
    rows = (f"{write(t)},{w}\n" for t, w in zip(times, watts, strict=True))
    events = replay(file, washer, f"{title},power\n" + "".join(rows))
    ends = [e["seconds"] for e in events if e.get("from") == "running"]
    assert ends == pytest.approx(np.diff(runs).ravel())
    if title == "time":
        assert reported(washer) == pytest.approx(runs)


@pytest.mark.parametrize("day", ["2026-03-29", "2026-10-25"])
def test_summer_time_neither_adds_nor_takes_an_hour(file, washer, zone, day):
    times = moment(f"{day}T00:00:00Z") + 600 * np.arange(30)
    rows = (
        f"{datetime.fromtimestamp(t).isoformat()},{150 * (i < 18)}\n" for i, t in enumerate(times)
    )
    replay(file, washer, "time,power\n" + "".join(rows))
    assert counted(washer)["running"] == 3 * 3600


def test_a_logger_whose_clock_is_set_back_keeps_its_run(file, washer):
    times = START + np.array([0, 1000, 1500, 2000 - 86_400, 2500 - 86_400, 9000 - 86_400])
    rows = replay(file, washer, csv(times, [0, 150, 160, 150, 0, 0]))
    assert [e["seconds"] for e in rows if e.get("from") == "running"] == [1000]
    assert [e["seconds"] for e in rows if e.get("event") == "clock_stepped"] == [-85_900]


@pytest.mark.parametrize(
    ("row", "wrong"),
    [(200, stamp(START + 3650 * 86_400)), (200, stamp(5)), (1, stamp(5)), (1, "0000-00-00T00:00Z")],
)
def test_one_wrong_time_changes_no_run(file, washer, row, wrong):
    times, watts, runs = history("washer", 3, seed=1)
    lines = csv(times, watts).split("\n")
    lines[row] = wrong + lines[row][lines[row].index(",") :]
    assert told(replay(file, washer, "\n".join(lines))) == pytest.approx(runs, abs=1)
    assert sum(counted(washer).values()) <= times[-1] - times[0]


def test_a_run_is_not_stretched_over_the_days_between_two_exports(file, washer):
    times, watts, runs = history("washer", 6, seed=1)
    end, start = np.searchsorted(times, [runs[1][0] + 200, runs[5][1] + 10])
    replay(file, washer, csv(times[:end], watts[:end]))
    replay(file, washer, csv(times[start:], watts[start:]))
    assert counted(washer)["running"] == pytest.approx(np.ptp(runs[0]) + 100, abs=100)


def test_the_rows_that_settle_a_change_do_not_make_the_run_too_long(file, meter):
    cli("alarms", meter, "add", "running", "--longer-than", "1010s")
    cli("alarms", meter, "add", "off", "--absent-for", "1010s")
    watts = np.repeat([0, 2000, 0], 100) + np.arange(300) % 2
    rows = replay(file, meter, csv(START + 10 * np.arange(300), watts))
    assert len(told(rows)) == 1 and not [row for row in rows if row.get("event") == "alarm"]


def test_a_counter_is_no_clock(file, meter):
    lines = (f"{i},{2000 * (i >= 50) + i % 3}\n" for i in range(100))
    rows = replay(file, meter, "seq,power\n" + "".join(lines))
    change = [row for row in rows if row.get("event") == "state_changed"][-1]
    assert (change["n"], change["lasted"], change["time"]) == (54, 50, "54")
    assert "since" not in change and counted(meter)["running"] == 0


@pytest.mark.parametrize("model", ["washer", "meter"])
def test_how_a_recording_is_cut_or_resumed_changes_no_event(request, bench, file, model):
    state, rng = request.getfixturevalue(model), np.random.default_rng(0)
    for rule in ["--longer-than", "10m"], ["--absent-for", "20m"], []:
        cli("alarms", state, "add", "running", *rule)
    watts = np.repeat(rng.choice([0, 2000, 2000, 9000], 80), rng.integers(1, 30, 80))
    gaps = rng.choice([0, 1, 5, 40, 900, 1e6], len(watts), p=[0.1, 0.3, 0.5, 0.07, 0.025, 0.005])
    lines = (
        csv(START + np.cumsum(gaps), watts + rng.integers(0, 9, len(watts)))
        .encode()
        .splitlines(True)
    )
    file.write_bytes(b"".join(lines))
    saved, results = state.read_bytes(), []
    for size, stops in (9999, []), (1, []), (7, [300, 301, 777]):
        own, events = state.with_name(f"{size}.state"), []
        own.write_bytes(saved)
        for start, stop in zip([1, *stops], [*stops, len(lines)], strict=True):
            run = bench(own, str(file), lines[0])
            for at in range(start, stop, size):
                run.put(b"".join(lines[at : min(at + size, stop)]))
                run.put(Mark.PAUSED)
            run.put(Mark.STOPPED)
            run.close()
            events += run.rows
        keys = "event", "time", "since", "to", "reason", "seconds"
        results.append(sorted(str([event.get(key) for key in keys]) for event in events))
    assert results[0] == results[1] == results[2]
    assert {"too_long", "absent", "state", "unknown", "silent"} <= {e.get("reason") for e in events}


def test_wear_stands_through_a_stop_and_a_restart_until_it_is_accepted(file, tmp_path):
    fan, state = Fan("off", "slow", "fast"), tmp_path / "fan.state"
    fan.tracker.save(state)

    def alarms(*parts):
        np.savetxt(file, np.vstack(parts), "%.4f", ",", header="x,y", comments="")
        events = (row for row in replay(file, state) if row.get("reason") == "wear")
        return [
            (event["event"], event["band_hz"][0] < 510 < event["band_hz"][1]) for event in events
        ]

    assert alarms(fan.rows("slow", 60), fan.rows("fast", 400, (0, 0.5))) == [("alarm", True)]
    assert alarms(fan.rows("off", 200), fan.rows("slow", 100), fan.rows("fast", 50, 0.5)) == []
    assert ", stands: fast has changed" in cli("alarms", state).stdout
    assert "now count as healthy" in cli("alarms", state, "accept").stdout
    assert ", stands" not in cli("alarms", state).stdout
    assert alarms(fan.rows("fast", 200, 0.5)) == []
    assert Tracker.load(state).classes == ["off", "slow", "fast"]
