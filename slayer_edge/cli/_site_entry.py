"""Makes a Sensor or a Fleet of one [[sensor]] table, and checks that its keys go together."""

import os
import re
from collections.abc import Callable
from dataclasses import fields

from slayer_edge.cli._site_keys import METER_KEYS, as_keys
from slayer_edge.cli._site_toml import Mistake, Table
from slayer_edge.errors import SlayerError
from slayer_edge.runtime.plan import MAX_DEVICES, Fleet, Sensor, Settings, is_folder
from slayer_edge.sources import availability
from slayer_edge.sources import modbus_meter as modbus
from slayer_edge.sources.broker import Broker, parse_broker, parse_source
from slayer_edge.sources.opener import is_broker, is_meter
from slayer_edge.sources.source import Access

_ACCESS = {field.name for field in fields(Access)}
_SETTINGS = {field.name for field in fields(Settings)}
_SERIAL_SCHEMES = ("socket", "rfc2217", "loop", "hwgrep", "spy", "alt", "cp2110")  # pyserial's


def read_entry(own: Table, top: Table) -> Sensor | Fleet:
    """Both tables have been checked, key by key."""
    if ("source" in own) == ("each" in own):
        raise Mistake(
            "source",
            'Give either source = "/dev/ttyUSB0", or each = "mqtt://HOST/site/+/tele", not both.'
            if "each" in own
            else 'It is missing. Add source = "/dev/ttyUSB0", or each = "mqtt://HOST/site/+/tele".',
        )
    source = own.get("source") or own["each"]
    topic = _topic(source, "each" if "each" in own else "source")
    keys = top | own
    if keys.get("mqtt"):
        parse_url(parse_broker, keys["mqtt"], "mqtt")
    for key, problem in _out_of_place(source, keys).items():
        if own.get(key, False) is not False:
            raise Mistake(key, problem)
        keys.pop(key, None)
    if "mqtt_key" in keys and "mqtt_cert" not in keys:
        raise Mistake("mqtt_key", "It needs mqtt_cert, the certificate whose key it is.")
    if "availability" in keys:
        _check_availability(keys["availability"], topic, is_fleet="each" in own)
    if is_meter(source):
        _choose_registers(keys, own)
        keys["meter"] = _meter(source, keys, own.get("unit"))
        keys.setdefault("baud", modbus.USUAL_BAUD)
    access = Access(**{key: keys[key] for key in keys.keys() & _ACCESS})
    settings = Settings(access, **{key: keys[key] for key in keys.keys() & _SETTINGS})
    if "each" in own:
        limit = keys.get("max_devices", MAX_DEVICES)
        return Fleet(source, _folder(keys.get("state")), settings, keys.get("start_from"), limit)
    state, start_from = keys.get("state"), keys.get("start_from")
    if state and is_folder(state):
        state = os.path.join(state, "")
    return Sensor(source, keys["name"], state, settings=settings, start_from=start_from)


def parse_url(parse: Callable[[str], Broker], url: str, key: str) -> Broker:
    """With no TLS, whose certificates take long to load."""
    try:
        return parse(re.sub("(?i)^mqtts:", "mqtt:", url))
    except SlayerError as error:
        raise Mistake(key, as_keys(str(error))) from None


def _topic(source: str, key: str) -> str:
    """Empty if the source is not on a broker."""
    topic = parse_url(parse_source, source, key).prefix if is_broker(source) else ""
    if key == "each" and ("+" not in topic or "#" in topic):
        raise Mistake(
            key,
            "It takes an MQTT topic with a + where the device's name is, and no #, as in "
            "mqtt://HOST/site/+/tele. For one sensor, write source in place of each.",
        )
    scheme, is_url, _ = source.lower().partition("://")
    if is_url and not (topic or is_meter(source) or scheme in _SERIAL_SCHEMES):
        raise Mistake(
            key, "A URL must begin with mqtt, mqtts, modbus, modbus-rtu, socket or rfc2217."
        )
    return topic


