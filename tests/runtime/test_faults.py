"""Cables, disks and fleets that misbehave, under the installed command."""

import os
import re
import resource
import socket
import subprocess
import sys
import time

import pytest

from slayer_edge import Tracker
from slayer_edge.runtime.listener import Listener
from slayer_edge.runtime.outputs.base import Output
from slayer_edge.runtime.plan import Sensor, Settings
from tests.runtime.harness import BUSY, COMMAND, IDLE, LIGHT, TAUGHT, lesson, wait_until
from tools.soak import soak

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def test_unplugging_mid_line_keeps_the_model_and_joins_no_halves(listen, cable):
    port, squatter = cable().plug(), cable("squatter")
    run = listen(port.path, *LIGHT)
    port.send(lesson() + b"0.1,")
    run.answers(TAUGHT)
    port.unplug()
    squatter.plug()  # takes the old device name
    run.events("disconnected")
    port.plug().send(b"0.2,\n" + BUSY * 3)  # with the half before it, this would be a valid line
    run.events("reconnected")
    run.answers(TAUGHT + 3)
    assert run.stop() == 0
    assert [a["label"] for a in run.answers()[TAUGHT:]] == ["busy"] * 3


def test_another_sensor_plugged_in_does_not_inherit_the_model(listen, cable, tmp_path):
    port = cable().plug()
    run = listen(port.path, "--state", tmp_path / "model", *LIGHT)
    port.send(lesson())
    run.answers(TAUGHT)
    port.unplug()
    run.events("disconnected")
    port.plug().send(b"volts,amps,label\n" + BUSY * 3)
    run.events("reconnected")
    wait_until(lambda: port.send(BUSY) or run.process.poll() is not None)
    assert run.wait() == 1
    assert "volts" in run.stderr
    assert len(run.answers()) == Tracker.load(tmp_path / "model").samples == TAUGHT


def test_a_board_that_restarts_is_reported_and_keeps_its_model(listen, cable):
    port = cable().plug()
    run = listen(port.path, *LIGHT)
    port.send(lesson())
    run.answers(TAUGHT)
    port.send(b"0.1,\xff\x00\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\nx,y,label\n" + BUSY)
    run.events("reset")
    assert [a["label"] for a in run.answers(TAUGHT + 1)[TAUGHT:]] == ["busy"]


def test_a_network_port_is_dialled_again(listen):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        run = listen(f"socket://127.0.0.1:{server.getsockname()[1]}", *LIGHT)
        with server.accept()[0] as link:
            link.sendall(lesson())
        with server.accept()[0] as link:
            link.sendall(b"\n" + BUSY)
            assert run.answers(TAUGHT + 1)[-1]["label"] == "busy"
    run.events("reconnected")


def test_a_hung_up_terminal_still_saves_every_model(cable, tmp_path):
    ports = [cable(name).plug() for name in "ab"]
    master, slave = os.openpty()
    arguments = [*(port.path for port in ports), "--state", f"{tmp_path}/states/", *LIGHT]
    with subprocess.Popen(
        [COMMAND, "listen", *arguments],
        stdout=slave,
        stderr=slave,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        try:
            for port in ports:
                port.send(lesson())
            shown = b""
            while len(re.findall(rb" %d  " % TAUGHT, shown.rpartition(b"2 sources")[2])) < 2:
                shown += os.read(master, 65536)
        finally:
            os.close(master), os.close(slave)
            process.terminate()
    assert [Tracker.load(path).samples for path in tmp_path.glob("states/*.state")] == [TAUGHT] * 2


def test_two_listeners_share_neither_a_port_nor_a_state(listen, cable, tmp_path):
    port, state = cable().plug(), tmp_path / "model"
    first = listen(port.path, "--state", state, *LIGHT)
    first.says("Listening")
    (tmp_path / "alias").symlink_to(state)
    same_port, same_state = listen(port.device), listen("-", "--state", tmp_path / "alias")
    assert (same_port.wait(), same_state.wait()) == (1, 1)
    assert "busy" in same_port.stderr
    assert "in use by another listener" in same_state.stderr
    port.send(lesson())
    assert len(first.answers(TAUGHT)) == TAUGHT


@linux_only
def test_a_disk_that_takes_no_more_does_not_stop_classification(listen, cable, tmp_path):
    port, state = cable().plug(), tmp_path / "model"
    run = listen(port.path, "--state", state, "--checkpoint-every", 0.05, *LIGHT)
    port.send(lesson())
    wait_until(lambda: state.exists() and Tracker.load(state).samples == TAUGHT)
    limits = resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (10, limits[1]))
    port.send(IDLE)
    run.events("checkpoint_failed")
    port.send(BUSY)
    assert run.answers(TAUGHT + 2)[-1]["label"] == "busy"
    assert Tracker.load(state).samples == TAUGHT

    resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, limits)
    run.events("checkpoint_restored")
    assert run.stop() == 0
    assert Tracker.load(state).samples == TAUGHT + 2
    assert len(run.events("checkpoint_failed")) == 1


