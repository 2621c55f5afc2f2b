"""`slayer-edge listen`: classify a stream and follow its drift."""

import math
import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from slayer_edge.cli._options import (
    SENSITIVITY,
    SPAN,
    access_options,
    given,
    profile_option,
    reader_options,
)
from slayer_edge.errors import require_extra
from slayer_edge.sources.modbus_meter import needs_configuration
from slayer_edge.sources.opener import is_broker, is_meter
from slayer_edge.sources.source import Access

if TYPE_CHECKING:
    from slayer_edge.runtime.outputs.base import Output
    from slayer_edge.runtime.plan import Site


def _refuse_nan(ctx: click.Context, param: click.Parameter, seconds: float) -> float:
    if math.isnan(seconds):
        raise click.BadParameter("give a number of seconds.")
    return seconds


def _refuse_zero(ctx: click.Context, param: click.Parameter, span: float | None) -> float | None:
    if span == 0:
        raise click.BadParameter("give a span such as 90s or 2h.")
    return span


@click.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@click.option(
    "--config",
    metavar="FILE",
    help="Run the sensors of a TOML file, whose keys are these options. SIGHUP reads it again.",
)
@click.option(
    "--state",
    "states",
    metavar="FILE",
    multiple=True,
    help="Resume from FILE, and save to it. For several sources give one each, or a folder.  "
    "[default: a file in your state folder for a port; none for a file]",
)
@click.option(
    "--checkpoint-every",
    metavar="SECONDS",
    type=click.FloatRange(min=0),
    default=600.0,
    callback=_refuse_nan,
    show_default=True,
    help="Time between saves. The state is also saved after labels, and on exit.",
)
@click.option(
    "--keep",
    type=SPAN,
    help="Keep raw readings for so long, such as 2d, so that `label --from --to` can name a "
    "stretch of them.  [default: none are kept]",
)
@click.option(
    "--silent-after",
    type=SPAN,
    callback=_refuse_zero,
    help="The sensor counts as dead after so long with no reading.  [default: by its rhythm]",
)
@click.option(
    "--sensitivity",
    type=SENSITIVITY,
    help="How readily the alarms unknown, wear and silent are raised. Saved in the model.",
)
@access_options
@reader_options
@click.option(
    "--window",
    metavar="N",
    type=click.IntRange(min=1),
    help="Classify every N samples by their level and spectrum, for signals such as "
    "vibration. Saved in the model.",
)
@click.option(
    "--freeze/--no-freeze",
    default=None,
    help="Follow no drift, or follow it again. Saved in the model.",
)
@profile_option
@click.option(
    "--method",
    type=click.Choice(["stream", "paper"]),
    help="`paper` is the published Algorithm 1.  [default: the saved model's, or stream]",
)
@click.option("--batch-size", metavar="N", type=click.IntRange(min=1), help="Samples in one batch.")
@click.option(
    "--name",
    "names",
    metavar="NAME",
    multiple=True,
    help="What to call a source in the output and in MQTT topics; one for each source.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines on a terminal too.")
@click.option("--quiet", is_flag=True, help="Print no answers, only messages; for use with --mqtt.")
@click.option(
    "--mqtt",
    metavar="URL",
    help="Publish the state and events to mqtt[s]://[USER@]HOST[:PORT][/PREFIX].",
)
@click.option(
    "--mqtt-labels",
    is_flag=True,
    help="Take labels and acknowledgements from topics under PREFIX/NAME.",
)
@click.option("--home-assistant", is_flag=True, help="Announce each source to Home Assistant.")
def command(
    sources: tuple[str, ...],
    config: str | None,
    states: tuple[str, ...],
    names: tuple[str, ...],
    as_json: bool,
    quiet: bool,
    mqtt: str | None,
    mqtt_labels: bool,
    home_assistant: bool,
    **options: Any,
) -> None:
    """Classify a live stream and follow its drift.

    SOURCE is a serial device, a pyserial URL, mqtt://HOST/TOPIC, a file, or - for standard input.
    With none, the only USB port is used. A terminal gets a live view, and a pipe or file gets JSON
    Lines. Many sensors, and Modbus meters, go in a file for --config.
    """
    from slayer_edge.messages import say
    from slayer_edge.runtime.listener import Listener
    from slayer_edge.runtime.plan import Settings, plan
    from slayer_edge.sources.ports import describe_ports, only_usb_port

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and take memory
    access = options["access"]
    if config is not None:
        _refuse_beside_config()
        _listen_to_site(lambda: _read_runnable_site(config), as_json, quiet)
        return
    _check_options(sources, access, mqtt, mqtt_labels, home_assistant)
    if mqtt is not None:
        require_extra("mqtt", "paho")
        from slayer_edge.sources.broker import parse_broker

        parse_broker(mqtt, access)  # so that a bad URL is refused before a source is opened
    if not sources:
        sources = (only_usb_port(),)
        for line in describe_ports().splitlines():
            say(line)

    sensors = plan(
        sources,
        names,
        states,
        Settings(**options, mqtt=mqtt, mqtt_labels=mqtt_labels, home_assistant=home_assistant),
    )
    listener = Listener(sensors)
    with listener.stopping_on_signals():
        with_source = len(sources) > 1 or bool(names)
        outputs = _outputs(as_json, quiet, with_source=with_source, with_mqtt=bool(mqtt))
        if mqtt:
            _publish(None, outputs)
        listener.run(outputs)


