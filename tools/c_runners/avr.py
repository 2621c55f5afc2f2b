"""Builds for an AVR, with Arduino's own builder or with avr-gcc, and runs under simavr."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slayer_edge import Tracker
from slayer_edge.compiler.c import text
from tools.c_runners.machines import HERE, run, write

BOARDS = {
    "uno": ("arduino:avr:uno", "atmega328p"),
    "nano": ("arduino:avr:nano:cpu=atmega328", "atmega328p"),
}


class Sketch(NamedTuple):
    lines: list[str]  # that it printed
    flash_bytes: int
    spare_bytes: int  # of RAM, that neither a variable nor the stack ever touched


class Replay(NamedTuple):
    labels: list[str]
    cycles: list[int]
    state: bytes  # saved at the end
    stack_bytes: int  # the node's own, at its deepest


def with_wire(source: str) -> str:
    """The sketch with a driver that reads over I2C."""
    source = source.replace("void read_sensor(", "void made_up_sensor(")
    source = source.replace("void setup() {", "void setup() {\n  Wire.begin();")
    return source.replace("void setup()", (HERE / "wire_sensor.h").read_text() + "void setup()")


def run_example(
    folder: Path, tracker: Tracker, loops: int, board: str = "uno", edit: Callable[[str], str] = str
) -> Sketch:
    """The exported sketch on an Arduino, stopped after so many calls of its loop()."""
    library = write(folder / "libraries/slayer_node", tracker)
    sketch = library / "examples/Classify/Classify.ino"
    source = edit(sketch.read_text()).replace("void loop()", "void example_loop()")
    source = re.sub(r"RATE = \S+;", "RATE = 200;", source)  # simavr takes its time over a wait
    sketch.write_text(f"{source}#define LOOPS {loops}\n{(HERE / 'uno_probe.h').read_text()}")
    (folder / "build").mkdir()
    name, chip = BOARDS[board]
    command = f"arduino-builder -compile -fqbn {name} -libraries libraries -tools /usr/bin"
    command += " -hardware /usr/share/arduino/hardware -hardware /usr/share/arduino-builder"
    command += " -prefs compiler.cpp.extra_flags=-DDECIMAL_DIG=9"  # Debian's core does not build
    built = run(folder, *command.split(), "-build-path", folder / "build", sketch)
    *lines, spare = simulate(folder, chip, "build/Classify.ino.elf")
    return Sketch(lines, int(re.findall(r"Sketch uses (\d+)", built)[0]), int(spare))


def replay(
    folder: Path,
    tracker: Tracker,
    rows: np.ndarray,
    taught: Sequence[str | None] = (),
    flags: str = "",
) -> Replay:
    """On a chip with room for the rows. To be `taught` "-name" or "-" is to forget.

    If each row ends with the seconds that it held, the node's state takes the label's place.
    """
    write(folder, tracker)
    (folder / "rows.h").write_text(",\n".join(map(text.number, rows.ravel())))
    lessons = (f"{{{i}, {text.string(label)}}},\n" for i, label in enumerate(taught) if label)
    (folder / "lessons.h").write_text("".join(lessons))
    flags += " -mmcu=atmega1284p -Os -std=c99 -Wall -Wextra -Werror -I. -o replay.elf"
    flags += f" -DTIMED={rows.shape[1] - len(tracker.channels or ())}"
    run(folder, "avr-gcc", *flags.split(), HERE / "avr_replay.c", "slayer_node.c", "-lm")
    lines = simulate(folder, "atmega1284p", "replay.elf")
    labels, cycles = zip(*(line.split() for line in lines[: len(rows)]), strict=True)
    stack, *state = lines[len(rows) :]
    return Replay(list(labels), list(map(int, cycles)), bytes.fromhex("".join(state)), int(stack))


def simulate(folder: Path, chip: str, program: str) -> list[str]:
    """simavr shows each line of the serial port in green, with a dot for a control character."""
    shown = run(folder, "simavr", "-m", chip, "-f", "16000000", program, errors_too=True)
    return re.findall(r"\x1b\[32m(.*?)\.\.?\n", shown)
