"""The host's state file, written and read in pieces so that a small heap copes."""

import json
import os
import struct
from array import array
from typing import Any

from firmware_port.model import (
    APPENDED,
    DATA,
    DATA_CHECK,
    DATA_LENGTH,
    FAST,
    FILE_START,
    FIRST_INT,
    META_AT,
    META_LENGTH,
    NAMES,
    SAME,
    SAME_FLOATS,
    SAME_INTS,
)

try:
    from binascii import crc32
except ImportError:  # ESP8266 firmware may lack it

    def crc32(data: Any, crc: int) -> int:  # type: ignore[misc]
        """In halves of 16 bits, as a board's small integers hold only 30."""
        low, high = ~crc & 0xFFFF, ~crc >> 16 & 0xFFFF
        for byte in data:
            low ^= byte
            for _ in range(8):
                odd = low & 1
                low, high = low >> 1 | (high & 1) << 15, high >> 1
                if odd:
                    low, high = low ^ 0x8320, high ^ 0xEDB8
        return (high ^ 0xFFFF) << 16 | low ^ 0xFFFF


if APPENDED:  # in full, as a program may change its folder
    MODULE = __file__ if __file__[0] == "/" else os.getcwd().rstrip("/") + "/" + __file__


def read_data(start: int, stop: int) -> Any:
    """Yields a part of DATA in short pieces, each of which holds whole packed numbers."""
    if APPENDED:
        with open(MODULE, "rb") as file:
            file.seek(-4, 2)
            if file.read(4) != DATA_CHECK:
                raise OSError("slayer_node.mpy has changed")
            file.seek(start - DATA_LENGTH, 2)
            for at in range(start, stop, 60):
                yield file.read(min(60, stop - at))
    else:
        for at in range(start, stop, 60):
            yield DATA[at : min(at + 60, stop)]


def checksum(file: Any, size: int) -> bytes:
    """Of the first `size` bytes."""
    file.seek(0)
    crc = 0
    for at in range(0, size, 64):
        crc = crc32(file.read(min(64, size - at)), crc)
    return struct.pack("<I", crc)


def section_of(head: bytes, values: Any, start: int, stop: int) -> Any:
    """In short pieces, as a heap that has been in use may have no long gap."""
    if not FAST:  # an array needs no copy
        return head, 4 * (stop - start), (memoryview(values)[start:stop],)
    pieces = (array(chr(head[7]), values[i : min(i + 16, stop)]) for i in range(start, stop, 16))
    return head, 4 * (stop - start), pieces


def read_section(file: Any, head: bytes, values: Any, start: int, stop: int) -> None:
    find_section(file, head)
    for i in range(start, stop):
        values[i] = struct.unpack(chr(head[7]), file.read(4))[0]


def write_state(path: str, sections: Any) -> None:
    """A section is 8 bytes of name and type, its length in bytes, and its lists of pieces."""
    size = 16
    for section in sections:
        size += 12 + section[1]
    with open(path + ".new", "w+b") as file:
        file.write(FILE_START + struct.pack("<I", size))
        for section in sections:
            file.write(section[0] + struct.pack("<I", section[1]))
            for pieces in section[2:]:
                for data in pieces:
                    file.write(data)
        crc = checksum(file, size - 4)
        if file.tell() != size - 4 or file.write(crc) != 4:  # FAT only writes less
            raise OSError(28)
    # FAT cannot replace a file in one step, but this way one whole copy is always there.
    try:
        with open(path, "rb") as file:
            head = file.read(5)
        # Only a host can convert another release's state, so the next save must not replace it.
        other = head[:-1] == FILE_START[:4] and head[4] != FILE_START[4]
        os.rename(path, path + (".format" + str(head[4]) if other else ".previous"))
    except OSError:
        pass
    os.rename(path + ".new", path)


def open_state(path: str) -> Any:
    """The newest whole copy. With `path` deleted there is none, whatever is left beside it."""
    found = False
    for suffix in "", ".new", ".previous":
        try:
            with open(path + suffix, "rb") as file:
                size = file.seek(0, 2)
                whole = size > 16 and checksum(file, size - 4) == file.read(4)
        except OSError:
            continue
        if whole and suffix == ".new":  # finish that save, or the next would overwrite it
            os.rename(path + suffix, path)
            suffix = ""
        if whole and (found or not suffix):
            return open(path + suffix, "rb")
        found = found or not suffix
    raise ValueError("the state is damaged") if found else OSError(2)


def find_section(file: Any, name: bytes) -> int:
    """Move to a section's data, and return its length."""
    file.seek(0)
    if file.read(12)[4] != FILE_START[4]:
        raise ValueError("the state is from another release: use `slayer-edge flash`")
    while len(head := file.read(12)) == 12:
        length = struct.unpack_from("<I", head, 8)[0]
        if head.startswith(name):
            return length
        file.seek(length, 1)
    raise ValueError("the state is for another model")


def read_classes(file: Any, ints: Any, floats: Any) -> list[Any]:
    """Raises ValueError unless the state comes from the calibration that was exported."""
    same = is_own = True
    for name, values, first, positions in (
        (b"ints", ints, FIRST_INT, SAME_INTS),
        (b"floats", floats, 0, SAME_FLOATS),
    ):
        for i in positions:
            same = same and find_section(file, name) > 4 * (i - first)
            file.seek(4 * (i - first), 1)
            same = same and struct.unpack(chr(name[0]), file.read(4))[0] == values[i]
    size = find_section(file, b"meta")
    for piece in read_data(META_AT, META_AT + META_LENGTH):
        is_own = is_own and file.read(len(piece)) == piece
    if is_own:  # a board wrote it, so spare the heap all but the classes
        classes = json.loads(file.readline(size - META_LENGTH - 1))
    else:
        meta = file.read(find_section(file, b"meta"))
        for i in range(0, len(SAME), 2):
            same = same and b"".join(read_data(SAME[i], SAME[i + 1])) in meta
        meta = json.loads(meta) if same else {}
        classes = meta.get("classes")
        # Another module wrote it: the same rows may since have been calibrated under other names.
        for pair in zip(meta.get("exported", ()), NAMES[1:]):  # noqa: B905
            same = same and pair[0] == pair[1]
    if not same:
        raise ValueError("the state is for another model")
    return classes
