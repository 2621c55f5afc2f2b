"""Builds an export and runs it: on the host under sanitizers, and on Cortex-M under qemu."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from slayer_edge import Tracker
from slayer_edge.board.c.sources import sources

HERE = Path(__file__).parent
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wdouble-promotion", "-Wconversion", "-Werror"]
OK, WAITING, BAD_READING, BAD_LABEL, NO_ROOM, NO_STATE, OTHER_MODEL, NOT_WRITTEN = range(8)
NANOSECONDS = 64  # that qemu's clock runs for each instruction
REPLY = np.dtype(
    [("label", "S64"), ("state", "S64")]
    + [(name, "<i4") for name in ("status", "unknown", "changed", "waits")]
    + [("confidence", "<f4"), ("distance", "<f4"), ("ticks", "<u4"), ("stack", "<u4")]
)


class Cortex(NamedTuple):
    flags: str
    machine: str
    megahertz: int  # of the machine's SysTick
    ram_bytes: int

    @property
    def gcc(self) -> list[str]:
        """For a program that includes cortex_m.h."""
        command = ["arm-none-eabi-gcc", *self.flags.split(), "-nostartfiles"]
        command += ["--specs=nano.specs", "--specs=rdimon.specs", f"-I{HERE}"]
        return [*command, f"-Wl,--defsym=ram_bytes={self.ram_bytes}", f"-T{HERE / 'cortex_m.ld'}"]

    def qemu(self, program: str) -> list[str]:
        command = ["qemu-system-arm", "-M", self.machine, "-kernel", program]
        return [*command, "-display", "none", "-nodefaults", "-semihosting", "-icount", "shift=6"]


M0 = Cortex("-mcpu=cortex-m0 -mthumb", "microbit", 16, 16384)
M4F = Cortex("-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16", "mps2-an386", 25, 65536)


def run(folder: Path, *command: Any, errors_too: bool = False) -> str:
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=900
    )
    assert done.returncode == 0, (done.stdout[-2000:] + done.stderr[-4000:]).decode(
        errors="replace"
    )
    return (done.stdout + done.stderr * errors_too).decode(errors="replace")


def write(folder: Path, tracker: Tracker, name: str = "slayer") -> Path:
    for path, text in sources(tracker, name).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, "utf-8")
    return folder


def steps(rows: Any, labels: Any = None) -> list[tuple[Any, ...]]:
    labels = [None] * len(rows) if labels is None else labels
    return [("s", label or "", row) for row, label in zip(rows, labels, strict=True)]


class Node:
    """An export with driver.c. Each run starts from the exported model."""

    def __init__(
        self,
        folder: Path,
        tracker: Tracker,
        cortex: Cortex | None = None,
        flags: Sequence[str] = (),
    ) -> None:
        self.folder, self.cortex = write(folder, tracker), cortex
        self.width = len(tracker.channels or ())
        self.build(flags)

    def build(self, flags: Sequence[str]) -> None:
        compiler = ["gcc", "-g", "-fsanitize=address,undefined,bounds-strict,float-cast-overflow"]
        compiler += ["-fsanitize=float-divide-by-zero", "-fno-sanitize-recover=all"]
        if self.cortex:
            compiler = [*self.cortex.gcc, "-O2", "-DCORTEX_M"]
        files = ["-I.", HERE / "driver.c", "slayer_node.c", "-lm", "-o", "driver"]
        run(self.folder, *compiler, "-std=c99", *STRICT, *flags, *files)

    @property
    def command(self) -> list[str]:
        return self.cortex.qemu("driver") if self.cortex else ["./driver"]

    def run(self, *orders: tuple[Any, ...]) -> Any:
        """An order is a job's letter, its text and its sample. See driver.c."""
        kind = [("job", "<u4"), ("text", "S64"), ("sample", "<f4", (self.width,))]
        table = np.zeros(len(orders), kind)
        for i, (job, text, *sample) in enumerate(orders):
            data = text if isinstance(text, bytes) else str(text).encode()
            table[i] = ord(job), data, sample[0] if sample else 0
        table.tofile(self.folder / "orders.bin")
        run(self.folder, *self.command)
        replies = np.fromfile(self.folder / "replies.bin", REPLY).view(np.recarray)
        assert len(replies) == len(orders)
        return replies

    def track(self, rows: Any, labels: Any = None) -> Any:
        return self.run(*steps(rows, labels))

    def instructions(self, replies: Any) -> np.ndarray:
        assert self.cortex, "only qemu counts them"
        return replies.ticks * 1000 / self.cortex.megahertz / NANOSECONDS


def names(column: np.ndarray) -> list[str | None]:
    return [name.decode() or None for name in column]
