import json
import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slayer_edge import SlayerError, Tracker
from slayer_edge.core.step import step
from slayer_edge.sources.virtual import VirtualSensor
from slayer_edge.storage import state_file
from slayer_edge.storage.state_file import DamagedState
from tests import streams

STREAM = streams.make(300, labelled=30)
SAVED = STREAM.fit("esp8266").to_bytes()


def sealed(data):
    return bytes(data[:-4]) + struct.pack("<I", zlib.crc32(data[:-4]))


def test_the_documented_layout_reads_it():
    assert struct.unpack_from("<4sII", SAVED) == (b"SLYR", 5, len(SAVED))
    names, at = [], 12
    while at < len(SAVED) - 4:
        name, kind, length = struct.unpack_from("<7scI", SAVED, at)
        names.append((name.rstrip(b"\0") + b":" + kind).decode())
        at += 12 + length
    assert names == ["meta:B", "samples:q", "window:d", "ints:i", "floats:f", "ring:f"]
    assert sealed(SAVED) == SAVED


@given(st.integers(0, len(SAVED) - 1), st.integers(1, 255))
def test_any_changed_byte_or_cut_is_noticed(at, flip):
    changed = bytearray(SAVED)
    changed[at] ^= flip
    for data in bytes(changed), SAVED[:at]:
        with pytest.raises(DamagedState):
            Tracker.from_bytes(data)


def resaved(change):
    meta, arrays = state_file.decode(SAVED)
    change(meta, arrays)
    return state_file.encode(meta, arrays)


def test_fields_are_found_by_the_names_in_the_file():
    def swap_two_fields(meta, arrays):
        first, second, rest = meta["fields"]["floats"]["view"].split(" ", 2)
        meta["fields"]["floats"]["view"] = f"{second} {first} {rest}"
        arrays["floats"][:2] = arrays["floats"][1::-1]

    assert resaved(swap_two_fields) != SAVED
    assert Tracker.from_bytes(resaved(swap_two_fields)).to_bytes() == SAVED
    assert "scratch" not in json.dumps(state_file.decode(SAVED)[0]["fields"])


@pytest.mark.parametrize(
    ("section", "values"), [("ints", [-2, 1, 9, 1 << 30]), ("floats", [0, -1, 3e38, np.nan])]
)
def test_an_odd_value_behind_a_good_checksum_is_refused_or_safe_to_run(section, values):
    """The core runs as it is written, over records that check every index."""
    outcomes = []
    for at in range(len(state_file.decode(SAVED)[1][section])):
        value = values[at % len(values)]
        try:
            odd = Tracker.from_bytes(resaved(lambda _, a, i=at, v=value: a[section].put(i, v)))
        except DamagedState:
            outcomes.append("refused")
            continue
        outcomes.append("ran")
        if section == "ints":
            for row in STREAM.x[:21]:
                step(odd.model.records, row, 0, 0)
        else:
            with np.errstate(all="ignore"):
                assert set(odd.track(STREAM.x)) <= set(odd.classes)
    assert min(outcomes.count("ran"), outcomes.count("refused")) > len(outcomes) / 10


@given(st.lists(st.tuples(st.integers(24, 1500), st.integers(32, 126)), min_size=1, max_size=3))
def test_nonsense_in_the_meta_is_refused_or_harmless(changes):
    data = bytearray(SAVED)
    for at, value in changes:
        data[at] = value
    try:
        tracker = Tracker.from_bytes(sealed(data))
    except SlayerError:
        return
    assert len(tracker.track(STREAM.x)) == 300


def test_a_newer_format_is_not_called_damage():
    with pytest.raises(SlayerError, match="newer slayer-edge") as raised:
        Tracker.from_bytes(sealed(SAVED[:4] + b"\6" + SAVED[5:]))
    assert not isinstance(raised.value, DamagedState)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model"
    path.write_bytes(SAVED)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space left.*model"):
        STREAM.fit().save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == SAVED


def test_saving_keeps_a_link_and_the_files_permissions(tmp_path):
    (tmp_path / "model").touch(0o600)
    (tmp_path / "link").symlink_to("model")
    STREAM.fit("esp8266").save(tmp_path / "link")
    assert (tmp_path / "model").read_bytes() == SAVED
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "rows", "samples"),
    [
        ("1-tracking", 8000, 7400),
        ("1-board", 8000, 7400),
        ("1-paper", 700, 100),
        ("1-calibrating", 450, 112),
        ("2-tracking", 8000, 7400),
    ],
)
def test_a_released_format_still_opens_whole(name, rows, samples):
    """Each file was saved after the virtual sensor's first `rows`. Never make one again."""
    tracker = Tracker.load(Path(__file__).parents[1] / "states" / f"{name}.state")
    assert (tracker.channels, tracker.samples) == (VirtualSensor.channels, samples)
    x, y = VirtualSensor().take(max(rows, 600) + 1000)
    tracker.track(x[rows:600], y[rows:600])
    assert np.mean(tracker.track(x[-1000:]) == y[-1000:]) > 0.97
    assert tracker.classes == list(VirtualSensor.states)
