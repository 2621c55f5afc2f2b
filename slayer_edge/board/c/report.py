"""The part of `profile --target c` that is about C."""

from collections.abc import Callable, Iterator
from typing import Any

from slayer_edge.board import record
from slayer_edge.board.c import avr, footprint, toolchains
from slayer_edge.errors import SlayerError
from slayer_edge.tracker import Tracker

Report = dict[str, Any]


def judge(report: Report, tracker: Tracker) -> Report:
    """Adds flash, RAM and stack to the report of a state that fits."""
    profile = tracker.profile
    if profile.kind != "board":
        raise SlayerError(f"'{profile.name}' is not a board, so it has no --target. Name a board.")
    report["target"] = "c"
    ram = report["computed"]["node_bytes"] = footprint.node_bytes(tracker)
    report["computed"]["record_bytes"] = record.plan(tracker).size
    report["notes"] += filter(None, [avr.why_no_wire(tracker, ram), record.why_no_room(tracker)])
    ram += avr.stack_bytes(tracker)
    flash, room = 0, None
    try:
        tools = toolchains.find(profile)
    except toolchains.NoToolchain as why:
        report["notes"].append(f"Flash and stack were not measured, as {why}.")
    else:
        report["measured"] = measured = footprint.measure(tracker)
        ram, flash = measured["ram_bytes"] + measured["stack_bytes"], measured["flash_bytes"]
        room = report["budget"]["flash_bytes"] = profile.flash_bytes or tools.flash_bytes
        report["fits"] = True
    for what, needed, allowed in ("RAM", ram, profile.heap_bytes), ("flash", flash, room):
        if allowed and needed > allowed:
            reason = f"It needs {needed:,} B of {what}, and '{profile.name}' has {allowed:,} B."
            report |= {"fits": False, "reason": reason}
    return report


def describe(report: Report, line: Callable[..., str]) -> Iterator[str]:
    measured, budget = report["measured"], report["budget"]
    of_ram = f"of an estimated {budget['heap_bytes']:,} B on the device"
    saved = line("a saved record", f"{report['computed']['record_bytes']:,} B", "")
    if not measured:
        yield from ("", "In C (computed)")
        yield line("RAM", f"{report['computed']['node_bytes']:,} B", of_ram)
        yield saved
        return
    yield from ("", f"In C (measured with {measured['compiler']})")
    of_flash = f"of {budget['flash_bytes']:,} B, " if budget["flash_bytes"] else ""
    yield line("flash", f"{measured['flash_bytes']:,} B", f"{of_flash}with the float library")
    yield line("more, to store and restore", f"{measured['saving_flash_bytes']:,} B", "")
    yield line("RAM", f"{measured['ram_bytes']:,} B", of_ram)
    yield line("stack, at most", f"{measured['stack_bytes']:,} B", "")
    yield saved
