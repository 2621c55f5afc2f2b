"""What people do to a state file: chmod it, copy over it, and read it as another user."""

import fcntl
import json
import os
import stat
import threading
import time

import pytest

from slayer_edge import SlayerError, Tracker
from slayer_edge.runtime.keeper import Keeper
from slayer_edge.runtime.plan import Settings
from slayer_edge.storage import lock, state_file, watch
from slayer_edge.storage.checkpoints import Checkpoints
from slayer_edge.storage.store import StateInUse, StateStore
from tests.cli.running import cli
from tests.runtime.harness import IDLE, LIGHT, Listen, lesson
from tests.storage.journals import opened, play
from tests.storage.users import IS_ROOT, OWNER, READER, doing, done_by, folder, give  # noqa: F401


class Model:
    def __init__(self, name):
        self.data = state_file.encode({"name": name}, {})

    def to_bytes(self):
        return self.data


FIRST, LEARNED, COPIED = Model("first"), Model("learned"), Model("copied")


class Service:
    """Has learned something that is not saved yet."""

    def __init__(self, store, every=600):
        self.store, self.told, self.now = store, [], time.monotonic()
        self.checkpoints = Checkpoints(store, every, lambda *event: self.told.append(event))
        self.checkpoints.changed()

    def run(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self.checkpoints.tick(LEARNED, self.now)
            self.checkpoints.wait()

    def kinds(self):
        return [kind for kind, _ in self.told]


@pytest.fixture
def state(folder, monkeypatch):  # noqa: F811
    monkeypatch.setattr(lock, "LOCK_SECONDS", 0.1)
    monkeypatch.setattr(watch, "PATIENCE_AT_EXIT_SECONDS", 0.3)
    (state := folder / "model").write_bytes(FIRST.data)
    state.chmod(0o644)
    give(state, OWNER)
    return state


@pytest.fixture
def service(state):
    with StateStore(state, or_read=True) as store:
        yield Service(store)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def save(state):
    with StateStore(state) as store:
        store.save(LEARNED.data)


@pytest.mark.parametrize("while_running", [False, True])
def test_everything_beside_the_state_follows_a_chmod(state, while_running):
    play(opened(state), 0, 100)
    with StateStore(state) as store:
        store.replace(LEARNED.data, "before-label")
        for name in "damaged-1", "copied-2", "journal.damaged-1", "txt":
            store.beside(name).touch(0o644)
        (service := Service(store)).run(1)
        state.chmod(0o600)
        service.run(while_running)
    if not while_running:
        with StateStore(state):
            pass
    files = list(state.parent.rglob("*"))
    assert len(files) == 10
    assert [file.name for file in files if mode(file) & 0o077] == ["model.txt"]


def test_a_reader_cannot_open_the_lock(state):
    save(state)
    assert mode(lock.lock_path(state)) == 0o600
    assert done_by(READER, lambda: os.access(lock.lock_path(state), os.R_OK)) != IS_ROOT
    done_by(OWNER, lambda: save(state))


@pytest.mark.parametrize("is_held", [False, True])
def test_a_lock_that_an_earlier_release_left_open_to_readers_is_renewed(state, is_held):
    (path := lock.lock_path(state)).touch()
    path.chmod(0o644)

    def hold():
        fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_EX if is_held else fcntl.LOCK_UN)

    with open(path) as old, doing(READER, hold):
        done_by(OWNER, lambda: save(state))
        assert not os.path.samestat(path.stat(), os.fstat(old.fileno()))
    assert (mode(path), state.read_bytes()) == (0o600, LEARNED.data)


def test_a_listener_of_an_earlier_release_keeps_its_lock(state):
    lock.control_folder(state).mkdir(0o700)
    with open(lock.lock_path(state), "w") as held, lock.listener_lock(state, os.O_CREAT):
        os.chmod(held.name, 0o644)
        fcntl.flock(held, fcntl.LOCK_EX)
        with pytest.raises(StateInUse):
            save(state)


def test_of_many_who_find_a_reader_on_the_lock_only_one_gets_it(state):
    winners = []

    def compete():
        try:
            winners.append(lock.take_lock(state))
        except StateInUse:
            winners.append(None)

    with open(lock.lock_path(state), "w") as held:
        os.chmod(held.name, 0o644)
        fcntl.flock(held, fcntl.LOCK_EX)
        threads = [threading.Thread(target=compete) for _ in range(6)]
        for step in threading.Thread.start, threading.Thread.join:
            list(map(step, threads))
    assert len(winners) == 6
    [unlock] = filter(None, winners)
    unlock()


def test_a_state_that_is_given_away_takes_its_lock_along(state):
    save(state)
    for path in state, state.parent:
        give(path, READER)
    done_by(READER, lambda: save(state))
    assert lock.lock_path(state).stat().st_uid == READER


