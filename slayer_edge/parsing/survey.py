"""Finds the columns that the first lines of a stream have in common, in each dialect."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeVar

from slayer_edge.parsing.clocks import named_as_clock
from slayer_edge.parsing.grammar import PREFIX_TIME, Field, Key, Kind, Line, parse
from slayer_edge.parsing.shapes import Dialect, count_values, lift, template

T = TypeVar("T")

VALUED = (Kind.NUMBER, Kind.MISSING, Kind.STAMP)
WEAK = 8  # records needed of a form that start-up messages can also have


class Row(NamedTuple):
    at: int  # its place among the first lines
    line: Line
    values: list[str]

    def text(self, field: Field) -> str:
        return template(field.shape, field.slot).format(*self.values)

    def kind(self, key: Key) -> Kind:
        return self.line.fields[key].kind if key in self.line.fields else Kind.EMPTY


@dataclass(eq=False)
class Column:
    key: Key
    name: str  # "" if the stream gives none
    kind: Kind
    shape: str  # the usual one: for a number, that includes its unit
    texts: list[str]  # what the rows of its kind hold; for a number, only the number
    agreeing: int = 0  # rows that have that shape
    alias: str = ""  # the name with its group, as in `gyro x`


@dataclass
class Survey:
    dialect: Dialect
    columns: list[Column]
    rows: list[Row]  # the lines that this reading explains
    records: int
    needed: int  # records that it takes to trust this reading
    header: tuple[str, ...] = ()
    preamble: frozenset[str] = frozenset()  # lines that belong to the header, such as its units
    tag: str = ""
    cells: int = 0  # in a row as it is usually written, with any empty ones at its end
    start: Key | None = None  # where a record takes several lines: a key of the first
    misfit: tuple[str, ...] = ()  # a line that reads as a header, but has another width


def read_rows(lines: Sequence[str], dialect: Dialect) -> list[Row]:
    shapes, values = lift(lines, dialect)
    rows, used = [], 0
    for at, shape in enumerate(shapes):
        count = count_values(shape)
        rows.append(Row(at, parse(shape, dialect.separator), values[used : used + count]))
        used += count
    return rows


def with_numbers(rows: Iterable[Row]) -> list[Row]:
    return [
        row
        for row in rows
        if not row.line.comment and any(f.kind is Kind.NUMBER for f in row.line.fields.values())
    ]


def commonest(items: Iterable[T]) -> T:
    return Counter(items).most_common(1)[0][0]


def column(key: Key, name: str, rows: Sequence[Row]) -> Column:
    """Describe a column by what most rows hold in it."""
    kinds = [row.kind(key) for row in rows]
    told = [kind for kind in kinds if kind not in (Kind.EMPTY, Kind.MISSING)]
    if not told:
        return Column(key, name, Kind.MISSING if Kind.MISSING in kinds else Kind.EMPTY, "", [])
    kind = Kind.NUMBER if told.count(Kind.NUMBER) * 2 >= len(told) else commonest(told)
    held = [(row, row.line.fields[key]) for row in rows if row.kind(key) is kind]
    texts = [row.values[f.slot] if kind is Kind.NUMBER else row.text(f) for row, f in held]
    shape, agreeing = Counter(f.shape for _, f in held).most_common(1)[0]
    return Column(key, name, kind, shape, texts, agreeing)


def survey_pairs(rows: Sequence[Row], dialect: Dialect, wanted: Sequence[str]) -> Survey | None:
    """Read the lines as named values, of which one record may take several lines."""
    numeric = with_numbers(rows)
    if not numeric:
        return None
    counts = Counter(key for row in numeric for key in _number_keys(row))
    most = max(counts.values())
    asked = {simplify(name) for name in wanted}
    keys = {
        key
        for key, count in counts.items()
        if count * 2 > most
        or (count > 1 and count * 2 == most)
        or (key.name and simplify(key.name) in asked)
    }
    forms = Counter(tuple(k for k in _number_keys(row) if k in keys) for row in numeric)
    del forms[()]
    # The usual lines of a record: no two share a key, so cut and merged lines drop out.
    cycle: list[frozenset[Key]] = []
    for form in sorted(forms, key=lambda form: -forms[form] * len(form)):
        if all(other.isdisjoint(form) for other in cycle):
            cycle.append(frozenset(form))
    if over := _over_early(cycle, numeric):
        rest = [row for row in rows if over.isdisjoint(row.line.fields)]
        return survey_pairs(rest, dialect, wanted)
    explained = [row for row in numeric if not all(f.isdisjoint(row.line.fields) for f in cycle)]
    whole = [row for row in explained if any(form <= row.line.fields.keys() for form in cycle)]
    records = min(sum(form <= row.line.fields.keys() for row in whole) for form in cycle)

    labels = [row for row in rows if _only_label(row) and not _number_keys(row)]
    if len(labels) * 2 > records:
        whole = sorted(whole + labels, key=lambda row: row.at)
        cycle.append(frozenset(labels[0].line.fields.keys() - {PREFIX_TIME}))
    ordered = whole[_cycle_start(rows, whole, cycle, wanted) :] + whole
    seen = Counter(key for row in whole for key in row.line.fields)
    kept = [
        key
        for key in dict.fromkeys(key for row in ordered for key in row.line.fields)
        if seen[key] * 2 >= records or key in keys or simplify(key.name) == "label"
    ]
    tidy = [row for row in whole if set(_number_keys(row)).issubset(kept)]
    columns = [
        column(key, key.name, [row for row in tidy if key in row.line.fields] or whole)
        for key in kept
    ]
    _qualify_names(columns)
    doubtful = any(c.kind is Kind.JUNK for c in columns) or any(row.line.prose for row in whole)
    survey = Survey(
        dialect, columns, whole, records, WEAK if doubtful else 2 + (sum(map(len, cycle)) == 1)
    )
    between = [row for row in numeric if whole[0].at <= row.at <= whole[-1].at]
    if len({frozenset(_number_keys(row)) for row in between}) > 1:
        # The odd line out may be part of the record, or a start-up message.
        survey.needed = max(survey.needed, 3)
    if len(cycle) > 1:
        survey.start = next(key for key in ordered[0].line.fields if any(key in f for f in cycle))
        survey.needed = max(survey.needed, 3)
    return survey


def simplify(name: str) -> str:
    """Make `Air Temp` and `air_temp` the same name."""
    return "".join(re.findall(r"[^\W_]", name)).casefold()


def _over_early(cycle: list[frozenset[Key]], rows: Sequence[Row]) -> set[Key]:
    """Return the keys of lines that repeated and then stopped before the latest kind began."""
    places = {form: [row.at for row in rows if form <= row.line.fields.keys()] for form in cycle}
    began = max(places.values(), key=max)[0]
    return {key for form, at in places.items() if at[1:] and at[-1] < began for key in form}


def _number_keys(row: Row) -> list[Key]:
    numeric = (Kind.NUMBER, Kind.MISSING)
    return [key for key, found in row.line.fields.items() if found.kind in numeric]


def _only_label(row: Row) -> bool:
    return [key.name.casefold() for key in row.line.fields if key != PREFIX_TIME] == ["label"]


def _cycle_start(
    rows: Sequence[Row], whole: Sequence[Row], cycle: list[frozenset[Key]], wanted: Sequence[str]
) -> int:
    """Return the index in `whole` of a line that starts a record; a stream begins anywhere."""
    if len(cycle) == 1:
        return 0

    def place(row: Row) -> int:
        return next(i for i, form in enumerate(cycle) if form <= row.line.fields.keys())

    after_gap = [place(row) for before, row in pairwise(whole) if row.at - before.at > 1]
    if (
        after_gap
        and after_gap.count(commonest(after_gap)) * 1.5 * len(cycle) > len(whole)
        and (after_gap.count(commonest(after_gap)) * 4 > len(after_gap) * 3)
    ):
        return next(i for i, row in enumerate(whole) if place(row) == commonest(after_gap))
    for i, row in enumerate(whole if wanted else []):
        if any(simplify(key.name) == simplify(wanted[0]) for key in row.line.fields):
            clock = i > 0 and all(named_as_clock(key.name) for key in whole[i - 1].line.fields)
            return i - clock
    # The line before the first whole one may be the start: if it is whole too, and was only
    # distrusted, or if it was cut and the lines then end with a complete record.
    again = [i for i, row in enumerate(whole) if i and place(row) == place(whole[0])]
    if len(again) > 1 and whole[0].at == 1 and (stump := _number_keys(rows[0])):
        start = again[0] - 1
        distrusted = stump == _number_keys(whole[start])
        if distrusted or place(whole[-1]) == place(whole[start - 1]):
            return start
    return 0


def _qualify_names(columns: Sequence[Column]) -> None:
    """Keep each name as short as it can be and still stand for one column."""
    numbers = [c for c in columns if c.kind is not Kind.TEXT or c.key.name]
    repeats = Counter(c.key[:2] for c in numbers)
    for c in numbers:
        group, name, place = c.key
        suffix = f"_{place + 1}" if repeats[group, name] > 1 and (name or group) else ""
        c.name, c.alias = (name or group) + suffix, f"{group} {name}".strip() + suffix
    names = Counter(c.name for c in numbers)
    for c in numbers:
        if c.name and names[c.name] > 1:
            c.name = c.alias
