"""`slayer-edge flash`"""

import sys
from typing import Any

import click

from slayer_edge.cli._board import board_option, model_for_board, model_options, rate_option
from slayer_edge.cli._options import baud_option


@click.command()
@click.argument("port")
@model_options
@board_option
@rate_option
@click.option("--example", is_flag=True, help="Add the example main.py, if the board has none.")
@click.option("--replace-main", is_flag=True, help="Put the example over the board's main.py.")
@click.option(
    "--replace-state",
    is_flag=True,
    help="Set the board's adapted or taught state.bin aside, so that it starts from this model.",
)
@baud_option
def command(
    port: str,
    profile: str | None,
    rate: float | None,
    example: bool,
    replace_main: bool,
    replace_state: bool,
    baud: int,
    **model: Any,
) -> None:
    """Export, copy to a board, and test it there.

    The board's old module stays in use until the new one has passed.
    """
    from slayer_edge.board import connection, flash
    from slayer_edge.board.rate import state_rate
    from slayer_edge.messages import printable

    output = sys.stdout  # a connection silences sys.stdout
    tracker = model_for_board(profile, "micropython", **model)
    if rate is not None:
        state_rate(tracker, rate)
    choices = flash.Choices(example, replace_main, replace_state)
    with connection.connect(port, baud) as board:
        flash.flash(board, tracker, choices, lambda t: click.echo(printable(t), output))
