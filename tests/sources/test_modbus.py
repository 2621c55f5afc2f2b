import contextlib
import json
import queue
import struct
import threading

import pytest
from pymodbus.constants import ExcCodes

from slayer_edge.errors import SlayerError
from slayer_edge.sources import modbus_link, modbus_polling
from slayer_edge.sources.modbus import Poller
from slayer_edge.sources.modbus_blocks import blocks
from slayer_edge.sources.modbus_meter import Meter, Register
from slayer_edge.sources.opener import open_source
from slayer_edge.sources.source import Access, Notice
from tests.runtime.harness import wait_until
from tests.sources.meters import Meters

VOLTS = Register("volts", "holding", 0)
AMPS = Register("amps", "holding", 5)
everywhere = pytest.mark.parametrize("kind", ["tcp", "pty", "rtu over tcp"])
both = pytest.mark.parametrize("kind", ["tcp", "pty"])


class Watch:
    def __init__(self, poller, url, *registers, baud=115200, **meter):
        self.items, self.notices = queue.SimpleQueue(), []
        meter = Meter(registers, **{"every": 0.02, "timeout": 5.0} | meter)
        self.remove = poller.add(url, Access(baud, meter=meter), self.items.put)
        assert self.items.get(timeout=20) == b"\n"

    def next(self):
        item = self.items.get(timeout=20)
        self.notices += [item] * isinstance(item, Notice)
        return item if isinstance(item, Notice) else json.loads(item)

    def first(self, kind):
        return next(item for item in iter(self.next, None) if isinstance(item, kind))

    @property
    def events(self):
        return [notice.event for notice in self.notices]


@pytest.fixture
def kind():
    return "tcp"


@pytest.fixture
def meters(kind, tmp_path):
    yield (meters := Meters(kind, tmp_path))
    meters.close()


@pytest.fixture
def watch(meters, monkeypatch):
    monkeypatch.setattr(modbus_link, "REDIAL_SECONDS", 0.02)
    poller = Poller()
    yield lambda *registers, url=None, **meter: Watch(
        poller, url or meters.url, *registers, **meter
    )
    poller.close()
    assert "modbus" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize(
    ("words", "keys", "value"),
    [
        ([0xFFFE], {}, 65534),
        ([0xFFFE], {"type": "int16"}, -2),
        ([0xFEFF], {"type": "int16", "byte_order": "little"}, -2),
        ([2301], {"scale": 0.1}, 230.1),
        ([650], {"scale": 0.1, "offset": -40}, 25),
        ([1, 2], {"type": "uint32"}, 65538),
        ([2, 1], {"type": "uint32", "word_order": "little"}, 65538),
        ([0xFFFF, 0xFFFD], {"type": "int32"}, -3),
        ([0, 1, 0, 2], {"type": "uint64"}, 2**32 + 2),
        ([0xFFFC, *[0xFFFF] * 3], {"type": "int64", "word_order": "little"}, -4),
        ([0x4366, 0x199A], {"type": "float32"}, 230.1),
        ([0x199A, 0x4366], {"type": "float32", "word_order": "little"}, 230.1),
        ([0x6643, 0x9A19], {"type": "float32", "byte_order": "little"}, 230.1),
        (
            [0x9A19, 0x6643],
            {"type": "float32", "word_order": "little", "byte_order": "little"},
            230.1,
        ),
        ([0x7F7F, 0xFFFF], {"type": "float32"}, 3.4028234663852886e38),
        ([0x4009, 0x21FB, 0x5444, 0x2D18], {"type": "float64"}, 3.141592653589793),
    ],
)
def test_types_and_orders(words, keys, value):
    (block,) = blocks([Register("x", "input", 7, **keys)])
    assert (block.start, block.count) == (7, len(words))
    assert block.decode(words) == {"x": value}


def test_no_request_is_longer_than_the_standard_allows():
    registers = [Register(f"r{i}", "input", 2 * i, "float32") for i in range(70)]
    assert [(block.start, block.count) for block in blocks(registers)] == [(0, 124), (124, 16)]


