"""`slayer-edge label`"""

import time
from pathlib import Path

import click

from slayer_edge.cli._options import TIME
from slayer_edge.cli._repair import new_name, send, state_argument


@click.command()
@state_argument
@click.argument("name", callback=new_name)
@click.option("--group", type=int, metavar="ID", help="Name a group that `inspect` lists.")
@click.option("--from", "since", type=TIME, help="Name a stretch that `listen --keep` has kept.")
@click.option("--to", "until", type=TIME, help="Where that stretch ends.  [default: now]")
@click.option(
    "--new-sensor",
    is_flag=True,
    help="The sensor was replaced, or the model copied from another. Hold the known state NAME, "
    "and every class moves with it.",
)
def command(
    file: Path,
    name: str,
    group: int | None,
    since: float | None,
    until: float | None,
    new_sensor: bool,
) -> None:
    """Name what the sensor shows now, a group seen earlier, or a stretch of time.

    NAME is a class of the model in FILE, or a new one. A running listener takes it at once.
    """
    if new_sensor + (group is not None) + (since is not None) > 1:
        raise click.UsageError("Give only one of --group, --new-sensor and --from.")
    if since is None and until is not None:
        raise click.UsageError("--to needs --from.")
    until = time.time() if until is None else until
    if since is not None and until <= since:
        raise click.UsageError("--from must be before --to, which is now unless it is given.")
    kind = "new-sensor" if new_sensor else "label"
    send(file, kind, name=name, group=group, since=since, until=until)
