"""The C compilers for each processor that a profile can name."""

import shutil
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from slayer_edge.errors import SlayerError
from slayer_edge.profiles import Profile


class NoToolchain(SlayerError):
    """Its text follows "as", and says what is missing."""


class Toolchain(NamedTuple):
    prefix: str
    flags: str
    linking: Sequence[str] = ()  # what a node needs to link with no SDK
    library_stack: int = 128  # allowed for a call into the float library, which has no figures
    flash_bytes: int | None = None  # where `march` names one chip
    copies_constants: bool = False  # whether .rodata takes RAM as well as flash
    script: str = ""  # for the linker, in place of its own

    @property
    def command(self) -> list[str]:
        return [self.prefix + "gcc", *self.flags.split()]


def _arm(core: str) -> list[Toolchain]:
    return [Toolchain("arm-none-eabi-", f"-mthumb --specs=nano.specs -mcpu=cortex-{core}")]


# Or what is too large would not link, and have no size.
_ROOMY_AVR = [f"-Wl,--defsym=__{region}_REGION_LENGTH__=0xff00" for region in ("TEXT", "DATA")]
# An ESP8266 has these in ROM, so its libgcc lacks them. An SDK gives their true addresses.
_ESP8266_ROM = (
    "addsf3 subsf3 mulsf3 floatsisf floatunsisf fixunssfsi extendsfdf2 truncdfsf2 "
    "adddf3 subdf3 muldf3 divdf3 floatsidf floatunsidf fixdfsi fixunsdfsi "
    "divsi3 udivsi3 umodsi3 muldi3 divdi3 udivdi3 umoddi3 umulsidi3"
)
# The node lies in flash, from where a call to ROM is longer. Debian's C library has no long calls.
_ESP8266 = (
    "".join(f"PROVIDE(__{name} = 0x4000c000);\n" for name in _ESP8266_ROM.split())
    + """
SECTIONS {
    .rodata 0x3ffe8000 : { *(.rodata*) }
    .data : { *(.data*) }
    .bss : { *(.bss* COMMON) }
    .irom0.text 0x40201000 : { slayer_node.o(.literal* .text*) *(.irom.text) }
    .text 0x40010000 : { *(.literal* .text*) }
}
"""
)
_DEBIANS_RISC_V = "-mabi=ilp32 --specs=picolibc.specs"
# picolibc's own script has little room, and counts a stack as data.
_ESP32_C3 = """
SECTIONS {
    .text 0x42000000 : { *(.text* .rodata* .srodata*) }
    .data 0x3fc80000 : { *(.data* .sdata*) }
    .bss : { *(.bss* .sbss* COMMON) }
}
"""
TOOLCHAINS = {  # by a profile's `march`, the best first
    "atmega328p": [Toolchain("avr-", "-mmcu=atmega328p", _ROOMY_AVR, 32, 32256)],
    "armv6m": _arm("m0plus"),
    "armv7m": _arm("m3"),
    "armv7em": _arm("m4"),
    "armv7emsp": _arm("m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"),
    "armv7emdp": _arm("m7 -mfloat-abi=hard -mfpu=fpv5-d16"),
    "rv32imc": [
        Toolchain("riscv32-esp-elf-", "-march=rv32imc"),
        Toolchain("riscv64-unknown-elf-", f"-march=rv32imc {_DEBIANS_RISC_V}", script=_ESP32_C3),
    ],
    "xtensa": [
        Toolchain("xtensa-lx106-elf-", "-mlongcalls", script=_ESP8266, copies_constants=True)
    ],
    "xtensawin": [Toolchain(f"xtensa-{chip}-elf-", "-mlongcalls") for chip in ("esp32", "esp32s3")],
}


def find(profile: Profile) -> Toolchain:
    """The first that is installed, with its C library."""
    if profile.processor not in TOOLCHAINS:
        raise NoToolchain(f"the profile's `march` is none of {', '.join(TOOLCHAINS)}")
    known = TOOLCHAINS[profile.processor]
    present = [tools for tools in known if shutil.which(tools.command[0])]
    if not present:
        raise NoToolchain(f"there is no {' or '.join(f'`{t.command[0]}`' for t in known)} on PATH")
    for tools in present:
        trial = [*tools.command, "-E", "-xc", "-"]
        if not subprocess.run(trial, input=b"#include <math.h>\n", capture_output=True).returncode:
            return tools
    raise NoToolchain(f"`{present[0].command[0]}` has no C library. Install its newlib or picolibc")
