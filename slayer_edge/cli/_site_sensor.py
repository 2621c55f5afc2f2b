"""`--config FILE --name NAME` in place of a source, for the commands that read one sensor."""

import functools
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from slayer_edge.cli._options import given
from slayer_edge.errors import SlayerError

if TYPE_CHECKING:
    from slayer_edge.runtime.plan import Sensor, Site

NAMES_SHOWN = 10


def sensor_options(command: Callable[..., None]) -> Callable[..., None]:
    """Put it below `access_options`. The file fills in each option that was not given."""

    @click.option("--config", metavar="FILE", help="In place of SOURCE, read a sensor of FILE.")
    @click.option("--name", metavar="NAME", help="Which sensor of --config, or which device.")
    @functools.wraps(command)
    def fill(config: str | None, name: str | None, **options: Any) -> None:
        if config is None and name is not None:
            raise click.UsageError("--name chooses a sensor of a configuration. Add --config FILE.")
        if config is not None:
            if options["sources"]:
                raise click.UsageError("Give either a SOURCE or --config, which names the source.")
            from slayer_edge.cli._site import read_site

            options |= _options_of(_find(read_site(config), config, name), config, options)
        command(**options)

    return fill


def _options_of(sensor: "Sensor", config: str, options: dict[str, Any]) -> dict[str, Any]:
    typed, settings = {param.name for param in given()}, sensor.settings
    values = {f.name: getattr(settings, f.name) for f in fields(settings)}
    filled = {k: v for k, v in values.items() if k in options.keys() - typed and v is not None}
    overruled = {k: v for k, v in vars(options["access"]).items() if k in typed}
    if "state" in options.keys() - typed:
        filled |= {"state": _state(sensor), "config": config}
    return filled | {"sources": (sensor.source,), "access": replace(settings.access, **overruled)}


def _state(sensor: "Sensor") -> Path | None:
    from slayer_edge.sources.opener import is_port
    from slayer_edge.sources.ports import identify

    return sensor.state_path(identify(sensor.source) if is_port(sensor.source) else None)


def _find(site: "Site", config: str, name: str | None) -> "Sensor":
    from slayer_edge.cli._site_toml import did_you_mean

    names = [sensor.name for sensor in site.sensors]
    if name is None and len(names) == 1 and not site.fleets:
        return site.sensors[0]
    if name in names:
        return site.sensors[names.index(name)]
    choices = names[:NAMES_SHOWN] + ["..."] * (len(names) > NAMES_SHOWN)
    choices += [f"a device of {fleet.source}" for fleet in site.fleets]
    problem = "Say which sensor with --name."
    if name is not None:
        problem = f"No sensor is called {name!r}.{did_you_mean(name, names)}"
    raise SlayerError(f"{config}: {problem} It has: {', '.join(choices)}.")
