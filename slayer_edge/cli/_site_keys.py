"""The keys of a configuration file, and the check of each value by itself."""

import math
import os
import re
from collections.abc import Callable, Collection
from typing import Any

import click

from slayer_edge.cli import listen
from slayer_edge.cli._options import SPAN
from slayer_edge.cli._site_toml import BACKSLASH, Mistake, Table, did_you_mean
from slayer_edge.errors import SlayerError
from slayer_edge.profiles import is_builtin, load_profile
from slayer_edge.sources import modbus_meter as modbus
from slayer_edge.sources.broker import Broker, parse_broker, parse_source
from slayer_edge.sources.opener import is_broker, is_meter
from slayer_edge.spans import LONGEST_SPAN, parse_span

TOP_ONLY = ("json", "quiet", "gateway")
SENSOR_ONLY = ("name", "source", "each")
METER_KEYS = ("registers", "unit", "every", "timeout", "word_order", "byte_order")
NO_PASSWORDS = (
    "Keep passwords out of this file and out of URLs. Put it in a file of its own, named by "
    "mqtt_password_file, or in the variable SLAYER_MQTT_PASSWORD."
)
OPTIONS = {
    listen.key_of(option): option
    for option in listen.command.params
    if isinstance(option, click.Option) and option.name != "config"
}
_SERIAL_SCHEMES = ("socket", "rfc2217", "loop", "hwgrep", "spy", "alt", "cp2110")  # pyserial's

Check = Callable[[Any], Any]


class Keys:
    """Turns the values of a table into what the options of `listen` would give."""

    def __init__(self, folder: str, needs_templates: bool) -> None:
        self._folder = folder
        self._context = click.Context(listen.command)
        self._profiles: set[str] = set()  # those that are known to load
        self._checks: dict[str, Check] = {key: self._option(OPTIONS[key]) for key in OPTIONS} | {
            "name": _text,
            "source": self._source,
            "each": _each,
            "mqtt": _broker,
            "state": self._path,
            "start_from": self._file if needs_templates else self._path,
            "profile": self._profile,
            "gateway": _level,
            "max_devices": _whole(1),
            "ignore": _names,
            "registers": _registers,
            "unit": _whole(0, modbus.LAST_UNIT),
            "every": _seconds(0.01),
            "timeout": _seconds(0.01, 60),
            "word_order": _one_of(modbus.ORDERS),
            "byte_order": _one_of(modbus.ORDERS),
        }

    def check(self, table: Table) -> Table:
        return _check_table(table, self._checks)

    def _option(self, option: click.Option) -> Check:
        kind = option.type

        def check(value: Any) -> Any:
            if option.is_flag:
                return _flag(value)
            if isinstance(kind, click.Path):
                return self._file(value, is_secret="password" in option.opts[0])
            if isinstance(kind, click.Choice):
                value = _one_of(kind.choices)(value)
            elif kind is SPAN or option.metavar == "SECONDS":
                value = _seconds(0)(value)
            elif isinstance(kind, click.IntRange):
                value = _whole(int(kind.min or 0))(value)
            elif kind is click.STRING:
                value = _columns(value) if "column" in option.opts[0] else _text(value)
            try:
                return option.process_value(self._context, value)
            except click.BadParameter as error:
                raise SlayerError(error.message[:1].upper() + error.message[1:]) from None

        return check

    def _path(self, value: Any) -> str:
        if "\\" in _text(value) and os.sep == "/":
            raise SlayerError(BACKSLASH)
        path = os.path.abspath(os.path.join(self._folder, os.path.expanduser(value)))
        return os.path.join(path, "") if value.endswith(("/", os.sep)) else path

    def _file(self, value: Any, is_secret: bool = False) -> str:
        path = self._path(value)
        # `serve` may run as a user who cannot see into the folder of the secrets.
        folder = os.path.dirname(path)
        if os.path.isfile(path) or (os.path.isdir(folder) and not os.access(folder, os.X_OK)):
            return path
        if is_secret:
            raise SlayerError("There is no such file. Name a file that holds the password.")
        raise SlayerError(f"There is no file {path}. A path is relative to the configuration.")

    def _source(self, value: Any) -> str:
        source = _url(value)
        scheme, is_url, _ = source.lower().partition("://")
        if is_broker(source):
            parse_url(parse_source, source)
        elif is_meter(source):
            modbus.parse_bus(source)
        elif is_url and scheme not in _SERIAL_SCHEMES:
            raise SlayerError(
                "A URL begins with mqtt, mqtts, modbus, modbus-rtu, socket or rfc2217."
            )
        is_named = is_url or re.fullmatch(r"-|(\\\\\.\\)?COM\d+", source, re.IGNORECASE)
        return source if is_named else self._path(source)

    def _profile(self, value: Any) -> str:
        is_file = not is_builtin(_text(value)) and os.path.isfile(self._path(value))
        profile = self._path(value) if is_file or value.endswith(".toml") else value
        if profile not in self._profiles:
            load_profile(profile)
            self._profiles.add(profile)
        return profile


