"""Send `listen` a very long stream over a pty, and compare its end with its beginning.

    python tools/soak.py [--samples 20000000] [--profile laptop]

The default passes 2**24, where a float32 counter stops counting. Needs Linux, for /proc.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import tty
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from slayer_edge import Tracker
from slayer_edge.sources.virtual import VirtualSensor

ROUND = 5000  # samples sent before their answers are read
ANSWER = re.compile(rb'\{"n": (\d+), "label": "?([^",]*)')
GROWTH_LIMIT_MB = 2.0
ERROR_RISE_LIMIT = 0.002


@dataclass(frozen=True)
class Soak:
    samples: int
    saved_samples: int
    first_error: float  # over the first tenth, after the labels
    last_error: float
    first_mb: float  # resident memory after the first tenth
    last_mb: float
    events: int
    seconds: float

    @property
    def holds(self) -> bool:
        return (
            self.saved_samples == self.samples
            and self.last_error <= self.first_error + ERROR_RISE_LIMIT
            and self.last_mb - self.first_mb < GROWTH_LIMIT_MB
        )


def resident_mb(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def soak(samples: int, profile: str = "laptop") -> Soak:
    sensor, twin = VirtualSensor(), VirtualSensor()
    master, slave = os.openpty()
    tty.setraw(slave)
    rounds = samples // ROUND
    errors, memory, events, started = [], [], 0, time.monotonic()
    with tempfile.TemporaryDirectory() as folder, open(master, "wb") as port, open(slave, "rb"):
        state = Path(folder, "soak.state")
        command = [sys.executable, "-m", "slayer_edge", "listen", os.ttyname(slave)]
        options = ["--state", str(state), "--checkpoint-every", "1", "--profile", profile]
        with subprocess.Popen([*command, *options], stdout=subprocess.PIPE) as listener:
            assert listener.stdout
            try:
                port.write(b"\n" + sensor.header)
                for first in range(0, rounds * ROUND, ROUND):
                    port.write(sensor.lines(ROUND))
                    port.flush()
                    labels: list[str] = []
                    while len(labels) < ROUND:
                        line = listener.stdout.readline()
                        if not (answer := ANSWER.match(line)):
                            events += "event" in json.loads(line)
                        elif int(answer[1]) == first + len(labels):
                            labels.append(answer[2].decode())
                        else:
                            raise AssertionError(f"Out of order: {line!r}")
                    wrong = np.array(labels) != twin.take(ROUND)[1]
                    errors.append(wrong[max(sensor.labelled - first, 0) :].mean())
                    memory.append(resident_mb(listener.pid))
            finally:
                listener.terminate()
        saved = Tracker.load(state).samples
    tenth = max(rounds // 10, 1)
    return Soak(
        rounds * ROUND,
        saved,
        float(np.mean(errors[:tenth])),
        float(np.mean(errors[-tenth:])),
        memory[tenth - 1],
        memory[-1],
        events,
        time.monotonic() - started,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=20_000_000)
    parser.add_argument("--profile", default="laptop")
    arguments = parser.parse_args()
    result = soak(max(arguments.samples, ROUND), arguments.profile)
    print(f"{result.samples:,} samples in {result.seconds:.0f} s, {result.events} events")
    print(f"saved state: at sample {result.saved_samples:,}")
    print(f"error:  first tenth {result.first_error:.3%}, last tenth {result.last_error:.3%}")
    print(f"memory: first tenth {result.first_mb:.1f} MB, end {result.last_mb:.1f} MB")
    return not result.holds


if __name__ == "__main__":
    sys.exit(main())
