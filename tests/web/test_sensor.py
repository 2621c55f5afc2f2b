import contextlib
import json
import re
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.storage.journal import Journal, excerpts
from slayer_edge.storage.journal import readings as kept
from slayer_edge.storage.journal import runs as stored_runs
from tests.runtime.bench import Bench, World
from tests.web.pumps import Visitor, classes, held, path_of, pump, readings, told, words
from tools.benchmark.page import write_pump

DAY = 86_400


@pytest.fixture
def state(tmp_path):
    return pump(tmp_path / "a.state", ("idle", 900, 600), (None, 600, 300), ("busy", 300, 0))


def rules(state):
    return sorted(rule["when"] for rule in told("alarms", state)["rules"])


def test_a_long_view_has_shares_that_add_up_and_a_short_one_has_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(stored_runs, "MOST_RUNS", 2000)  # the oldest days become totals
    write_pump(state := tmp_path / "a.state", 10 * DAY, 240)
    visitor, past, now = Visitor(state), f"{path_of(state)}/past", time.time()
    year = visitor.get(past, since=now - 365 * DAY, until=now)
    assert year["charts"]["shows_shares"]
    for lane in year["charts"]["lanes"]:
        hours = sum((until - since) * share for since, until, share in lane["bars"]) / 3600
        assert hours == pytest.approx(80, abs=0.1)
    assert "each day's totals" in words(year["parts"]["totals"])
    assert "to 0.90 on" in year["parts"]["trend"]
    assert "led by temp_c" in year["parts"]["trend"]
    assert "Show earlier ones" in year["parts"]["events"]
    minute = visitor.get(past, since=now - 1100, until=now - 1040)["charts"]
    [(since, until, _)] = [bar for lane in minute["lanes"] for bar in lane["bars"]]
    assert until - since == pytest.approx(240)
    assert "Nothing is known of this time" in visitor.get(path_of(state), since=5, until=9)
    for bad in "nan", "-inf", "x", now + 9:
        assert (
            visitor.client.get(past, query_string={"since": bad, "until": now}).status_code == 400
        )


def test_readings_keep_their_peaks_or_say_that_they_may_not(tmp_path, monkeypatch):
    monkeypatch.setattr(kept, "CHUNK_BYTES", 2400)
    state, times = pump(tmp_path / "a.state"), time.time() - 5000 + np.arange(5000.0)
    visitor, values = Visitor(state), np.zeros((5000, 2))
    assert "--keep 2d" in visitor.get(path_of(state))
    values[1234, 1], values[:50, 1] = 99, np.nan
    with contextlib.closing(Journal(state, print, keep=DAY)) as journal:
        journal.add_readings(times, values, ["x", "y"])
    query = {"since": times[0], "until": times[-1], "channel0": "y"}
    found = visitor.get(f"{path_of(state)}/readings", **query)
    lows, highs, _ = found["channels"].pop("y")
    assert (found["channels"], found["is_whole"], lows[0]) == ({}, True, None)
    assert len(highs) <= 1001
    assert found["times"][highs.index(99)] == pytest.approx(times[1234], abs=5)
    monkeypatch.setattr(excerpts, "MOST_CHUNKS", 10)
    assert not visitor.get(f"{path_of(state)}/readings", **query)["is_whole"]


def test_with_no_readings_kept_an_unknown_stretch_is_named_by_its_group(tmp_path, monkeypatch):
    state = pump(tmp_path / "a.state")
    with contextlib.closing(Bench(World(monkeypatch), state, header=b"\nx,y\n")) as bench:
        for name in "idle", None, "idle":
            for x, y in readings(name, 100):
                bench.report(f"{x:.3f},{y:.3f}", 1)
    visitor = Visitor(state)
    offer = re.search(r"data-form='(.*?)'[^>]*>Name group", visitor.get(path_of(state)))
    visitor.edit(state, action="label", name="jam", **json.loads(offer[1]))
    assert Tracker.load(state).predict(readings(None, 1))[0] == "jam"


