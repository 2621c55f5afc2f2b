"""`slayer-edge inspect`"""

import json
from pathlib import Path

import click

from slayer_edge.cli._repair import state_argument


@click.command()
@state_argument
@click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")
def command(file: Path, as_json: bool) -> None:
    """Show a model, its state now, and what it wants labelled.

    It asks the listener that is using FILE, or else reads FILE. It changes nothing.
    """
    from slayer_edge.workbench import describe, status

    found = status.look_up(file)
    if as_json:
        click.echo(json.dumps(describe.facts(found.tracker) | status.facts(found)))
    else:
        out = describe.plain_console()
        describe.show(found.tracker, out)
        status.show(found, out)
