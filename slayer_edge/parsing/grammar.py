"""The grammar of a line, applied to its shape.

line    = [time] [log level] (command | cells | pairs)
cells   = cell {separator cell}             known by position
pairs   = {[group] [name [: or =]] value}   known by name; JSON is one spelling of this
value   = number [unit] | timestamp | text
"""

import csv
import enum
import functools
import re
from collections import Counter
from typing import NamedTuple

from slayer_edge.parsing.lines import DAMAGED, TOO_LONG
from slayer_edge.parsing.shapes import NUMBER, STAMP, VALUE, count_values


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


class Line(NamedTuple):
    fields: dict[Key, Field]
    tag: str = ""  # what stands in front of a row of cells: a logger's name, a bracket
    command: Field | None = None
    comment: bool = False
    prose: bool = False  # has words that no `:` or `=` marks as names
    fault: str = ""


PREFIX_TIME = Key("", "time", -1)
_MOST_VALUES = 1024

UNIT = re.compile(
    r"(?:[°º*]|[dD]eg(?:rees?)? ?)[CFK]?|Celsius|Fahrenheit|%(?:RH|rH)?|RH|[hkM]?Pa|m?bar|psi|mmHg"
    r"|[mkuµμ][VAWTgms]|[ck]m|[kM]?Hz|[kKM]?(?:Ohms?|ohms?|Ω)|pp[mb]|l(?:ux|x)|dB[mA]?|dps|[rb]pm"
    r"|rad|k?Wh|mAh|sec|[\wµμ°]{1,3}/[\w²³^]{1,4}|(?P<letter>[CFKVAWNTGgms])"
)
_MISSING = re.compile(r"[-+]?(?:nan|inf|infinity|ovf)|null|none|n/?a|#[\w/]+[!?]?|-+", re.I)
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
            return Line({}, fault="it is a message from the system")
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
    if separator:
        return _cells(body, separator, Line(fields, tag), slot)._replace(comment=comment)
    body = _ARRAY_EDGE.sub(r"\1", body)
    if teleplot := _TELEPLOT.match(body):
        fields[PREFIX_TIME] = Field(Kind.STAMP, NUMBER, slot)
        body, slot = teleplot[1] + body[teleplot.end() :], slot + 1
    return _Pairs(fields, tag, slot).read(body)._replace(comment=comment)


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
        line = line._replace(tag=line.tag + body[0])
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
        line.fields[Key("", "", place)] = _field(cell, slot)
        slot += count_values(cell)
    return line


class _Pairs:
    """Gives each value the name in front of it. Values with none carry on under the last name."""

    def __init__(self, fields: dict[Key, Field], tag: str, slot: int) -> None:
        self._fields, self._slot = fields, slot
        self._groups = [tag]  # one for each open bracket
        self._places: Counter[tuple[str, str]] = Counter()
        self._words: list[str] = []
        self._name = ""
        self._awaited = self._prose = False  # awaited: a name has its `:` and no value yet

    def read(self, body: str) -> Line:
        tokens = [(token.lastgroup, token[0]) for token in _TOKEN.finditer(body)]
        tokens += [("gap", "")] * 2
        at = 0
        while at < len(tokens) - 1:
            (kind, text), following = tokens[at], tokens[at + 1]
            at += 1
            if kind == "value":
                if following[0] == "word" and self._is_unit(following[1], tokens[at + 1]):
                    text, at = f"{text} {following[1]}", at + 1
                self._value(text)
            elif kind == "quoted" and following[0] != "assign":
                self._value(_unquote(text))
            elif kind == "word" and following[0] != "assign" and self._replaces_number(text):
                self._value(text)
            elif kind in ("word", "quoted"):
                self._words.append(_unquote(text) if kind == "quoted" else text)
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
        return Line(self._fields, prose=self._prose)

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
        name = self._groups[-1], self._name
        self._fields[Key(*name, self._places[name])] = _field(shape, self._slot)
        self._places[name] += 1
        self._slot += count_values(shape)
        self._awaited = False


def _is_label(name: str) -> bool:
    return name.casefold() == "label"


def _unquote(text: str) -> str:
    def unescape(run: re.Match[str]) -> str:
        return bytes.fromhex(run[0].replace("\\u", "")).decode("utf-16-be", "replace")

    text = re.sub(r"(?:\\u(?!00[0189]|007[fF])[0-9a-fA-F]{4})+", unescape, text[1:-1])
    return re.sub(r"""\\(["'\\/])""", r"\1", text)