def _check_options(
    sources: Sequence[str],
    access: Access,
    mqtt: str | None,
    mqtt_labels: bool,
    home_assistant: bool,
) -> None:
    for meter in filter(is_meter, sources):
        raise needs_configuration(meter)
    if access.availability and not (len(sources) == 1 and is_broker(sources[0])):
        raise click.UsageError("--availability is for one source, which must be an MQTT topic.")
    logs_in = access.mqtt_ca or access.mqtt_password_file or access.mqtt_cert or access.mqtt_key
    if mqtt is None and (mqtt_labels or (logs_in and not any(map(is_broker, sources)))):
        raise click.UsageError("The --mqtt-... options need --mqtt URL.")
    if mqtt is None and home_assistant:
        raise click.UsageError("--home-assistant needs --mqtt URL.")


def _refuse_beside_config() -> None:
    for param in given():
        if param.name == "sources":
            raise click.UsageError("With --config, each source goes in the file, as a [[sensor]].")
        if param.name not in ("config", "as_json", "quiet"):
            option, key = param.opts[0], key_of(param)
            raise click.UsageError(f"With --config, {option} goes in the file, as {key} = ...")


def key_of(option: click.Parameter) -> str:
    return option.opts[0].removeprefix("--").replace("-", "_")


def _read_runnable_site(config: str) -> "Site":
    """`serve` reads the same file, and needs none of these extras."""
    from slayer_edge.cli._site import read_site

    site = read_site(config)
    if site.fleets or any(s.settings.mqtt or is_broker(s.source) for s in site.sensors):
        require_extra("mqtt", "paho")
    if any(is_meter(sensor.source) for sensor in site.sensors):
        require_extra("modbus", "pymodbus")
    return site


def _listen_to_site(read: Callable[[], "Site"], as_json: bool, quiet: bool) -> None:
    from slayer_edge.runtime.site import SiteListener

    early: list[int] = []  # a reload that comes while we start must neither end us nor be lost
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda number, _: early.append(number))
    listener = SiteListener(read)
    site = listener.site
    with listener.stopping_on_signals():
        if early:
            listener.reload()
        as_json, quiet = as_json or site.as_json, quiet or site.quiet
        outputs = _outputs(as_json, quiet, with_source=True, with_mqtt=True)
        _publish(site.gateway, outputs)
        listener.run(outputs)


def _publish(gateway: str | None, outputs: list["Output"]) -> None:
    from slayer_edge.runtime.outputs.mqtt import Mqtt

    # First, so that what it says as it closes reaches the others.
    outputs.insert(0, Mqtt(gateway, outputs))


def _outputs(as_json: bool, quiet: bool, *, with_source: bool, with_mqtt: bool) -> list["Output"]:
    from slayer_edge.runtime.outputs.json_lines import JsonLines
    from slayer_edge.runtime.outputs.log import Log, StreamLog
    from slayer_edge.runtime.outputs.writer import TextWriter, Writer

    out, err = None if quiet else sys.stdout, sys.stderr  # either is None after `>&-`
    log: list[Output] = [StreamLog(TextWriter(err, err_writer := Writer(err)))] if err else []
    if not out:
        return log
    # After `2>&1` one writer serves both, or a message could land inside a line.
    shared = bool(err) and os.path.sameopenfile(out.fileno(), err.fileno())
    writer = err_writer if shared else Writer(out)
    if as_json or not out.isatty():
        answers = JsonLines(writer, with_source=with_source, others_wait=with_mqtt)
        return [answers, *log]
    from slayer_edge.runtime.outputs.live_view import LiveView

    view = LiveView(TextWriter(out, writer))
    return [Log(view.print), view, *([] if err and err.isatty() else log)]
