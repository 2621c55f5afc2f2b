"""`slayer-edge calibrate`"""

from pathlib import Path

import click

from slayer_edge.cli._options import access_options, profile_option, rate_option, reader_options
from slayer_edge.sources.source import Access


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option(
    "--state",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to save the model.",
)
@click.option("--force", is_flag=True, help="Replace that file if it exists.")
@click.option(
    "--window",
    type=click.IntRange(min=1),
    metavar="N",
    help="For a fast signal such as vibration: classify the spectrum of every N rows.",
)
@rate_option
@click.option("--freeze", is_flag=True, help="Follow no drift: only labels will change the model.")
@click.option(
    "--prompt/--no-prompt",
    default=None,
    help="Ask for the states, or wait for labelled rows.  [default: ask if a port has no labels]",
)
@click.option(
    "--samples",
    type=click.IntRange(min=2),
    metavar="N",
    help="How many samples, or windows, to take of each state when prompting.  "
    "[default: 30 to 1000, by the sensor's rate]",
)
@profile_option
@reader_options
@access_options
def command(
    sources: tuple[str, ...],
    state: Path,
    force: bool,
    window: int | None,
    rate: float | None,
    freeze: bool,
    prompt: bool | None,
    samples: int | None,
    profile: str | None,
    columns: tuple[str, ...] | None,
    label_column: str | None,
    access: Access,
) -> None:
    """Make a model from labelled rows, or by prompting for one state after another.

    SOURCE is a serial device, a pyserial URL, mqtt://HOST/TOPIC, a file, or - for standard input.
    Without it the only USB port is used.

    It may also be several files, or a folder with a file or a folder for each class. Rows of a
    file that has no labels take the name of that file or folder.
    """
    from slayer_edge.sources.intake import Input
    from slayer_edge.sources.ports import only_usb_port
    from slayer_edge.workbench.calibrate import calibrate

    calibrate(
        [Input(name, access, columns, label_column) for name in sources or [only_usb_port()]],
        state,
        profile=profile or "laptop",
        window=window,
        rate=rate,
        freeze=freeze,
        force=force,
        prompt=prompt,
        samples=samples,
    )