def parse_url(parse: Callable[[str], Broker], url: str) -> Broker:
    """With no TLS, whose certificates take long to load."""
    try:
        return parse(re.sub("(?i)^mqtts:", "mqtt:", url))
    except SlayerError as error:
        raise SlayerError(str(error).replace("--mqtt takes", "It takes")) from None


def _check_table(table: Table, checks: dict[str, Check]) -> Table:
    checked = {}
    for key, value in table.items():
        if key not in checks:
            raise Mistake(key, _unknown(key, checks))
        try:
            checked[key] = checks[key](value)
        except Mistake as inner:
            raise Mistake(f"{key}.{inner.key}", inner.problem) from None
        except (SlayerError, OSError) as error:
            raise Mistake(key, str(error)) from None
    return checked


def _unknown(key: str, known: Collection[str]) -> str:
    if re.fullmatch(r"(mqtt.)?(pass(word|wd)?|pwd?)", key, re.IGNORECASE):
        return NO_PASSWORDS
    if re.fullmatch(r"(mqtt.)?user(.?name)?", key, re.IGNORECASE):
        return "The user goes in the URL, as in mqtt://USER@HOST."
    if key.lower() in ("sensor", "sensors"):
        return "Begin each sensor with a line [[sensor]]."
    if key == "no_freeze":
        return "Write freeze = false."
    if key in OPTIONS or key in METER_KEYS:
        return "This is not a key of a register. Move it up, to just below its [[sensor]]."
    if key.replace("-", "_") in known:
        return f"Write {key.replace('-', '_')}, with _ in place of -."
    return "There is no such key." + (did_you_mean(key, known) or " See docs/config.md.")


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise SlayerError("It must be text in quotes.")
    if not value.strip():
        raise SlayerError("It is empty. Fill it in, or leave the key out.")
    if re.search(r"[\x00-\x1f\x7f-\x9f]", value):
        raise SlayerError(f"It holds a control character, such as \\n or \\t. {BACKSLASH}")
    if ":" in value.partition("://")[2].rpartition("@")[0]:
        raise SlayerError(NO_PASSWORDS)
    return value


def _url(value: Any) -> str:
    if re.match(r"[^/@]{2,}:[^/]*@", _text(value)):  # with its scheme left out
        raise SlayerError(NO_PASSWORDS)
    return value.strip()


def _each(value: Any) -> str:
    topic = parse_url(parse_source, url).prefix if is_broker(url := _url(value)) else ""
    if "+" not in topic or "#" in topic:
        raise SlayerError(
            "It takes an MQTT topic with a + where the device's name is, and no #, as in "
            "mqtt://HOST/site/+/tele. For one sensor, write source in place of each."
        )
    return url


def _broker(value: Any) -> str:
    parse_url(parse_broker, url := _url(value))
    return url


def _level(value: Any) -> str:
    if not re.fullmatch(r"[\w.-]{1,100}", _text(value)):
        raise SlayerError("It is one level of a topic: up to 100 letters, digits, _, . and -.")
    return value


