"""Compiling takes seconds, so it is announced, done once, and kept."""

import os
import subprocess
import sys

import pytest

from slayer_edge.compiler.jit import COMPILING

FIT = """from slayer_edge import Tracker
x, y = [i % 7 + 50 * (i > 19) for i in range(40)], [0] * 20 + [1] * 20
tracker = Tracker(method={!r}).fit(x, y)
print(tracker.step([52]), tracker.predict([3])[0], tracker.track([52])[0])
"""


def run(script, cache):
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=environment
    )
    return done.stdout, done.stderr


@pytest.mark.parametrize("method", ["stream", "paper"])
def test_it_says_once_that_it_compiles_and_not_at_the_next_start(tmp_path, method):
    assert run(FIT.format(method), tmp_path) == ("1 0 1\n", COMPILING + "\n")
    assert run(FIT.format(method), tmp_path) == ("1 0 1\n", "")


def test_after_a_warm_up_nothing_is_left_to_compile_or_to_load():
    script = """from slayer_edge import Tracker
from slayer_edge.compiler import jit
from slayer_edge.compiler import engine
engine.warm_up("laptop", lambda message: None)
loaded = lambda: [len(kernel.signatures) for kernel in jit.announcer.kernels]
before = loaded()
for window in 1, 4, 32:
    x = [i % 7 * (1 + 9 * (i >= 20 * window)) for i in range(40 * window)]
    tracker = Tracker(window=window).fit(x, [0] * 20 * window + [1] * 20 * window)
    tracker.step([3]), tracker.step([3], 0), tracker.track(x), tracker.predict(x)
print(loaded() == before)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "True\n", done.stderr
