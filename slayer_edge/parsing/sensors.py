"""Finds the columns that say whose reading a line holds, and gives each sensor its own columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, compress, pairwise, repeat
from typing import NamedTuple

from slayer_edge.parsing.clocks import median, named_as_clock, seconds, words
from slayer_edge.parsing.grammar import PREFIX_SENSOR, PREFIX_TIME, Key, Kind
from slayer_edge.parsing.pairs import name_columns
from slayer_edge.parsing.survey import (
    WEAK,
    Column,
    Row,
    Sensor,
    Survey,
    alternates,
    changes,
    commonest,
    is_status,
    simplify,
    time_columns,
)

_THING = r"(?:sensor|device|dev|node|station|entity|probe|module|meter|mote|tag|channel|sender)"
_ID = re.compile(
    rf"(?:{_THING} ?)?(?:id|uid|uuid|eui|mac|addr|address|serial(?: no| number)?)"
    rf"|{_THING} ?(?:name|no|nr|num|number)|device|node|station|entity|topic"
)
# As text these name a sensor. As numbers they may be readings, as in `sensor = 512`.
_PERHAPS_ID = re.compile(
    rf"{_THING}|ch|name|friendly name|model|host|location|room|source|series|field|measurement"
    r"|metric|variable|parameter"
)
_VALUE = re.compile(r"value|val|v|state|reading|payload|data|")
_BOOKKEEPING = re.compile(
    r"status(?: code| word| byte)?|flags?|crc ?\d*|check ?sum|(?:fw |firmware )?version|table"
    r"|.* id"
)
_MOST_NUMBERED = 64  # sensors; an `id` with more values counts lines
_PASSER_BY = 10  # reports


class Tags(NamedTuple):
    """How a line says which sensor it is from."""

    keys: tuple[Key, ...] = ()
    headings: frozenset[str] = frozenset()
    carried: bool = False  # the sensor is named on a line of its own, above its readings

    def __bool__(self) -> bool:
        return bool(self.keys or self.headings)

    def sensor(self, row: Row, previous: Sensor) -> Sensor:
        if self.headings and _heading(row) in self.headings:
            return (_heading(row),)
        if row.line.comment or row.line.fields.keys().isdisjoint(self.keys):
            return previous if self.carried and not row.line.fault else ()
        cells = tuple(row.cell(key).removesuffix(".0") for key in self.keys)
        if self.carried and previous:
            return tuple(new or old for new, old in zip(cells, previous, strict=True))
        return cells

    def mark(self, rows: Iterable[Row], sensor: Sensor = ()) -> Iterator[Row]:
        for row in rows:
            sensor = self.sensor(row, sensor)
            yield row._replace(sensor=sensor)


def is_bookkeeping(name: str) -> bool:
    """Whether a number of this name is about the message, and is no reading."""
    return bool(_ID.fullmatch(words(name)) or _BOOKKEEPING.fullmatch(words(name)))


def is_vague(name: str) -> bool:
    """Whether a name, such as `state` or `value`, says nothing of what is measured."""
    return bool(_VALUE.fullmatch(words(name)))


def find_tags(survey: Survey, label: Column | None, asked: Sequence[Column]) -> Tags:
    """Go by a column's name or, failing that, by how its values take turns.

    `asked` are the columns that were asked for as channels, by their own name or place.
    """
    numeric = [row for row in survey.lines if row.line.has_number]
    if sum(PREFIX_SENSOR in row.line.fields for row in numeric) * 10 >= len(numeric):
        return Tags((PREFIX_SENSOR,))
    columns = [c for c in survey.columns if c is not label and c.name != "_"]
    if survey.dialect.separator:
        columns = [c for c in columns if len(c.rows) * 2 > len(survey.rows) or c.numbers]
    else:  # some kinds of sensor have an ID that others lack
        keys = dict.fromkeys(key for row in survey.lines for key in row.line.fields)
        known = {c.key for c in survey.columns}
        rare = [
            Column(k, k.name, survey.lines)
            for k in keys
            if k not in known and _ID.fullmatch(words(k.name))
        ]
        columns += [c for c in rare if len(c.rows) * 10 >= len(numeric) and len(c.rows) > 1]
    columns = [c for c in columns if c.texts and not named_as_clock(c.quantity)]
    readings = [c for c in columns if c.numbers and not _may_be_id(c)]
    if not readings:
        return Tags()
    tags = [c for c in columns if c not in asked and _names_sensors(c, survey, columns, readings)]
    if asked and not any(_VALUE.fullmatch(_name(c)) for c in asked if c.name):
        # Sensors that follow one another can be read as one.
        runs = [c for c in tags if 0 < changes(c.texts) * 8 < len(c.texts)]
        tags = [c for c in tags if c not in runs or _overlap_in_time(c, survey)]
    if label and len(readings) > 1:
        # In a labelled data set each row is a sample, whichever device or person it came from.
        shuffled = changes(label.texts) * 3 > len(label.texts)
        tags = [c for c in tags if changes(c.texts) * 3 > len(c.texts) and not shuffled]
    if not tags:
        return Tags() if survey.dialect.separator else _find_headings(survey, readings[0])
    beside = any(r.key in row.line.fields for c in tags for row in c.rows[:8] for r in readings)
    return Tags(tuple(c.key for c in tags), carried=not beside)


def _name(c: Column) -> str:
    return words(c.key.name if c.key.name and not c.key.place else c.quantity)


def _may_be_id(c: Column) -> bool:
    return bool(_ID.fullmatch(_name(c)) or _PERHAPS_ID.fullmatch(_name(c)))


def _heading(row: Row) -> str:
    if row.line.has_number:
        return ""
    fields = [(key, found) for key, found in row.line.fields.items() if key != PREFIX_TIME]
    return " ".join(f"{key.name} {row.text(found)}" for key, found in fields).strip("-=* ")


def _find_headings(survey: Survey, first: Column) -> Tags:
    """Find lines such as `Inside` and `Outside`, which take turns above the same names."""
    above = [_heading(survey.lines[row.at - 1]) for row in first.rows if row.at]
    if len(set(above)) < 2 or above.count("") * 10 > len(above):
        return Tags()
    survey.needed = max(survey.needed, WEAK)
    usual = [text for text in above if text and above.count(text) > 1]
    found = len(usual) * 1.2 >= len(above) and alternates(usual)
    return Tags(headings=frozenset(usual), carried=True) if found else Tags()


def _names_sensors(
    c: Column, survey: Survey, columns: list[Column], readings: list[Column]
) -> bool:
    count, distinct, numeric = len(c.texts), len(set(c.texts)), c.kind is Kind.NUMBER
    if c.kind is Kind.STAMP or (survey.dialect.separator and count * 2 <= len(survey.rows)):
        return False
    if numeric and "." in c.texts[0] and not _ID.fullmatch(_name(c)):
        return False
    if numeric and (distinct > _MOST_NUMBERED or any(n % 1 or n < 0 for n in c.numbers)):
        return False
    if distinct > 1 and distinct * 2 > count:  # so far, hardly a value has come twice
        if _may_be_id(c) and (not numeric or max(c.numbers) < 16 or _ID.fullmatch(_name(c))):
            counts = {b - a for a, b in pairwise(c.numbers)} == {1}
            survey.needed = max(survey.needed, WEAK if counts else min(2 * distinct, 64))
        return False
    others = [r for r in readings if r is not c]
    # The input is plainly about sensors if it has an ID, or a single column called `value`.
    listed = len(others) == 1 and others[0].name and _VALUE.fullmatch(_name(others[0]))
    if _may_be_id(c):
        identified = listed or any(_ID.fullmatch(_name(other)) for other in columns)
        return not numeric or bool(identified) or alternates(c.texts) or _differ(c.texts, others)
    if distinct == 1 or not others or is_status(c.texts) or (numeric and c.name):
        return False
    if survey.dialect.separator and others[-1].key.place < c.key.place:
        return False  # a note or a class, after the readings
    if others[-1].rows[0] is not c.rows[0] or len(others[-1].rows) < 0.9 * count:
        return False
    if _differ(c.texts, others):
        timed = time_columns(survey.columns)
        return not numeric or (c is readings[0] and (bool(timed) or alternates(c.texts)))
    return not numeric and _overlap_in_time(c, survey)


def _overlap_in_time(c: Column, survey: Survey) -> bool:
    """Whether two of its values come at the same time, or the time starts again for the next."""
    clock = [t.key for t in time_columns(survey.columns)]
    stamps = (" ".join(map(row.cell, clock)) for row in c.rows)
    times = [(seconds(stamp) or seconds(stamp, day_first=False) or 0) for stamp in stamps]
    rows = zip((row.cell(c.key) for row in c.rows), times, strict=True)
    steps = Counter((a != b, s >= t) for (a, s), (b, t) in pairwise(rows))
    return (
        bool(clock)
        and steps[True, True] >= steps[True, False]
        and steps[False, True] * 10 <= len(times)
    )


def take_turns(c: Column) -> int:
    """How many unnamed sensors share this column: it comes in groups, of values far apart."""
    gaps = [b.at - a.at for a, b in pairwise(c.rows)]
    size = (
        round(len(gaps) / gaps.count(commonest(g for g in gaps if g > 1))) if max(gaps) > 1 else 1
    )
    turns = [str(i % size) for i in range(len(c.numbers))]
    return size if 1 < size <= 16 and _differ(turns, [c]) else 0


def _differ(names: Sequence[str], readings: Sequence[Column]) -> bool:
    """Whether the names interleave, and a reading is far nearer to its name's last one."""
    if changes(names) * 4 < len(names) or len(names) < WEAK:
        return False
    for c in readings:
        last: dict[str, float] = {}
        own = []
        for name, value in zip(names, c.numbers, strict=False):
            own += [abs(value - last[name])] if name in last else []
            last[name] = value
        pairs = pairwise(zip(names, c.numbers, strict=False))
        across = [abs(x - y) for (a, x), (b, y) in pairs if a != b]
        if own and across and 0 < 5 * sum(own) / len(own) < median(across):
            return True
    return False


