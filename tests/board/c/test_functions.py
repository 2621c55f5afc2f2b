"""Classes as numbers, 16-bit samples, and a window that is discarded."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from slayer_edge.board.c.class_enum import enumerators
from slayer_edge.board.marks import VERSION
from slayer_edge.board.rate import state_rate
from tests.board.models import shaker
from tests.board.parts import needs_gcc
from tools.c_runners.machines import STRICT, run, write


@needs_gcc
def test_a_program_that_reads_a_fifo(tmp_path):
    tracker, x = shaker(600, windows=2)
    tracker.track(np.tile(x[:600], (8, 1)))
    assert tracker.state == "slow"
    state_rate(tracker, 416.5)
    program = Path(__file__).with_name("functions_check.c")
    run(
        write(tmp_path, tracker), "gcc", "-std=c99", *STRICT, "-I.", program, "slayer_node.c", "-lm"
    )
    output = subprocess.check_output(tmp_path / "a.out", input=x.round().astype("<i2").tobytes())
    assert output.decode() == f"fast {VERSION} 416.5"


@needs_gcc
@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (["bad bearing", "2.5", "-1", "1"], "BAD_BEARING 2_5 MINUS_1 1"),
        (["Lüfter 🌀", "groß", "运行", "стоп"], "LUFTER GROSS NUMBER_3 NUMBER_4"),
        (["on", "On!", "on 1", "none"], "ON_1_1 ON_2 ON_1 NONE_4"),
        (["*/ x /*/ ??/", "a\nb\u202e\\"], "X A_B"),
    ],
)
def test_each_class_has_a_name_of_its_own_in_c(tmp_path, classes, expected):
    lines = enumerators(dict(enumerate(classes, 1)), "FAN_CLASS_", {"FAN_CLASS_NONE"})
    found = re.findall(r"(?m)^ +FAN_CLASS_(\w+) = (\d+),", lines)
    assert found == [(name, str(c)) for c, name in enumerate(["NONE", *expected.split()])]
    (tmp_path / "enum.c").write_text(f"enum {{\n{lines}\n}};\n", "utf-8")
    run(tmp_path, "gcc", "-std=c99", *STRICT, "-fsyntax-only", "enum.c")
