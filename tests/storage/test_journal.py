import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slayer_edge import SlayerError
from slayer_edge.storage.journal import database, entering, readings, summaries
from slayer_edge.storage.journal import runs as stored_runs
from slayer_edge.storage.journal.intervals import Intervals
from tests.storage.journals import (
    NO_SENSOR,
    OFF,
    ON,
    T0,
    UNKNOWN,
    alarm,
    answer,
    opened,
    play,
    query,
    runs,
)

DAY = 86_400


@pytest.fixture
def state(tmp_path):
    return tmp_path / "plug.state"


def contents(state):
    joined = []
    for name, since, until in runs(state):
        if joined and joined[-1][::2] == (name, since):
            since = joined.pop()[1]
        joined.append((name, since, until))
    alarms = [json.loads(text) for (text,) in query(state, "SELECT json FROM alarms ORDER BY time")]
    return {
        "runs": joined,
        "alarms": [(each["raised"], each["cleared"]) for each in alarms],
        "events": query(state, "SELECT time FROM events ORDER BY time"),
        "samples": query(state, "SELECT start, sum(samples) FROM summaries GROUP BY start"),
        "readings": opened(state).readings(T0, T0 + DAY)[1].tolist(),
    }


def totals(state):
    timed = "SELECT state, until - since AS s FROM runs UNION ALL SELECT state, seconds FROM days"
    total = f"earlier_seconds + (SELECT total(s) FROM ({timed}) WHERE state = id)"
    return dict(query(state, f"SELECT name, {total} FROM states"))


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 5))), st.integers(0, 20))
def test_the_gaps_of_a_set_of_intervals_are_what_it_lacks(pairs, since):
    intervals = Intervals((start, start + length) for start, length in pairs)
    held = {t for start, length in pairs for t in range(start, start + length)}
    free = [t for t in range(since, since + 8) if t not in held]
    assert [t for gap in intervals.gaps(since, since + 8) for t in range(*gap)] == free
    assert [t for t in range(since, since + 8) if t not in intervals] == free


def test_touching_pieces_are_one_run_across_writes_and_restarts(state):
    for first in 0, 250:
        play(opened(state), first, first + 250, flush_every=20)
    assert runs(state) == [("off", 0, 200), ("on", 200, 300), ("off", 300, 500)]
    assert opened(state).live_since(T0 + 1e6)[-1].until == T0 + 500


def test_live_pieces_are_all_kept_when_the_clock_steps_back(state):
    journal = opened(state)
    journal.add_stretch(ON, T0 + 100, T0 + 200)
    journal.add_stretch(ON, T0 + 50, T0 + 120, continues=True)
    journal.add_stretch(ON, T0 + 120, float("nan"))
    journal.close()
    assert runs(state) == [("on", 50, 120), ("on", 100, 200)]
    assert query(state, "SELECT continues FROM runs") == [(0,), (1,)]
    assert opened(state).live_since(T0 + 1e6)[-1].until == T0 + 120


@pytest.mark.parametrize(
    "plays",
    [
        [("a", 0, 1500), ("a", 0, 1500)],
        [("a", 0, 850), ("a", 400, 1500)],
        [("a", 0, 1500), ("a", 0, 850)],
        [(None, 700, 1500), ("a", 0, 1000)],
        [("a", 300, 400), ("a", 900, 1000), ("a", 0, 1500)],
        [("a", 0, 1500), ("b", 0, 1500), ("a", 0, 1500)],
        [("a", 0, 1500), ("b", 300, 890)],
        *([("a", 0, -killed), ("a", 0, 1500)] for killed in (10, 500, 510, 590, 610)),
        [("a", 0, -510), ("b", 0, 1500)],
    ],
)
@pytest.mark.parametrize("flush_every", [None, 70])
def test_replaying_counts_nothing_twice(tmp_path, state, plays, flush_every):
    play(opened(once := tmp_path / "once", "a", DAY), 0, 1500)
    for tag, (edition, first, last) in enumerate(plays):
        journal = opened(state, edition, DAY)
        play(journal, first, abs(last), flush_every=flush_every, to_the_end=last > 0, tag=f"{tag}-")
        assert not journal.told
    assert contents(state) == contents(once)


