"""`slayer-edge demo`: `listen` against a drifting virtual sensor, beside a frozen model."""

import sys

import click

from slayer_edge.cli._options import given
from slayer_edge.cli._serving import check_port, port_option

SAMPLES = 24_000


@click.command()
@click.option(
    "--seconds",
    type=click.FloatRange(0.1, 600),
    default=10,
    show_default=True,
    help="How long the sensor takes to print its samples.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Picks another stream.")
@click.option("--page", is_flag=True, help="Show a small virtual site in a browser, until Ctrl-C.")
@port_option
def command(seconds: float, seed: int, page: bool, port: int | None) -> None:
    """Watch it follow a drifting sensor, or see a whole site, with no hardware."""
    check_port(page, port)
    if not page:
        _race(seconds, seed)
        return
    if any(param.name == "seconds" for param in given()):
        raise click.UsageError("--seconds is not for --page, which runs until Ctrl-C.")
    from slayer_edge.web.demo import show_site

    show_site(seed, port)


def _race(seconds: float, seed: int) -> None:
    from rich.console import Console

    from slayer_edge.runtime.listener import Listener
    from slayer_edge.runtime.outputs.log import Log
    from slayer_edge.runtime.plan import Sensor, Settings
    from slayer_edge.sources.virtual import VirtualPort, VirtualSensor
    from slayer_edge.workbench.demo import Animation, PlainReport, Race, ready_profile

    sensor = VirtualSensor(seed)
    click.echo(
        f"A virtual pump is {', '.join(sensor.states[:-1])} or {sensor.states[-1]}. "
        f"Its first {sensor.labelled} samples carry labels.\n"
        "Then the labels stop, and its sensors begin to drift.\n"
    )
    profile = ready_profile()
    with VirtualPort(sensor, rate=SAMPLES / seconds, samples=SAMPLES) as port:
        listener = Listener(
            [Sensor(port.path, port.path, remember=False, settings=Settings(profile=profile))]
        )
        race = Race(VirtualSensor(seed), SAMPLES, profile, finished=listener.stop)
        with listener.stopping_on_signals():
            if sys.stdout.isatty():
                listener.run([race, Animation(race, Console())])
            else:
                listener.run([Log(), race, PlainReport(race)])
    click.echo(f"\n{race.verdict()}\nWith a sensor of your own: slayer-edge listen PORT")
