"""`slayer-edge label`"""

from pathlib import Path

import click

from slayer_edge.cli._repair import new_name, send, state_argument


@click.command()
@state_argument
@click.argument("name", callback=new_name)
@click.option("--group", type=int, metavar="ID", help="Name a group that `inspect` lists.")
@click.option(
    "--new-sensor",
    is_flag=True,
    help="The sensor was replaced, or the model copied from another. Hold the known state NAME, "
    "and every class moves with it.",
)
def command(file: Path, name: str, group: int | None, new_sensor: bool) -> None:
    """Name what the sensor shows now, or a group seen earlier.

    NAME is a class of the model in FILE, or a new one. A running listener takes it at once.
    """
    if new_sensor and group is not None:
        raise click.UsageError("Give --group or --new-sensor, not both.")
    send(file, "new-sensor" if new_sensor else "label", name=name, group=group)
