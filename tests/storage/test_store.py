import os
import stat

import pytest

from slayer_edge import SlayerError, Tracker
from slayer_edge.storage.store import StateStore


def tracker(samples=0, names=("idle", "busy")):
    made = Tracker("pi-zero-w").fit([[i % 2 * 9 + i / 99] for i in range(60)], list(names) * 30)
    for _ in range(samples):
        made.step([0.2])
    return made


@pytest.mark.parametrize("damage", [lambda d: b"", lambda d: d[:-9], lambda d: d[:-1] + b"?"])
def test_a_damaged_state_falls_back_says_so_and_is_kept(tmp_path, damage):
    path, said = tmp_path / "model", []
    with StateStore(path) as store:
        store.save(tracker(1).to_bytes())
        store.save(tracker(2).to_bytes())
    for number in (1, 2):
        path.write_bytes(damaged := damage(path.read_bytes()))
        with StateStore(path) as store:
            assert store.load(Tracker.load, said.append).to_bytes() == tracker(1).to_bytes()
        assert (tmp_path / f"model.damaged-{number}").read_bytes() == damaged
        assert f"model.damaged-{number}" in said[-1]
        assert path.read_bytes() == tracker(1).to_bytes()


def test_with_no_good_copy_it_stops_and_touches_nothing(tmp_path):
    path = tmp_path / "readings.csv"
    path.write_text("x,y\n1,2\n")
    with StateStore(path) as store, pytest.raises(SlayerError, match="no good previous copy"):
        store.load(Tracker.load, print)
    assert path.read_text() == "x,y\n1,2\n"


def test_a_replaced_model_never_comes_back_as_the_fallback(tmp_path):
    path = tmp_path / "model"
    for names in (("old", "older"), ("new", "newer")):
        with StateStore(path) as store:
            store.save(tracker(names=names).to_bytes())
    path.write_bytes(b"")
    with StateStore(path) as store:
        assert set(store.load(Tracker.load, print).classes) == {"new", "newer"}


def test_a_folder_is_no_state_file(tmp_path):
    with pytest.raises(SlayerError, match="not a regular file"), StateStore(tmp_path):
        pass


def test_a_missing_state_resumes_from_the_previous_one(tmp_path):
    path, said = tmp_path / "model", []
    with StateStore(path) as store:
        store.save(tracker(3).to_bytes())
    path.unlink()
    with StateStore(path) as store:
        assert store.load(Tracker.load, said.append).samples == 3
    assert "is missing" in said[0]
    assert Tracker.load(path).samples == 3


def test_python_cannot_save_under_a_listener(tmp_path):
    with StateStore(tmp_path / "model") as store:
        store.save(tracker(1).to_bytes())
        with pytest.raises(SlayerError, match="in use by a listener"):
            tracker(2).save(tmp_path / "model")
    assert Tracker.load(tmp_path / "model").samples == 1


def test_a_save_from_python_is_the_fallback_and_keeps_what_it_replaced(tmp_path):
    path = tmp_path / "model"
    tracker().save(path)
    assert list(tmp_path.iterdir()) == [path]
    with StateStore(path) as store:
        store.save(tracker(1).to_bytes())
    tracker(names=("new", "newer")).save(path)
    path.write_bytes(b"")
    with StateStore(path) as store:
        assert store.load(Tracker.load, print).classes == ["new", "newer"]
        assert Tracker.load(store.history.copies()[-1].path).samples == 1


@pytest.mark.parametrize(("mode", "folder_mode"), [(0o600, 0o700), (0o640, 0o750), (0o664, 0o775)])
def test_every_copy_is_as_private_as_the_state_and_has_its_owner(tmp_path, mode, folder_mode):
    path = tmp_path / "model"
    tracker().save(path)
    path.chmod(mode)
    if os.geteuid() == 0:
        os.chown(path, 1234, 1235)
    owner = path.stat().st_uid, path.stat().st_gid
    with StateStore(path) as store:
        store.replace(tracker(1).to_bytes(), "before-rename")
    path.write_bytes(b"damaged")
    with StateStore(path) as store:
        store.load(Tracker.load, print)
    files = [file for file in tmp_path.rglob("*") if file.suffix != ".lock"]
    assert len(files) == 5
    for file in files:
        found = file.stat()
        assert stat.S_IMODE(found.st_mode) == (folder_mode if file.is_dir() else mode), file
        assert (found.st_uid, found.st_gid) == owner


def test_the_history_is_bounded_and_edits_cannot_push_out_the_calibration(tmp_path):
    with StateStore(tmp_path / "model") as store:
        store.history.keep(b"first", "calibration")
        for i in range(30):
            store.history.keep(b"%d" % i, ("before-merge", "before-label")[i % 2])
            store.history.keep_daily(b"today")
        copies = store.history.copies()
    kept = [b"first", b"today", *(b"%d" % i for i in range(20, 30))]
    assert [copy.path.read_bytes() for copy in copies] == kept
    assert len({copy.name for copy in copies}) == len(kept)