def test_a_readers_listener_leaves_nothing_in_the_owners_way(state):
    state.parent.chmod(0o777)

    def listen():
        told = []
        keeper = Keeper(
            state, Settings(checkpoint_every=0), lambda kind, message: told.append(kind)
        )
        keeper.open_mailbox(told.append)
        keeper.checkpoints.changed()
        keeper.tick(LEARNED, time.monotonic())
        keeper.mailbox.serve(dict, time.monotonic())
        play(opened(state), 0, 100)
        keeper.close(LEARNED)
        return told

    told = done_by(READER, listen)
    left = [path.name for path in state.parent.iterdir()]
    assert (told == ["state_read_only"] and left == ["model"]) == IS_ROOT


def test_a_reader_can_report_until_the_state_is_closed_to_them(state):
    play(opened(state), 0, 300)
    expected = json.loads(cli("report", state, "--json").stdout)
    assert done_by(READER, lambda: json.loads(cli("report", state, "--json").stdout)) == expected
    state.chmod(0o600)
    refusal = done_by(READER, lambda: cli("report", state).stderr)
    assert ("Permission denied" in refusal) == IS_ROOT


def test_a_read_only_state_is_left_alone_until_it_is_writable(state, service):
    state.chmod(0o444)
    service.run(2000)
    assert not service.checkpoints.finish(LEARNED)
    assert (service.kinds(), state.read_bytes()) == (["state_read_only"], FIRST.data)
    state.chmod(0o644)
    service.run(2)
    assert (service.kinds()[1:], state.read_bytes()) == (["checkpoint_restored"], LEARNED.data)


def test_no_command_writes_a_read_only_state(tmp_path):
    (taught := tmp_path / "lesson.csv").write_bytes(lesson())
    calibrate = "calibrate", taught, "--state", (state := tmp_path / "model"), "--force", *LIGHT
    assert cli(*calibrate).exit_code == 0
    state.chmod(0o444)
    before = state.read_bytes()
    for command in calibrate, ("classes", state, "delete", "idle"):
        assert cli(*command).exit_code == 1
    with pytest.raises(SlayerError, match="read-only"):
        Tracker().save(state)
    run = Listen("-", "--state", state, "--checkpoint-every", 0)
    run.send(b"x,y,label\n" + IDLE * 50)
    assert (run.finish(), len(run.answers()), run.stderr.count("is read-only")) == (0, 50, 1)
    assert state.read_bytes() == before


@pytest.mark.parametrize("at_exit", [False, True])
def test_a_state_that_is_copied_over_a_live_one_wins(state, service, at_exit):
    state.write_bytes(COPIED.data)
    if at_exit:
        assert not service.checkpoints.finish(LEARNED)
    else:
        service.run(1)
        assert service.checkpoints.replacement() == COPIED.data
        service.checkpoints.accept_replacement(LEARNED)
        service.run(2000)
    assert state.read_bytes() == service.store.previous.read_bytes() == COPIED.data
    [copy] = service.store.history.copies()
    assert copy.path.read_bytes() == LEARNED.data
    assert service.kinds() == ["state_replaced"]
    assert copy.name in service.told[0][1]


def test_a_copy_that_is_half_written_is_waited_for(state, service):
    service.run(595)
    with open(state, "wb", buffering=0) as file:
        for byte in COPIED.data:
            assert service.checkpoints.replacement() is None
            file.write(bytes([byte]))
            service.run(3)
    assert (service.checkpoints.replacement(), service.told) == (COPIED.data, [])


@pytest.mark.parametrize("data", [COPIED.data, COPIED.data[:-3], b"x,y\n" * 99])
@pytest.mark.parametrize("ending", ["refused", "ignored", "exit"])
def test_a_copy_that_is_not_used_is_kept_aside(state, service, data, ending):
    state.write_bytes(data)
    service.run(1)
    if ending == "refused" or (ending == "exit" and service.checkpoints.replacement()):
        service.checkpoints.refuse_replacement("it has other channels")
    if ending == "exit":
        assert service.checkpoints.finish(LEARNED)
    else:
        service.run(12)
    assert service.kinds() == ["state_copy_refused"]
    assert "kept as model.copied-1" in service.told[0][1]
    assert service.store.beside("copied-1").read_bytes() == data
    assert (state.read_bytes(), mode(state)) == (LEARNED.data, 0o644)


def test_a_copy_that_lands_during_a_save_is_not_lost(state, service, monkeypatch):
    service.run(1)
    monkeypatch.setattr(os, "fsync", lambda descriptor: state.write_bytes(COPIED.data))
    service.checkpoints.changed(urgent=True)
    service.run(2)
    assert (service.checkpoints.replacement(), service.told) == (COPIED.data, [])


def test_an_alarm_is_saved_at_once_but_a_storm_of_them_is_spaced(service, monkeypatch):
    saves, start = [], service.now
    monkeypatch.setattr(service.store, "save", lambda data: saves.append(service.now - start))
    for _ in range(150):
        service.checkpoints.changed(taught=False, urgent=True)
        service.run(1)
    service.run(200)
    assert saves == pytest.approx([1, 2, 3, 61, 121, 181], abs=1.1)
