"""`inspect`, `label`, `classes` and `rollback`, on a running listener and on a plain file."""

import json
import os
import signal
import stat

import numpy as np
import pytest
from click.testing import CliRunner

from slayer_edge import Tracker
from slayer_edge.cli import main
from slayer_edge.runtime.alarms import BUILT_IN
from slayer_edge.storage.store import StateStore
from tests.runtime.harness import LIGHT, wait_until

LEVELS = {"idle": 0, "busy": 10, "jammed": 40}
NOISE = np.random.default_rng(0)


def rows(state, count, label=""):
    values = LEVELS[state] + NOISE.normal(size=(count, 2))
    return "".join(f"{x:.3f},{y:.3f},{label}\n" for x, y in values).encode()


def slayer(*arguments, fails=False):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.output


def inspect(state):
    return json.loads(slayer("inspect", state, "--json"))


def classes(state):
    return slayer("classes", state).splitlines()


def samples_in(state):
    return {total["state"]: total["samples"] for total in inspect(state)["time_in_state"]}


def undo(state, output):
    return slayer("rollback", state, "--to", output.split()[-1])


@pytest.fixture
def state(tmp_path):
    lesson = tmp_path / "lesson.csv"
    lesson.write_bytes(b"x,y,label\n" + rows("idle", 100, "idle") + rows("busy", 100, "busy"))
    slayer("calibrate", lesson, "--state", tmp_path / "pump.state", *LIGHT)
    return tmp_path / "pump.state"


def test_a_night_a_restart_a_name_a_wrong_merge_and_a_rollback(state, listen, cable, broker):
    broker.start()
    _, seen = broker.subscribe()
    port, runs, sent = cable().plug(), [], 0

    def start():
        runs.append(listen(port.path, "--state", state, "--name", "pump", "--mqtt", broker.url))
        runs[-1].says("Listening")
        port.send(b"\nx,y,label\n")

    def answers():
        return [answer for run in runs for answer in run.answers()]

    def send(what, count=100, wait=True):
        nonlocal sent
        port.send(rows(what, count))
        sent += count
        if wait:
            wait_until(lambda: len(answers()) == sent)
            return answers()[-1]["label"]

    start()
    for what in "idle", "jammed", "jammed", "busy":
        send(what)
    assert runs[0].stop() == 0

    start()
    send("busy")
    morning = inspect(state)
    (group,) = morning["groups"]
    assert (morning["listening"], morning["state"], morning["samples"]) == (True, "busy", 500)
    assert [request["group"] for request in morning["label_requests"]] == [group["id"]]
    assert group["readings"] == pytest.approx({"x": 40, "y": 40}, abs=0.5)
    assert group["samples"] == pytest.approx(200, abs=10)
    assert group["first_seen"] <= group["last_seen"] < morning["since"]
    assert f"--group {group['id']}" in slayer("inspect", state)

    send("busy", wait=False)  # these are under way during each edit
    slayer("label", state, "jammed", "--group", group["id"])
    assert send("jammed") == "jammed"
    assert inspect(state)["groups"] == inspect(state)["label_requests"] == []
    assert send("busy") == "busy"
    before = samples_in(state)

    send("busy", wait=False)
    merged = slayer("classes", state, "merge", "busy", "idle")
    assert send("busy") == "idle"
    assert samples_in(state)["idle"] == before["idle"] + before["busy"] + 200

    send("busy", wait=False)
    undo(state, merged)
    assert [send(what) for what in ("busy", "jammed", "idle")] == ["busy", "jammed", "idle"]
    assert samples_in(state)["busy"] >= before["busy"] + 100
    assert sum(samples_in(state).values()) == sent
    assert runs[1].stop() == 0

    assert [answer["n"] for answer in answers()] == list(range(sent))
    assert Tracker.load(state).samples == sent
    wait_until(lambda: seen["status"].count("offline") == 2)
    events = [json.loads(payload) for payload in seen["event"]]
    changes = [event["to"] for event in events if event["event"] == "state_changed"]
    assert changes[:5] == ["idle", None, "busy", "jammed", "busy"]
    assert changes[-2:] == ["jammed", "idle"]
    assert len(changes) <= 8  # the rollback may show that `idle` was `busy`
    _, retained = broker.subscribe()
    wait_until(lambda: retained["state"] and retained["summary"])
    assert json.loads(retained["state"][0])["state"] == "idle"
    assert set(json.loads(retained["summary"][0])["hours"]) == {"idle", "busy", "jammed"}


