"""Options of the commands that put a model on a board."""

from pathlib import Path

import click

MODEL_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

state_option = click.option("--state", required=True, type=MODEL_FILE, help="The saved model.")
board_option = click.option(
    "--profile",
    metavar="NAME_OR_TOML",
    help="The board; `slayer-edge profile` lists them.  [default: the saved model's]",
)
target_option = click.option(
    "--target",
    type=click.Choice(["micropython", "c"], case_sensitive=False),
    help="The board's language.  [default: micropython, if the board can run it]",
)
