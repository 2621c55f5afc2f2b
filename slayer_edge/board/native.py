"""slayer_native: the core's step as machine code, in a module that mpy-cross can compile.

MicroPython's own native code keeps each float as an object, and takes several times as long.
"""

import functools
import struct
from collections.abc import Iterator

from slayer_edge.core.step import step
from slayer_edge.errors import SlayerError

ARCHITECTURE = "armv6m"  # every Cortex-M runs it
LINE_BYTES = 32
# A `bl` reaches farther than a `b`, and the function has saved its own way back.
MODULE = """
from array import array
STAMP = {stamp}
@micropython.asm_thumb
def run(r0, r1, r2, r3):
    bl(ENTRY)
    bl(END)
    align(4)
    {code}
    label(END)
def new_step():
    copy = array("f", range({features}))
    def step(ints, floats, readings, start, label):
        {copies}
        return run(ints, floats, copy, label)
    return step
"""


def native_source(features: int, stamp: int) -> str:
    """Each node gets a `step` of its own, as two may run on two cores."""
    copies = "; ".join(f"copy[{j}] = readings[start + {j}]" for j in range(features))
    return MODULE.format(stamp=stamp, features=features, code="\n    ".join(_code()), copies=copies)


def why_no_native() -> str:
    """Empty if this computer can compile it."""
    try:
        _code()
    except (ImportError, OSError):
        return "it takes numba, which cannot be imported here"
    except SlayerError as error:
        return str(error)
    return ""


@functools.cache  # it takes two seconds, and serves every model
def _code() -> list[str]:
    from slayer_edge.compiler.thumb.machine_code import compile_step

    code, entry = compile_step(step)
    return [*_data(code[:entry]), "label(ENTRY)", *_data(code[entry:])]


def _data(code: bytes) -> Iterator[str]:
    for at in range(0, len(code), LINE_BYTES):
        halves = struct.iter_unpack("<H", code[at : at + LINE_BYTES])
        yield f"data(2, {', '.join(str(half) for (half,) in halves)})"
