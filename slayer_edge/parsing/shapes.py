"""Lifts the numbers and timestamps out of lines. What is left of a line is its shape.

`T: 21.5 C` has the value `21.5` and the shape `T: # C`, with NUMBER in place of the `#`.
All the grammar works on shapes. An input has few of them, so each is parsed once, and the only
work for each line is this one regular expression.
"""

import functools
import re
from collections.abc import Sequence
from operator import xor
from typing import NamedTuple

NUMBER = "\x01"
STAMP = "\x02"
VALUE = f"[{NUMBER}{STAMP}]"

MONTHS = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_MONTHS = f"(?:{MONTHS})"
_MONTH = f"{_MONTHS}[a-z]*"
_WEEKDAY = r"\(?(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*\)?"
# MicroPython's `time.localtime()` and `RTC.datetime()`, in front of the readings.
_TIME_TUPLE = r"(?<=\()20\d\d, (?:1[0-2]|\d)(?:, [0-5]?\d){5}, \d++(?=\).)"
_SYSLOG_DAY = rf"(?:(?<={_MONTHS} )|(?<={_MONTHS}  ))\d\d? "
# Any three numbers will do, as a clock that is not set prints `2165/165/165` or `0-0-0`.
_DATE = (
    r"(?:\d{1,4}/\d{1,3}/\d{1,4}|\d{1,4}-\d{1,3}-\d{1,4}|\d{4}\.\d\d?\.\d\d?"
    r"|\d\d?\.\d\d?\.(?:(?:19|20)\d\d|\d\d(?= \d\d?:))|\d\d\.[01]\d\.\d\d"
    rf"|\d{{1,4}}[- /]{_MONTH}[- /]\d{{2,4}})"
)
# A number that is part of a name, as in `Sensor 2: 512`. `Sample 2: 512` has a counter instead.
_COUNTED = ("ample", "eading", "acket", "rame", "urement", "ycle", "oop", "tep", "teration", "ime")
_ENDS_NAME = (
    r"""(?=\d++(?:\.\d)?["'\])]?\ ?[:=](?!\d+:))(?:(?<=["'])|(?<=[A-Za-z][\ \[(]))"""
    + "".join(f"(?<!{word} )" for word in _COUNTED)
)
# In the middle of a name it takes a thing that is numbered, as in `Sensor 2 raw: 512`.
_NUMBERED = ("ensor", "hannel", "evice", "robe", "otor", r"\(index")
_IN_NAME = rf"{_ENDS_NAME}|(?=\d\d?[\])]? [A-Za-z(][^:=,\n]{{0,40}}[:=])" + "(?:{})".format(
    "|".join(rf"(?<={word}[ \[])" for word in _NUMBERED)
)


_CHECKSUM = re.compile(r"\$([A-Za-z][^$*\n]*+)(?:\*([0-9A-Fa-f]{2}))?$", re.MULTILINE)
# Scales and meters print the sign in a column of its own. `Temp - 21` has a dash instead.
_PADDED_SIGN = re.compile(
    r"((?:^|[,;\t|:=(]) *+|(?<=[A-Za-z])(?:  ++| ?(?=.   ))|(?=\+))([-+]) ++(?=\.?\d)",
    re.MULTILINE,
)
LOOSE_SIGN = re.compile(r"()([-+]) ++(?=\.?\d)")
_MAC = re.compile(r":(?<=\b[0-9A-F]{2}:)[0-9A-F]{2}(?::[0-9A-F]{2}){4,6}\b", re.IGNORECASE)
_BARE = r"-?[0-9]++(?:\.[0-9]++)?+"
BAD_CHECKSUM = "\x04"  # takes the place of a line's values


class Dialect(NamedTuple):
    separator: str  # between the cells of a table; "" where values carry their names
    decimal: str  # the marks that may start a fraction
    checked: bool = False  # lines that start with `$` end with an NMEA checksum
    lettered: bool = False  # dates start with a word, or there are MAC addresses: slower to lift
    signed: bool = False  # every dash in front of a number is its sign