def test_every_edit_of_a_plain_file_can_be_undone_and_so_can_a_rollback(state):
    slayer("classes", state, "rename", "busy", " door  open ")
    deleted = slayer("classes", state, "delete", "idle")
    assert classes(state) == ["door open"]
    undo(state, deleted)
    assert classes(state) == ["idle", "door open"]
    rolled = slayer("rollback", state, "--to", "calibration")
    assert classes(state) == ["idle", "busy"]
    undo(state, rolled)
    assert classes(state) == ["idle", "door open"]
    reasons = [line.split()[1] for line in slayer("rollback", state).splitlines()[1:]]
    assert reasons == ["calibration", "before-rename", "before-delete", *["before-rollback"] * 3]


def test_calibrating_again_loses_neither_the_old_model_nor_its_calibration(state, tmp_path):
    slayer("classes", state, "rename", "busy", "pumping")
    (tmp_path / "other").write_bytes(b"a,b,label\n" + rows("idle", 50, "p") + rows("busy", 50, "q"))
    slayer("calibrate", tmp_path / "other", "--state", state, "--force", *LIGHT)
    (line,) = [line for line in slayer("rollback", state).splitlines() if "before-cal" in line]
    slayer("rollback", state, "--to", line.split()[0])
    assert classes(state) == ["idle", "pumping"]
    slayer("rollback", state, "--to", "calibration")
    assert classes(state) == ["idle", "busy"]


def test_a_model_from_python_has_a_calibration_to_go_back_to(tmp_path):
    Tracker("pi-zero-w").fit([0, 9, 1, 8] * 20, [0, 1] * 40).save(state := tmp_path / "model")
    slayer("classes", state, "rename", "0", "idle")
    slayer("rollback", state, "--to", "calibration")
    assert Tracker.load(state).classes == [0, 1]


def test_a_state_with_no_good_copy_beside_it_can_be_rolled_back(state):
    for path in state, StateStore(state).previous:
        path.write_bytes(b"damaged")
    slayer("rollback", state, "--to", "calibration")
    assert classes(state) == ["idle", "busy"]
    assert "cannot be read" in slayer("rollback", state)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("label", "{}"), "cannot name a class"),
        (("label", "a\x1b[2J"), "cannot name a class"),
        (("label", "x", "--group", "7"), "no group 7"),
        (("classes", "delete", "nothing"), "no class"),
        (("rollback", "--to", "1999-01-01"), "no copy"),
        (("rollback", "--to", "../lesson.csv"), "no copy"),
    ],
)
def test_a_refused_command_leaves_every_file_as_it_was(state, arguments, message):
    def files():
        return {path: path.read_bytes() for path in state.parent.rglob("*") if path.is_file()}

    before = files()
    assert message in slayer(arguments[0], state, *arguments[1:], fails=True)
    assert files() == before


