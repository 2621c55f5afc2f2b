"""The optimised forms against the core as it is lowered, in this interpreter."""

import ast
import functools

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.board import image
from slayer_edge.board.linker import Linker
from slayer_edge.compiler.optimiser import optimise
from slayer_edge.compiler.optimiser.folding import is_core
from slayer_edge.compiler.schema import Sizes
from slayer_edge.core.labels import NEW_NAME
from tests.board.models import plain


def load(source):
    namespace = {}
    exec(source, namespace)
    return namespace


@functools.cache
def forms(sizes, constants, fixed):
    whole = Linker(dict(constants), sizes).link("firmware_port.node")
    source = Linker(dict(constants), sizes, dict(fixed)).link("firmware_port.node")
    every = frozenset(line.name for line in ast.parse(source).body if is_core(line))
    texts = whole, optimise(source, sizes), optimise(source, sizes, every)
    return [load(text)["step"] for text in texts]


@pytest.mark.parametrize(
    ("run", "labelled", "freeze"),
    [(1, True, False), (60, True, False), (60, False, False), (60, True, True)],
)
def test_every_number_in_the_state_is_the_same_after_a_hard_stream(run, labelled, freeze):
    """With drift, a jump, a stuck channel, a stranger, and labels that are right, wrong and new."""
    rng = np.random.default_rng(run)
    y = rng.permutation(np.arange(3000) % 3)[np.arange(3000) // run]
    y[:180] = np.arange(180) // run % 3
    x = 9 * np.eye(3, 4)[y] + rng.normal(size=(3000, 4))
    tracker = Tracker(plain("esp8266"), freeze=freeze).fit(x[:180], y[:180] if labelled else None)
    x += np.arange(3000)[:, None] / 400
    x[700:1200] += [30, 0, 20, 0]
    x[1400:1500, 1], x[1700:1900:2] = 4.0, rng.normal(-20, 1, (100, 4))
    x[2000:2400, 0] += 4 * rng.normal(size=400)
    labels = np.where(rng.random(3000) < 0.1, y + 1, 0) * (np.arange(3000) > 2300)
    labels[2600:2700:5], labels[2800:2900:20] = 1, NEW_NAME

    arrays, results = image.arrays_of(tracker), []
    constants = image.constants(tracker) | {"FAST": True, "NATIVE": False, "APPENDED": False}
    for step in forms(arrays.sizes, tuple(constants.items()), tuple(image.folded(tracker).items())):
        ints, floats = arrays.ints.tolist(), arrays.floats.tolist()
        for row, label in zip(x.tolist(), labels.tolist(), strict=True):
            step(ints, floats, row, 0, label)
        results.append((ints, floats))
    as_lowered, small, fast = results
    assert small == as_lowered
    assert fast == (as_lowered[0], pytest.approx(as_lowered[1], rel=1e-6, abs=1e-9))


@pytest.mark.parametrize(
    "body",
    [
        "a = floats[1]\n floats[n] = 7.0\n return a + floats[1]",
        "a = floats[1]\n if n: change(ints, floats)\n change(ints, floats)\n return a + floats[1]",
        "a = n > 5 and floats[1] > 0\n return a + floats[1]",
        "a = n\n n += 1\n return a * n",
        "a = 0\n for i in range(3):\n  if i: a += b\n  b = floats[i]\n  floats[1] = a\n return a",
        "a = 1\n for i in range(3):\n  a = i\n  if i == n: break\n  a = 9\n return a",
        "a = 1\n for i in range(3):\n  a = 5\n  if i == 2: continue\n  a = 9\n return a",
        "a = 4\n for i in range(3):\n  b = n + i\n  if b == 2: continue\n  a += b\n return a",
        "b = 4\n while b:\n  a = b * n\n  if a == 3: break\n  b -= 1\n  a = 0\n return a + b",
        "if n > 1 and change(ints, floats): n = 5\n return n + floats[1]",
        "if not change(ints, floats) or floats[1] > 3.5: n = 5\n return n + floats[1]",
        "return scaled(ints, floats, n + 1) + change(ints, floats) + scaled(ints, floats, n)",
        "return scaled(ints, floats, change(ints, floats)) + floats[1]",
        "a = 0\n if n and a: return 1 / a\n for i in range(a): n += 1\n return n",
        "a = 0\n if change(ints, floats) and a: n = 5\n return n + floats[1]",
        "a = 2\n if not (n > 3 or a): return 7\n if n and a: return n and a\n return 9",
        "a = 0\n for i in range(3):\n  if a: n += 1\n return n",
        "return floats[1] + change(ints, floats) + floats[1]",
        "return min(floats[2], floats[1]) ** 3 / 4.0 + floats[1] ** ints[2] + int(n)",
        "a = -floats[1]\n return abs(a) + (abs(a) > 2.0) + 2 * (abs(a + 9) > 7.0) + max(a, -1.5)",
    ],
)
def test_what_could_mislead_a_pass(body):
    source = (
        "def change(ints, floats):\n floats[1] += 1.0\n return 2\n"
        "def scaled(ints, floats, n):\n return n * floats[1] - n\n"
        f"def tried(ints, floats, n):\n {body}\nkept = tried"
    )
    sizes = Sizes(3, 2, 8, 20)
    texts = source, optimise(source, sizes), optimise(source, sizes, frozenset({"tried", "change"}))
    results = {load(text)["tried"]([0, 1, 7], [2.0, 3.0, 5.0], 1) for text in texts}
    assert len(results) == 1
