"""`slayer-edge unpack`"""

import os
from pathlib import Path

import click

from slayer_edge.errors import SlayerError


@click.command()
@click.argument("dump", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--export",
    type=click.Path(exists=True, path_type=Path),
    help="The folder of the board's export.  [default: look beside DUMP]",
)
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The state file to write. It must be new.",
)
def command(dump: Path, export: Path | None, out: Path) -> None:
    """Make a state file of the newest record that a board has saved.

    DUMP is a record or a whole memory: raw, Intel HEX, or a log that has it in hex.
    """
    from slayer_edge.messages import printable, say
    from slayer_edge.model.stream.record import read_state
    from slayer_edge.storage.state_file import DamagedState
    from slayer_edge.tracker import Tracker

    if os.path.lexists(out):
        raise SlayerError(f"{out} exists, and was left as it is. Choose another --out.")
    try:
        tracker = Tracker.from_bytes(read_state(dump, export))
    except DamagedState as error:
        raise SlayerError(f"Cannot use {dump}: {error}.") from error
    tracker.save(out)
    classes = printable(", ".join(map(str, tracker.classes))) or "no classes"
    say(f"Wrote {out}: {classes}, after {tracker.samples:,} samples.")
