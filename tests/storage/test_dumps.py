"""Dumps of a board's memory, as tools and logs give them.

tests/states/records/ has what nodes stored, and what they answered next. Never remake it.
"""

import json
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.errors import SlayerError
from slayer_edge.storage import dumps, record
from slayer_edge.web.watched import Watched
from tests.board.models import cli
from tests.model.stream.machines import Machine
from tests.released import from_runs, rows

STATES = Path(__file__).parents[1] / "states"
SAVED = json.loads((STATES / "records/as-saved.json").read_text())
UNO = (STATES / "records/1-uno.record").read_bytes()
NEWEST = SAVED["1-uno"]["samples"]


@pytest.fixture
def dump(tmp_path):
    shutil.copytree(STATES / "records/exports", tmp_path / "node/exports")
    (tmp_path / "dump").write_bytes(UNO)
    return tmp_path / "dump"


def pieces(size):
    return [(at, UNO[at : at + size]) for at in range(0, len(UNO), size)]


def intel_hex():
    """As avrdude writes it, with no line for blank bytes."""
    lines = [struct.pack(">BHB", len(d), at, 0) + d for at, d in pieces(32) if d.strip(b"\xff")]
    lines = [b"\2\0\0\4\0\x81", *lines, b"\0\0\0\1"]
    return "".join(f":{line.hex()}{-sum(line) % 256:02x}\r\n" for line in lines).upper()


def esphome_log():
    other = "[10:00:01][D][sensor:094]: 'Power': Sending state 12.50\n"
    line = "\x1b[0;32m[10:00:01][I][slayer:049]: Record, {} of 1024 B: {}\x1b[0m\n"
    return other.join(line.format(at + len(d), d.hex()) for at, d in pieces(93))


@pytest.mark.parametrize("name", SAVED)
def test_a_released_record_opens_and_answers_as_its_node_did(name):
    saved, tracker = SAVED[name], Tracker.load(STATES / f"records/{name}.record")
    assert (tracker.classes, tracker.samples) == (saved["classes"], saved["samples"])
    answers = tracker.track(rows(Machine(saved["machine"], 3, states=4), 3.0))
    assert np.mean(answers == from_runs(saved["next"])) >= 0.998


@pytest.mark.parametrize(
    "data",
    [
        bytes(5000) + UNO + b"\xff" * 5000,
        intel_hex().encode(),
        intel_hex().replace("\n", "").encode(),
        intel_hex().replace("\r", " // 00000> SLY.\r").encode(),
        ",".join(map(hex, UNO)).encode(),
        esphome_log().encode(),
        esphome_log().encode("utf-16"),
        f"[I][slayer:7]: {UNO.hex('.').upper()} (1024)".encode(),
        "\n".join(f"{at:04x}: {d.hex(' ')}" for at, d in pieces(16)).encode(),
    ],
    ids=["flash", "Intel HEX", "CR", "avrdude I", "avrdude h", "log", "UTF-16", "dotted", "spaced"],
)
def test_each_form_gives_the_newest(dump, data):
    dump.write_bytes(data)
    assert Tracker.load(dump).samples == NEWEST


def test_with_no_turns_a_memory_gives_the_most_samples_and_a_log_the_last(dump):
    size = record.HEADER.unpack_from(UNO)[2]
    uncounted = [UNO[at : at + 12] + bytes(4) + UNO[at + 16 : at + size - 4] for at in (0, size)]
    sealed = [data + struct.pack("<I", zlib.crc32(data)) for data in uncounted]
    logged = set()
    for data in b"".join(sealed), b"".join(reversed(sealed)):
        dump.write_bytes(data)
        assert Tracker.load(dump).samples == NEWEST
        dump.write_text(data.hex())
        logged.add(Tracker.load(dump).samples)
    assert len(logged) == 2


