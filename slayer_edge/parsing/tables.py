"""Reads the first lines of a stream as a table, and finds its header among titles and messages."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from slayer_edge.parsing.clocks import named_as_clock
from slayer_edge.parsing.grammar import PREFIX_TIME, UNIT, Key, Kind, Line
from slayer_edge.parsing.shapes import NUMBER, STAMP, Dialect
from slayer_edge.parsing.survey import (
    VALUED,
    WEAK,
    Column,
    Row,
    Survey,
    column,
    commonest,
    read_rows,
    simplify,
    with_numbers,
)

_MESSAGE = re.compile(
    r"\b(?:ready|(?:re)?start(?:ing|ed)|init\w*|found|(?:re)?boot\w*|connect\w+|calibrating|done|ok"
    r"|begin|hello|welcome|failed|waiting|demo|example)\b(?!_)|\.\.\.|(?:!| test\W*)$",
    re.IGNORECASE,
)
_TITLE = re.compile(r"(?=.*\b(?:Sensor|Data|Logger|Monitor|Clock|Station)\b)(?:\w+ ){2,}\w+")


def survey_table(
    lines: Sequence[str], rows: Sequence[Row], dialect: Dialect, wanted: Sequence[str]
) -> Survey | None:
    """Return None if the lines are not a table in this dialect."""
    numeric = with_numbers(rows)
    if not numeric:
        return None
    patterns = Counter(map(_pattern, numeric))
    tag, places = usual = max(patterns, key=lambda p: patterns[p] * len(p[1]))
    typical = [row for row in numeric if _pattern(row) == usual]
    cells = commonest(len(_cells(row)) for row in typical)
    # Rows with a gap or a numeric label have another pattern, and still belong.
    data = [
        row
        for row in numeric
        if _pattern(row) == usual
        or (
            (row.line.tag, len(_cells(row))) == (tag, cells)
            and len(set(places) ^ set(_pattern(row)[1])) <= len(places) // 2 + (len(places) < 2)
        )
    ]
    widths = Counter(filled_width(row.line) for row in data)
    width = max(w for w in widths if widths[w] > 1 or w == commonest(widths.elements()))

    survey = Survey(dialect, [], data, len(typical), 2 + (width == 1), tag=tag, cells=cells)
    _find_header(survey, lines, rows, typical[0].at, width, wanted)
    if survey.header:
        survey.rows = data = [row for row in data if lines[row.at] not in survey.preamble]
    survey.columns = [
        column(Key("", "", place), name, data)
        for place, name in enumerate(survey.header or [""] * width)
    ]
    if not data or not _is_table(survey):
        return None
    if PREFIX_TIME in data[-1].line.fields:
        survey.columns.append(column(PREFIX_TIME, "time", data))
    if not survey.header and survey.columns[0].kind is Kind.TEXT:
        survey.needed = WEAK  # a tag, which may turn out to alternate with another
    elif any(c.kind not in VALUED and simplify(c.name) != "label" for c in survey.columns):
        survey.needed = 3  # what is not a number may be a passing error
    return survey


def filled_width(line: Line) -> int:
    return max((key.place + 1 for key, f in line.fields.items() if f.shape), default=0)


def header_names(row: Row) -> tuple[str, ...]:
    """Return a line's cells as names, without the empty ones at its end."""
    fields = [row.line.fields[key] for key in _cells(row)][: filled_width(row.line)]
    return tuple("time" if f.shape == STAMP else row.text(f) for f in fields)


def _cells(row: Row) -> list[Key]:
    return [key for key in row.line.fields if key != PREFIX_TIME]


def _pattern(row: Row) -> tuple[str, tuple[int, ...]]:
    return row.line.tag, tuple(key.place for key in _cells(row) if row.kind(key) in VALUED)


