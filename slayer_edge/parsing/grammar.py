"""The grammar of a line, applied to its shape.

line    = [time] [log level] (command | cells | [sensor] pairs)
cells   = cell {separator cell}             known by position
pairs   = {[group] [name [: or =]] value}   known by name; or JSON
value   = number [unit] | timestamp | text
"""

import csv
import enum
import functools
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

from slayer_edge.parsing.lines import COLOUR, DAMAGED, TOO_LONG
from slayer_edge.parsing.shapes import BAD_CHECKSUM, NUMBER, STAMP, VALUE, count_values


class Kind(enum.Enum):
    NUMBER = enum.auto()
    MISSING = enum.auto()  # what is printed in place of a number, such as `nan`
    STAMP = enum.auto()
    JUNK = enum.auto()  # starts like a number and is not one
    TEXT = enum.auto()
    EMPTY = enum.auto()


class Key(NamedTuple):
    """What makes a field the same one from line to line."""

    group: str
    name: str
    place: int  # among the fields of this group and name


class Field(NamedTuple):
    kind: Kind
    shape: str
    slot: int  # the index of its first value among the line's values


@dataclass(eq=False)
class Line:
    fields: dict[Key, Field]
    tag: str = ""  # what stands in front of a row of cells: a logger's name, a bracket
    command: Field | None = None
    comment: bool = False
    prose: bool = False  # has words that no `:` or `=` marks as names
    sentence: bool = False  # has many of them, or warns of something
    fault: str = ""

    @functools.cached_property
    def numbers(self) -> list[Key]:
        """The fields that hold a number, or say that they have none."""
        return [key for key, found in self.fields.items() if found.kind in NUMERIC]

    @functools.cached_property
    def has_number(self) -> bool:
        return not self.comment and any(f.kind is Kind.NUMBER for f in self.fields.values())


NUMERIC = (Kind.NUMBER, Kind.MISSING)
PREFIX_TIME = Key("", "time", -1)
PREFIX_SENSOR = Key("", "sensor", -1)
SYSTEM_MESSAGE = "it is a message from the system"
_MOST_VALUES = 1024

