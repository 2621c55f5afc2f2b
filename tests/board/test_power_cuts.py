"""Teach, save, cut the power at each byte of the write, and restart."""

from dataclasses import replace

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.board.record import describe_export
from tests.board.models import READ, install, plain, pump
from tests.board.parts import needs_arm, needs_avr, needs_firmware
from tools.c_runners.power_cuts import cut_at_each_byte
from tools.firmware.running import run_firmware

# What littlefs does to a flash chip in one save is noted, and then done again a byte at a time.
# A byte that the last restart did not read cannot change the outcome, which spares most restarts.
ON_LITTLEFS = """
import os, vfs
class Chip:
    def __init__(self):
        self.cells, self.log = memoryview(bytearray(b"\\xff" * 4096 * 8)), []
    def readblocks(self, block, data, offset=0):
        at = 4096 * block + offset
        read.add(block)
        data[:] = self.cells[at : at + len(data)]
    def writeblocks(self, block, data, offset=0):
        at = 4096 * block + offset
        self.cells[at : at + len(data)] = data
        self.log.append((at, bytes(data)))
    def ioctl(self, operation, block):
        if operation == 6:
            self.writeblocks(block, b"\\xff" * 4096)
        return {4: 8, 5: 4096}.get(operation, 0)
def mount(): vfs.mount(vfs.VfsLfs2(chip, readsize=256), "/chip")
def restart():
    chip.cells[:], chip.log = written, []  # the last restart may itself have written
    read.clear(); vfs.umount("/chip"); mount()
    restarted._names = []
    restarted.load("/chip/state")
    return restarted._samples[0], len(restarted.classes)
written = bytearray(4096 * 8)  # now, as the log will leave the heap no gap so long
chip, read, restarted = Chip(), set(), slayer_node.Tracker()
vfs.VfsLfs2.mkfs(chip); mount()
for i, sample in enumerate(rows()):
    if i in (10, 20): node.save("/chip/state")
    node.step(sample, "taught" if i >= 20 else None)
written[:], chip.log = chip.cells, []
node.save("/chip/state")
log, outcome = chip.log, restart()
for at, data in log:
    step = 1024 if len(data) == 4096 else 1  # an erase has no order, so a few cuts stand for it
    for i in range(0, len(data), step):
        piece = data[i : i + step]
        written[at + i : at + i + len(piece)] = piece
        outcome = restart() if at // 4096 in read else outcome
        print(*outcome)
"""


@pytest.mark.parametrize(
    "on_avr", [pytest.param(False, marks=needs_arm), pytest.param(True, marks=needs_avr)]
)
def test_c_comes_back_as_before_until_the_last_byte_and_then_as_taught(tmp_path, on_avr):
    tracker, x, _ = pump("uno", 100)
    x[60:] = x[0] + (x[60:] - x[60:].mean(0)) / 10 + [1, 20, 3]
    outcomes, memory = cut_at_each_byte(tmp_path, tracker, x, 60, on_avr)
    assert len(outcomes) > 200 and outcomes == "b" * (len(outcomes) - 1) + "t"
    describe_export(tracker, tmp_path)
    (tmp_path / "dump").write_bytes(memory)
    saved = Tracker.load(tmp_path / "dump")
    assert saved.samples == tracker.samples + 100 and saved.predict(x[-1:]) == ["taught"]


@needs_firmware
def test_micropython_does_so_on_littlefs(tmp_path):
    noise = np.random.default_rng(0).normal(size=(100, 1))
    small = replace(plain("esp32"), clusters=3)
    tracker = Tracker(small).fit(noise[:60], ["idle"] * 60)
    install(tmp_path, tracker, noise[60:] + np.repeat([0, 30], 20)[:, None])
    outcomes = run_firmware(tmp_path, READ + ON_LITTLEFS, heap=1 << 19).splitlines()
    before, taught = f"{tracker.samples + 20} 1", f"{tracker.samples + 40} 2"
    first = outcomes.index(taught)
    assert first > 1500 and set(outcomes[:first]) == {before} and set(outcomes[first:]) == {taught}
