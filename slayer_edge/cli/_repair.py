"""What `label`, `classes` and `rollback` share."""

import shlex
from pathlib import Path

import click

from slayer_edge.messages import printable

# It need not exist yet: a new listener saves its first state after a while.
state_argument = click.argument("file", type=click.Path(dir_okay=False, path_type=Path))


def new_name(ctx: click.Context, param: click.Parameter, text: str) -> str:
    from slayer_edge.errors import SlayerError
    from slayer_edge.runtime.names import class_name

    try:
        return class_name(text)
    except SlayerError as error:
        raise click.BadParameter(str(error)) from error


def send(file: Path, edit: str, **details: object) -> None:
    from slayer_edge.runtime import repairs

    reply = repairs.send(file, {"edit": edit, **details})
    click.echo(printable(reply["message"]))
    if edit in ("label", "new-sensor") and details.get("group") is details.get("since") is None:
        if not reply.get("listening"):
            click.echo("No listener is running, so those were the last samples that were saved.")
        elif reply["trouble"]:
            click.echo(f"No samples are arriving ({reply['trouble']}), so those were the last.")
    if reply["undo"]:
        undo = ["slayer-edge", "rollback", str(file), "--to", reply["undo"]]
        click.echo(printable(f"To undo it: {shlex.join(undo)}"))