def split_by_sensor(survey: Survey, tags: Tags, label: Column | None) -> list[Column]:
    """Give each sensor a column for each of its numbers. Returns those that hardly report."""
    table = {c.key: c for c in survey.columns} if survey.dialect.separator else {}
    source = survey.rows if table else survey.lines
    rows = [row for row in tags.mark(source) if row.sensor and row.line.has_number]
    reports: dict[tuple[Sensor, Key], list[Row]] = defaultdict(list)
    shared = {*tags.keys, label and label.key}
    for row in rows:
        for key, found in row.line.fields.items():
            name = table[key].name if key in table else key.name
            if key in shared or (table and key not in table):
                continue
            unread = is_bookkeeping(name) or simplify(name) in ("label", "channel")
            if found.kind is Kind.STAMP or named_as_clock(name) or unread:
                reports[(), key].append(row)
            elif found.kind is Kind.NUMBER:
                reports[row.sensor, key].append(row)
    columns = [
        Column(key, table[key].name if key in table else key.name, own, sensor)
        for (sensor, key), own in reports.items()
    ]
    name_columns(columns)
    readings = [c for c in columns if c.sensor]
    if not readings:
        survey.columns = columns
        return []
    lead = max((c.rows for c in readings), key=len)
    span = lead[-1].at - lead[0].at

    def stays(c: Column) -> bool:
        overlap = min(c.rows[-1].at, lead[-1].at) - max(c.rows[0].at, lead[0].at)
        gap = overlap / max(len(c.rows) - 1, 1)  # a sensor may be there for one more at each end
        return (overlap + 2 * gap) * 2 >= span or (overlap > 0 and len(c.rows) >= _PASSER_BY)

    survey.columns = [*columns, label] if label else columns
    survey.rows, survey.records, survey.start = rows, len(lead), None
    # On a port, wait until the slowest sensor so far has shown its pace.
    slowest = min(len(c.rows) for c in readings)
    survey.needed = 3 if slowest >= 3 else max(32, survey.records + (survey.records < 32))
    _name_sensors(readings)
    return [c for c in readings if not stays(c)]


