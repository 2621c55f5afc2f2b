"""Mounts littlefs on a part of the emulator's RAM that outlasts a reset."""

import gc

import uctypes
import vfs


class Flash:
    def readblocks(self, block, data, offset=0):
        data[:] = uctypes.bytearray_at(0x21100000 + 4096 * block + offset, len(data))

    def writeblocks(self, block, data, offset=0):
        uctypes.bytearray_at(0x21100000 + 4096 * block + offset, len(data))[:] = data

    def ioctl(self, operation, argument):
        return {4: 1024, 5: 4096}.get(operation, 0)  # the count of blocks, and their size


try:
    vfs.VfsLfs2(Flash())
except OSError:
    vfs.VfsLfs2.mkfs(Flash())
vfs.mount(vfs.VfsLfs2(Flash()), "/")
gc.collect()