@everywhere
def test_reads_each_table_and_only_what_was_asked(meters, watch):
    meters.hold("input", 12, 0x4366, 0x199A, 7)
    meters.hold("holding", 0, 2301, 9, 4)
    meters.hold("coil", 3, 1, 0)
    meters.hold("discrete", 9, 1)
    registers = (
        Register("power", "input", 12, "float32"),
        Register("volts", "holding", 0, scale=0.1),
        Register("beside", "input", 14),
        Register("apart", "holding", 2),
        Register("on", "coil", 3, byte_order="little"),
        Register("off", "coil", 4),
        Register("door", "discrete", 9),
    )
    read = {"power": 230.1, "volts": 230.1, "beside": 7, "apart": 4, "on": 1, "off": 0, "door": 1}
    assert list(watch(*registers).next().items()) == list(read.items())
    assert {request[1:] for request in meters.requests if request[1] in ("input", "holding")} == {
        ("input", 12, 3),
        ("holding", 0, 1),
        ("holding", 2, 1),
    }


@both
def test_units_share_one_connection_which_closes_with_the_last(kind, meters, watch):
    threads = threading.active_count()
    for unit in 1, 2, 3:
        meters.hold("holding", 0, 100 * unit, unit=unit)
    units = [watch(VOLTS, unit=unit) for unit in (1, 2, 3)]
    assert [unit.next()["volts"] for unit in units] == [100, 200, 300]
    assert (meters.connections, threading.active_count()) == (1, threads + 1)
    units[0].remove()
    units[1].remove()
    meters.hold("holding", 0, 301, unit=3)
    wait_until(lambda: units[2].next() == {"volts": 301})
    units[2].remove()
    if kind == "tcp":
        wait_until(lambda: meters.open == 0)
    assert watch(VOLTS, baud=19200).first(dict) == {"volts": 100}


@everywhere
def test_a_unit_that_stops_is_told_once_and_comes_back(meters, watch):
    unit = watch(VOLTS, timeout=0.3)
    unit.first(dict)
    meters.dead = {1}
    notice = unit.first(Notice)
    assert notice.event == "offline" and "Unit 1" in notice.message and "0.3 s" in notice.message
    asked = len(meters.requests)
    wait_until(lambda: len(meters.requests) > asked + 1)
    meters.dead = set()
    unit.first(dict)
    assert unit.events == ["offline"]


def test_one_lost_reply_is_not_told(meters, watch):
    lost = [b""]
    meters.tamper = lambda packet: lost.pop() if lost else packet
    assert watch(VOLTS, timeout=0.5).next() == {"volts": 0}
    assert not lost


def test_a_gateway_that_has_no_such_unit_is_no_answer(watch):
    assert watch(VOLTS, unit=9).next().event == "offline"


def test_dead_units_leave_most_of_the_bus_to_the_living(meters, watch):
    meters.dead = {2, 3}
    watch(VOLTS, every=0.01)
    for dead in [watch(VOLTS, unit=unit, timeout=0.1) for unit in (2, 3)]:
        dead.first(Notice)
    meters.requests.clear()
    wait_until(lambda: len(meters.requests) > 60 and {2, 3} <= {r[0] for r in meters.requests})
    assert sum(request[0] == 1 for request in meters.requests) > 0.7 * len(meters.requests)


def test_a_dead_bus_holds_up_no_other(meters, watch, tmp_path):
    other = Meters("tcp", tmp_path)
    other.dead = {1}
    stuck = watch(VOLTS, url=other.url, timeout=60)
    wait_until(lambda: other.requests)
    assert watch(VOLTS).next() == {"volts": 0}
    assert stuck.items.empty() and len(other.requests) == 1
    other.close()


@both
def test_a_bus_that_is_away_is_waited_for(meters, watch):
    meters.stop()
    unit = watch(VOLTS, timeout=0.3)
    assert meters.url.partition("://")[2] in unit.next().message
    meters.start()
    unit.first(dict)
    meters.stop()
    wait_until(lambda: unit.first(Notice).event == "disconnected")
    meters.start()
    unit.first(dict)
    told = [event for event in unit.events if event != "offline"]
    assert told == ["unavailable", "connected", "disconnected", "reconnected"]


@pytest.mark.parametrize("kind", ["pty"])
def test_a_new_unit_finds_its_own_bus_after_the_adapters_have_moved(meters, watch, tmp_path):
    (folder := tmp_path / "other").mkdir()
    other, link = Meters("pty", folder), tmp_path / "by-id"
    other.hold("holding", 0, 7, unit=2)
    link.symlink_to(meters.path)
    first = watch(VOLTS, url=f"modbus-rtu://{link}", timeout=0.3)
    first.first(dict)
    link.unlink()
    link.symlink_to(other.path)
    other.hold("holding", 0, 1)
    meters.stop()
    wait_until(lambda: first.next() == {"volts": 1})
    meters.start()  # as the device that the link first led to
    assert watch(VOLTS, unit=2).next() == {"volts": 0}
    assert watch(VOLTS, url=f"modbus-rtu://{link}", unit=2).next() == {"volts": 7}
    other.close()


