"""The one connection to a Modbus bus. It only reads."""

import asyncio
import logging
import time

from pymodbus import FramerType, ModbusException
from pymodbus.client import AsyncModbusSerialClient, AsyncModbusTcpClient, ModbusBaseClient
from pymodbus.constants import ExcCodes

from slayer_edge.errors import SlayerError
from slayer_edge.sources.modbus_blocks import Block
from slayer_edge.sources.modbus_meter import BIT_TABLES, Bus, Meter
from slayer_edge.sources.serial_port import PORT_ERRORS, SerialSource
from slayer_edge.sources.source import Access

CONNECT_SECONDS = 3.0
REDIAL_SECONDS = 1.0
BYTE_BITS = 11  # on a serial line, at most
FRAME_BYTES = 13  # of a request and its reply, but for the values
GAP_BYTES = 4  # of quiet between two frames; the standard asks for 3.5
_READS = {
    "holding": "read_holding_registers",
    "input": "read_input_registers",
    "coil": "read_coils",
    "discrete": "read_discrete_inputs",
}
_NOT_NOW = (
    ExcCodes.ACKNOWLEDGE,
    ExcCodes.DEVICE_BUSY,
    ExcCodes.GATEWAY_PATH_UNAVIABLE,
    ExcCodes.GATEWAY_NO_RESPONSE,
)

logging.getLogger("pymodbus").addHandler(logging.NullHandler())


class Unreachable(SlayerError):
    """There is no connection."""


class NoAnswer(Exception):
    """The unit did not reply, or not with what was asked."""


class Refused(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


class Link:
    """Hold `turn` to connect and to read."""

    def __init__(self, bus: Bus) -> None:
        self.bus = bus
        self.turn = asyncio.Lock()
        self._client: ModbusBaseClient | None = None
        self._line = (Access.baud, Access.framing)
        self._obstacle = ""
        self._next_dial = 0.0

    async def connect(self, access: Access) -> None:
        """Many meters hang up on an idle client, so only a failure to connect again is news."""
        line = (access.baud, access.framing) if self.bus.port is None else self._line
        if self._client and self._client.connected and line == self._line:
            return
        if time.monotonic() < self._next_dial:
            raise Unreachable(self._obstacle)
        self.close()
        self._line, self._client = line, self._make_client(access)
        try:
            if await self._client.connect():
                return
        except (*PORT_ERRORS, ValueError, OverflowError):
            pass
        self._obstacle, self._next_dial = self._why_not(access), time.monotonic() + REDIAL_SECONDS
        raise Unreachable(self._obstacle)

    async def read(self, meter: Meter, block: Block) -> list[int]:
        assert self._client
        byte_seconds = BYTE_BITS / self._line[0] if self.bus.port is None else 0.0
        if byte_seconds:
            await asyncio.sleep(max(GAP_BYTES * byte_seconds, 0.002))
        # pymodbus has one time-out for a connection, and each meter has its own.
        on_the_wire = (FRAME_BYTES + 2 * block.count) * byte_seconds
        self._client.ctx.comm_params.timeout_connect = meter.timeout + on_the_wire
        request = getattr(self._client, _READS[block.table])
        try:
            reply = await request(block.start, count=block.count, device_id=meter.unit)
        except (ModbusException, *PORT_ERRORS):
            raise NoAnswer from None
        if reply.isError():
            raise NoAnswer if reply.exception_code in _NOT_NOW else Refused(reply.exception_code)
        is_bits = block.table in BIT_TABLES
        words = reply.bits if is_bits else reply.registers
        if len(words) != block.count + -block.count % 8 * is_bits:  # bits come in whole bytes
            raise NoAnswer
        return list(words)

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _make_client(self, access: Access) -> ModbusBaseClient:
        if self.bus.port is not None:
            return AsyncModbusTcpClient(
                self.bus.place,
                port=self.bus.port,
                framer=FramerType.RTU if self.bus.is_rtu else FramerType.SOCKET,
                timeout=CONNECT_SECONDS,
                retries=0,
                reconnect_delay=0,
            )
        return AsyncModbusSerialClient(
            self.bus.place,
            baudrate=access.baud,
            bytesize=int(access.framing[0]),
            parity=access.framing[1],
            stopbits=float(access.framing[2:]),  # type: ignore[arg-type]
            retries=0,
            reconnect_delay=0,
        )

    def _why_not(self, access: Access) -> str:
        """pymodbus keeps the reason to itself."""
        if self.bus.port is not None:
            return (
                f"Cannot connect to {self.bus}. Check the address and the port, and that the "
                "meter is on. Some take only one client at a time."
            )
        try:
            SerialSource(self.bus.place, access).close()
        except SlayerError as error:
            return str(error).partition("\n")[0].replace("--", "")
        return f"Cannot open {self.bus} at {access.baud} baud, {access.framing}."
