"""`slayer-edge calibrate`"""

from pathlib import Path

import click

from slayer_edge.cli._options import access_options, profile_option, reader_options
from slayer_edge.sources.source import Access


@click.command()
@click.argument("source", required=False)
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
    default=1,
    metavar="N",
    help="For a fast signal such as vibration: classify the mean, RMS and peak to peak of "
    "every N samples.",
)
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
    source: str | None,
    state: Path,
    force: bool,
    window: int,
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
    """
    from slayer_edge.sources.intake import Input
    from slayer_edge.sources.ports import only_usb_port
    from slayer_edge.workbench.calibrate import calibrate

    calibrate(
        Input(source or only_usb_port(), access, columns, label_column),
        state,
        profile=profile or "laptop",
        window=window,
        force=force,
        prompt=prompt,
        samples=samples,
    )
