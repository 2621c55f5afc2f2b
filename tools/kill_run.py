"""SIGKILL `listen` at random moments while it saves without a break, and load what is left.

    python tools/kill_run.py [--kills 200]

This tests the order of writes and renames. It does not test a disk that loses power.
"""

import argparse
import contextlib
import random
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from slayer_edge import SlayerError, Tracker
from slayer_edge.sources.virtual import VirtualSensor

# This profile starts fastest. Saving is the same code under every profile.
LISTEN = [sys.executable, "-m", "slayer_edge", "listen", "-", "--profile", "pi-zero-w"]
PATIENCE_SECONDS = 60


@dataclass
class Kills:
    loaded: int = 0  # both files loaded, and the state was newer than after the kill before
    during_a_write: int = 0
    most_files: int = 0


def pour(pipe: IO[bytes], sensor: VirtualSensor) -> None:
    with contextlib.suppress(BrokenPipeError):
        pipe.write(sensor.header + sensor.lines(300))
        while True:
            pipe.write(sensor.lines(5))
            time.sleep(0.001)


def content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def run_and_kill(state: Path, sensor: VirtualSensor, delay: float) -> None:
    before, deadline = content(state), time.monotonic() + PATIENCE_SECONDS
    with subprocess.Popen(
        [*LISTEN, "--state", str(state), "--checkpoint-every", "0", "--quiet"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
    ) as listener:
        pouring = threading.Thread(target=pour, args=[listener.stdin, sensor])
        pouring.start()
        try:
            while content(state) == before:
                if listener.poll() is not None:
                    raise AssertionError(f"listen ended: {listener.stderr.read().decode()}")
                if time.monotonic() > deadline:
                    raise AssertionError("listen saved nothing.")
                time.sleep(0.002)
            time.sleep(delay)
        finally:
            listener.kill()
            pouring.join()


def kill_run(kills: int, seed: int = 0) -> Kills:
    chance, sensor, result, samples = random.Random(seed), VirtualSensor(seed), Kills(), 0
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder, "model")
        for _ in range(kills):
            started = time.time()
            run_and_kill(state, sensor, chance.uniform(0, 0.1))
            files = list(Path(folder).iterdir())
            result.most_files = max(result.most_files, len(files))
            result.during_a_write += any(
                "tmp" in file.name and file.stat().st_mtime > started for file in files
            )
            try:
                Tracker.load(Path(folder, "model.previous"))
                before, samples = samples, Tracker.load(state).samples
                result.loaded += samples > before
            except SlayerError as error:
                print(error, file=sys.stderr)
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    kills = parser.parse_args().kills
    result = kill_run(kills)
    print(f"{result.loaded} of {kills} kills left a newer state that loads")
    print(f"{result.during_a_write} came in the middle of a write")
    print(f"the folder never held more than {result.most_files} files")
    return result.loaded != kills


if __name__ == "__main__":
    sys.exit(main())
