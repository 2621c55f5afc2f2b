import os
import subprocess
import sys

import pytest
import serial

from slayer_edge.board import connection, export
from slayer_edge.board.check import Check, parse
from slayer_edge.board.flash import NATIVE_UNUSED, _judge
from tests.board.models import blobs, cli, install, pump
from tests.board.parts import PtyBoard, needs_micropython, raw_pty
from tools.firmware.running import run_unix

OLD_CLASSES = "['idle', 'running', 'fault']"
NEW_CLASSES = "['idle', 'pumping', 'blocked']"


@pytest.fixture
def flash(tmp_path):
    model = tmp_path / "pump.slayer"
    pump()[0].save(model)
    return lambda port, *options: cli("flash", port, "--state", model, *options)


@pytest.fixture
def drive(tmp_path):
    (tmp_path / "drive").mkdir()
    return tmp_path / "drive"


@pytest.fixture
def used_drive(drive):
    """With another model as source, its adapted state, and the user's own main.py."""
    install(drive, blobs(2, samples=1)[0], mpy=False)
    (drive / "main.py").write_text("print('mine')")
    run_unix(drive, "import slayer_node; n = slayer_node.Tracker(); n.save('state.bin')")
    return drive


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def classes(folder):
    return run_unix(folder, "import slayer_node; print(slayer_node.Tracker().classes)").strip()


@needs_micropython
def test_flash_installs_and_tests_within_an_esp8266s_heap(flash, drive):
    with PtyBoard(drive, heap=33 * 1024) as board:
        result = flash(board.port, "--example")
        assert result.exit_code == 0, result.output
    assert "100.0% agreement" in result.stdout
    assert "Free heap" in result.stdout and "ms a sample" in result.stdout
    assert sorted(os.listdir(drive)) == [
        "main.py",
        "slayer_lessons.mpy",
        "slayer_node.mpy",
        "slayer_ulab.mpy",
    ]
    assert classes(drive) == NEW_CLASSES


@needs_micropython
def test_flash_says_when_the_firmware_cannot_load_the_machine_code(drive):
    check, said = Check(pump("pico")[0], mpy=True), []
    for name, data in check.files.items():
        (drive / name).write_bytes(data)
    findings = parse(run_unix(drive, check.script(".")).encode())
    _judge(check, findings, said.append)
    _judge(check, findings | {"native": [1]}, said.append)
    assert said.count(NATIVE_UNUSED) == 1 and set(findings["native"]) == {0}


@needs_micropython
def test_the_mpremote_command_can_use_what_was_flashed(flash, drive):
    with PtyBoard(drive) as board:
        assert flash(board.port).exit_code == 0
        code = "import slayer_node; print(slayer_node.Tracker().step((1.8, 240, 38)))"
        command = [sys.executable, "-m", "mpremote", "connect", board.port, "exec", code]
        assert subprocess.check_output(command, timeout=60).strip() == b"idle"


@needs_micropython
def test_main_is_kept_and_another_models_state_is_set_aside(flash, used_drive):
    before = files(used_drive)
    with PtyBoard(used_drive) as board:
        result = flash(board.port, "--example")
    assert "Kept the board's main.py" in result.stdout and "not from this calib" in result.stdout
    assert files(used_drive)["main.py"] == before["main.py"]
    assert classes(used_drive) == NEW_CLASSES  # so the old source no longer hides the .mpy

    with PtyBoard(used_drive) as board:
        assert flash(board.port, "--replace-main").exit_code == 0
    after = files(used_drive)
    assert b"read_sensor" in after["main.py"]
    assert "state.bin" not in after and after["state.bin.unused"] == before["state.bin"]


@needs_micropython
def test_a_state_of_this_calibration_is_kept_with_a_warning_until_replaced(flash, drive):
    tracker, x, _ = pump(samples=50)
    tracker.partial_fit(x).save(drive / "state.bin")
    (drive / "state.bin.unused").write_text("older")
    with PtyBoard(drive) as board:
        assert "NOT from this model" in flash(board.port).stdout
        assert files(drive)["state.bin"] == tracker.to_bytes()
        assert "aside as state.bin.unused2." in flash(board.port, "--replace-state").stdout
    after = files(drive)
    assert "state.bin" not in after and after["state.bin.unused"] == b"older"
    assert after["state.bin.unused2"] == tracker.to_bytes()


