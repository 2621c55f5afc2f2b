"""The real interpreters that tools/fetch_parts.sh fetches, and a board made from one."""

import os
import select
import shutil
import subprocess
import threading
import tty

import pytest

from tools.firmware.running import MICROPYTHON, ULAB_BUILD, firmware


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"no {', '.join(missing)}")


needs_gcc = needs("gcc", "g++")
needs_arm = needs("arm-none-eabi-gcc", "qemu-system-arm")
needs_avr = needs("avr-gcc", "simavr", "arduino-builder")
needs_micropython = pytest.mark.skipif(not MICROPYTHON, reason="no micropython")
needs_ulab = pytest.mark.skipif(
    not (ULAB_BUILD.is_dir() and shutil.which("node")), reason="no MicroPython with ulab"
)
needs_firmware = pytest.mark.skipif(
    not (firmware("esp8266").exists() and shutil.which("qemu-system-arm")),
    reason="no MicroPython firmware under qemu",
)


def raw_pty():
    master, slave = os.openpty()
    tty.setraw(slave)
    return master, slave


class PtyBoard:
    """The unix interpreter behind the pseudo-terminal `port`, with `folder` as its flash.

    A soft reset ends that interpreter, so a relay starts another and answers as a board would.
    It loses power once it has been sent `bytes_to_live`, or the text `dies_at`.
    """

    def __init__(self, folder, heap="200K", boot="", bytes_to_live=1e9, dies_at=b"\xff" * 99):
        self.folder, self._heap, self._boot = folder, heap, boot
        self._bytes_to_live, self._dies_at = bytes_to_live, dies_at
        self._outer, self._held = raw_pty()
        self.port = os.ttyname(self._held)
        self.received = b""
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._stop.set()
        self._thread.join()
        os.close(self._held)

    def _serve(self):
        raw = False
        boot = f"import os\nos.umount('/')\nos.mount(os.VfsPosix('.'), '/')\n{self._boot}"
        command = [MICROPYTHON, "-X", f"heapsize={self._heap}", "-i", "-c", boot]
        while not self._stop.is_set():
            inner, slave = raw_pty()
            process = subprocess.Popen(
                command, cwd=self.folder, stdin=slave, stdout=slave, stderr=slave
            )
            os.close(slave)
            try:
                greeting = b""
                while not greeting.endswith(b">>> "):
                    greeting += os.read(inner, 256)
                if raw:
                    os.write(self._outer, b"MPY: soft reboot\r\n")
                    os.write(inner, b"\x01")
                raw = self._relay(inner)
            finally:
                process.kill()
                process.wait()
                os.close(inner)
        os.close(self._outer)

    def _relay(self, inner):
        """Until the interpreter ends. Returns whether it was at its raw REPL."""
        said = b""
        while not self._stop.is_set():
            ready, _, _ = select.select([inner, self._outer], [], [], 0.05)
            if inner in ready:
                try:
                    data = os.read(inner, 4096)
                except OSError:
                    break
                said += data
                os.write(self._outer, data)
            elif ready:
                data = os.read(self._outer, 4096)
                self.received += data
                if len(self.received) > self._bytes_to_live or self._dies_at in self.received:
                    self._stop.set()
                else:
                    os.write(inner, data)
        return said.rfind(b"raw REPL") > said.rfind(b">>> ")
