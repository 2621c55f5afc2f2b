"""What an export writes at the top of a file, to know it again."""

import os
import zlib
from importlib.metadata import version
from pathlib import Path

VERSION = version("slayer-edge")
MARK = "Written by `slayer-edge export`."
RELEASE = f"From slayer-edge {VERSION}."  # on a line of its own, as every release looks for MARK's


def sealed(path: Path, owner: str, text: str) -> bytes | None:
    """With a first line that shows whose the file is, and whether the rest has been edited.

    None if the file at `path` must be kept: it was edited, or is not `owner`'s.
    """
    if os.path.lexists(path):
        data = path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else b""
        if data != _with_seal(path, owner, data.partition(b"\n")[2]):
            return None
    if path.suffix == ".json":  # which has the version as a key, and gets its brace from the seal
        return _with_seal(path, owner, text.removeprefix("{\n").encode())
    return _with_seal(path, owner, f"{_sign(path)} {RELEASE}\n{text}".encode())


def _with_seal(path: Path, owner: str, body: bytes) -> bytes:
    seal = f"{MARK} Once you edit it, an export keeps it. ({zlib.crc32(owner.encode() + body):08x})"
    line = f'{{ "comment": "{seal}",' if path.suffix == ".json" else f"{_sign(path)} {seal}"
    return f"{line}\n".encode() + body


def _sign(path: Path) -> str:
    return "//" if path.suffix in (".c", ".ino") else "#"