def test_the_states_of_every_release_have_a_page(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "states", tmp_path / "states")
    tracker = Tracker.load(folder / "3-tracking.state")
    tracker.notes = {"classes": ["my own"], "alarms": "too", "requests": 3}
    tracker.save(folder / "noted.state")
    visitor, states = Visitor(folder), [*folder.glob("*.state")]
    assert len(visitor.rows()) == len(states)
    for state in states:
        assert "Cannot be read" not in visitor.get(path_of(state)), state
    assert all(
        f'"name": "{n}"' in visitor.get(path_of(folder / "noted.state")) for n in tracker.classes
    )


def test_each_change_of_a_rule_can_be_undone(state):
    visitor = Visitor(state)
    visitor.edit(state, action="rule", reason="absent", state="busy", span="90m")
    before = rules(state)
    for form in [
        {"action": "rule", "reason": "state", "state": "idle"},
        {"action": "remove", "id": "wear"},
        {"action": "rule", "id": "1", "reason": "too_long", "state": "idle", "span": "2h"},
    ]:
        undo = visitor.edit(state, **form)["undo"]
        assert rules(state) != before
        visitor.edit(state, **undo)
        assert rules(state) == before
    undo = visitor.edit(state, action="sensitivity", to="low")["undo"]
    assert told("alarms", state)["sensitivity"] == "low"
    assert undo == {"action": "sensitivity", "to": "normal"}


def test_an_undo_loses_no_later_work(state):
    visitor = Visitor(state)
    first = visitor.edit(state, action="rename", name="idle", to="rest")["undo"]
    second = visitor.edit(state, action="rename", name="busy", to="work")["undo"]
    assert "a later change" in visitor.edit(state, **first)["error"]
    assert "has learned since" in visitor.edit(state, **second | {"at": time.time() - DAY})["error"]
    assert classes(state) == ["rest", "work"]
    visitor.edit(state, **second)
    assert classes(state) == ["rest", "busy"]


def test_a_bad_edit_says_why_and_changes_nothing(state):
    visitor, before = Visitor(state), state.read_bytes()
    for form, message in [
        ({"action": "explode"}, "not understood"),
        ({"action": "rename", "name": "idle", "to": "a\nb"}, "cannot name a class"),
        ({"action": "rename", "name": "idle", "to": "\ud800"}, "cannot name a class"),
        ({"action": "rename", "name": "none", "to": "b"}, "none"),
        ({"action": "rename", "name": ["idle"], "to": "b"}, "lacks its `name`"),
        ({"action": "rule", "id": "wear", "reason": "state", "state": "none"}, "no state 'none'"),
        ({"action": "rule", "reason": "absent", "state": "idle", "span": "0"}, "more than nothing"),
        ({"action": "label", "name": "a", "since": 9, "until": 5}, "begin before it ends"),
        ({"action": "label", "name": "a", "since": 5, "until": 9}, "No readings are kept from"),
        ({"action": "label", "name": "a", "since": None}, "no usable `since`"),
        ({"action": "rollback", "to": "../a.state"}, "There is no copy"),
    ]:
        assert message in visitor.edit(state, **form)["error"]
    assert state.read_bytes() == before
    assert "no such sensor" in visitor.edit(state.with_name("other"), action="ack")["error"]


def test_a_read_only_state_offers_no_edit(state):
    state.chmod(0o444)
    page = Visitor(state).get(path_of(state))
    assert "You may only read" in page
    assert "data-form" not in page
    assert "error" in Visitor(state).edit(state, action="rename", name="idle", to="rest")
    assert classes(state) == ["idle", "busy"]


def test_a_listener_that_does_not_answer_is_said_not_to(state, monkeypatch):
    monkeypatch.setattr("slayer_edge.web.watched.ASK_PATIENCE", 0.05)
    with held(state):
        status = words(Visitor(state).get(f"{path_of(state)}/parts")["parts"]["status"])
    assert status.startswith("Listener not responding")
    assert "was busy at" in status