def lift(lines: Sequence[str], dialect: Dialect) -> tuple[list[str], list[str]]:
    """Return the shape of each line, and all their values in order."""
    text = "\n".join(lines)
    if len(lines) > 8 and dialect.decimal == "." and dialect.separator in (",", ";", "\t"):
        # The commonest input is bare numbers and one label, alike on every line.
        (shape,), _ = lift(lines[:1], dialect)
        end = shape.rpartition(NUMBER)[2] + "\n"
        if (rows := _bare_rows(shape, dialect.separator)) and rows.fullmatch(text + "\n"):
            numbers = f"{text}\n".replace(end, " ").replace(dialect.separator, " ")
            return [shape] * len(lines), numbers.split()
    if len(lines) > 8 and dialect.decimal == "." and text.startswith('{"'):
        # The next commonest is one flat JSON object, with other numbers on every line.
        (shape,), _ = lift(lines[:1], dialect)
        if (objects := _flat_objects(shape)) and len(found := objects.findall(text)) == len(lines):
            return [shape] * len(lines), [value for values in found for value in values]
    if "$" in text:
        text = _CHECKSUM.sub(
            lambda s: BAD_CHECKSUM if dialect.checked and not _adds_up(s) else f"${s[1]}", text
        )
    if dialect.lettered:
        text = _MAC.sub(lambda address: address[0].replace(":", "-"), text)
    if "- " in text or "+ " in text:
        text = (LOOSE_SIGN if dialect.signed else _PADDED_SIGN).sub(r"\1 \2", text)
    parts = _pattern(dialect).split(text)
    stamps, values = parts[1::3], parts[2::3]
    if not any(stamps):
        return NUMBER.join(parts[::3]).split("\n"), values
    parts[1::3] = [STAMP if stamp else NUMBER for stamp in stamps]
    del parts[2::3]
    return "".join(parts).split("\n"), [s or v for s, v in zip(stamps, values, strict=True)]


def base_dialect(text: str) -> Dialect:
    """What can be seen of a dialect without reading the lines."""
    verdicts = [_adds_up(sentence) for sentence in _CHECKSUM.finditer(text) if sentence[2]]
    # Where nearly all checksums fail, they are of another kind.
    checked = bool(verdicts) and (len(verdicts) < 4 or sum(verdicts) * 4 > len(verdicts))
    lettered = re.search(rf"(?:{_MONTH}|{_WEEKDAY})[.,]?  ?\d", text) or _MAC.search(text)
    return Dialect("", ".", checked, bool(lettered))


def _adds_up(sentence: re.Match[str]) -> bool:
    return int(sentence[2] or "-1", 16) == functools.reduce(xor, sentence[1].encode())


def count_values(shape: str) -> int:
    return shape.count(NUMBER) + shape.count(STAMP)


@functools.lru_cache(maxsize=512)
def template(shape: str, slot: int = 0) -> str:
    """Return a format string that puts values back into a shape, starting with value `slot`."""
    first, *rest = re.split(VALUE, shape.replace("{", "{{").replace("}", "}}"))
    return first + "".join(f"{{{i}}}{text}" for i, text in enumerate(rest, slot))


def to_float(value: str) -> float:
    """Convert a lifted number, whose last point or comma is always its decimal mark."""
    try:
        return float(value)
    except ValueError:
        whole, mark, fraction = value.replace(",", ".").rpartition(".")
        return float(re.sub(r"[^-+\d]", "", whole) + mark + fraction)


@functools.lru_cache(maxsize=8)
def _flat_objects(shape: str) -> re.Pattern[str] | None:
    member = rf'"\w++": ?{NUMBER}'
    if not re.fullmatch(rf"\{{{member}(?:, ?{member})++\}}", shape):
        return None
    return re.compile(f"^{f'({_BARE})'.join(map(re.escape, shape.split(NUMBER)))}$", re.MULTILINE)


@functools.lru_cache(maxsize=8)
def _bare_rows(shape: str, separator: str) -> re.Pattern[str] | None:
    row = re.fullmatch(rf"{NUMBER}((?:{separator}{NUMBER})*+)((?:{separator}[\w ]*+)?)", shape)
    if not row:
        return None
    return re.compile(f"(?:{_BARE}(?:{separator}{_BARE}){{{len(row[1]) // 2}}}{row[2]}\n)*+")