def test_another_file_is_left_alone(tmp_path):
    (tmp_path / "log.csv").write_text("x,y\n1,2\n")
    assert "not a slayer-edge" in slayer("label", tmp_path / "log.csv", "idle", fails=True)
    assert "no state file" in slayer("label", tmp_path / "a" / "typo", "idle", fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_only_those_who_may_write_the_state_are_admitted(state, listen):
    folder = StateStore(state).beside("control")
    listen("-", "--state", state).says("Resumed")
    for mode, admitted in (0o644, 0o700), (0o660, 0o770), (0o600, 0o700):
        state.chmod(mode)
        wait_until(lambda: _mode(folder) == admitted)  # noqa: B023
    assert wait_until(lambda: inspect(state)["listening"])


def _mode(path):
    try:
        return stat.S_IMODE(os.stat(path).st_mode)
    except FileNotFoundError:
        return None


def test_a_request_that_timed_out_is_not_carried_out_later(state, listen, monkeypatch):
    run = listen("-", "--state", state)
    run.says("Resumed")
    run.process.send_signal(signal.SIGSTOP)
    with monkeypatch.context() as patch:
        patch.setattr("slayer_edge.runtime.repairs.PATIENCE_SECONDS", 0.2)
        assert "nothing was changed" in slayer("classes", state, "delete", "idle", fails=True)
    run.process.send_signal(signal.SIGCONT)
    assert classes(state) == ["idle", "busy"]
    run.stop(signal.SIGKILL)
    slayer("classes", state, "delete", "idle")
    assert (classes(state), inspect(state)["listening"]) == (["busy"], False)


def test_hours_follow_a_recordings_dates_and_survive_a_restart(state, listen, tmp_path):
    lines = (rows("idle", 120) + rows("busy", 60) + rows("idle", 61)).splitlines()
    dated = [b"2024-05-01T%02d:%02d:00Z,%s\n" % (*divmod(i, 60), r) for i, r in enumerate(lines)]
    events = []
    for part in dated[:150], dated[150:]:
        (tmp_path / "log").write_bytes(b"time,x,y,label\n" + b"".join(part))
        run = listen(tmp_path / "log", "--state", state)
        assert run.wait() == 0
        events += run.events("state_changed")
    assert [(e["from"], e["to"], e["lasted"]) for e in events[1:]] == [
        ("idle", "busy", 120),
        ("busy", "idle", 60),
    ]
    assert [e["seconds"] / 60 for e in events[1:]] == [120, 60]
    minutes = {t["state"]: t["seconds"] / 60 for t in inspect(state)["time_in_state"]}
    assert minutes == pytest.approx({"idle": 180, "busy": 60, None: 0})


def test_home_assistant_hears_of_every_class_and_can_label(state, listen, broker):
    broker.start()
    client, seen = broker.subscribe("#")
    options = "--state", state, "--name", "pump", "--mqtt", broker.url, "--home-assistant"

    def entities():
        configs = [sent[-1] for topic, sent in list(seen.items()) if topic.endswith("/config")]
        return {config["name"]: config for config in map(json.loads, filter(None, configs))}

    def hours():
        return {name.removeprefix("Hours ") for name in entities() if name.startswith("Hours")}

    first = listen("-", *options)
    fixed = {"State", "Confidence", "Distance", "Problem", "Last alarm"}
    rules = {f"Alarm when {cause}" for cause in BUILT_IN.values()}
    wait_until(lambda: set(entities()) == fixed | rules | {"Hours idle", "Hours busy"})
    assert first.finish() == 0
    slayer("classes", state, "rename", "busy", "pumping")  # while nothing can withdraw `busy`
    run = listen("-", *options, "--mqtt-labels")
    wait_until(lambda: hours() == {"idle", "pumping"})

    run.send(b"x,y,label\n" + rows("idle", 50) + rows("jammed", 100))
    run.answers(150)
    wait_until(lambda: "unknown" in json.loads(seen["summary"][-1])["problems"])
    client.publish(entities()["Label what it shows now"]["command_topic"], "jammed")
    wait_until(lambda: "jammed" in hours())
    run.send(rows("jammed", 60))
    run.events("alarm_cleared", reason="unknown")
    client.publish(entities()["Acknowledge alarms"]["command_topic"], "PRESS")
    wait_until(lambda: not json.loads(seen["summary"][-1])["problems"])
    wait_until(lambda: json.loads(seen["state"][-1])["state"] == "jammed")

    announcements = seen[next(topic for topic in seen if topic.endswith("/state/config"))]
    count = len(announcements)
    client.publish("homeassistant/status", "online")
    wait_until(lambda: len(announcements) > count)