def _columns(value: Any) -> str:
    parts = value if isinstance(value, list) else [value]
    if not all(type(part) in (str, int) for part in parts):
        raise SlayerError('It takes names in quotes, such as "power", or positions from 1.')
    return _text(",".join(map(str, parts)))


def _names(value: Any) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list) else [value]))


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise SlayerError("It must be true or false, with no quotes.")
    return value


def _number(value: Any) -> float:
    if type(value) not in (int, float) or not abs(value) < 1e300:
        raise SlayerError("It must be a number, with no quotes.")
    return float(value)


def _whole(least: int, most: int = 2**31) -> Check:
    def check(value: Any) -> int:
        if type(value) is not int or not least <= value <= most:
            limit = f"from {least} to {most}" if most < 2**31 else f"of {least} or more"
            raise SlayerError(f"It must be a whole number {limit}, with no quotes.")
        return value

    return check


def _seconds(least: float, most: float = math.inf) -> Check:
    def check(value: Any) -> float:
        if isinstance(value, str) and (short := re.fullmatch(r"([0-9]{1,9}) ?ms", value)):
            value = int(short[1]) / 1000
        seconds = parse_span(_text(value)) if isinstance(value, str) else value
        if type(seconds) not in (int, float) or not 0 <= seconds <= LONGEST_SPAN:
            raise SlayerError('It must be a span such as "90s" or "2h", or a number of seconds.')
        if not least <= seconds <= most:
            limit = f"at least {least:g}" if seconds < least else f"at most {most:g}"
            raise SlayerError(f"It must be {limit} seconds.")
        return float(seconds)

    return check


def _one_of(choices: Collection[str]) -> Check:
    def check(value: Any) -> str:
        if not (isinstance(value, str) and value.lower() in choices):
            raise SlayerError("It must be one of " + ", ".join(f'"{c}"' for c in choices) + ".")
        return value.lower()

    return check


_REGISTER_KEYS = dict.fromkeys(modbus.TABLES, _whole(0, modbus.LAST_ADDRESS)) | {
    "type": _one_of([*modbus.TYPES, "bool"]),
    "scale": _number,
    "offset": _number,
    "missing": lambda value: value if type(value) is int else _number(value),
    "word_order": _one_of(modbus.ORDERS),
    "byte_order": _one_of(modbus.ORDERS),
}


def _registers(value: Any) -> dict[str, Table]:
    if not (value and isinstance(value, dict)):
        raise SlayerError(f"Give each a line such as {modbus.EXAMPLE}.")
    from slayer_edge.parsing.survey import simplify

    spellings: dict[str, str] = {}
    for name in value:
        if name == "last" or not re.fullmatch(r"[^\W\d_]([\w .()/%°-]{0,62}[\w)%°])?", name):
            raise Mistake(name, "Name it with a letter, and then letters, digits, _ and -.")
        if (twin := spellings.setdefault(simplify(name), name)) != name:
            raise Mistake(name, f"It is too like {twin}. Change a letter or a digit.")
    return _check_table(value, dict.fromkeys(value, _register))


def _register(value: Any) -> Table:
    """The arguments of a Register."""
    keys = _check_table(value, _REGISTER_KEYS) if isinstance(value, dict) else {}
    tables = [table for table in modbus.TABLES if table in keys]
    if len(tables) != 1:
        raise SlayerError(
            f"Give its address as just one of {', '.join(modbus.TABLES)}, as in {modbus.EXAMPLE}."
        )
    table = tables[0]
    if table in modbus.BIT_TABLES:
        if keys.pop("type", "bool") != "bool":
            raise Mistake("type", f"A {table} is one bit. Leave the type out.")
    elif keys.get("type") == "bool":
        raise Mistake("type", 'Only a coil or a discrete is "bool". Use "uint16".')
    if (
        modbus.Register("", table, keys[table], keys.get("type", "uint16")).end - 1
        > modbus.LAST_ADDRESS
    ):
        raise Mistake(table, "A value of that type would run past the last address.")
    if keys.get("scale") == 0:
        raise Mistake("scale", "A scale of 0 would hide the reading. Leave it out for 1.")
    return {"table": table, "address": keys.pop(table), **keys}
