"""`slayer-edge simulate`"""

import contextlib
import sys
import time
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from slayer_edge.sources.virtual import VirtualSensor


@click.command()
@click.option("--fan", is_flag=True, help="Be an accelerometer on a fan, in place of the pump.")
@click.option("--wear", is_flag=True, help="Be a healthy fan whose bearing then wears.")
@click.option(
    "--rate",
    type=click.FloatRange(0, 1e9),
    help="Samples a second; 0 is as fast as they are read.  "
    "[default: 200, 1600 for a fan, or 0 with --stdout and --samples]",
)
@click.option("--samples", type=click.IntRange(min=1), help="Stop after this many.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Choose another stream.")
@click.option(
    "--drift",
    type=click.FloatRange(0, 1000),
    default=1.0,
    show_default=True,
    help="Speed of the drift; 0 is none.",
)
@click.option("--label-all", is_flag=True, help="Label every row, for `evaluate`.")
@click.option("--stdout", is_flag=True, help="Print the readings instead of opening a port.")
def command(
    fan: bool,
    wear: bool,
    rate: float | None,
    samples: int | None,
    seed: int,
    drift: float,
    label_all: bool,
    stdout: bool,
) -> None:
    """Run a virtual drifting sensor on a pseudo-terminal, or on Windows a socket, and name it.

    The sensor is a pump that is idle, pumping or blocked. Its first 600 rows are labelled.
    The fan is slow, fast, misaligned or has a bad bearing; read it with --window 256.
    It sends only while a program has the port open.
    """
    from slayer_edge.sources.virtual import VirtualPort, VirtualSensor
    from slayer_edge.sources.virtual_fan import RATE, VirtualFan, WearingFan

    machine = WearingFan if wear else VirtualFan if fan else VirtualSensor
    sensor = machine(seed, drift=drift, label_all=label_all)
    usual_rate, options = (RATE, " --window 256") if fan or wear else (200, "")
    if rate is None:
        rate = 0 if stdout and samples else usual_rate
    with contextlib.suppress(KeyboardInterrupt):
        if stdout:
            _print_readings(sensor, rate, samples or sys.maxsize)
            return
        with VirtualPort(sensor, rate, samples) as port:
            click.echo(port.path)
            click.echo(
                f"In another terminal, run: slayer-edge listen {port.path}{options}", err=True
            )
            # On Windows, Ctrl-C ends a sleep but no wait for an event.
            while not port.sent.is_set() or port.in_use:
                time.sleep(0.1)


def _print_readings(sensor: "VirtualSensor", rate: float, samples: int) -> None:
    block = max(1, int(rate / 100)) if 0 < rate < 400_000 else 4096
    click.echo(sensor.header, nl=False)
    started = time.monotonic()
    while sensor.samples < samples:
        if rate:
            time.sleep(max(0, started + sensor.samples / rate - time.monotonic()))
        click.echo(sensor.lines(min(block, samples - sensor.samples)), nl=False)
