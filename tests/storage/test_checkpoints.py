from slayer_edge import Tracker
from slayer_edge.storage.checkpoints import Checkpoints
from slayer_edge.storage.store import StateStore


def test_checkpoints_are_spaced_and_only_follow_a_change(tmp_path, monkeypatch):
    now, saves, model = 0.0, [], Tracker()
    monkeypatch.setattr("time.monotonic", lambda: now)
    with StateStore(tmp_path / "model") as store:
        monkeypatch.setattr(store, "save", lambda data: saves.append(now))
        checkpoints = Checkpoints(store, 600, print)
        for now in range(3000):
            if now < 1000:
                checkpoints.changed(taught=now in (10, 11, 20, 30))
            checkpoints.tick(model, now)
            checkpoints.wait()
        checkpoints.finish(model)
    assert saves == [13, 73, 673, 1273]


def test_an_early_save_that_all_make_at_once_leaves_each_its_own_moment(tmp_path, monkeypatch):
    now, saves, model = 0.0, [], Tracker()
    monkeypatch.setattr("time.monotonic", lambda: now)
    with StateStore(tmp_path / "model") as store:
        monkeypatch.setattr(store, "save", lambda data: saves.append(now))
        checkpoints = Checkpoints(store, 600, print, phase=0.25)
        for now in range(1000):
            checkpoints.changed(urgent=now == 10)
            checkpoints.tick(model, now)
            checkpoints.wait()
    assert saves == [10, 160, 760]