def test_another_edition_replaces_a_recording_but_not_live_time(state):
    for edition, what, since, until in (None, OFF, 40, 50), ("a", OFF, 0, 100), ("b", ON, 20, 70):
        journal = opened(state, edition)
        journal.add_stretch(what, T0 + since, T0 + until)
        journal.close()
    expected = [("off", 0, 20), ("on", 20, 40), ("off", 40, 50), ("on", 50, 70), ("off", 70, 100)]
    assert runs(state) == expected


def test_a_recording_whose_clock_goes_back_covers_that_time_once(state):
    journal = opened(state, "a")
    for what, since, until in (OFF, 0, 100), (ON, 40, 60), (OFF, 60, 130):
        journal.add_stretch(what, T0 + since, T0 + until)
    journal.close()
    assert totals(state) == {"off": 130, "on": 0}


def test_earlier_hours_are_taken_once_and_only_data_makes_a_journal(state):
    for seconds in 1, 500, 900:
        journal = opened(state)
        journal.carry_over({ON: seconds})
        journal.name_states([ON])
        journal.flush()
        assert journal.path.exists() == (seconds == 900)
        if seconds > 1:
            journal.add_stretch(ON, T0 + seconds, T0 + seconds + 10)
        journal.close()
    journal.name_states([ON._replace(name="running\udcff")])
    journal.close()
    assert totals(state) == {"running?": 520}


def test_renaming_a_stretch_spares_time_with_no_sensor_and_reaches_what_was_not_certain(state):
    journal = opened(state)
    for at, what in enumerate([OFF, NO_SENSOR, UNKNOWN]):
        journal.add_stretch(what, T0 + 100 * at, T0 + 100 * at + 100)
    journal.rename_stretch(ON, T0 + 50, T0 + 350)
    journal.flush()
    journal.add_stretch(UNKNOWN, T0 + 300, T0 + 400)
    journal.close()
    expected = [("off", 0, 50), ("on", 50, 100), ("", 100, 200), ("on", 200, 300), ("on", 300, 350)]
    assert runs(state) == [*expected, ("", 350, 400)]


def test_a_minute_has_its_sums_and_its_highest_wear(state):
    journal = opened(state)
    answer(journal, [T0, T0 + 1], 0.25, "x")
    answer(journal, [T0 + 2], 0.5, "y")
    journal.flush()
    answer(journal, [T0 + 59, T0 + 60], 0.125, "z")
    answer(journal, [T0 + 61], float("nan"))
    journal.close()
    found = query(state, "SELECT samples, confidence, distance, wear, feature FROM summaries")
    assert found == [(4, 2, 8, 0.5, "y"), (2, 1, 4, 0.125, "z")]


def test_summaries_thin_with_age_and_a_wrong_clock_thins_none(state, monkeypatch):
    monkeypatch.setattr(summaries, "MOST_ROWS", {60: 100, 3600: 48, DAY: 100})
    journal, count = opened(state), "SELECT span, count(*) FROM summaries GROUP BY span"
    answer(journal, np.arange(T0, T0 + 10 * DAY, 30))
    journal.flush()
    before = dict(query(state, count))
    assert before == pytest.approx({60: 100, 3600: 48, DAY: 8}, abs=5)
    answer(journal, [T0 + 20_000 * DAY])
    journal.close()
    assert dict(query(state, count)) == before | {60: before[60] + 1}
    assert query(state, "SELECT sum(samples) FROM summaries") == [(28_801,)]


def test_dropped_runs_stay_in_the_totals_and_are_not_replayed_into_them(state, monkeypatch):
    monkeypatch.setattr(stored_runs, "MOST_RUNS", 100)
    monkeypatch.setattr(entering, "MOST_ROWS", {"events": 7, "alarms": 5})
    for edition in "aab":
        play(opened(state, edition), 0, 120_000, flush_every=9000)
        assert totals(state) == pytest.approx({"off": 80_000, "on": 40_000})
        assert len(runs(state)) <= 100
        assert len(runs(state)) + query(state, "SELECT sum(starts) FROM days")[0][0] == 800
    assert [len(query(state, f"SELECT * FROM {t}")) for t in ("events", "alarms")] == [7, 5]
    monkeypatch.setattr(stored_runs, "MOST_DAYS", 2)
    play(opened(state), 120_000, 240_000)
    assert len(query(state, "SELECT * FROM days")) == 2
    assert totals(state) == pytest.approx({"off": 160_000, "on": 80_000})


