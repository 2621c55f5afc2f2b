"""Runs a script in each MicroPython that tools/fetch_parts.sh puts in .parts/."""

import contextlib
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

PARTS = Path(__file__).parents[2] / ".parts"
MICROPYTHON = shutil.which("micropython", path=PARTS / "unix/bin") or shutil.which("micropython")
ULAB_BUILD = PARTS / "wasm/node_modules/@micropython/micropython-webassembly-pyscript"
HEAP_ADDRESS, FILES_ADDRESS = 0x21000000, 0x21600000  # as in main.c and _boot.py
HEAPS = {"pico": 220 * 1024, "esp8266": 36 * 1024}  # with what the firmware itself takes


def run_unix(folder: Path, script: str, heap: str = "2M") -> str:
    return _run([str(MICROPYTHON), "-X", f"heapsize={heap}", "-c", script], folder)


def run_ulab(folder: Path, *scripts: str, optimise: bool = False) -> str:
    node = ["node"] if optimise else ["node", "--liftoff-only"]  # which starts sooner
    return _run([*node, Path(__file__).with_name("ulab.mjs"), ULAB_BUILD, *scripts], folder)


def run_firmware(folder: Path, script: str, board: str = "pico", heap: int = 0) -> str:
    """On a copy of the folder. A microsecond of the firmware's clock is 1,000 instructions."""
    files = _files(folder) | {"boot.py": script.encode()}
    only_boot = "-device", f"loader,addr={HEAP_ADDRESS + 4},data=1,data-len=4"
    with _qemu(board, files, heap) as command:
        output = _run([*command, *only_boot, "-serial", "stdio", "-icount", "shift=0"], folder)
    if "Traceback" in output or "MemoryError" in output:
        raise RuntimeError(output[-2000:])
    return output


@contextlib.contextmanager
def emulated_board(folder: Path, board: str = "pico", heap: int = 0) -> Iterator[str]:
    """The serial port of a board whose flash starts as a copy of the folder."""
    with (
        _qemu(board, _files(folder), heap) as command,
        subprocess.Popen(
            ["stdbuf", "-oL", *command, "-serial", "pty"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        ) as process,
    ):
        try:
            assert process.stdout
            yield re.findall(r"/dev/\S+", process.stdout.readline())[0]
        finally:
            process.kill()


def firmware(board: str) -> Path:
    return PARTS / "firmware" / f"{board}.elf"


@contextlib.contextmanager
def _qemu(board: str, files: dict[str, bytes], heap: int) -> Iterator[list[str]]:
    with tempfile.NamedTemporaryFile() as packed:
        for name, data in files.items():
            packed.write(struct.pack("<32sI", name.encode(), len(data)) + data)
        packed.write(bytes(36))
        packed.flush()
        yield [
            *("qemu-system-arm", "-machine", "mps2-an385", "-kernel", str(firmware(board))),
            *("-display", "none", "-monitor", "none", "-semihosting"),
            *("-device", f"loader,addr={HEAP_ADDRESS},data={heap or HEAPS[board]},data-len=4"),
            *("-device", f"loader,addr={FILES_ADDRESS},file={packed.name},force-raw=on"),
        ]


def _files(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def _run(command: Sequence[str | Path], folder: Path) -> str:
    done = subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=900,
    )
    if done.returncode:
        raise RuntimeError(done.stdout[-2000:] + done.stderr[-2000:])
    return done.stdout
