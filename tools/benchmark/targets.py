"""The five figures that the project holds itself to."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from tools.benchmark.library import best_rates, river, scikit_learn, step, track
from tools.benchmark.streams import Stream, Table, rotating

FIRST_USE = """
import time
from slayer_edge import Tracker
from slayer_edge.sources.virtual import VirtualSensor
x, y = VirtualSensor().take(600)
tracker = Tracker().fit(x, y)
tracker.track(x), tracker.step(x[0]), tracker.predict(x)
print(time.process_time())
"""


def first_compile() -> float:
    """The processor time of a whole program that finds nothing in the cache."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"XDG_CACHE_HOME": cache}
        command = [sys.executable, "-c", FIRST_USE]
        return float(subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL))


def table(narrow: Stream, wide: Stream) -> Iterator[Table]:
    by_block, by_sample, by_river = best_rates((track, narrow), (step, narrow), (river, narrow))
    ours, theirs = best_rates((track, wide), (scikit_learn, wide))
    few, many = best_rates(*((track, rotating(width, 4, 20_000, True)) for width in (2, 128)))
    seconds = min(first_compile() for _ in range(3))
    yield [
        ["Work", "Measured", "Target", "Met"],
        _at_least(f"`track` on {narrow.name}, beside River", by_block / by_river, 50),
        _at_least(f"`track` on {wide.name}, beside scikit-learn", ours / theirs, 4),
        _at_most("`track` on 128 correlated channels, beside 2", few / many, 15, "times the cost"),
        _at_least(f"`step` on {narrow.name}, beside River", by_sample / by_river, 5),
        _at_most("First compile, with `step` and `predict`", seconds, 8.5, "s"),
    ]


def _at_least(work: str, ratio: float, target: float) -> list[str]:
    return [work, f"{ratio:.1f} times", f"{target} or more", "yes" if ratio >= target else "no"]


def _at_most(work: str, cost: float, target: float, unit: str) -> list[str]:
    return [work, f"{cost:.1f} {unit}", f"{target} or less", "yes" if cost <= target else "no"]
