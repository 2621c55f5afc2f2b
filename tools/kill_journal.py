"""SIGKILL `listen` while it writes its journal. Check that it opens, and has no run twice.

    python -m tools.kill_journal [--kills 200]

Even rounds replay one growing history from its start, and odd ones listen to a pseudo-terminal.
The journal writes without a break, so that most kills fall inside a transaction.
"""

import argparse
import contextlib
import json
import os
import random
import signal
import sys
import tempfile
import time
import tty
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from slayer_edge import Tracker
from slayer_edge.cli import main as slayer_edge
from slayer_edge.spans import iso, parse_time
from slayer_edge.storage.journal import writer
from tools.kill_run import fork

START, CYCLE, RUN = 1.75e9, 1000, 200  # seconds
RUNS_A_ROUND = 20


def listen(source: str, state: Path) -> None:
    writer.WRITE_EVERY_SECONDS = 0.0
    slayer_edge(["listen", source, "--state", str(state), "--checkpoint-every", "0.05", "--quiet"])


def history(runs: int) -> tuple[np.ndarray, np.ndarray]:
    times = START + (CYCLE * np.arange(runs)[:, None] + np.arange(0, RUN + 1, 5)).ravel()
    return times, np.where((times - START) % CYCLE < RUN, 2000.0, 0.0)


def run_and_kill(source: str, state: Path, port: int | None, chance: random.Random) -> bool:
    """Returns whether the kill fell inside a write."""
    log, started = state.with_name("log"), time.time()
    log.write_text("")

    def is_writing() -> bool:
        with contextlib.suppress(FileNotFoundError):
            rollback = os.stat(f"{state}.journal-journal")  # the last kill may have left one
            return rollback.st_size > 0 and rollback.st_mtime > started
        return False

    child, earliest = fork(lambda: listen(source, state), log), started + chance.uniform(0.05, 0.4)
    while (now := time.time()) < started + 2 and not (now > earliest and is_writing()):
        if port:
            os.write(port, b"\npower:%d\n" % (2000 * (now % 0.1 < 0.05)))
        time.sleep(0.0005)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    assert "Traceback" not in log.read_text(), log.read_text()
    return is_writing()


def reported(state: Path) -> list[tuple[float, float]]:
    """The runs of `running`. Raises unless the journal opens, and no two entries overlap."""
    done = CliRunner().invoke(slayer_edge, ["report", str(state), "--json"])
    assert done.exit_code == 0, done.output
    runs = json.loads(done.stdout)["runs"]
    spans = [(parse_time(run["since"]), parse_time(run["until"])) for run in runs]
    assert all(a[1] <= b[0] + 0.002 for a, b in pairwise(spans)), "two runs overlap"
    return [span for span, run in zip(spans, runs, strict=True) if run["state"] == "running"]


def kill_journal(kills: int, seed: int = 0) -> Counter[str]:
    chance, tally = random.Random(seed), Counter[str]()
    sender, receiver = os.openpty()
    tty.setraw(receiver)
    times, watts = history(4)
    tracker = Tracker("pi-zero-w", channels=["power"])
    tracker.fit(watts, np.where(watts, "running", "off"), times)
    with tempfile.TemporaryDirectory() as folder:
        replayed, live, file = (Path(folder, name) for name in ("replayed", "live", "history.csv"))
        tracker.save(replayed)
        tracker.timing.habits = {}
        tracker.save(live)
        for number in range(kills):
            if number % 2:
                inside = run_and_kill(os.ttyname(receiver), live, sender, chance)
                tally["live runs"] = len(reported(live))
            else:
                rows = zip(*history(count := 200 + RUNS_A_ROUND * number), strict=True)
                file.write_text("time,power\n" + "".join(f"{iso(t)},{w}\n" for t, w in rows))
                inside = run_and_kill(str(file), replayed, None, chance)
                starts = [since for since, _ in reported(replayed)]
                assert starts == [START + CYCLE * i for i in range(len(starts))], "a run is amiss"
            tally["kills came inside a write"] += inside
            tally["kills left a journal with no run twice"] += 1
        os.waitpid(fork(lambda: listen(str(file), replayed), live.with_name("log")), 0)
        assert reported(replayed) == [(t, t + RUN) for t in START + CYCLE * np.arange(count)]
        tally["replayed runs, all whole"] = count
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for what, count in sorted(kill_journal(arguments.kills, arguments.seed).items()):
        print(f"{count:6,} {what}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