@both
def test_a_refused_register_is_named_once_with_the_fix(meters, watch):
    unit = watch(VOLTS, Register("power", "holding", 40013))
    message = unit.next().message
    assert "power (holding = 40013)" in message
    assert "40013 is holding = 12" in message and "input in place of holding" in message
    asked = len(meters.requests)
    wait_until(lambda: len(meters.requests) > asked + 3)
    assert unit.items.empty()


def test_the_register_at_fault_is_found_among_its_neighbours(watch):
    unit = watch(*(Register(f"r{address}", "input", address) for address in (318, 319, 320)))
    assert "refuses r320 " in unit.next().message


def test_a_meter_that_takes_one_value_at_a_time_is_read_so(meters, watch):
    meters.refuse = lambda table, address, count: ExcCodes.ILLEGAL_VALUE if count > 1 else None
    meters.hold("holding", 0, 1, 2)
    unit = watch(VOLTS, Register("amps", "holding", 1))
    assert unit.next() == unit.next() == {"volts": 1, "amps": 2}
    assert [request[3] for request in meters.requests].count(2) == 1


@pytest.mark.parametrize(
    ("words", "keys"),
    [
        ([0x7FC0, 0], {"type": "float32"}),
        ([0xFF80, 0], {"type": "float32"}),
        ([0x8000, 0], {"type": "int32", "missing": -(2**31), "scale": 0.1}),
    ],
)
def test_no_reading_is_no_sample(meters, watch, words, keys):
    meters.hold("input", 0, *words)
    unit = watch(VOLTS, Register("power", "input", 0, **keys))
    assert "no reading for power" in unit.next().message
    meters.hold("input", 0, 0, 0)
    assert unit.next() == {"volts": 0, "power": 0}


@pytest.mark.parametrize(
    "tamper",
    [
        lambda packet: packet[:4] + struct.pack(">H", 5) + packet[6:8] + b"\x02" + packet[9:11],
        lambda packet: packet[:-1],
        lambda packet: packet[:7] + b"\x63" + packet[8:],
        lambda packet: b"HTTP/1.1 400 Bad Request\r\n\r\n",
    ],
)
def test_a_short_or_garbled_reply_is_no_sample(meters, watch, tamper):
    meters.tamper = tamper
    unit = watch(Register("power", "input", 0, "float32"), timeout=0.15)
    assert unit.next().event == "offline"
    meters.tamper = lambda packet: packet
    assert unit.next() == {"power": 0}


@pytest.mark.parametrize("kind", ["pty"])
def test_a_late_reply_is_not_taken_for_another_register(meters, watch, monkeypatch):
    """The meter stalls, and then each reply goes out when the next request comes."""
    monkeypatch.setattr(modbus_polling, "LATE_TIMEOUTS", 0.1)
    meters.hold("holding", 0, 230, 0, 0, 0, 0, 5)
    replies = []

    def one_behind(packet):
        replies.append(packet)
        return {2: b"", 3: replies[-2:][0]}.get(len(replies), packet)

    meters.tamper = one_behind
    assert watch(VOLTS, AMPS, timeout=0.3).first(dict) == {"volts": 230, "amps": 5}


def test_a_meter_that_hangs_up_is_called_again_with_no_notice(meters, watch):
    unit = watch(VOLTS, timeout=0.5)
    unit.next()
    meters.hang_up()
    wait_until(lambda: meters.connections == 2)
    meters.hold("holding", 0, 7)
    wait_until(lambda: unit.next() == {"volts": 7})
    assert not unit.notices


@pytest.mark.parametrize("kind", ["pty"])
def test_a_unit_that_leaves_at_any_moment_lets_go_of_the_port(meters, watch):
    def is_free():
        with contextlib.suppress(SlayerError):
            return open_source(str(meters.path)).close() is None

    for lines in [0] * 20 + [1] * 3:
        unit = watch(VOLTS, timeout=0.1)
        for _ in range(lines):
            unit.first(dict)
        unit.remove()
        wait_until(is_free)
