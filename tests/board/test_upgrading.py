"""What a board learned under an earlier release is never misread, nor lost without a word."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from slayer_edge import Tracker
from slayer_edge.board import carrying, export
from slayer_edge.storage import state_file
from tests.board.models import READ, cli, install, pump
from tests.board.parts import PtyBoard, needs_gcc, needs_micropython
from tests.board.test_storage import TRY_LOAD
from tests.model.test_released_states import RELEASED
from tests.released import FOLLOWING, from_runs
from tools.c_runners.library import Library
from tools.c_runners.machines import OTHER_MODEL, Node
from tools.firmware.running import run_unix

STATES = Path(__file__).parents[1] / "states"
FROM_MICROPYTHON, FROM_C = STATES / "2-micropython.state", STATES / "2-c.state"


@needs_micropython
def test_a_module_refuses_an_older_format_and_never_saves_over_it(tmp_path):
    install(tmp_path, Tracker.load(FROM_MICROPYTHON))
    shutil.copy(FROM_MICROPYTHON, tmp_path / "state.bin")
    script = READ + TRY_LOAD + "for _ in range(3): node.save('state.bin')" + TRY_LOAD
    refusal, again = run_unix(tmp_path, script).splitlines()
    assert "from another release" in refusal and again.startswith("loaded")
    assert (tmp_path / "state.bin.format2").read_bytes() == FROM_MICROPYTHON.read_bytes()
    assert (
        state_file.decode((tmp_path / "state.bin").read_bytes())[0]["format"] == state_file.VERSION
    )

    shutil.copy(FROM_MICROPYTHON, tmp_path / "state.bin")
    (tmp_path / "state.bin.unused").write_text("older")
    output = run_unix(tmp_path, READ + "import main; main.resume(node)")
    assert "kept the old state as state.bin.unused2" in output
    assert (tmp_path / "state.bin.unused").read_text() == "older"


@needs_micropython
def test_flash_converts_it(tmp_path):
    shutil.copy(FROM_MICROPYTHON, tmp_path / "state.bin")
    with PtyBoard(tmp_path) as board:
        assert "Carried the board's" in cli("flash", board.port, "--state", FROM_MICROPYTHON).stdout
    assert (tmp_path / "state.bin.unused").read_bytes() == FROM_MICROPYTHON.read_bytes()
    run_unix(tmp_path, READ + "node.load('state.bin'); node.save('again')")
    before, after = Tracker.load(FROM_MICROPYTHON), Tracker.load(tmp_path / "again")
    assert (after.samples, after.classes) == (before.samples, before.classes)
    for old, new in zip(before.summary(), after.summary(), strict=True):
        assert new.centres == pytest.approx(old.centres)


@needs_gcc
def test_c_refuses_an_older_format_and_saves_the_new(tmp_path):
    shutil.copy(FROM_C, tmp_path / "old")
    replies = Node(tmp_path, Tracker.load(FROM_C)).run(("r", "old"), ("w", "new"))
    assert replies.status[0] == OTHER_MODEL
    assert state_file.decode((tmp_path / "new").read_bytes())[0]["format"] == state_file.VERSION


def test_export_warns_of_an_older_format(tmp_path):
    Tracker.load(FROM_C).save(tmp_path / "new")
    for state, warns in (FROM_C, True), (tmp_path / "new", False):
        result = cli("export", "--state", state, "--target", "c", "--out", tmp_path / str(warns))
        assert ("earlier release" in result.stderr) == warns and result.exit_code == 0
    source = tmp_path / "False/slayer_node.c"
    source.write_text(source.read_text().replace(f"SLYR\\{state_file.VERSION:03o}", "SLYR\\002"))
    result = cli("export", "--state", tmp_path / "new", "--target", "c", "--out", source.parent)
    assert "earlier release" in result.stderr


def test_a_state_that_has_outgrown_its_own_profile_is_refitted_or_refused(tmp_path):
    tracker, path = pump()[0], tmp_path / "model"
    tracker.freeze = True
    tracker.profile = replace(tracker.profile, state_bytes=tracker.state_bytes - 1)
    tracker.save(path)
    refitted = export.load_for_board(path, None, print)
    for fitted in refitted, carrying.adapted_from(refitted, Tracker.load(path)):
        assert fitted.state_bytes <= tracker.profile.state_bytes
        assert fitted.classes == tracker.classes and fitted.model.frozen

    tracker.profile = replace(tracker.profile, state_bytes=500)
    tracker.save(path)
    result = cli("export", "--state", path, "--out", tmp_path / "out")
    assert result.exit_code == 1 and "bytes of state" in result.stderr


@needs_micropython
def test_a_state_that_needs_what_the_module_left_out_is_refused_until_it_is_flashed(tmp_path):
    tracker = pump()[0]
    tracker.save(tmp_path / "model")
    install(tmp_path, tracker)
    tracker.model.records.view.still = 1
    tracker.save(tmp_path / "state.bin")
    assert "for another model" in run_unix(tmp_path, READ + TRY_LOAD)
    with PtyBoard(tmp_path) as board:
        assert "made from it" in cli("flash", board.port, "--state", tmp_path / "model").stdout
    assert "loaded" in run_unix(tmp_path, READ + TRY_LOAD)


@needs_micropython
def test_a_small_module_finds_its_own_file_and_notices_another_in_its_place(tmp_path):
    install(tmp_path, pump()[0])
    (tmp_path / "logs").mkdir()
    script = """
import os
os.chdir("logs")
node.save("state.bin")
with open("../slayer_node.mpy", "ab") as file: file.write(b"more")
try: node.save("state.bin")
except OSError as error: print(error)
"""
    assert "has changed" in run_unix(tmp_path, READ + script)
    assert Tracker.load(tmp_path / "logs/state.bin").classes == pump()[0].classes


@needs_gcc
@needs_micropython
def test_the_last_releases_states_are_exported_again_and_answer_as_its_nodes_did(tmp_path):
    for name, target in ("4-c", "c"), ("4-micropython", "micropython"):
        state, rows, out = STATES / f"{name}.state", FOLLOWING[name](), tmp_path / name
        assert cli("export", "--state", state, "--target", target, "--out", out).exit_code == 0
        if target == "c":
            answers = Library(out, export.load_for_board(state, None, print, "c")).track(rows)
        else:
            rows.tofile(out / "rows.bin")
            answers = run_unix(out, READ + "for row in rows(): print(node.step(row))").split()
        assert (from_runs(RELEASED[name]["next"]) == answers).mean() >= 0.998