@linux_only
def test_answers_to_a_full_disk_end_a_file_but_not_a_port(listen, cable, tmp_path):
    port, state = cable().plug(), tmp_path / "model"
    (tmp_path / "log").write_bytes(lesson())
    with open("/dev/full", "wb") as full:
        from_file = listen(tmp_path / "log", *LIGHT, stdout=full)
        from_port = listen(port.path, "--state", state, *LIGHT, stdout=full)
    port.send(lesson())
    from_port.says("Classification goes on")
    assert (from_file.wait(), from_port.process.poll()) == (1, None)
    assert "No space left" in from_file.stderr


def test_a_fleet_goes_on_when_one_is_absent_one_is_damaged_and_one_is_unplugged(
    listen, cable, tmp_path
):
    a, b, late, bad = cable("a").plug(), cable("b").plug(), cable("late").plug(), cable("x").plug()
    late.unplug()
    (tmp_path / "late").symlink_to(tmp_path / "nowhere")
    (tmp_path / "x.state").write_bytes(b"rubbish")
    ports = (a, b, late, bad)
    states = [f"--state={port.path}.state" for port in ports]
    run = listen(*(port.path for port in ports), *states, *LIGHT)
    a.send(lesson())
    b.send(lesson(idle="closed", busy="open"))
    run.answers(2 * TAUGHT)
    run.events("error", source=bad.path)
    run.events("unavailable", source=late.path)

    a.unplug()
    run.events("disconnected", source=a.path)
    b.send(BUSY)
    assert run.answers(TAUGHT + 1, source=b.path)[-1]["label"] == "open"
    (tmp_path / "late").unlink()
    late.plug().send(lesson() + BUSY)
    assert run.answers(TAUGHT + 1, source=late.path)[-1]["label"] == "busy"

    assert run.stop() == 1
    assert set(Tracker.load(tmp_path / "a.state").classes) == {"idle", "busy"}
    assert set(Tracker.load(tmp_path / "b.state").classes) == {"closed", "open"}
    assert (tmp_path / "x.state").read_bytes() == b"rubbish"


def test_no_kill_loses_a_model_or_an_edit():
    done = subprocess.run(
        [sys.executable, "-m", "tools.kill_run", "--kills", "12"], capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert b" 12 kills lost nothing" in done.stdout


@linux_only
def test_a_short_soak_keeps_its_accuracy_and_its_memory():
    result = soak(300_000)
    assert result.holds, result
    assert result.last_error < 0.01


def test_a_sensor_that_prints_only_nan_is_reported(cable):
    port, deadline = cable().plug(), time.monotonic() + 60
    listener = Listener(
        [Sensor(port.path, "pump", settings=Settings(profile="pi-zero-w", silent_after=0.5))]
    )
    port.send(b"\n" + lesson())

    class Babbler(Output):
        def tick(self, now):
            port.send(b"nan,nan,\n")
            if listener.stations[0].trouble == "unreadable" or now > deadline:
                listener.stop()

    listener.run([Babbler()])
    assert (listener.stations[0].trouble, listener.stations[0].samples) == ("unreadable", TAUGHT)