def _out_of_place(source: str, keys: Table) -> dict[str, str]:
    """The keys that do not concern this sensor: mistakes in its own table, but not at the top."""
    urls = [url.lower() for url in (source, keys.get("mqtt", "")) if is_broker(url)]
    found = {}
    if "each" in keys:
        found["name"] = "Each device is named after its topic. Leave the name out."
    else:
        found["max_devices"] = "It is only for a sensor with each."
    if not is_meter(source):
        found |= dict.fromkeys(METER_KEYS, "It is only for a modbus:// or modbus-rtu:// source.")
    if not is_broker(source):
        found["availability"] = "It is only for a source that is an MQTT topic."
    elif "each" not in keys and "+" in keys.get("availability", ""):
        found["availability"] = "It may have a + only for a sensor with each."
    if "mqtt" not in keys:
        problem = 'It needs mqtt = "mqtt://HOST/PREFIX".'
        found |= dict.fromkeys(("home_assistant", "mqtt_labels"), problem)
    if not any(url.startswith("mqtts:") for url in urls):
        problem = "It needs a URL that starts with mqtts://."
        found |= dict.fromkeys(("mqtt_ca", "mqtt_cert", "mqtt_key"), problem)
    if not any(re.match("[a-z]+://[^/]+@", url) for url in urls):
        found["mqtt_password_file"] = "It needs a URL with a user, as in mqtts://USER@HOST."
    return found


def _check_availability(stated: str, topic: str, *, is_fleet: bool) -> None:
    pluses = stated.split("/").count("+")
    if is_fleet and pluses and pluses == stated.count("+") == topic.count("+"):
        stated, topic = stated.replace("+", "x"), topic.replace("+", "x")
    try:
        availability.topics(topic, stated)
    except SlayerError:
        wildcards = "no #, and no + or as many as each has" if is_fleet else "no + or #"
        raise Mistake("availability", f"It takes a topic of its own, with {wildcards}.") from None


def _folder(state: str | None) -> str:
    if state is None or os.path.isfile(state) or state.endswith(".state"):
        raise Mistake(
            "state",
            'With each, it must be a folder, as in state = "pumps/". '
            "A model for every device to begin with goes in start_from.",
        )
    return os.path.join(state, "")


def _meter(source: str, keys: Table, own_unit: int | None) -> modbus.Meter:
    try:
        bus, unit = modbus.parse_bus(source)
    except SlayerError as error:
        raise Mistake("source", str(error)) from None
    if unit is not None and own_unit not in (None, unit):
        raise Mistake("unit", f"The source names unit {unit}. Give it in one place only.")
    orders = {key: keys[key] for key in ("word_order", "byte_order") if key in keys}
    registers = tuple(modbus.Register(name, **orders | r) for name, r in keys["registers"].items())
    timing = {key: keys[key] for key in ("every", "timeout") if key in keys}
    unit = keys.get("unit", 1) if unit is None else unit
    if bus.is_rtu and unit == 0:
        raise Mistake("unit", "On an RTU bus, 0 is a broadcast, which none answers. Most have 1.")
    return modbus.Meter(registers, unit, **timing)


def _choose_registers(keys: Table, own: Table) -> None:
    """Set `columns`, or the reader would take a register such as `time` or `id` for no reading."""
    if not (registers := keys.get("registers")):
        raise Mistake("registers", f"A meter needs at least one, such as {modbus.EXAMPLE}.")
    for key in keys.keys() & {"columns", "label_column"}:
        asked = keys[key] if key == "columns" else [keys[key]]
        if lacking := [name for name in asked if name not in registers]:
            if key in own:
                problem = f"No register is called {lacking[0]}. They are {', '.join(registers)}."
                raise Mistake(key, problem)
            del keys[key]  # it was meant for the other sensors
    label = keys.get("label_column")
    columns = keys.setdefault("columns", tuple(name for name in registers if name != label))
    for name in columns:
        if name.lower() in ("label", "labels", "class") and not label:
            problem = f'That name is for labels. Choose another, or set label_column = "{name}".'
            raise Mistake(f"registers.{name}", problem)
    keys["registers"] = {name: registers[name] for name in registers if name in (*columns, label)}
