"""What an export for an 8-bit AVR has that others do not."""

from slayer_edge.compiler.c.bytecode.linking import Bytecode
from slayer_edge.compiler.c.program import Program
from slayer_edge.compiler.memory import Arrays
from slayer_edge.profiles import Profile

WIRE_BYTES = 220  # of RAM, for the buffers of Arduino's I2C library

# These stay in C for speed, with all that they call but the SELDOM ones. The rest is bytecode.
BUSY = ("step", "slide_levels", "slide_spectrum")
SELDOM = (
    *("finish_batch", "gather", "teach", "settle"),
    *("compare_places", "follow_channels", "follow_loudness"),  # at one sample in four
    *("excess", "find_group", "has_left", "is_settling", "is_slight"),  # at odd samples
)


def is_avr(profile: Profile) -> bool:
    return profile.march.startswith("atmega")


def core_values(program: Program, arrays: Arrays, profile: Profile) -> dict[str, str]:
    if not is_avr(profile):
        return {"core": program.source()}
    bytecode = Bytecode(program, arrays, BUSY, SELDOM)
    return {"core": program.source(bytecode.entrances), **bytecode.values()}
