"""`slayer-edge export`"""

from pathlib import Path
from typing import Any

import click

from slayer_edge.cli._board import (
    board_option,
    model_for_board,
    model_options,
    rate_option,
    target_option,
)


@click.command()
@model_options
@board_option
@target_option
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to. A main.py or an example that you edited is kept.",
)
@click.option(
    "--mpy", is_flag=True, help="Also write the modules as .mpy, which needs far less heap."
)
@click.option(
    "--name",
    help="For C and ESPHome: the start of every name, to tell two models apart.  [default: slayer]",
)
@rate_option
def command(
    profile: str | None,
    target: str | None,
    out: Path,
    mpy: bool,
    name: str | None,
    rate: float | None,
    **model: Any,
) -> None:
    """Write the model for MicroPython, C or ESPHome, with an example."""
    from slayer_edge.board import export
    from slayer_edge.board.rate import state_rate, why_no_sensor
    from slayer_edge.messages import say

    tracker = model_for_board(profile, target, **model)
    if rate is not None:
        state_rate(tracker, rate)
    if why := why_no_sensor(tracker):
        say(why)
    if export.is_upgrade(model["state"], out):
        say(export.UPGRADE)
    if export.target_for(tracker.profile, target) != "micropython":
        return _export_c(tracker, out, mpy, name, target)
    if name is not None:
        raise click.UsageError("--name is for --target c or esphome.")
    written = export.export(tracker, out, mpy)
    for path, data in written.items():
        click.echo(f"{out / path}  {len(data):,} B")
    if export.EXAMPLE not in written:
        say(f"Kept the {export.EXAMPLE} that was there. Delete it to get this model's example.")
    if export.PACKAGE not in written:
        say(f"Kept the {export.PACKAGE} that was there. Delete it to get one for these modules.")
    profile = tracker.profile.name
    say(f"State: {tracker.state_bytes:,} of the {tracker.profile.state_bytes:,} B of '{profile}'.")
    if mpy:
        export.tell_if_no_native(tracker, say)
        say("Copy the .mpy files to the board without the .py modules, which it would prefer.")
        return
    heap = export.HEAP_FOR_SOURCE * len(written[f"{export.NODE}.py"])
    if heap > tracker.profile.heap_bytes:
        say(
            f"'{profile}' may lack the heap to compile source, which takes about "
            f"{heap // 1000} KB. Export with --mpy."
        )


def _export_c(tracker: Any, out: Path, mpy: bool, name: str | None, target: str | None) -> None:
    from slayer_edge.board.c.avr import why_no_wire
    from slayer_edge.board.c.export import export
    from slayer_edge.board.c.footprint import node_bytes
    from slayer_edge.board.esphome import export as esphome
    from slayer_edge.board.record import OTHER_MODEL, replaces_another, why_no_room
    from slayer_edge.messages import say

    if mpy:
        raise click.UsageError("--mpy is for MicroPython.")
    advice = esphome.advice(tracker, out, name) if target == "esphome" else []
    if target != "esphome" and replaces_another(tracker, out / f"{name or 'slayer'}_node.c"):
        say(OTHER_MODEL)
    written, kept = (esphome.export if target == "esphome" else export)(tracker, out, name)
    for path, data in written.items():
        click.echo(f"{out / path}  {len(data):,} B")
    for path in kept:
        say(f"Kept the {path} that was there. Delete it to get this model's.")
    if advice:
        return say(" ".join(advice))
    for why in why_no_room(tracker), why_no_wire(tracker, node_bytes(tracker)):
        if why:
            say(why)
    say(f"A sample is {', '.join(tracker.channels)}, in that order.")
