"""Windows with real ulab. These fail if firmware_port/blocks.py and core/spectrum.py part ways."""

import json

import numpy as np
import pytest

from tests.board.models import READ, install, shaker
from tests.board.parts import needs_ulab
from tools.firmware.running import run_ulab

pytestmark = needs_ulab

WITHOUT_ULAB = "import slayer_ulab\nslayer_ulab.STAMP += 1\nnode = slayer_node.Tracker()\n"
IN_PIECES = """
import json
x, start, labels = list(rows()), 0, []
node.track(x[1 - len(x) // 3 :])  # all but one row of a window, which must leave no trace
node.discard_window()
for size in [1, 2, 7, 333, 100, 0, 3] * 100:
    piece = x[start : start + size]
    labels += [node.step(row) for row in piece] if size == 7 else node.track(piece)
    start += size
print(json.dumps([node.blocks is not None, labels, list(node._features)]))
"""


@pytest.mark.parametrize("window", [16, 200, 256, 1031])
def test_both_paths_give_the_hosts_features_and_answers(tmp_path, window):
    tracker, x = shaker(window, 3)
    install(tmp_path, tracker, x)
    features = tracker.windows.fresh().cut(x, None, tracker.profile)[0][-1]
    answers = tracker.track(x).tolist()
    assert set(answers) == {None, "slow", "fast"}
    lines = run_ulab(tmp_path, READ + IN_PIECES, WITHOUT_ULAB + IN_PIECES).splitlines()
    for line, with_ulab in zip(lines, (True, False), strict=True):
        assert json.loads(line) == [with_ulab, answers, pytest.approx(features, abs=1e-3)]


def test_it_takes_an_ndarray_and_refuses_a_bad_block_whole(tmp_path):
    tracker, x = shaker(16)
    install(tmp_path, tracker, x, mpy=False)
    script = """
from ulab import numpy as np
x = list(rows())
for bad in (1,), (1, 2, 3), (1, float("nan")), (float("inf"), -float("inf")), (1, "2"), (1, None):
    try:
        print(node.track(x + [bad]))
    except (TypeError, ValueError):
        pass
print(*node.track(np.array(x)))
"""
    assert run_ulab(tmp_path, READ + script).split() == list(map(str, tracker.track(x)))


def test_ulab_does_most_of_the_arithmetic(tmp_path):
    """Each float that Python computes is garbage, so this counts work with no clock."""
    install(tmp_path, *shaker(256, 2))
    script = """
import gc
x = list(rows())
before = gc.mem_alloc()
node.track(x)
print(gc.mem_alloc() - before)
"""
    with_ulab, plain = np.int64(run_ulab(tmp_path, READ + script, WITHOUT_ULAB + script).split())
    assert with_ulab < plain / 3
