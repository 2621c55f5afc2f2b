"""From registers to the requests that read them, and from the replies to numbers."""

import math
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from slayer_edge.sources.modbus_meter import BIT_TABLES, TYPES, Register

MOST_WORDS = 125  # in one request, by the standard


@dataclass(frozen=True)
class Block:
    """Registers that one request reads."""

    table: str
    start: int
    end: int
    registers: tuple[Register, ...]

    @property
    def count(self) -> int:
        return self.end - self.start

    def decode(self, words: Sequence[int]) -> dict[str, float]:
        """NaN stands for a register that has no reading."""
        return {
            r.name: _decode(r, words[r.address - self.start : r.end - self.start])
            for r in self.registers
        }


def blocks(registers: Iterable[Register]) -> list[Block]:
    """Only what touches is joined: a meter may refuse an address in between, or act on it."""
    found: list[Block] = []
    for r in sorted(registers, key=lambda r: (r.table, r.address)):
        last = found[-1] if found and found[-1].table == r.table else None
        if last and r.address <= last.end and r.end - last.start <= MOST_WORDS:
            found[-1] = Block(r.table, last.start, max(last.end, r.end), (*last.registers, r))
        else:
            found.append(Block(r.table, r.address, r.end, (r,)))
    return found


def _decode(register: Register, words: Sequence[int]) -> float:
    is_swapped = register.byte_order == "little" and register.table not in BIT_TABLES
    words = words[::-1] if register.word_order == "little" else words
    data = struct.pack(f"{'<' if is_swapped else '>'}{len(words)}H", *words)
    (raw,) = struct.unpack(f">{TYPES[register.type]}", data)
    # A manual gives it as a number or as its bits, such as 0x8000 for an int16 of -32768.
    if register.missing in (raw, int.from_bytes(data)):
        return math.nan
    if register.type == "float32":
        raw = _as_written(raw)
    if (register.scale, register.offset) == (1, 0):
        return float(raw)
    return float(f"{raw * register.scale + register.offset:.15g}")  # 230.1, not 230.10000000000002


def _as_written(single: float) -> float:
    """The shortest decimal that gives this 32-bit float."""
    for digits in (6, 7, 8):
        short = float(f"{single:.{digits}g}")
        if abs(short) < 3.4e38 and struct.unpack("f", struct.pack("f", short))[0] == single:
            return short
    return single
