"""`slayer-edge rollback`"""

from pathlib import Path

import click

from slayer_edge.cli._repair import send, state_argument


@click.command()
@state_argument
@click.option(
    "--to",
    metavar="COPY",
    help="`calibration`, a copy from the list, or a date for the last copy of that day.",
)
def command(file: Path, to: str | None) -> None:
    """Go back to an earlier copy of a model, or list the copies.

    A running listener takes it at once. The model that it replaces becomes a copy too.
    """
    if to is not None:
        send(file, "rollback", to=to)
        return
    from slayer_edge.workbench.status import show_copies

    show_copies(file)
