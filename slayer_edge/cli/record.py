"""`slayer-edge record`"""

import sys

import click

from slayer_edge.cli._options import access_options, reader_options
from slayer_edge.sources.source import Access


@click.command()
@click.argument("source")
@click.option("--samples", type=click.IntRange(min=1), help="Stop after this many.")
@reader_options
@access_options
def command(
    source: str,
    samples: int | None,
    columns: tuple[str, ...] | None,
    label_column: str | None,
    access: Access,
) -> None:
    """Print the samples as they were understood, as clean CSV.

    SOURCE is a serial device, a pyserial URL, mqtt://HOST/TOPIC, a file, or - for standard input.
    """
    from slayer_edge.sources.intake import Input
    from slayer_edge.workbench.record import record

    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    record(Input(source, access, columns, label_column), sys.stdout, samples)