def _name_sensors(columns: Sequence[Column]) -> None:
    """Put in front of each name what tells its sensor from the others."""
    sizes = Counter(c.sensor for c in columns)
    telling = [len(set(cells)) > 1 for cells in zip(*sizes, strict=True)]
    for c in columns:
        if any(telling) or not c.name:
            c.name = full_name(c, sizes[c.sensor] == 1, telling if any(telling) else repeat(True))


def full_name(c: Column, alone: bool, cells: Iterable[bool]) -> str:
    """A sensor's only reading, if that is called `value` or the like, takes the sensor's name."""
    sensor = " ".join(" ".join(compress(c.sensor, cells)).replace(",", " ").split())
    plain = alone and _VALUE.fullmatch(words(c.name)) and not sensor.isdigit()
    return sensor if plain else f"{sensor} {c.name or f'x{c.key.place}'}"


def answers_to(c: Column, name: str, typed: bool) -> bool:
    """Whether `name` is the column's own, after any of the names of its sensor and its group."""
    asked, own = _words(name), simplify(c.quantity) or f"x{c.key.place}"
    cut = next((i for i in range(len(asked)) if "".join(asked[i:]) == own), None)
    if cut is None and not (c.sensor and _VALUE.fullmatch(words(c.quantity))):
        return False
    return bool(asked) and _spells([*c.sensor, *c.key.group.split()], asked[:cut], typed)


def is_called(sensor: Sensor, name: str) -> bool:
    return bool(_words(name)) and _spells(sensor, _words(name), typed=True)


def _spells(parts: Sequence[str], wanted: tuple[str, ...], typed: bool) -> bool:
    """Whether `wanted` is some of `parts`, in order. A person may type a few levels of a topic."""
    rests = {wanted}
    for part in parts:
        levels = re.split("[/.]", part, maxsplit=16) if typed else [part]
        runs = {_words(" ".join(levels[a:b])) for a, b in combinations(range(len(levels) + 1), 2)}
        rests |= {rest[len(run) :] for rest in rests for run in runs if rest[: len(run)] == run}
    return () in rests


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))