@needs_micropython
def test_a_pyboards_stub_gives_way_to_the_example(flash, drive):
    (drive / "main.py").write_bytes(b"# main.py -- put your code here!\r\n")
    with PtyBoard(drive) as board:
        assert flash(board.port, "--example").exit_code == 0
    assert b"read_sensor" in files(drive)["main.py"]


@needs_micropython
def test_firmware_with_another_mpy_version_gets_source(flash, drive, monkeypatch):
    monkeypatch.setattr(export, "MPY_VERSION", 5)
    (drive / "slayer_node.mpy").write_bytes(b"old")
    with PtyBoard(drive, heap=300 * 1024) as board:  # a Pico's, at 64 bits
        result = flash(board.port)
    assert "gets source" in result.stdout and "100.0% agreement" in result.stdout, result.stderr
    assert sorted(os.listdir(drive)) == ["slayer_lessons.py", "slayer_node.py", "slayer_ulab.py"]


@needs_micropython
@pytest.mark.parametrize(
    "cut",
    [{"bytes_to_live": 15_000}, {"dies_at": b"slayer_probe.run("}, {"dies_at": b"os.rename("}],
)
def test_an_interrupted_flash_leaves_the_old_module_working(flash, used_drive, cut):
    before = files(used_drive)
    with PtyBoard(used_drive, **cut) as board:
        result = flash(board.port, "--replace-main", "--replace-state")
    assert result.exit_code == 1 and "stopped answering" in result.stderr
    assert files(used_drive) == before and classes(used_drive) == OLD_CLASSES
    with PtyBoard(used_drive) as board:
        assert flash(board.port).exit_code == 0
    assert not (used_drive / "slayer_staged").exists()


@needs_micropython
def test_a_board_with_too_little_heap_is_left_as_it_was(flash, used_drive):
    before = files(used_drive)
    with PtyBoard(used_drive, heap="18K") as board:
        result = flash(board.port)
    assert result.exit_code == 1 and "does not fit in the board's free heap" in result.stderr
    assert files(used_drive) == before and len(os.listdir(used_drive)) == len(before)


@needs_micropython
def test_a_board_whose_answers_differ_is_refused(flash, drive, monkeypatch):
    monkeypatch.setattr("slayer_edge.board.check.host_answers", lambda _, rows: [0] * len(rows))
    with PtyBoard(drive) as board:
        result = flash(board.port)
    assert result.exit_code == 1 and "differ from the host's" in result.stderr
    assert not os.listdir(drive)


@needs_micropython
def test_a_full_flash_is_named(flash, drive):
    full = "import builtins\ndef full(*a): raise OSError(28)\nbuiltins.open = full"
    with PtyBoard(drive, boot=full) as board:
        result = flash(board.port)
    assert result.exit_code == 1 and "flash is full" in result.stderr


def test_a_model_past_the_profile_is_refused_before_the_port_is_opened(tmp_path):
    blobs(20, samples=1)[0].save(tmp_path / "wide")
    result = cli("flash", "/dev/none", "--state", tmp_path / "wide", "--profile", "esp8266")
    assert result.exit_code == 1 and "needs 20 channels" in result.stderr


def test_each_fault_of_a_port_has_its_own_message(flash, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "ANSWER_SECONDS", 0.2)
    master, slave = raw_pty()
    port = os.ttyname(slave)
    with serial.Serial(port, exclusive=True):
        assert "is busy" in flash(port).stderr
    silent = flash(port)
    assert "does not answer as MicroPython" in silent.stderr and not silent.stdout
    os.close(master), os.close(slave)
    assert "does not exist" in flash("/dev/ttyNONE0").stderr
    assert "not a serial port" in flash(tmp_path / "pump.slayer").stderr
