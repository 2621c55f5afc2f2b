"""Replays check samples through slayer_node, and prints what it finds as `name number` lines."""

from array import array
from gc import collect, mem_alloc, mem_free  # type: ignore[attr-defined]
from time import ticks_diff, ticks_us  # type: ignore[attr-defined]
from typing import Any


def live(name: str) -> None:
    collect()
    print(name, mem_alloc())


def replay(node: Any, folder: str, width: int, name: str, size: int) -> None:
    """In blocks of `size`. Prints each answer's class, or -1, and the time taken."""
    rows = [array("f", range(width)) for _ in range(size)]
    with open(folder + "/check.bin", "rb") as file:
        while sum(file.readinto(sample) for sample in rows):
            start = ticks_us()
            labels = node.track(rows) if size > 1 else [node.step(rows[0])]
            print(name + "_us", ticks_diff(ticks_us(), start))
            for label in labels:
                print(name, -1 if label is None else node.classes.index(label))


class Probe:
    def __init__(self, folder: str) -> None:
        live("before")
        import slayer_node

        live("imported")
        self.node = node = slayer_node.Tracker()
        self.width = len(slayer_node.CHANNELS)
        print("native", int(bool(getattr(node, "_native", None))))
        live("live")
        node.save(folder + "/start.bin")
        replay(node, folder, self.width, "step", 1)
        live("live")
        node.load(folder + "/start.bin")
        if node.blocks:
            replay(node, folder, self.width, "track", 20)
        live("live")
        print("free", mem_free())
