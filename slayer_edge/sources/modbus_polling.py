"""Asks the units of one bus for their readings, each at its own pace."""

import asyncio
import contextlib
import json
import math
import time
from collections import defaultdict
from collections.abc import Callable

from pymodbus.constants import ExcCodes

from slayer_edge.errors import SlayerError
from slayer_edge.sources.modbus_blocks import Block, blocks
from slayer_edge.sources.modbus_link import Link, NoAnswer, Refused, Unreachable
from slayer_edge.sources.modbus_meter import Bus, Register
from slayer_edge.sources.source import Access, Notice

TRIES = 2  # that fail in a row, before it is said: a line may lose a frame
RETRY_SECONDS = 5.0  # at most, however seldom a meter is read
DEAD_SHARE = 0.2  # of a bus's time, for all its dead units together
LATE_TIMEOUTS = 2  # for which a late reply is waited out
_BAD_REQUEST = (ExcCodes.ILLEGAL_FUNCTION, ExcCodes.ILLEGAL_ADDRESS, ExcCodes.ILLEGAL_VALUE)
_FIRST_NUMBERS = {"coil": 1, "discrete": 10001, "input": 30001, "holding": 40001}  # in manuals
_TWINS = {"coil": "discrete", "discrete": "coil", "input": "holding", "holding": "input"}


class Unreadable(SlayerError):
    """The unit replied, but with no reading."""


class Late(Exception):
    """The reply may be to an earlier request."""


class Neighbours:
    """What the pollings of one bus share."""

    def __init__(self, bus: Bus) -> None:
        self.link = Link(bus)
        self.pollings: set[Polling] = set()
        self.dead_turn = asyncio.Lock()
        self.unit_turns: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.owing: set[int] = set()  # units that may yet send a reply that we gave up on


