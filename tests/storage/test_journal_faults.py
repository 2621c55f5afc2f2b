import contextlib
import os
import resource
import signal
import sqlite3
import stat
import subprocess
import sys
import time

import numpy as np
import pytest

from slayer_edge import SlayerError
from slayer_edge.storage.journal import database, writer
from tests.storage.journals import OFF, ON, T0, answer, opened, play, query, runs

FIRST_RUNS = [("off", 0, 200), ("on", 200, 300)]
KILLED_IN_A_WRITE = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.execute("PRAGMA cache_size = 1")
db.execute("DELETE FROM runs")
db.executemany("INSERT INTO events VALUES (0, 0, ?)", [["x" * 999]] * 999)
os.kill(os.getpid(), 9)
"""


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "WRITER_WAITS", 0.01)
    (state := tmp_path / "what? 100%.state").touch()
    play(opened(state), 0, 300)
    return state


def kinds(journal):
    return [kind for kind, _ in journal.told]


@contextlib.contextmanager
def locked(state, *statements):
    with contextlib.closing(sqlite3.connect(f"{state}.journal", isolation_level=None)) as db:
        for statement in statements:
            db.execute(statement).fetchall()
        yield


@contextlib.contextmanager
def full_disk(state):
    before = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[0][1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before[0])
        signal.signal(signal.SIGXFSZ, before[1])


@pytest.mark.parametrize("fault", [full_disk, lambda state: locked(state, "BEGIN EXCLUSIVE")])
def test_a_fault_is_told_once_and_nothing_is_lost(state, fault):
    journal = opened(state)
    with fault(state):
        play(journal, 300, 600, flush_every=100)
    assert kinds(journal) == ["journal_failed"]
    for now in range(15):
        journal.tick(now)
        journal._collect()
    assert kinds(journal) == ["journal_failed", "journal_restored"]
    assert runs(state) == [*FIRST_RUNS, ("off", 300, 500), ("on", 500, 600)]
    assert query(state, "SELECT sum(samples) FROM summaries") == [(62,)]


def test_a_long_fault_drops_summaries_before_runs_and_says_so(state):
    journal = opened(state, "a")
    with locked(state, "BEGIN EXCLUSIVE"):
        for at in range(300, 400):
            journal.add_stretch((OFF, ON)[at % 2], T0 + at, T0 + at + 1)
            answer(journal, np.full(20_000, T0 + at))
            assert journal._batch.size <= writer.BACKLOG_BYTES
    assert not journal.told
    journal.close()
    assert "had to be dropped" in journal.told[1][1]
    assert len(runs(state)) == 102


def test_many_journals_on_a_full_disk_share_what_may_wait(state, monkeypatch):
    monkeypatch.setattr(writer, "ALL_BACKLOGS_BYTES", 4 << 20)
    journals = [opened(state.with_name(f"{i}.state")) for i in range(4)]
    with full_disk(state):
        for journal in journals:
            play(journal, 0, 300)
            journal.flush()
        for journal in journals:
            answer(journal, np.full(100_000, T0 + 300))
    assert sum(journal._batch.size for journal in journals) <= 4 << 20


def test_a_reader_who_never_lets_go_cannot_stop_the_writer(state):
    journal = opened(state)
    for first in 300, 450:
        with locked(state, "BEGIN", "SELECT * FROM runs"):
            play(journal, first, first + 150)
    assert not journal.told
    assert runs(state) == [*FIRST_RUNS, ("off", 300, 500), ("on", 500, 600)]
    assert query(state, "PRAGMA auto_vacuum") == [(1,)]
    assert sorted(state.parent.iterdir()) == [state, journal.path]


@pytest.mark.parametrize(
    "damage",
    [lambda d: b"text" * 99, lambda d: d[:9000], lambda d: d[:-4096] + b"\xff" * 4096],
)
def test_a_damaged_journal_is_kept_aside_and_a_new_one_begun(state, damage):
    path = database.journal_path(state)
    for _ in range(5):
        path.write_bytes(damaged := damage(path.read_bytes()))
        play(journal := opened(state), 0, 300)
        assert kinds(journal) == ["journal_failed", "journal_restored"]
        assert runs(state) == FIRST_RUNS
    assert "journal.damaged-3" in journal.told[0][1]
    kept = sorted(state.parent.glob("*.damaged-*"))
    assert len(kept) == 3
    assert kept[-1].read_bytes() == damaged


def test_a_newer_format_is_refused_and_left_alone(state):
    query(state, "PRAGMA user_version = 2")
    before = database.journal_path(state).read_bytes()
    play(journal := opened(state), 300, 600, flush_every=100)
    assert kinds(journal) == ["journal_failed"]
    assert "newer slayer-edge" in journal.told[0][1]
    with pytest.raises(SlayerError, match="format 2"):
        journal.readings(0, T0)
    assert journal.path.read_bytes() == before


def test_after_a_kill_a_reader_sees_the_last_whole_write_and_changes_nothing(state):
    subprocess.run([sys.executable, "-c", KILLED_IN_A_WRITE, database.journal_path(state)])
    files = {file: file.read_bytes() for file in state.parent.iterdir()}
    assert len(files) == 3
    assert database.read(state, lambda db: database.one(db, "SELECT count(*) FROM runs")) == 2
    assert files == {file: file.read_bytes() for file in state.parent.iterdir()}
    play(journal := opened(state), 300, 400)
    assert not journal.told
    assert runs(state) == [*FIRST_RUNS, ("off", 300, 400)]


@pytest.mark.parametrize(("mode", "expected"), [(0o600, 0o600), (0o664, 0o664), (0o440, 0o640)])
def test_the_journal_and_its_side_file_are_as_private_as_the_state(state, mode, expected):
    state.chmod(mode)
    if os.geteuid() == 0:
        os.chown(state, 1234, 1235)
    found = []

    def look(db, is_new):
        db.execute("DELETE FROM runs")
        found.extend(file.stat() for file in state.parent.glob("*.journal*"))

    database.write(state, look, verify=False)
    wanted = expected, state.stat().st_uid, state.stat().st_gid
    assert [(stat.S_IMODE(f.st_mode), f.st_uid, f.st_gid) for f in found] == [wanted] * 2


@pytest.mark.parametrize(("kind", "count"), [("silent", 1), ("resumed", 1), ("drift", 0)])
def test_silence_and_its_end_are_written_early(state, kind, count):
    journal = opened(state)
    journal.add_event(T0 + 400, {"event": kind, "message": "So it is."})
    journal.tick(now := time.monotonic()), journal.tick(now + 2)
    journal._collect()
    assert query(state, f"SELECT count(*) FROM events WHERE time = {T0 + 400}") == [(count,)]
