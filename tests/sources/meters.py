"""pymodbus's own server, on loopback or behind a pty."""

import asyncio
import os
import threading
import tty

from pymodbus import FramerType
from pymodbus.server import ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

TABLES = {1: "coil", 2: "discrete", 3: "holding", 4: "input"}
SIZE = 320  # addresses in each table


class Meters:
    """Units 1 to 3. `words[unit, table, address]` is what they hold, or else 0."""

    def __init__(self, kind, folder):
        self.kind, self.port, self.path = kind, 0, folder / "bus"
        self.words, self.requests = {}, []
        self.dead = set()  # units whose replies are lost
        self.refuse = lambda table, address, count: None  # or an exception's code
        self.tamper = lambda packet: packet
        self.connections = self.open = 0
        self._server, self._ends = None, []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.start()

    @property
    def url(self):
        scheme = "modbus" if self.kind == "tcp" else "modbus-rtu"
        return f"{scheme}://{self.path if self.kind == 'pty' else f'127.0.0.1:{self.port}'}"

    def hold(self, table, address, *words, unit=1):
        self.words = self.words | {(unit, table, address + i): w for i, w in enumerate(words)}

    def start(self):
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result(10)

    def stop(self):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result(10)

    def hang_up(self):
        for connection in list(self._server.active_connections.values()):
            self._loop.call_soon_threadsafe(connection.close)

    def close(self):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        devices = [self._device(unit) for unit in (1, 2, 3)]
        hooks = {"trace_packet": self._packet, "trace_connect": self._connected}
        if self.kind == "pty":
            self._server = ModbusSerialServer(devices, port=self._cable(), **hooks)
        else:
            framer = FramerType.SOCKET if self.kind == "tcp" else FramerType.RTU
            address = ("127.0.0.1", self.port)
            self._server = ModbusTcpServer(devices, address=address, framer=framer, **hooks)
        await self._server.serve_forever(background=True)
        if self.kind != "pty":
            self.port = self._server.transport.sockets[0].getsockname()[1]

    async def _stop(self):
        server, self._server = self._server, None
        if server:
            await server.shutdown()
        self.path.unlink(missing_ok=True)
        while self._ends:
            self._loop.remove_reader(self._ends[-1])
            os.close(self._ends.pop())

    def _cable(self):
        """Two ptys back to back, as each side wants a port to open."""
        (near, ours), (far, theirs) = os.openpty(), os.openpty()
        self._ends = [near, ours, far, theirs]
        for end in ours, theirs:
            tty.setraw(end)
        for a, b in (near, far), (far, near):
            self._loop.add_reader(a, lambda a=a, b=b: os.write(b, os.read(a, 1024)))
        self.path.symlink_to(os.ttyname(ours))
        return os.ttyname(theirs)

    def _device(self, unit):
        async def act(function, start, address, count, registers, _):
            table, words = TABLES[function], self.words  # any other function is a KeyError
            self.requests.append((unit, table, address, count))
            if function > 2:
                for at in range(address, min(address + count, SIZE)):
                    registers[at - start] = words.get((unit, table, at), 0)
            else:
                registers[0] = sum(words.get((unit, table, at), 0) << at for at in range(16))
            return self.refuse(table, address, count)

        bits = ([SimData(0, 16, False, DataType.BITS)] for _ in "cd")
        words = ([SimData(0, SIZE, 0, DataType.REGISTERS)] for _ in "hi")
        return SimDevice(unit, (*bits, *words), action=act)

    def _packet(self, is_sending, packet):
        if not is_sending:
            return packet
        return b"" if packet[6 if self.kind == "tcp" else 0] in self.dead else self.tamper(packet)

    def _connected(self, is_up):
        self.connections += is_up
        self.open += 1 if is_up else -1
