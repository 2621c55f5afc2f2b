"""Replays check samples through slayer_node, and prints what it finds as `name number` lines."""

from array import array
from gc import collect, mem_alloc, mem_free  # type: ignore[attr-defined]
from time import ticks_diff, ticks_us  # type: ignore[attr-defined]
from typing import Any

from firmware_port.model import ROWS_TO_TEACH, STATES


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


def teach(node: Any, path: str, sample: Any, name: str) -> None:
    """It goes round the rows in the file. The host takes a long silence for a fault."""
    with open(path, "rb") as file:
        for i in range(ROWS_TO_TEACH):
            if not file.readinto(sample):
                file.seek(0)
                file.readinto(sample)
            node.step(sample, name)
            if i % 100 == 0:
                print("taught", i)


def run(folder: str) -> Any:
    """Returns the node."""
    live("before")
    import slayer_node

    live("imported")
    node = slayer_node.Tracker()
    width = len(slayer_node.CHANNELS)
    print("native", int(bool(getattr(node, "_native", None))))
    if ROWS_TO_TEACH > 0:
        for name in STATES:
            teach(node, folder + "/" + name, array("f", range(width)), name)
    live("live")
    node.save(folder + "/start.bin")
    if ROWS_TO_TEACH > 0:  # as after a restart, when no answer stands
        node.load(folder + "/start.bin")
    replay(node, folder, width, "step", 1)
    live("live")
    node.load(folder + "/start.bin")
    if node.blocks:
        replay(node, folder, width, "track", 20)
    live("live")
    print("free", mem_free())
    return node