class Polling:
    def __init__(
        self, bus: Neighbours, access: Access, deliver: Callable[[bytes | Notice], None]
    ) -> None:
        assert access.meter
        self._bus, self._link, self._access, self._deliver = bus, bus.link, access, deliver
        self._meter = access.meter
        self._blocks = blocks(self._meter.registers)
        self._who = f"Unit {self._meter.unit} on {self._link.bus}"
        self._misses = self._faults = 0  # in a row: with no reply, and with no reading
        self._told: Notice | None = None  # the trouble that stands
        self._was_connected = False
        self._spent = 0.0  # of the bus's time, by the last poll

    async def run(self) -> None:
        self._deliver(b"\n")  # a reader distrusts the first line
        due = time.monotonic()
        while True:
            await (self._poll_the_dead() if self._misses >= TRIES else self._poll())
            if 0 < self._misses < TRIES:
                continue
            is_failing = self._told or self._faults
            pace = min(self._meter.every, RETRY_SECONDS if is_failing else math.inf)
            due = max(due + pace, time.monotonic())
            await asyncio.sleep(due - time.monotonic())

    async def _poll_the_dead(self) -> None:
        async with self._bus.dead_turn:
            await self._poll()
            if self._misses and any(not other._misses for other in self._bus.pollings):
                await asyncio.sleep(self._spent * (1 / DEAD_SHARE - 1))

    async def _poll(self) -> None:
        try:
            line = await self._read_line()
        except Unreachable as error:
            self._misses = 0
            if not self._is_unreachable:
                event = "disconnected" if self._was_connected else "unavailable"
                self._tell(Notice(event, f"{error} Waiting for it."))
        except NoAnswer:
            self._misses += 1
            if self._misses >= TRIES:
                self._tell(Notice("offline", self._no_answer()))
        except Unreadable as error:
            self._misses, self._faults = 0, self._faults + 1
            if self._faults >= TRIES:
                self._tell(Notice("unreadable", str(error)))
        except Exception as error:  # or this meter would never be asked again
            self._misses = 0
            self._tell(Notice("error", f"{self._who} could not be read: {error!r}"))
        else:
            self._misses, self._faults, self._told = 0, 0, None
            self._deliver(line)

    @property
    def _is_unreachable(self) -> bool:
        return bool(self._told and self._told.event in ("disconnected", "unavailable"))

    def _tell(self, notice: Notice) -> None:
        if notice != self._told:
            self._told = notice
            self._deliver(notice)

    async def _read_line(self) -> bytes:
        async with self._bus.unit_turns[self._meter.unit]:
            try:
                values = await self._read()
            except Late:
                await asyncio.sleep(LATE_TIMEOUTS * self._meter.timeout)
                values = await self._read()
        for register in self._meter.registers:
            if not math.isfinite(values[register.name]):
                raise Unreadable(
                    f"{self._who} has no reading for {register.name}, so there are no samples. "
                    "If that lasts, check its type and word_order, or leave it out."
                )
        return json.dumps(values, ensure_ascii=False).encode() + b"\n"

    async def _read(self) -> dict[str, float]:
        """All in one turn, so that the values are of one moment."""
        async with self._link.turn:
            await self._connect()
            began = time.monotonic()
            try:
                values: dict[str, float] = {}
                for block in list(self._blocks):
                    values |= await self._read_block(block)
            finally:
                self._spent = time.monotonic() - began
        return {register.name: values[register.name] for register in self._meter.registers}

    async def _connect(self) -> None:
        await self._link.connect(self._access)
        if self._is_unreachable:
            self._told = None
            event = "reconnected" if self._was_connected else "connected"
            self._deliver(Notice(event, f"Connected to {self._link.bus}."))
        self._was_connected = True

    async def _read_block(self, block: Block) -> dict[str, float]:
        try:
            return block.decode(await self._ask(block))
        except Refused as refusal:
            if len(block.registers) == 1 or refusal.code not in _BAD_REQUEST:
                raise Unreadable(self._refusal(block.registers[0], refusal.code)) from None
        # One by one, from now on: that names the one at fault, and some meters take no more.
        singles = [single for register in block.registers for single in blocks([register])]
        self._blocks = [other for other in self._blocks if other is not block] + singles
        values: dict[str, float] = {}
        for single in singles:
            values |= await self._read_block(single)
        return values

    async def _ask(self, block: Block) -> list[int]:
        """An RTU reply does not say what it answers, so a late one could pass for another's."""
        unit, owing = self._meter.unit, self._bus.owing
        if unit in owing:
            with contextlib.suppress(Refused):
                await self._link.read(self._meter, block)
            owing.remove(unit)
            raise Late
        try:
            return await self._link.read(self._meter, block)
        except NoAnswer:
            if self._link.bus.is_rtu and self._has_lookalike(block):
                owing.add(unit)
            raise

    def _has_lookalike(self, block: Block) -> bool:
        return any(
            other.table == block.table and other.start != block.start
            for polling in self._bus.pollings
            if polling._meter.unit == self._meter.unit
            for other in polling._blocks
        )

    def _no_answer(self) -> str:
        line = (
            f", its wiring, and that it talks at {self._access.baud} baud, {self._access.framing}"
        )
        check = f"Check its power and its unit number{line * (self._link.bus.port is None)}."
        return f"{self._who} does not answer within {self._meter.timeout:g} s. {check}"

    def _refusal(self, register: Register, code: int) -> str:
        table, address = register.table, register.address
        refuses = f"{self._who} refuses {register.name} ({table} = {address})"
        if code not in _BAD_REQUEST:
            return f"{refuses}, with exception {code}: a fault of its own. See its manual."
        first = _FIRST_NUMBERS[table]
        number = address if first <= address < first + 9999 else first
        return (
            f"{refuses}, with exception {code}: illegal "
            f"{'function' if code == ExcCodes.ILLEGAL_FUNCTION else 'address'}. Addresses count "
            f"from 0, so a manual's {number:05} is {table} = {number - first}. "
            f"Or it may be {_TWINS[table]} in place of {table}, or of another type."
        )