def test_a_table_of_numbers_is_not_searched_line_by_line(dump, monkeypatch):
    monkeypatch.delattr(dumps, "_logged_hex")
    dump.write_text("x,y\n" + "53, 1234\n" * 100)
    assert not dumps.is_dump(dump)


def test_inspect_and_the_page_show_what_a_board_has_followed(dump):
    said = " ".join(cli("inspect", dump).stdout.split())
    assert "x1 rose from 15.26 to 15.7" in said and "not been measured" not in said
    assert Watched(str(dump)).saved().classes[:4] == SAVED["1-uno"]["classes"]


def test_a_torn_copy_gives_way_to_the_other(dump):
    found = []
    for at in 100, 600:
        dump.write_bytes(UNO[:at] + bytes([UNO[at] ^ 1]) + UNO[at + 1 :])
        found.append(Tracker.load(dump).samples)
    assert min(found) < max(found) == NEWEST
    dump.write_bytes(UNO[:100] + bytes(600) + UNO[700:])
    with pytest.raises(SlayerError, match="with a whole record"):
        Tracker.load(dump)


def test_the_last_releases_state_opens_from_the_flash_around_it(dump):
    state = (STATES / "4-c.state").read_bytes()
    dump.write_bytes(state[:900].ljust(8192, b"\xff") + state.ljust(8192, b"\xff"))
    assert "purge" in Tracker.load(dump).classes


def test_a_missing_export_is_named_and_unpack_can_be_told_where_it_is(dump):
    far, out = dump.parent / "a/b/c/d/node", dump.with_name("out")
    shutil.move(dump.parent / "node", far)
    wanted = record.export_file(record.copy_at(UNO, 0).export)
    assert wanted in cli("inspect", dump).stderr
    assert cli("unpack", dump, "--export", far, "--out", out).exit_code == 0
    assert Tracker.load(out).samples == NEWEST
    assert "exists" in cli("unpack", dump, "--export", far, "--out", dump).stderr
    (far / wanted).write_bytes(out.read_bytes())
    assert "damaged" in cli("unpack", dump, "--export", far, "--out", far / "new").stderr


def test_two_exports_in_one_dump_must_be_told_apart(dump):
    dump.write_bytes(UNO + (STATES / "records/1-pico.record").read_bytes())
    assert "several exports" in cli("inspect", dump).stderr
    one = dump.parent / "node" / record.export_file(record.copy_at(UNO, 0).export)
    cli("unpack", dump, "--export", one, "--out", dump.with_name("out"))
    assert Tracker.load(dump.with_name("out")).samples == NEWEST


@pytest.mark.filterwarnings("ignore:overflow")
def test_an_odd_byte_behind_a_good_checksum_is_refused_or_opens(dump):
    size, refusals = record.HEADER.unpack_from(UNO)[2] - 4, set()
    for at in [3, *range(record.HEADER.size, size, 7)]:
        data = UNO[:at] + b"\xff" + UNO[at + 1 : size]
        dump.write_bytes(data + struct.pack("<I", zlib.crc32(data)))
        try:
            Tracker.load(dump)
        except SlayerError as error:
            refusals.add("Upgrade" in str(error))
    assert refusals == {True, False}


def test_no_command_writes_over_a_dump(dump):
    log = dump.with_name("log.csv")
    np.savetxt(log, rows(Machine(SAVED["1-uno"]["machine"], 3, states=4), 3.0)[:30], delimiter=",")
    listened = subprocess.run(
        [sys.executable, "-m", "slayer_edge", "listen", log, "--state", dump],
        capture_output=True,
        text=True,
    )
    assert f'"n": {NEWEST}' in listened.stdout and "unpack" in listened.stderr
    assert "unpack" in cli("classes", dump, "rename", "idle", "off").stderr
    assert "unpack" in cli("calibrate", log, "--state", dump, "--force").stderr
    with pytest.raises(SlayerError, match="unpack"):
        Tracker.load(dump).save(dump)
    assert dump.read_bytes() == UNO
