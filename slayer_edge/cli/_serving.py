"""The option of the commands that serve a page only with --page."""

import click

port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="For --page; 0 is any free port.  [default: 8750, or any if that is taken]",
)


def check_port(page: bool, port: int | None) -> None:
    if port is not None and not page:
        raise click.UsageError("--port is for --page. A serial port is given with no option.")