UNIT = re.compile(
    r"(?:[°º*]|[dD]eg(?:rees?)? ?)[CFK]?|Celsius|Fahrenheit|%(?:RH|rH)?|RH|[hkM]?Pa|m?bar|psi|mmHg"
    r"|[mkuµμ][VAWTgms]|[ck]m|[kM]?Hz|[kKM]?(?:Ohms?|ohms?|Ω)|pp[mb]|l(?:ux|x)|dB[mA]?|dps|[rb]pm"
    r"|rad|k?Wh|mAh|sec|[\wµμ°]{1,3}/[\w²³^]{1,4}|(?P<letter>[CFKVAWNTGgms])"
)
_MISSING = re.compile(r"[-+]?(?:nan|inf|infinity|ovf)|null|none|n/?a|#[\w/]+[!?]?|-+|\?", re.I)
_JUNK = re.compile(rf"[-+.]?[\d{NUMBER}]")
_NUMBER = re.compile(
    rf"""(?:[$<>\#@~]|/\*)?{NUMBER}\s?
        (?:(?!\S*\d\d)[^\s\d,;|:=()\[\]{NUMBER}{STAMP}+-][^\s,;|:={NUMBER}{STAMP}]*)?  # its unit
        [,;]?""",
    re.VERBOSE,
)
_PREFIX = re.compile(
    rf"""\s*(?:
        (?P<stamp>{STAMP})(?:\ ?(?:->|>>?|:|-(?=\ ))\ *|(?P<bare>\ +)(?![\ ,;|]))
      | \[\ *(?P<bracketed>{VALUE})\ ?m?s?\ *\](?!$|\s*(?:,|\[\ *{NUMBER})):?\ *
      | (?P<item>{NUMBER})\)\ +
      | (?P<esp>[IDVWE])\ \((?P<uptime>{VALUE})\)\ (?P<esp_tag>[^:]+):\ *
      | (?:\[[IDVWE]\]|<(?:inf|dbg)>|\[?(?:INFO|DEBUG)\b\]?)
        (?:\[[\w./]+:{NUMBER}\])?[-:\ ]*(?:(?P<tag>[\w.()]+):(?:\ +|(?<=root:))(?={NUMBER}[,;\t]))?
    )""",
    re.VERBOSE,
)
# How logs say whose reading follows: MQTT as Zigbee2MQTT, Tasmota and `mosquitto_sub -v` show it,
# ESPHome, and InfluxDB's line protocol. Each has the sensor, and then what it reports.
_SENSORS = [
    re.compile(pattern)
    for pattern in (
        r"(?:[^{']{0,80} )?topic '(.{1,1000}?)', payload '(.*)'$",
        r"(?:[A-Z]{3}: )?([^\s/:=,;{]++/[^:=,;{]{1,200}?)(?: =)? (\{.*\})(?: \(retained\))?$",
        r"(?:[A-Z]{3}: )?([^\s/:=,;{]++/[^\s:=,;{]++)(?: =)? ([^\s:=]++)$",
        r"[^']{0,80}'([^']++)'(?:: Sending state| >>) (\S++)",
        r"(\w[^\s,=]*+(?:,(?!label=|class=)[^\s,=]++=[^\s,=]++)++) ([^\s=]++=.*)",
    )
]
_JSON = re.compile(r'\[?\{\s*+".*[}\]]')
_JSON_NUMBER = re.compile(rf'("(?:[^"\\]|\\.)*+"?)|{VALUE}')
_WARNING = re.compile(r"\b(?:warn(?:ing)?|alarm|alert|caution|error|fail(?:ed|ure)|too)\b|!", re.I)
# What ESP-IDF itself logs while it starts.
_SYSTEM_TAG = re.compile(
    r"boot.*|cpu_start|heap_init|esp_\w+|spi_flash|app_init|efuse_init|main_task|gpio|wifi.*|phy.*"
)
# Not `#12`, a column called `#`, or a spreadsheet's `#DIV/0!`.
_COMMENT = re.compile(rf'"?(?:#(?![{NUMBER},;\t]|"[,;\t]"|[A-Z/0]+[!?]|N/A)|//|```|sep=)')
_WRAPPED = re.compile(r"""b'(.*?)(?:\\r)?(?:\\n)?'|"([^"]*[,;\t][^"]*)\"""")
_BRACKETED = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]|<([^<>]*)>|\{([^{}]*)\}")
# The brackets of a JSON document that is spread over lines.
_ARRAY_EDGE = re.compile(r"^(?:\[(?=\{.*\},$))?(\{.*\},?)\]?$|^[\[\]{},\s]+$")
_TELEPLOT = re.compile(rf"(>[^:]+:){NUMBER}:(?={NUMBER})")
_TOKEN = re.compile(
    rf"""(?P<quoted>"(?:[^"\\]|\\.)*"|(?<!\w)'[^']*')
      | (?P<value>{VALUE}(?:[^\s,;|:=(){{}}\[\]<>"'{NUMBER}{STAMP}]*+(?![:=]))?)
      | (?P<assign>:|=>?|->)
      | (?P<word>[^\s,;|:=(){{}}\[\]<>"{NUMBER}{STAMP}]+
                 (?:\ ?[(\[][^,:=()\[\]{NUMBER}{STAMP}]*[)\]](?=\ *[:=\[]|(?<=\d.)))?)
      | (?P<open>[({{\[]) | (?P<close>[)}}\]]) | (?P<gap>[,;|\t"])""",
    re.VERBOSE,
)


def fault(text: str) -> str:
    """Say what rules out a line, or its shape, under any layout."""
    if text.endswith(TOO_LONG):
        return "it is longer than the profile's line_bytes"
    if BAD_CHECKSUM in text:
        return "its checksum is wrong or missing"
    if DAMAGED in text:
        return "it has bytes that are not text"
    if len(re.findall(rf"{VALUE}|[\d.]+", text)) > _MOST_VALUES:
        return f"it has more than {_MOST_VALUES} numbers"
    return ""


@functools.lru_cache(maxsize=512)
def parse(shape: str, separator: str) -> Line:
    """Find the fields of a line: cells if there is a separator, and otherwise pairs."""
    if why := fault(shape):
        return Line({}, fault=why)
    fields: dict[Key, Field] = {}
    start, tag = 0, ""
    while prefix := _PREFIX.match(shape, start):
        if prefix["bare"] and separator == " " and "!" not in shape:
            break  # the first cell
        if prefix["esp"] and (prefix["esp"] in "WE" or _SYSTEM_TAG.fullmatch(prefix["esp_tag"])):
            return Line({}, fault=SYSTEM_MESSAGE)
        if time := prefix["stamp"] or prefix["bracketed"] or prefix["item"] or prefix["uptime"]:
            fields.setdefault(PREFIX_TIME, Field(Kind.STAMP, time, count_values(shape[:start])))
        start, tag = prefix.end(), prefix["esp_tag"] or prefix["tag"] or tag
    body, slot = shape[start:].strip(" "), count_values(shape[:start])
    if wrapped := _WRAPPED.fullmatch(body):
        body = wrapped[1] or (body if body == f'"{NUMBER}"' else wrapped[2]) or ""
    if body.lstrip('"').startswith("!"):
        return Line({}, command=Field(Kind.TEXT, body, slot))
    comment = bool(_COMMENT.match(body))
    body = body.lstrip("#/ ") if comment else body
    if named := next(filter(None, (pattern.match(body) for pattern in _SENSORS)), None):
        if separator:
            return Line({}, fault="it is not a row of the table")
        before_sensor, before_body = (count_values(body[: named.start(i)]) for i in (1, 2))
        fields[PREFIX_SENSOR] = Field(Kind.TEXT, named[1], slot + before_sensor)
        body, slot, tag = named[2], slot + before_body, ""
    if separator:
        line = _cells(body, separator, Line(fields, tag), slot)
    else:
        body = _ARRAY_EDGE.sub(r"\1", body)
        if teleplot := _TELEPLOT.match(body):
            fields[PREFIX_TIME] = Field(Kind.STAMP, NUMBER, slot)
            body, slot = teleplot[1] + body[teleplot.end() :], slot + 1
        line = _Pairs(fields, tag, slot).read(body)
    line.comment = comment
    return line