def _find_header(
    survey: Survey,
    lines: Sequence[str],
    rows: Sequence[Row],
    first: int,
    width: int,
    wanted: Sequence[str],
) -> None:
    asked = {"label", *map(simplify, wanted)}
    stamped = PREFIX_TIME in survey.rows[0].line.fields
    above = lines[: first + 1]
    # A header may be written with another separator, or follow stale rows from before a reset.
    others = [s for s in ",\t;" if s != survey.dialect.separator and any(s in x for x in above)]
    candidates = [
        *rows[: len(rows) // 2 + first + 1],
        *(row for s in others for row in read_rows(above, Dialect(s, "."))),
    ]
    if survey.dialect.separator == " ":
        aligned = [re.sub(r" {2,}", "\t", line.strip()) for line in above]
        candidates += read_rows(aligned, Dialect("\t", "."))

    best: tuple[int, ...] = ()
    misfit: tuple[str, ...] = ()
    for row in candidates:
        names = header_names(row)
        while stamped and names and named_as_clock(names[0]) and len(names) > width:
            names = names[1:]
        known = sum(simplify(name) in asked or named_as_clock(name) for name in names)
        if not could_be_header(row, lines[row.at], names, known) or (
            row.at > first and not known and " " in lines[row.at]
        ):
            continue
        # A logger may fill its last columns, such as its serial number, in the first row alone.
        below = _cells(rows[row.at + 1]) if known and row.at < first else []
        if not _fits(names, survey, width, len(below) * (survey.dialect.separator != " ")):
            if row.at < first and len(names) > 1 and (known > 0 or survey.dialect.separator != " "):
                misfit = max(misfit, names, key=lambda n: ("label" in map(simplify, n), n is names))
            continue
        # One word or a few may be a banner. They do not get to contradict a saved model.
        weak = not known and (width == 1 or survey.dialect.separator == " ")
        between = lines[row.at + 1 : first]
        if weak and (wanted or any(re.match(r"[^!#]*[^\W\d]{3}", line) for line in between)):
            continue
        worded = sum(bool(name) and not _is_unit(name) for name in names)
        # Titles stand above a header, and rows of units below it.
        rank = (known, row.at <= first, worded, -row.at if known else row.at)
        if rank > best and (row.at <= first or width > 1):
            best, survey.header = rank, names

    if survey.header:
        at = abs(best[-1])
        units = [x.at for x in rows[at + 1 : first] if all(map(_is_unit, header_names(x)))]
        survey.preamble = frozenset(lines[i] for i in [at, *units])
        survey.needed = 1 + (survey.tag == "[")  # one list may be the result of an I2C scan
    elif misfit:
        survey.misfit = misfit


def could_be_header(row: Row, text: str, names: Sequence[str], known: int) -> bool:
    # A unit in brackets, or a time zone, may hold anything.
    words = [re.sub(r"(?:[(\[]|GMT|UTC).*", "", name) for name in names if not named_as_clock(name)]
    if row.line.fault or not any(re.search(r"[^\W\d]", name) for name in names):
        return False
    if any(re.search(r"[:=] ?\S|['\"]:$", word) for word in words):
        return False
    if "label" in map(simplify, names) and len(names) > 1:
        return True
    kinds = [row.kind(key) for key in _cells(row)]
    if Kind.NUMBER in kinds or Kind.STAMP in kinds[1:] or set(kinds) <= {Kind.MISSING, Kind.EMPTY}:
        return False
    if known > 1 or (len(names) > 1 and " " not in text.removeprefix("# ")):
        return True
    wordy = _TITLE.fullmatch(text) or (not known and any(len(w.split()) > 4 for w in words))
    return not wordy and not any(map(_MESSAGE.search, words))


def _fits(names: Sequence[str], survey: Survey, width: int, first_row: int) -> bool:
    """Names must cover the rows, and may go on past them only for cells that are left empty."""
    cells = max(width, survey.cells, first_row)
    spare = [name for name in names[cells:] if simplify(name) != "label"]
    numbers = [key for key in _cells(survey.rows[0]) if survey.rows[0].kind(key) is Kind.NUMBER]
    if len(names) < width or spare:
        return False
    named = [bool(names[key.place]) for key in numbers if key.place < len(names)]
    return any(named) and sum(named) * 2 >= len(named)


def _is_unit(name: str) -> bool:
    return name in ("", "-") or name[0] in "([" or bool(UNIT.fullmatch(name))


def _is_table(survey: Survey) -> bool:
    """Rule out what only looks like a table: the wrong separator, or values with names."""
    columns = survey.columns
    texts = [c for c in columns if c.kind in (Kind.TEXT, Kind.JUNK) and simplify(c.name) != "label"]
    if any(re.search(rf"[:=]\s*{NUMBER}|{NUMBER}\W+{NUMBER}", c.shape) for c in texts):
        return False
    if any(c.shape.endswith((":", "=")) for c in texts):
        return False
    if survey.dialect.separator == " " and texts[:2] == columns[:2]:
        return False  # a sentence, such as `Starting in 3`
    # Any banner splits into names at its spaces, so it takes a known one to vouch for the rows.
    known = any(simplify(name) == "label" or named_as_clock(name) for name in survey.header)
    plain = not any(NUMBER in c.shape or alternates(c) for c in texts)
    if survey.header and (known or plain or survey.dialect.separator != " "):
        return True
    if any(re.search(r"\d[,;\t ]+-?\d", c.texts[0]) for c in texts):
        return False
    inner = [c for c in texts if c is not columns[-1]]
    if any(NUMBER in c.shape for c in inner) or any(
        alternates(c) for c in inner[:1] if c is columns[0]
    ):
        return False
    if survey.dialect.separator == " " and inner:
        return inner == columns[:1] and len(columns) - len(texts) > 1
    return True


def alternates(c: Column) -> bool:
    """Whether a column names the lines of a record, as ACC and GYR do."""
    period = len(set(c.texts))
    repeats = sum(a == b for a, b in zip(c.texts, c.texts[period:], strict=False))
    changes = sum(a != b for a, b in pairwise(c.texts))
    return period > 1 and min(repeats + period, changes + 1) >= 0.9 * len(c.texts)
