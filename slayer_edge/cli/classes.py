"""`slayer-edge classes`"""

from pathlib import Path

import click

from slayer_edge.cli._options import SPAN
from slayer_edge.cli._repair import new_name, send, state_argument
from slayer_edge.messages import printable


@click.group(invoke_without_command=True)
@state_argument
@click.pass_context
def command(ctx: click.Context, file: Path) -> None:
    """List, rename, merge or delete the classes of a model, or set their patience.

    A running listener takes the change at once, and `rollback` undoes it.
    """
    ctx.obj = file
    if ctx.invoked_subcommand is None:
        from slayer_edge.workbench.status import look_up

        for label in look_up(file).tracker.classes:
            click.echo(printable(label))


@command.command()
@click.argument("old")
@click.argument("new", callback=new_name)
@click.pass_obj
def rename(file: Path, old: str, new: str) -> None:
    """Call the class OLD by the name NEW."""
    send(file, "rename", name=old, to=new)


@command.command()
@click.argument("source", metavar="FROM")
@click.argument("into")
@click.pass_obj
def merge(file: Path, source: str, into: str) -> None:
    """Make the class FROM a part of the class INTO."""
    send(file, "merge", name=source, to=into)


@command.command()
@click.argument("name")
@click.pass_obj
def delete(file: Path, name: str) -> None:
    """Forget a class. Its samples become unknown."""
    send(file, "delete", name=name)


@command.command()
@click.argument("name")
@click.option("--longest-pause", "pause", type=SPAN, help="A pause this long ends a run.")
@click.option("--shortest-run", "least", type=SPAN, help="A shorter burst is no run.")
@click.pass_obj
def patience(file: Path, name: str, pause: float | None, least: float | None) -> None:
    """Overrule what calibration has learned of the runs of the class NAME."""
    if pause is None and least is None:
        raise click.UsageError("Give --longest-pause, --shortest-run or both.")
    send(file, "patience", name=name, pause=pause, least=least)