def _field(shape: str, slot: int) -> Field:
    shape = shape.strip()
    if _NUMBER.fullmatch(shape):
        return Field(Kind.NUMBER, shape, slot)
    if not shape:
        return Field(Kind.EMPTY, shape, slot)
    if STAMP in shape:
        return Field(Kind.STAMP, shape, slot)
    if _MISSING.fullmatch(shape):
        return Field(Kind.MISSING, shape, slot)
    return Field(Kind.JUNK if _JUNK.match(shape.lstrip("(")) else Kind.TEXT, shape, slot)


def _cells(body: str, separator: str, line: Line, slot: int) -> Line:
    if bracketed := _BRACKETED.fullmatch(body.rstrip(",;")):
        line.tag += body[0]
        body = bracketed[bracketed.lastindex or 0]
    if separator == " ":
        body = " ".join(body.split())
    if body.count('"') % 2 and re.search(rf'(?:^|[{separator}]) *"', body):
        return Line({}, fault="a quote is not closed")
    for place, cell in enumerate(
        next(csv.reader([body], delimiter=separator, skipinitialspace=True))
    ):
        if len(cell) > 1 and cell[0] == cell[-1] == "'":
            cell = cell[1:-1]
        found = _field(cell, slot)
        # Weather stations write M for a missing value. Among pairs it may be a name.
        line.fields[Key("", "", place)] = (
            found._replace(kind=Kind.MISSING) if cell == "M" else found
        )
        slot += count_values(cell)
    return line


