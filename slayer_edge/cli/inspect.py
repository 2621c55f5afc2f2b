"""`slayer-edge inspect`"""

import json
from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")
def command(file: Path, as_json: bool) -> None:
    """Show a saved model: classes, clusters, drift so far, bytes.

    It only reads FILE, so it is safe beside a running listener.
    """
    from slayer_edge.tracker import Tracker
    from slayer_edge.workbench import describe

    tracker = Tracker.load(file)
    if as_json:
        click.echo(json.dumps(describe.facts(tracker)))
    else:
        describe.show(tracker, describe.plain_console())
