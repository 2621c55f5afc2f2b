"""What the sampled lines of an input have in common: their rows, columns and usual forms."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeVar

from slayer_edge.parsing.clocks import named_as_clock
from slayer_edge.parsing.grammar import PREFIX_TIME, UNIT, Field, Key, Kind, Line, parse
from slayer_edge.parsing.shapes import Dialect, count_values, lift, template, to_float

T = TypeVar("T")
Sensor = tuple[str, ...]  # what a line holds in the columns that name sensors

VALUED = (Kind.NUMBER, Kind.MISSING, Kind.STAMP)
WEAK = 8  # records needed of a form that start-up messages can also have
# ST and US are how a scale says stable and unstable.
_STATUS = re.compile(r"(?i:ok|err(?:or)?|true|false|(?:in)?valid|good|bad|end)|ST|US|\W*")


class Row(NamedTuple):
    at: int  # its place among the lines in hand
    line: Line
    values: list[str]
    sensor: Sensor = ()

    def text(self, field: Field) -> str:
        if len(field.shape) == 1 and count_values(field.shape):
            return self.values[field.slot]
        return template(field.shape, field.slot).format(*self.values)

    def cell(self, key: Key) -> str:
        return self.text(self.line.fields[key]) if key in self.line.fields else ""

    def kind(self, key: Key) -> Kind:
        return self.line.fields[key].kind if key in self.line.fields else Kind.EMPTY


class Column:
    """A field, described by what most of `rows` hold in it."""

    def __init__(self, key: Key, name: str, rows: Sequence[Row], sensor: Sensor = ()) -> None:
        self.key, self.sensor = key, sensor
        self.name = name  # "" if the input gives none
        self.quantity = name  # the name without its group or sensor
        self.slow = False  # most samples lack it
        self.rows = [row for row in rows if row.kind(key) is not Kind.EMPTY]
        forms = Counter(row.line.fields[key][:2] for row in self.rows)
        kinds: Counter[Kind] = Counter()
        for (kind, _), count in forms.items():
            kinds[kind] += count * (kind is not Kind.MISSING)
        self.kind = max(kinds, key=lambda k: (kinds[k], k is Kind.NUMBER), default=Kind.EMPTY)
        if len(forms) > 2 and self._is_hexadecimal():
            self.kind = Kind.JUNK
        usual = [(shape, n) for (kind, shape), n in forms.most_common() if kind is self.kind]
        # For a number, the shape includes its unit.
        self.shape, self.agreeing = usual[0] if usual and kinds[self.kind] else ("", 0)

    @functools.cached_property
    def texts(self) -> list[str]:
        """What the rows hold; for a column of numbers, only the numbers."""
        if self.kind is not Kind.NUMBER:
            return [row.cell(self.key) for row in self.rows if self.kind is not Kind.MISSING]
        fields = ((row, row.line.fields[self.key]) for row in self.rows)
        return [row.values[found.slot] for row, found in fields if found.kind is Kind.NUMBER]

    @functools.cached_property
    def numbers(self) -> list[float]:
        return list(map(to_float, self.texts)) if self.kind is Kind.NUMBER else []

    @property
    def varies(self) -> bool:
        return len(set(self.texts)) > 1

    def _is_hexadecimal(self) -> bool:
        """With no `0x`, many such numbers look decimal, and `1F` looks like one with a unit."""
        cells = [row.cell(self.key) for row in self.rows]
        digits = [cell for cell in cells if re.fullmatch("[0-9A-F]+|[0-9a-f]+", cell)]
        lettered = {cell for cell in digits if not cell.isdigit()}
        return (
            len(digits) > 0.9 * len(cells) and len(lettered) > 2 and any(map(str.isdigit, digits))
        )


@dataclass
class Survey:
    dialect: Dialect
    lines: Sequence[Row]  # all of them
    columns: list[Column]
    rows: list[Row]  # the lines that this reading explains
    records: int
    needed: int  # records that it takes to trust this reading
    header: tuple[str, ...] = ()
    preamble: frozenset[str] = frozenset()  # lines that belong to the header, such as its units
    titles: frozenset[str] = frozenset()  # lines above the header
    tag: str = ""
    cells: int = 0  # in a row as it is usually written, with any empty ones at its end
    start: Key | None = None  # where a record takes several lines: a key of the first
    misfit: tuple[str, ...] = ()  # the header as it was written, if it has another width


def read_rows(lines: Sequence[str], dialect: Dialect) -> list[Row]:
    shapes, values = lift(lines, dialect)
    rows, used = [], 0
    for at, shape in enumerate(shapes):
        count = count_values(shape)
        rows.append(Row(at, parse(shape, dialect.separator), values[used : used + count]))
        used += count
    return rows


def time_columns(columns: Sequence[Column]) -> list[Column]:
    """The timestamp that changes most, or a date and a time of day, or else a named clock."""
    stamps = [c for c in columns if c.kind is Kind.STAMP and c.key != PREFIX_TIME]
    dates = [c for c in stamps if ":" not in c.texts[0]]
    if len(stamps) == 2 and len(dates) == 1 and stamps[0].sensor == stamps[1].sensor:
        return sorted(stamps, key=lambda c: c not in dates)
    stamps = [c for c in columns if c.key == PREFIX_TIME] + stamps
    named = [c for c in columns if c.kind is Kind.NUMBER and named_as_clock(c.quantity)]
    return sorted(stamps or named, key=lambda c: -len(set(c.texts)))[:1]


def is_status(texts: Sequence[str]) -> bool:
    """Whether a column of words holds a flag or a unit, which is no class."""
    words = set(texts)
    if len(words) == 1:
        return any(_STATUS.fullmatch(word) or UNIT.fullmatch(word) for word in words)
    units = all(map(UNIT.fullmatch, words)) and any(len(word) > 1 for word in words)
    return units or all(map(_STATUS.fullmatch, words))


def commonest(items: Iterable[T]) -> T:
    return Counter(items).most_common(1)[0][0]


def changes(items: Sequence[object]) -> int:
    return sum(a != b for a, b in pairwise(items))


def alternates(texts: Sequence[str]) -> bool:
    """Whether some names come in turn, as ACC and GYR do."""
    period = len(set(texts))
    repeats = sum(a == b for a, b in zip(texts, texts[period:], strict=False))
    return period > 1 and min(repeats + period, changes(texts) + 1) >= 0.9 * len(texts)


@functools.lru_cache(maxsize=512)
def simplify(name: str) -> str:
    """Make `Air Temp` and `air_temp` the same name."""
    return "".join(re.findall(r"[^\W_]", name)).casefold()
