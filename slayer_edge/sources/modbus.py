"""Modbus meters as sources of lines. One thread serves every bus."""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from os.path import realpath

from slayer_edge.errors import SlayerError, require_extra
from slayer_edge.sources.modbus_meter import Bus, parse_bus
from slayer_edge.sources.source import Access, Notice, Source

require_extra("modbus", "pymodbus")

from slayer_edge.sources.modbus_polling import Neighbours, Polling  # noqa: E402

LOOKUP_THREADS = 2  # for host names, which the system resolves only by blocking
CLOSE_SECONDS = 2.0


class Poller:
    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None
        self._buses: list[Neighbours] = []
        self._closing = asyncio.Event()

    def add(
        self, source: str, access: Access, deliver: Callable[[bytes | Notice], None]
    ) -> Callable[[], None]:
        """Poll `access.meter` until the function that is returned is called.

        `deliver` gets a line of JSON for each reading, on the poller's thread, and must not block.
        """
        bus, _ = parse_bus(source)
        loop, delivering = self._start(), threading.RLock()
        is_removed = False

        def deliver_unless_removed(item: bytes | Notice) -> None:
            with delivering:
                if not is_removed:
                    deliver(item)

        polling = asyncio.run_coroutine_threadsafe(
            self._poll(bus, access, deliver_unless_removed), loop
        )

        def remove() -> None:
            nonlocal is_removed
            with delivering:
                is_removed = True
            polling.cancel()

        return remove

    def close(self) -> None:
        loop, self._loop = self._loop, None
        if loop and self._thread:
            loop.call_soon_threadsafe(self._closing.set)
            self._thread.join(CLOSE_SECONDS)

    def _start(self) -> asyncio.AbstractEventLoop:
        if self._loop is None:
            loop = self._loop = asyncio.new_event_loop()
            loop.set_default_executor(ThreadPoolExecutor(LOOKUP_THREADS))
            # pymodbus raises in its callbacks at a garbled reply, which we tell as no answer.
            loop.set_exception_handler(lambda loop, context: None)
            self._thread = threading.Thread(target=self._run, args=[loop], name="modbus")
            self._thread.daemon = True
            self._thread.start()
        return self._loop

    def _run(self, loop: asyncio.AbstractEventLoop) -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:  # it cancels what is left
            runner.run(self._closing.wait())

    async def _poll(
        self, bus: Bus, access: Access, deliver: Callable[[bytes | Notice], None]
    ) -> None:
        neighbours = self._neighbours(bus)
        polling = Polling(neighbours, access, deliver)
        neighbours.pollings.add(polling)
        task = asyncio.create_task(polling.run())
        try:
            await asyncio.wait([task])
        finally:
            while task.cancel():  # before Python 3.12, pymodbus's `wait_for` may swallow one
                await asyncio.wait([task], timeout=0.1)
            neighbours.pollings.discard(polling)
            if not neighbours.pollings:
                self._buses.remove(neighbours)
                neighbours.link.close()

    def _neighbours(self, bus: Bus) -> Neighbours:
        """Links are followed anew each time, as an adapter that returns may be another device."""
        for known in self._buses:
            other = known.link.bus
            are_ports = bus.port is None and other.port is None
            if bus == other or (are_ports and realpath(bus.place) == realpath(other.place)):
                return known
        self._buses.append(Neighbours(bus))
        return self._buses[-1]


class MeterSource(Source):
    """One meter, for the commands that read one input. It must answer at the start."""

    live = True

    def __init__(self, name: str, access: Access) -> None:
        self._items: queue.SimpleQueue[bytes | Notice] = queue.SimpleQueue()
        self._poller = Poller()
        self._poller.add(name, access, self._items.put)
        self._start = b""
        try:
            while not self._start.strip():
                if isinstance(item := self._items.get(), Notice):
                    raise SlayerError(item.message.removesuffix(" Waiting for it."))
                self._start += item
        except BaseException:
            self.close()
            raise

    def read(self, timeout: float) -> bytes | Notice:
        if start := self._start:
            self._start = b""
            return start
        try:
            return self._items.get(timeout=timeout)
        except queue.Empty:
            return b""

    def close(self) -> None:
        self._poller.close()
