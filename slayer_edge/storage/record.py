"""A board's record, as bytes. docs/state-file.md is the format; templates/record.c writes it."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from slayer_edge.storage.state_file import CHECKSUM

MARK = b"SLY"
RECORD, STATE = 1, 2  # the formats: what lies between the header and the checksum
HEADER = struct.Struct("<3sBIII")  # mark, format, bytes in all, export, turn
OVERHEAD = HEADER.size + CHECKSUM.size
FLOAT, SIGNED, UNSIGNED = "fiu"
EXPORTS = "exports"  # in an export's folder: a file for each export, with its model and layout
SAMPLES, NAMES = "samples", "names"  # the two columns that are no field of core/records.py


class Column(NamedTuple):
    """One field of every row."""

    name: str  # such as `clusters.centre`
    rows: int
    length: int  # values in each row
    kind: str  # FLOAT, SIGNED or UNSIGNED
    width: int  # the bytes that are kept of each: a float's highest, or an integer's lowest

    @property
    def size(self) -> int:
        return self.rows * self.length * self.width


class Copy(NamedTuple):
    format: int
    export: int
    turn: int
    body: bytes


def export_file(export: int) -> str:
    return f"{EXPORTS}/{export:08x}.export"


def record_bytes(layout: list[Column]) -> int:
    return OVERHEAD + sum(column.size for column in layout)


def copy_at(data: bytes, at: int) -> Copy | None:
    """If a whole one starts there."""
    if len(data) - at < OVERHEAD:
        return None
    mark, version, size, export, turn = HEADER.unpack_from(data, at)
    if mark != MARK or not OVERHEAD <= size <= len(data) - at:
        return None
    end = at + size - CHECKSUM.size
    is_whole = CHECKSUM.unpack_from(data, end) == (zlib.crc32(memoryview(data)[at:end]),)
    return Copy(version, export, turn, data[at + HEADER.size : end]) if is_whole else None


def samples_of(copy: Copy) -> int:
    """The low bytes of a record's first column."""
    return int.from_bytes(copy.body[:4], "little") if copy.format == RECORD else 0


def newest(copies: list[Copy]) -> Copy:
    """Turns wrap. Of two with one turn, as a log may have, it is the later."""
    best = copies[0]
    for copy in copies:
        if (copy.turn - best.turn) % 2**32 < 2**31:
            best = copy
    return best


def columns(body: bytes, layout: list[Column]) -> Iterator[tuple[str, np.ndarray]]:
    """Each one's name, and its values in rows."""
    if len(body) != record_bytes(layout) - OVERHEAD:
        raise ValueError("the layout is for a record of another length")
    at = 0
    for column in layout:
        kept = np.frombuffer(body, np.uint8, column.size, at).reshape(-1, column.width)
        at += column.size
        if column.kind == FLOAT:
            values = np.pad(kept, ((0, 0), (4 - column.width, 0))).view("<f4")
        else:
            signed = column.kind == SIGNED
            values = np.array([int.from_bytes(v.tobytes(), "little", signed=signed) for v in kept])
        yield column.name, values.reshape(column.rows, column.length)
