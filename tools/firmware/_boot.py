"""Mounts littlefs on a part of the emulator's RAM, with the files that the emulator was given."""

import gc
import struct

import vfs
from uctypes import bytearray_at

FLASH, FILES = 0x21100000, 0x21600000  # FILES is as in running.py


class Flash:
    def readblocks(self, block, data, offset=0):
        data[:] = bytearray_at(FLASH + 4096 * block + offset, len(data))

    def writeblocks(self, block, data, offset=0):
        bytearray_at(FLASH + 4096 * block + offset, len(data))[:] = data

    def ioctl(self, operation, argument):
        return {4: 1024, 5: 4096}.get(operation, 0)  # the count of blocks, and their size


def format_flash():
    vfs.VfsLfs2.mkfs(Flash())
    drive, at = vfs.VfsLfs2(Flash()), FILES
    while True:
        name, length = struct.unpack("<32sI", bytearray_at(at, 36))
        if not name[0]:
            return
        with drive.open(name.rstrip(b"\0").decode(), "wb") as file:
            file.write(bytearray_at(at + 36, length))
        at += 36 + length


if gc.mem_free() < 60_000:  # as an ESP8266's firmware does
    gc.threshold((gc.mem_free() + gc.mem_alloc()) // 4)
if not any(bytearray_at(FLASH, 8192)):
    format_flash()
vfs.mount(vfs.VfsLfs2(Flash()), "/")
gc.collect()
