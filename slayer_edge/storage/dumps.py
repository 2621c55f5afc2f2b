"""Finds what a board has saved in a dump of its memory: raw, Intel HEX, or hex in a log."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from slayer_edge.errors import SlayerError
from slayer_edge.storage import record, state_file
from slayer_edge.storage.record import Copy

LARGEST_DUMP = 1 << 25  # a whole flash chip, or a long log
MOST_STARTS = 1 << 16  # that are tried, so that no file takes long
_BLANK = b"\xff"
_INTEL_LINE = re.compile(r":[0-9A-Fa-f]{2}([0-9A-Fa-f]{4})0([024])((?:[0-9A-Fa-f]{2})+)")
_C_BYTE = re.compile(r"\b0x([0-9A-Fa-f]{1,2})\b")
_LOG_TAG = re.compile(r"\[([^\[\]]*)\]: ")
_HEX_WORD = re.compile(r"(?:[0-9A-Fa-f]{2}[.:]?)*[0-9A-Fa-f]{2}\.?")


def is_dump(path: Path) -> bool:
    return bool(copies_in(path))


def copies_in(path: Path) -> list[Copy]:
    """The whole ones, the later last where their turns tie. A plain state file has none."""
    try:
        if not path.is_file():  # a pipe can be read only once
            return []
        with open(path, "rb") as file:
            size, start = os.fstat(file.fileno()).st_size, file.read(state_file.HEADER.size)
            is_state = start[:4] == state_file.MAGIC and start[8:] == size.to_bytes(4, "little")
            data = b"" if is_state or size > LARGEST_DUMP else start + file.read()
    except (OSError, OverflowError):  # reading it as a state will say why
        return []
    return next(filter(None, _readings(data)), []) if data else []


def _readings(data: bytes) -> Iterator[list[Copy]]:
    """Each way to read it. The checksums tell which is right."""
    yield _by_age(_copies(data))
    text = data.replace(b"\0", b"").decode("ascii", "ignore")  # PowerShell writes UTF-16
    if "4c" not in text.lower():  # the mark's L, so that a long CSV is soon turned down
        return
    lines = re.sub(r"\x1b\[[0-9;]*m", "", text).splitlines()
    yield _by_age(_copies(_intel_hex(lines)))
    yield _copies(_logged_hex(lines, spaced=False))
    yield _copies(_logged_hex(lines, spaced=True))
    yield _copies(bytes(int(digits, 16) for digits in _C_BYTE.findall(text)))


def _by_age(copies: list[Copy]) -> list[Copy]:
    """`slayer_save_record` counts no turns, and NVS or littlefs leaves old records anywhere."""
    return sorted(copies, key=record.samples_of)


def _intel_hex(lines: list[str]) -> bytes:
    pieces, base = {}, 0
    for line in filter(None, map(_INTEL_LINE.match, lines)):
        address, kind, values = line.groups()
        data = bytes.fromhex(values)[:-1]
        if kind == "0":
            pieces[base + int(address, 16)] = data
        else:
            base = int.from_bytes(data[:2]) << (4 if kind == "2" else 16)
    memory, end = bytearray(), min(pieces, default=0)
    for at, data in sorted(pieces.items()):
        memory += _BLANK * min(at - end, LARGEST_DUMP - len(memory)) + data
        end = at + len(data)
    return bytes(memory)


def _logged_hex(lines: list[str], spaced: bool) -> bytes:
    """The hex that ends each line. Those of one tag belong together, whatever lies between."""
    by_tag = defaultdict[str, list[str]](list)
    for line in lines:
        words = re.sub(r"\(\d+\)\s*$", "", line).split()  # ESPHome adds the length
        kept: list[str] = []
        while words and _HEX_WORD.fullmatch(words[-1]) and (spaced or not kept):
            kept.append(words.pop())
        tag = _LOG_TAG.search(line)
        by_tag[tag[1] if tag else ""] += reversed(kept)
    return bytes.fromhex(re.sub("[.:]", "", "".join(map("".join, by_tag.values()))))


def _copies(memory: bytes) -> list[Copy]:
    # A programmer leaves off the blank bytes at the end, and a checksum may end in some.
    memory, copies, end = memory + _BLANK * 4, [], 0
    for _, start in zip(range(MOST_STARTS), re.finditer(record.MARK, memory), strict=False):
        at = start.start()
        if at >= end and (copy := record.copy_at(memory, at) or _bare_state(memory, at)):
            copies.append(copy)
            end = at + len(copy.body)
    return copies


def _bare_state(memory: bytes, at: int) -> Copy | None:
    """A state file of `slayer_save`. It has no turn, so its count of samples serves."""
    if not memory.startswith(state_file.MAGIC, at):
        return None
    size = int.from_bytes(memory[at + 8 : at + state_file.HEADER.size], "little")
    data = memory[at : at + size] if at + size <= len(memory) else b""
    try:
        meta, sections = state_file.decode(data)
        return Copy(record.STATE, int(meta["export"], 16), int(sections["samples"][0]), data)
    except (SlayerError, LookupError, TypeError, ValueError):
        return None
