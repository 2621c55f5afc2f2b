"""Runs an export on an ESP8266's processor, where a careless read of flash is fatal."""

from collections.abc import Sequence

from tools.c_runners.machines import HERE, STRICT, Node, run

GCC = ["xtensa-lx106-elf-gcc", "-mlongcalls", "-Os", "-std=c99", "-ffunction-sections"]
FLASH, MOVED = 0x10000000, 0x7F00
READ = "l32i %0, %1, 0"


class Esp8266Node(Node):
    """qemu lets any read of flash pass. So flash is moved, and only flash.c's read finds it."""

    def build(self, flags: Sequence[str]) -> None:
        source = self.folder / "slayer_node.c"
        code = source.read_text("utf-8").replace(READ, f"addmi %0, %1, {MOVED}; l32i %0, %0, 0")
        source.write_text(code, "utf-8")
        run(self.folder, *GCC, *STRICT, *flags, "-c", source)
        files = ["-I.", HERE / "driver.c", HERE / "esp8266.c", "slayer_node.o", "-o", "driver"]
        link = ["-nostartfiles", f"-Wl,--gc-sections,--section-start=.irom.text={FLASH:#x}"]
        run(self.folder, *GCC, *link, *files)
        move = "--change-section-address", f".irom.text+{MOVED}"
        run(self.folder, "xtensa-lx106-elf-objcopy", *move, "driver")

    @property
    def command(self) -> list[str]:
        return ["qemu-xtensa", "-cpu", "lx106", "driver"]
