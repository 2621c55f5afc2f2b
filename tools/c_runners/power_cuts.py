"""Builds power_cuts.c, and runs it on a Cortex-M0 under qemu or on an AVR under simavr."""

from pathlib import Path

import numpy as np

from slayer_edge import Tracker
from slayer_edge.compiler.c import text
from tools.c_runners.avr import simulate
from tools.c_runners.machines import HERE, M0, run, write

CHIP = "atmega1284p"  # it has an Uno's core and EEPROM, and RAM for the nodes to compare with


def cut_at_each_byte(
    folder: Path, tracker: Tracker, rows: np.ndarray, untaught: int, on_avr: bool
) -> tuple[str, bytes]:
    """A letter for each restart, and the memory at the end. The later rows get a label."""
    lines = (f"{{{', '.join(map(text.number, row))}}}," for row in rows)
    (write(folder, tracker) / "rows.h").write_text("\n".join(lines))
    build = ["-Os", "-std=c99", "-Wall", "-Werror", "-I.", f"-DUNTAUGHT={untaught}", "-o", "cuts"]
    build += [str(HERE / "power_cuts.c"), "slayer_node.c", "-lm"]
    if on_avr:
        run(folder, "avr-gcc", f"-mmcu={CHIP}", *build)
        printed = "".join(simulate(folder, CHIP, "cuts"))
    else:
        run(folder, *M0.gcc, *build)
        printed = run(folder, *M0.qemu("cuts"))
    outcomes, _, memory = printed.replace("\n", "").partition("memory")
    return outcomes, bytes.fromhex(memory)