class _Pairs:
    """Gives each value the name in front of it. Values with none carry on under the last name."""

    def __init__(self, fields: dict[Key, Field], tag: str, slot: int) -> None:
        self._fields, self._slot = fields, slot
        self._groups = [tag]  # one for each open bracket
        self._places: Counter[tuple[str, str]] = Counter()
        self._words: list[str] = []
        self._name = self._owner = ""
        self._awaited = self._prose = False  # awaited: a name has its `:` and no value yet

    def read(self, body: str) -> Line:
        if re.search(r'\}[^,{}:=]*+\{ *+"', body):
            return Line({}, fault="two lines ran together")
        last_slot = self._slot + count_values(body)
        body, document = _split_json(body)
        tokens = list(_tokens(body))
        tokens += [("json", "")] * (document is not None) + [("gap", "")] * 2
        at = 0
        while at < len(tokens) - 1:
            (kind, text), following = tokens[at], tokens[at + 1]
            at += 1
            if kind == "value":
                if following[0] == "word" and self._is_unit(following[1], tokens[at + 1]):
                    text, at = f"{text} {following[1]}", at + 1
                self._value(text)
            elif kind == "quoted" and following[0] != "assign":
                self._value(text[1:-1])
            elif kind == "word" and following[0] != "assign" and self._replaces_number(text):
                self._value(text)
            elif kind in ("word", "quoted"):
                self._words.append(self._as_name(text[1:-1]) if kind == "quoted" else text)
            elif kind == "json":
                self._open()
                self._walk(document, self._groups.pop(), "")
            elif kind == "assign":
                self._assign()
            elif kind == "open":
                self._open()
            elif kind == "close":
                if len(self._groups) == 1:
                    return Line({}, fault="its start is missing")
                self._close()
            elif self._places or self._awaited or not text:
                self._end_text(text)
        if len(self._groups) > 1:
            return Line({}, fault="its end is missing")
        if self._slot != last_slot:
            return Line({}, fault="some of its numbers have no place")
        words = sum(kind == "word" for kind, _ in tokens)
        wordy = self._prose and words > 2 * len(self._places) + 1
        warns = words > 2 and bool(_WARNING.search(body))
        return Line(self._fields, prose=self._prose, sentence=wordy or warns)

    def _walk(self, value: Any, group: str, name: str) -> None:
        if isinstance(value, tuple):  # an object's members
            for key, member in value:
                self._walk(member, f"{group} {name}".strip(), self._as_name(_printable(key)))
        elif isinstance(value, list):
            for member in value:
                self._walk(member, group, name)
        else:
            self._put(group, name, _printable(value) if isinstance(value, str) else str(value))

    def _as_name(self, quoted: str) -> str:
        self._slot += count_values(quoted)
        return re.sub(VALUE, "#", quoted)

    def _is_unit(self, word: str, following: tuple[str | None, str]) -> bool:
        unit = UNIT.fullmatch(word)
        if not unit or following[0] == "assign":
            return False
        # In `A 1 B 2 C 3` the letters are names; in `21 C 3 V` they are units.
        numbered = following[0] == "value" or following[1].isdigit()
        return not (unit["letter"] and numbered and self._name)

    def _replaces_number(self, word: str) -> bool:
        if self._words:
            return False
        return bool(_JUNK.match(word) or (_MISSING.fullmatch(word) and word.strip("-")))

    def _value(self, shape: str) -> None:
        if self._words and self._awaited and len(self._words) == 1 and _is_label(self._name):
            shape, self._words = f"{self._words[0]} {shape}", []  # label: speed 2
        elif self._words:
            self._prose = True
            self._assign()
        self._add(shape)

    def _assign(self) -> None:
        if not self._words:
            self._name = self._name if self._awaited else ""  # Sample 7: 1, 2, 3
            return
        if self._awaited and len(self._words) > 1:
            self._add(self._words.pop(0))  # state: idle temp: 21
        elif self._awaited and _is_label(self._name):
            self._add("")
        elif self._awaited:
            self._groups[-1] = self._name  # gyro: x=1
        *lead, last = self._words
        self._name, self._words, self._awaited = " ".join(self._words), [], True
        if lead and last in ("x", "X"):
            self._groups[-1], self._name = " ".join(lead), last  # Gyro X: 1, Y: 2
        elif lead and not self._places:
            self._owner = " ".join(lead)  # Inside temp: 21 hum: 40

    def _open(self) -> None:
        if self._words:
            self._assign()
        self._groups.append(self._name if self._awaited else self._groups[-1])
        if self._awaited:
            self._name, self._awaited = "", False

    def _close(self) -> None:
        if self._words and not self._awaited and not self._places:
            self._groups[-2], self._words = " ".join(self._words), []  # [gyro] x=1
        self._end_text(",")
        self._groups.pop()
        self._name = ""

    def _end_text(self, gap: str) -> None:
        if self._words and not self._awaited:
            self._name = ""
        if self._words or (self._awaited and gap != "\t"):
            text, self._words = " ".join(self._words), []
            self._add(text)

    def _add(self, shape: str) -> None:
        owned = self._name and not self._name.startswith(self._owner)
        self._put(self._groups[-1] or (self._owner if owned else ""), self._name, shape)

    def _put(self, group: str, name: str, shape: str) -> None:
        self._fields[Key(group, name, self._places[group, name])] = _field(shape, self._slot)
        self._places[group, name] += 1
        self._slot += count_values(shape)
        self._awaited = False


def _tokens(body: str) -> Iterator[tuple[str | None, str]]:
    kind = None
    for token in _TOKEN.finditer(body):
        # As in `Received 'T=21,H=40' with RSSI -70`.
        holds_values = token["quoted"] and re.search(rf"[=:,] ?{NUMBER}", token[0])
        if holds_values and kind == "word":
            yield from [("open", "("), *_tokens(token[0][1:-1]), ("close", ")")]
        else:
            yield token.lastgroup, token[0]
        kind = token.lastgroup


def _is_label(name: str) -> bool:
    return name.casefold() == "label"


def _split_json(body: str) -> tuple[str, Any]:
    """Return what stands before a JSON document that ends the line, and the document."""
    found = _JSON.match(body, max(body.find("{") - body.startswith("[{"), 0))
    # These escapes would pass for lifted values.
    if not found or body[found.end() :].strip(" ,") or re.search(r"\\u000[12]", body):
        return body, None
    quoted = _JSON_NUMBER.sub(lambda token: token[1] or f'"{token[0]}"', found[0])
    try:
        document = json.loads(quoted, strict=False, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return body, None  # as `{"t": nan}` is; it may still be pairs
    return (body, None) if _is_too_deep(quoted) else (body[: found.start()], document)


def _is_too_deep(text: str) -> bool:
    return max(accumulate((c in "[{") - (c in "]}") for c in text)) > 32


def _printable(text: str) -> str:
    return re.sub(r"[\0\3-\x1f\x7f-\x9f\ud800-\udfff]", " ", COLOUR.sub("", text))
