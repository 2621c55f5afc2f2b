"""Modbus meters, through the commands."""

import signal
import struct
import subprocess

import pytest
from pymodbus.constants import ExcCodes

from slayer_edge.cli._site import read_site
from slayer_edge.parsing.reader import Reader
from slayer_edge.sources.opener import open_source
from tests.cli.running import cli
from tests.runtime.harness import COMMAND, wait_until
from tests.sources.meters import Meters

REGISTERS = """
registers.power = { input = 12, type = "float32" }
registers.volts = { holding = 0, type = "uint16", scale = 0.1 }
"""


@pytest.fixture
def site(tmp_path):
    started = []

    def make(kind, keys=REGISTERS):
        started.append(meters := Meters(kind, tmp_path))
        meters.hold("holding", 0, 2301)
        (tmp_path / "site.toml").write_text(
            f'profile = "pi-zero-w"\nevery = "20ms"\n[[sensor]]\nname = "meter"\n'
            f'source = "{meters.url}"\nstate = "meter.state"\n{keys}'
        )
        return meters, tmp_path / "site.toml"

    yield make
    for meters in started:
        meters.close()


def draw(meters, watts, unit=1):
    meters.hold("input", 12, *struct.unpack(">2H", struct.pack(">f", watts)), unit=unit)


def test_record_prints_a_meter_or_says_why_not(site):
    meters, config = site("tcp")
    draw(meters, 1500.7)
    record = "record", "--config", config, "--name", "meter", "--samples", 2
    assert cli(*record).stdout == "power,volts\n1500.7,230.1\n1500.7,230.1\n"
    meters.refuse = lambda *_: ExcCodes.ILLEGAL_ADDRESS
    assert "refuses volts (holding = 0)" in cli(*record).stderr
    meters.stop()
    assert f"Cannot connect to 127.0.0.1:{meters.port}." in cli(*record).stderr


def test_every_register_is_a_channel_of_its_own_name(site):
    names = ("time", "status", "id", "energy", "date", "index", "Temp (°C)", "a.b", "温度", "rssi")
    meters, config = site(
        "tcp", "".join(f'registers."{n}" = {{ input = {i} }}\n' for i, n in enumerate(names))
    )
    (sensor,) = read_site(config).sensors
    reader, rows = Reader(live=True, report=print, columns=sensor.settings.columns), []
    meters.hold("input", 0, *range(len(names)))
    with open_source(sensor.source, sensor.settings.access) as source:
        while not rows:
            rows += reader.feed(source.read(1))
    assert (reader.channels, rows[0].values[0].tolist()) == (names, list(range(len(names))))


def test_a_meter_is_calibrated_and_then_watched_beside_a_dead_one(site, listen):
    meters, config = site("pty", REGISTERS + "timeout = 0.3\n")
    draw(meters, 2)
    words = [COMMAND, "calibrate", "--config", config, "--name", "meter", "--samples", "10"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(words, bufsize=0, **pipes) as calibrate:
        calibrate.stdin.write(b"off\n")
        said = b""
        while b"State 2" not in said:
            said += (more := calibrate.stderr.read(4096))
            assert more, said
        draw(meters, 2000)
        assert b"listen --config" in calibrate.communicate(b"on\n\n", timeout=60)[0]

    run = listen("--config", config)
    run.events("state_changed", source="meter", to="on")
    draw(meters, 2)
    run.events("state_changed", source="meter", to="off")

    meters.dead = {2}
    second = f'[[sensor]]\nname = "two"\nsource = "{meters.url}"\nunit = 2\ntimeout = 0.1\n'
    config.write_text(f'{config.read_text()}{second}start_from = "pump.state"\n{REGISTERS}')
    (config.parent / "pump.state").write_bytes((config.parent / "meter.state").read_bytes())
    run.process.send_signal(signal.SIGHUP)
    assert "Unit 2 on" in run.events("silent", source="two")[0]["message"]
    run.answers(len(run.answers(source="meter")) + 5, source="meter")
    meters.hold("holding", 0, 2301, unit=2)
    meters.dead = set()
    run.events("resumed", source="two")
    run.answers(1, source="two", label="off")

    meters.stop()
    run.events("disconnected", source="meter")
    meters.start()
    wait_until(lambda: run.rows[-1].get("label") == "off")
    assert run.stop() == 0
    assert "ERROR" not in run.stderr and "No response" not in run.stderr