@functools.cache
def _pattern(dialect: Dialect) -> re.Pattern[str]:
    separator, decimal = dialect[:2]
    # Where a comma can also separate values, only quotes make it part of one.
    opens, closes = ('(?<=")', '(?=")') if separator == "," else ("", "")
    gaps = "'\u2019\u00a0\u202f" + (" " if separator in (";", "\t") else "")
    exponent = r"(?:[eE][-+]?\d++)?+"
    forms = []
    if "," in decimal:
        forms.append(
            rf"{opens}[-+]?(?:[1-9]\d?\d?(?:[.{gaps}]\d{{3}})++|\d++),\d++{exponent}{closes}"
        )
    if "." in decimal and separator not in ("", " "):
        forms.append(rf"{opens}[-+]?[1-9]\d?\d?(?:[,{gaps}]\d{{3}})++\.\d++{closes}")
    plain = r"(?:\d++(?:\.\d*+)?+|\.\d++)" if "." in decimal else r"\d++"
    forms.append(f"[-+]?{plain}{exponent}")

    comma_decimal = "," in decimal and separator != ","
    fraction = r"[.,]\d++" if comma_decimal else r"\.\d++(?:,\d{3}(?=\]))?|,\d{3}(?=\]| [-A-Z\[])"
    time = (
        rf"(?:\d{{1,3}}:\d{{1,3}}:\d\d?(?:{fraction}|:\d{{3}})?|(?<!:)\d\d?:\d\d(?!\.\d))"
        r"(?: ?[AP]M\b)?(?:Z| ?[-+]\d\d:\d\d|[-+]\d{4}| UTC)?"
    )
    # A spreadsheet saves a time that has a fraction as `02:10.1`.
    minutes = rf"(?<!.)\d\d:\d\d[{decimal}]\d(?=[{separator}])|" * (separator in (",", ";", "\t"))
    stamp = (
        # Most numbers fail this first part at once.
        rf"(?=\d++(?:[:T_]|(?<=\(20\d\d),|(?<=\d{{8}})-|[-/. ](?:\d++[-/.:]|{_MONTH})))"
        rf"(?:{minutes}{_DATE}(?:(?: {_WEEKDAY})?(?:[-T_:/@]|  ?| - ){time}"
        r"|[-T_ ]\d\d[-.]\d\d[-.]\d\d)?"
        rf"|(?:{_SYSLOG_DAY})?{time}"
        rf"|\d{{8}}(?:[-T_]\d{{6}}Z?|[-T_ ]{time})|{_TIME_TUPLE})"
    )
    stamp += dialect.lettered * (
        rf"|(?=[A-W][a-z]{{2}})(?:(?:{_WEEKDAY},? )?{_MONTH}\.?  ?\d\d?,? "
        rf"(?:\d{{4}}(?:(?:,| at| @)? {time})?|{time}(?: [A-Z]{{3,4}})? \d{{4}})"
        rf"|{_WEEKDAY}(?:,(?= \d\d? [A-S]))? {_DATE}(?: {time})?)"
    )
    # Nothing is lifted from `1.2.3`, `0x1F`, `CO2`, `node-1` or `m/s^2`.
    inside = r"[\w.+\-^]" if not comma_decimal else r"[\w.+\-^]|\d,"
    before = "".join(f"(?<!{text})" for text in [*inside.split("|"), "[A-Za-z]/"])
    after = rf"(?![-+.{',' * comma_decimal}]?\d|[xX][0-9A-Fa-f]|-[0-9A-Fa-f]{{2}}-)"
    number = rf"""(?!(?<=[ \[("'])(?:{_IN_NAME}))({"|".join(forms)})"""
    return re.compile(
        rf"(?=[-+.\d{'ADFJMNOSTW' * dialect.lettered}]){before}(?:({stamp})|{number}){after}",
        re.ASCII,
    )
