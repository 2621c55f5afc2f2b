"""One gateway's cost for a fleet of virtual pumps, each a message a second through Mosquitto."""

import contextlib
import json
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from slayer_edge import Tracker
from slayer_edge.sources.virtual import CHANNELS, VirtualSensor
from tools.benchmark.command import SLAYER
from tools.benchmark.streams import Table

FLEETS = 500, 5000
MEASURED = 120  # seconds
ROWS = 1000  # of each pump, after which it repeats them
ANSWER = re.compile(rb'^\{"n": (\d+), .*"source": "(\w+)"', re.MULTILINE)
CONFIGURATION = """
mqtt = "mqtt://127.0.0.1:{port}/plant"
home_assistant = true

[[sensor]]
each = "mqtt://127.0.0.1:{port}/site/+/tele"
start_from = "pump.state"
state = "pumps/"
"""


@contextlib.contextmanager
def running_broker() -> Iterator[int]:
    """Yields its port, which is on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-p", str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as broker:
        time.sleep(0.5)
        if broker.poll() is not None:
            raise SystemExit("Mosquitto did not start.")
        try:
            yield port
        finally:
            broker.kill()


class Pumps:
    def __init__(self, count: int, port: int) -> None:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        self.sent = 0
        self._readings = []
        for seed in range(count):
            sensor = VirtualSensor(seed, labelled_per_state=0)
            self._readings.append(sensor.take(ROWS)[0])
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.connect("127.0.0.1", port, keepalive=3600)

    def send(self, seconds: float) -> None:
        """Evenly, which is dearer for the gateway than in bursts."""
        count, began, first = len(self._readings), time.monotonic(), self.sent
        while self.sent < first + seconds * count:
            time.sleep(max(began + (self.sent - first) / count - time.monotonic(), 0))
            row, pump = divmod(self.sent, count)
            payload = json.dumps(dict(zip(CHANNELS, self._readings[pump][row % ROWS], strict=True)))
            while self._client.publish(f"site/p{pump}/tele", payload) and self._client.want_write():
                self._client.loop(0.1)
            self.sent += 1


class Gateway:
    def __init__(self, folder: Path) -> None:
        self.firsts: dict[bytes, int] = {}  # the number of each sensor's first answer
        self.counts: Counter[bytes] = Counter()
        self.log = folder / "log"
        command = [SLAYER, "listen", "--config", str(folder / "site.toml")]
        with (folder / "answers").open("w") as answers, self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=answers, stderr=log)
        self._answers, self._unread = (folder / "answers").open("rb"), b""
        while "Watching" not in self.log.read_text():
            if self.process.poll() is not None:
                raise SystemExit(self.log.read_text())
            time.sleep(0.1)
        time.sleep(2)  # for its subscription

    def cpu_seconds(self) -> float:
        ticks = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return sum(map(int, ticks)) / 100

    def status(self, key: str) -> int:
        text = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{key}:\s*(\d+)", text)[0])

    def read_answers(self) -> None:
        """Those that are new. Each line must be whole."""
        self._unread += self._answers.read()
        whole, _, self._unread = self._unread.rpartition(b"\n")
        for n, name in ANSWER.findall(whole):
            self.firsts.setdefault(name, int(n))
            self.counts[name] += 1

    def stop(self) -> float:
        """Returns how long that took."""
        began = time.monotonic()
        self.process.terminate()
        self.process.wait()
        self.read_answers()
        self._answers.close()
        return time.monotonic() - began


def measure(count: int, measured: int = MEASURED) -> list[str]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        port = stack.enter_context(running_broker())
        (folder / "site.toml").write_text(CONFIGURATION.format(port=port))
        Tracker(channels=CHANNELS).fit(*VirtualSensor().take(600)).save(folder / "pump.state")
        pumps, gateway = Pumps(count, port), Gateway(folder)
        stack.callback(gateway.process.kill)
        starting = time.monotonic()
        while len([*folder.glob("pumps/*.state")]) < count:
            pumps.send(5)
        starting = time.monotonic() - starting
        pumps.send(10)
        began, before, threads = time.monotonic(), gateway.cpu_seconds(), 0
        for _ in range(measured):
            pumps.send(1)
            threads = max(threads, gateway.status("Threads"))
        share = (gateway.cpu_seconds() - before) / (time.monotonic() - began)
        spent = (gateway.cpu_seconds() - before) / (measured * count)
        time.sleep(1)  # for the last messages to arrive
        megabytes, stopping = gateway.status("VmHWM") * 1024 / 1e6, gateway.stop()
        answered, sent = gateway.counts, pumps.sent

        gateway = Gateway(folder)
        stack.callback(gateway.process.kill)
        while len(gateway.firsts) < count and gateway.process.poll() is None:
            pumps.send(2)
            gateway.read_answers()
        resumed = sum(gateway.firsts.get(name) == n for name, n in answered.items())
    return [
        f"{count:,}",
        f"{share:.0%}",
        f"{spent * 1e6:.0f} µs",
        f"{threads}",
        f"{megabytes:.0f} MB",
        f"{answered.total() / sent:.2%}",
        f"{starting:.0f} s",
        f"{stopping:.0f} s",
        f"{resumed:,}",
    ]


def capacity() -> Iterator[Table]:
    header = ["Sensors", "Of a core", "A message", "Threads", "Memory", "Answered"]
    yield [[*header, "To start", "To stop", "Resumed"], *map(measure, FLEETS)]
