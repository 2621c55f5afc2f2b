"""Which state file a sensor gets. USB adapters are simulated as pyserial would list them."""

import os
import subprocess
import time

import pytest
from serial.tools.list_ports_common import ListPortInfo

from slayer_edge import SlayerError
from slayer_edge.runtime.plan import Sensor, plan
from slayer_edge.sources import ports


@pytest.fixture
def attach(monkeypatch):
    def attach(*adapters):
        listed = []
        for number, serial, location in adapters:
            listed.append(port := ListPortInfo(f"/dev/ttyUSB{number}"))
            port.vid, port.pid, port.serial_number, port.location = 0x403, 0x6001, serial, location
        monkeypatch.setattr(ports, "comports", lambda: listed)

    return attach


def state(name):
    return Sensor(name, name).state_path(ports.identify(name))


def test_an_adapter_with_a_serial_number_is_followed_to_any_name_and_socket(attach):
    attach((0, "FT4XQ9ZB", "1-1"))
    identity, path = ports.identify("/dev/ttyUSB0"), state("/dev/ttyUSB0")
    attach((0, "FT77AAC1", "1-1"))
    assert identity.find() is None
    assert state("/dev/ttyUSB0") != path
    attach((0, "FT77AAC1", "1-1"), (1, "FT4XQ9ZB", "1-4"))
    assert identity.find() == "/dev/ttyUSB1"
    assert state("/dev/ttyUSB1") == path


@pytest.mark.parametrize("serial", [None, "0001", "A50285BI", "00000000", "1234567890"])
def test_adapters_with_no_serial_number_of_their_own_are_known_by_socket(attach, serial):
    attach((0, serial, "1-1"))
    identity, path = ports.identify("/dev/ttyUSB0"), state("/dev/ttyUSB0")
    attach((0, serial, "1-2"))
    assert identity.find() is None
    assert state("/dev/ttyUSB0") != path
    attach((0, serial, "1-2"), (1, serial, "1-1"))
    assert identity.find() == "/dev/ttyUSB1"
    assert state("/dev/ttyUSB1") == path


def test_twins_with_one_serial_number_keep_their_own_states_when_seen_alone(attach, state_folder):
    attach((0, "CLONED42", "1-1"), (1, "CLONED42", "1-2"))
    first, second = state("/dev/ttyUSB0"), state("/dev/ttyUSB1")
    state_folder.mkdir(parents=True)
    first.touch()
    attach((0, "CLONED42", "1-2"))
    assert state("/dev/ttyUSB0") == second != first


def test_each_port_of_one_adapter_has_its_own_state(attach):
    attach((0, "FT4XQ9ZB", "1-1:1.0"), (1, "FT4XQ9ZB", "1-1:1.1"))
    assert state("/dev/ttyUSB0") != state("/dev/ttyUSB1")


def test_a_reused_pty_number_is_another_sensor():
    paths = []
    for _ in range(2):
        master, slave = os.openpty()
        paths.append(state(os.ttyname(slave)))
        os.write(master, b"1,2\n")
        time.sleep(0.02)  # longer than a tick of the clock that stamps files
        assert state(os.ttyname(slave)) == paths[-1]
        os.close(master), os.close(slave)
    assert paths[0] != paths[1]


@pytest.mark.skipif(not os.path.exists("/proc/self/stat"), reason="needs /proc")
def test_a_pty_that_has_become_a_terminal_is_left_alone():
    master, slave = os.openpty()
    identity = ports.identify(os.ttyname(slave))
    assert identity.find() == os.ttyname(slave)
    with subprocess.Popen(["sleep", "60"], preexec_fn=lambda: os.login_tty(slave)) as login:
        found = identity.find()
        login.kill()
    os.close(master), os.close(slave)
    assert found is None


def test_names_that_look_alike_get_different_states():
    assert state("/dev/a-b") != state("/dev/a/b")


def test_only_a_single_usb_port_is_chosen_unasked(attach):
    attach((3, None, "1-1"))
    assert ports.only_usb_port() == "/dev/ttyUSB3"
    attach((0, None, "1-1"), (1, None, "1-2"))
    with pytest.raises(SlayerError, match=r"(?s)ttyUSB0.*ttyUSB1.*Name the one"):
        ports.only_usb_port()
    attach()
    with pytest.raises(SlayerError, match="slayer-edge demo"):
        ports.only_usb_port()


def test_a_folder_gives_each_source_a_file(tmp_path):
    paths = {sensor.state_path(None) for sensor in plan(["a", "b"], [], [f"{tmp_path}/new/"])}
    assert [path.parent for path in paths] == [tmp_path / "new"] * 2


@pytest.mark.parametrize(
    ("sources", "names", "states", "message"),
    [
        (["a", "b"], [], ["one"], "of its own"),
        (["a", "b"], [], ["one", "./one"], "state file .*one is given twice"),
        (["a", "./a"], [], [], "source .*a is given twice"),
        (["a", "b"], ["pump"], [], "--name once for each"),
        (["a"], [], [""], "empty"),
    ],
)
def test_nothing_may_be_shared(sources, names, states, message):
    with pytest.raises(SlayerError, match=message):
        plan(sources, names, states)