def test_readings_begin_with_the_one_in_force_and_errors_say_what_is_kept(state):
    play(opened(state, "a"), 0, 100)
    with pytest.raises(SlayerError, match="--keep"):
        opened(state).readings(T0, T0 + 100)
    play(opened(state, "a", DAY), 0, 100, flush_every=20)
    for since, until, expected in (25, 40, [20, 30, 40]), (30, 35, [30]), (22, 24, [20]):
        channels, times, values = opened(state).readings(T0 + since, T0 + until)
        assert channels == ("power",)
        assert (times - T0).tolist() == values[:, 0].tolist() == expected
    with pytest.raises(SlayerError, match="lie between 2026-0"):
        opened(state).readings(T0 + 200, T0 + 300)


def test_a_reading_is_kept_while_it_holds_and_then_leaves_no_trace(state):
    journal, secret = opened(state, keep=100), np.array([[1234.5678]])
    journal.add_readings(np.array([T0]), secret, ["power"])
    for at in range(0, 1000, 50):
        journal.add_stretch(OFF, T0 + at, T0 + at + 50)
        journal.flush()
    assert journal.readings(T0 + 950, T0 + 960)[2] == secret
    assert secret.tobytes() in journal.path.read_bytes()
    play(opened(state), 1000, 1200)
    assert secret.tobytes() not in journal.path.read_bytes()


def test_the_oldest_readings_go_when_the_journal_is_too_large(state, monkeypatch):
    monkeypatch.setattr(readings, "LARGEST_JOURNAL", 500_000)
    journal, times = opened(state, keep=100 * DAY), T0 + np.arange(100_000.0)
    journal.add_readings(times, times[:, None], ["x"])
    kept = journal.readings(T0, T0 + 2 * DAY)[1]
    assert 15_000 < len(kept) < 31_000
    assert kept[-1] == times[-1]
    assert journal.path.stat().st_size <= 500_000


@pytest.mark.parametrize(("period", "least", "most"), [(1e9, 10, 11), (200, 11, 14), (1, 30, 36)])
def test_writes_are_rare_but_prompt_for_a_new_run(state, monkeypatch, period, least, most):
    journal, writes = opened(state), []
    monkeypatch.setattr(database, "write", lambda *args, verify: writes.append(now))
    for now in np.arange(0, 610, 0.25):
        journal.add_stretch((OFF, ON)[int(now // period) % 2], T0 + now, T0 + now + 0.25)
        journal.tick(now)
        journal._collect()
    assert least <= len(writes) <= most
    if period == 200:
        assert all(any(0 <= at - change <= 1 for at in writes) for change in (0, 200, 400))


def test_a_long_event_is_shortened(state):
    journal = opened(state)
    journal.add_event(T0, {"event": "drift", "n": np.int64(3), "moves": np.zeros(5000)})
    journal.close()
    assert query(state, "SELECT json FROM events") == [('{"event":"drift","n":3}',)]


def test_format_1_still_opens_and_takes_more(tmp_path, state):
    shutil.copy(Path(__file__).parents[1] / "states" / "1.journal", f"{state}.journal")
    play(opened(once := tmp_path / "once", "a", DAY), 0, 1500)
    play(journal := opened(state, "a", DAY), 0, 1500)
    assert not journal.told
    assert contents(state) == contents(once)
    assert totals(state)["on"] == 3600 + 500


def test_an_alarm_is_updated_by_its_id(state):
    for change in {}, {"cleared": T0 + 9}, {"cleared": T0 + 9, "acknowledged": True}:
        journal = opened(state)
        journal.add_alarm(alarm(T0) | change)
        journal.close()
        assert [json.loads(t) for (t,) in query(state, "SELECT json FROM alarms")] == [
            alarm(T0) | change
        ]
