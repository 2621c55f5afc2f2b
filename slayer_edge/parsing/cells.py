"""Reads lines as a table, and finds its header among titles and messages."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

from slayer_edge.parsing.clocks import named_as_clock
from slayer_edge.parsing.grammar import PREFIX_TIME, UNIT, Key, Kind, Line
from slayer_edge.parsing.pairs import recurs
from slayer_edge.parsing.shapes import NUMBER, STAMP, Dialect
from slayer_edge.parsing.survey import (
    VALUED,
    WEAK,
    Column,
    Row,
    Survey,
    alternates,
    commonest,
    read_rows,
    simplify,
)

_STATE = (
    r"ready|(?:re)?start(?:ing|ed)|init\w*|found|(?:re)?boot\w*|(?:dis)?connect\w+|calibrating|done"
    r"|ok|begin|hello|welcome|failed|waiting|demo|example"
)
_MESSAGE = re.compile(rf"\b(?:{_STATE})\b(?!_)|\.\.\.|(?:!| test\W*+)$", re.IGNORECASE)
_TITLE = re.compile(r"(?=.*\b(?:Sensor|Data|Logger|Monitor|Clock|Station)\b)(?:\w++ ){2,}\w+")


def survey_table(
    lines: Sequence[str], rows: Sequence[Row], dialect: Dialect, wanted: Sequence[str]
) -> Survey | None:
    """Return None if the lines are not a table in this dialect."""
    numeric = [row for row in rows if row.line.has_number]
    if not numeric:
        return None
    patterns = Counter(_pattern(row.line) for row in numeric)
    tag, places, _ = usual = max(
        patterns, key=lambda p: (patterns[p] * min(len(p[1]), 2), len(p[1]))
    )
    typical = [row for row in numeric if _pattern(row.line) == usual]
    if dialect.separator == " " and " " not in lines[typical[0].at].strip():
        return None  # tabs, or a single column
    cells = commonest(_width(row.line) for row in typical)

    @functools.cache
    def belongs(line: Line) -> bool:
        """Rows with gaps or a numeric label have another pattern, and still belong."""
        odd = [line.fields.get(Key("", "", p)) for p in places ^ _pattern(line)[1]]
        near = len(odd) <= len(places) // 2 + (len(places) < 2)
        gaps = all(found and found.kind in (*VALUED, Kind.EMPTY) for found in odd)
        return _pattern(line) == usual or (
            (line.tag, _width(line)) == (tag, cells) and (near or gaps)
        )

    ragged = _ragged(typical, [row for row in numeric if not belongs(row.line)])
    data = sorted([row for row in numeric if belongs(row.line)] + ragged, key=lambda row: row.at)
    widths = Counter(filled_width(row.line) for row in data)
    width = max(w for w in widths if widths[w] > 1 or w == commonest(widths.elements()))

    survey = Survey(dialect, rows, [], data, len(typical), 2 + (width == 1), tag=tag)
    survey.cells = max(cells, width) if ragged else cells
    _find_header(survey, lines, min(row.at for row in typical[:1] + ragged[:1]), width, wanted)
    above = survey.preamble | survey.titles
    survey.rows = data = [row for row in data if lines[row.at] not in above]
    names = [*survey.header, *[""] * (width - len(survey.header))]
    survey.columns = [Column(Key("", "", place), name, data) for place, name in enumerate(names)]
    if not data or not _is_table(survey):
        return None
    for c in survey.columns:
        c.slow = c.kind is Kind.NUMBER and len(c.rows) < 0.6 * len(data) and recurs(c.rows, data)
    if PREFIX_TIME in data[-1].line.fields:
        survey.columns.append(Column(PREFIX_TIME, "time", data))
    if not survey.header and survey.columns[0].kind is Kind.TEXT:
        survey.needed = WEAK  # a tag, which may turn out to alternate with another
    elif any(c.kind not in VALUED and simplify(c.name) != "label" for c in survey.columns):
        survey.needed = 3  # what is not a number may be a passing error
    return survey


@functools.lru_cache(maxsize=512)
def filled_width(line: Line) -> int:
    return max((key.place + 1 for key, f in line.fields.items() if f.shape), default=0)


def header_names(row: Row) -> tuple[str, ...]:
    """Return a line's cells as names, without the empty ones at its end."""
    fields = [f for key, f in row.line.fields.items() if 0 <= key.place < filled_width(row.line)]
    return tuple("time" if f.shape == STAMP else row.text(f) for f in fields)


def _ragged(typical: list[Row], odd: list[Row]) -> list[Row]:
    """The rows of another width, if a slower channel is added to the end of every few rows."""
    usual = commonest(_pattern(row.line) for row in odd) if odd else None
    odd = [row for row in odd if _pattern(row.line) == usual]
    short, long = sorted([typical, odd], key=lambda rows: _width(rows[0].line) if rows else 0)
    if not (short and _pattern(short[0].line)[1] < _pattern(long[0].line)[1]):
        return []
    if len(long) > 1.2 * len(short) or not recurs(long, short):
        return []
    # Another kind of line has other values in the same place.
    key = short[0].line.numbers[-1]
    ours, theirs = (sorted(Column(key, "", rows).numbers) for rows in (short, long))
    return odd if ours and theirs and ours[0] <= theirs[len(theirs) // 2] <= ours[-1] else []


def _width(line: Line) -> int:
    return len(line.fields) - (PREFIX_TIME in line.fields)


@functools.lru_cache(maxsize=512)
def _pattern(line: Line) -> tuple[str, frozenset[int], bool]:
    """Its tag, the places of its values, and whether a word leads it, as in `Rate,100`."""
    kinds = [found.kind for key, found in line.fields.items() if key != PREFIX_TIME]
    places = frozenset(place for place, kind in enumerate(kinds) if kind in VALUED)
    return line.tag, places, kinds[:1] == [Kind.TEXT]


def _find_header(
    survey: Survey, lines: Sequence[str], first: int, width: int, wanted: Sequence[str]
) -> None:
    """`first` is the place of the first usual row."""
    rows, spaced = survey.lines, survey.dialect.separator == " "
    asked = {simplify(name) for name in wanted if not re.fullmatch(r"x\d+", name)}
    stamped = PREFIX_TIME in survey.rows[0].line.fields
    last_number = max((row.at for row in rows[:first] if row.line.has_number), default=-1)
    last_words = max((row.at for row in rows[:first] if not _holds_units(row)), default=-1)
    best: tuple[int, ...] = ()
    for row in _candidates(survey, lines, first):
        names, text = tuple(_mended(name, wanted) for name in header_names(row)), lines[row.at]
        while stamped and names and named_as_clock(names[0]) and len(names) > width:
            names = names[1:]
        known = sum(simplify(n) in {"label", *asked} or named_as_clock(n) for n in names)
        if not could_be_header(row, text, names, known) or (
            row.at > first and (width == 1 or (not known and " " in text))
        ):
            continue
        if not known and (row.at == first or (asked and tells_a_state(names))):
            continue
        fits = _fits(names, survey, width)
        # One of another width must be right above the rows, and have all that was asked for.
        adjacent = row.at == last_words and len(names) > 1 and (known or not spaced)
        if not (fits or (adjacent and asked <= set(map(simplify, names)))):
            continue
        # One word or a few may be a banner. They do not get to contradict a saved model.
        weak = not known and (width == 1 or spaced)
        between = lines[row.at + 1 : first]
        if weak and (wanted or any(re.match(r"[^!#]*?[^\W\d]{3}", line) for line in between)):
            continue
        worded = sum(bool(name) and not _is_unit(name) for name in names)
        # Titles and settings stand above a header, and rows of units below it.
        below_settings = last_number <= row.at <= first
        rank = (below_settings, known, row.at <= first, fits, worded, -row.at if known else row.at)
        if rank > best:
            best, survey.header, survey.misfit = rank, names, () if fits else names
    if not survey.header:
        return
    at = abs(best[-1])
    units = [row.at for row in rows[at + 1 : first] if _holds_units(row)]
    survey.preamble = frozenset(lines[i] for i in [at, *units])
    survey.titles = frozenset(lines[: min(at, first)]) - {lines[r.at] for r in rows[first:]}
    if survey.misfit:
        # R leaves the row names out of its header, and a monitor adds a time of its own.
        leading = [row.cell(Key("", "", 0)) for row in survey.rows[:3]]
        extra = leading == ["1", "2", "3"] or survey.rows[0].kind(Key("", "", 0)) is Kind.STAMP
        shift = extra and len(survey.header) == width - 1 and not named_as_clock(survey.header[0])
        survey.header = ("",) * shift + survey.header
    else:
        survey.needed = 1 + (survey.tag == "[")  # one list may be the result of an I2C scan


def _candidates(survey: Survey, lines: Sequence[str], first: int) -> Iterator[Row]:
    """A header may be written with another separator, or follow stale rows from before a reset."""
    yield from survey.lines[: first + 1]
    yield from (
        r for r in survey.lines[first + 1 : len(lines) // 2 + first + 1] if not r.line.has_number
    )
    above = lines[: first + 1]
    for separator in ",\t;":
        if separator != survey.dialect.separator and any(separator in line for line in above):
            yield from read_rows(above, Dialect(separator, "."))
    if survey.dialect.separator == " ":
        yield from read_rows([re.sub("  +", "\t", x.strip()) for x in above], Dialect("\t", "."))


def could_be_header(row: Row, text: str, names: Sequence[str], known: int) -> bool:
    # A unit in brackets, or a time zone, may hold anything.
    words = [re.sub(r"(?:[(\[]|GMT|UTC).*", "", name) for name in names if not named_as_clock(name)]
    if row.line.fault or not any(re.search(r"[^\W\d]", name) for name in names):
        return False
    if any(re.search(r"[:=] ?\S|['\"]:$", word) for word in words):
        return False
    if "label" in map(simplify, names) and len(names) > 1:
        return True
    kinds = [found.kind for key, found in row.line.fields.items() if key != PREFIX_TIME]
    if Kind.NUMBER in kinds or Kind.STAMP in kinds[1:] or set(kinds) <= {Kind.MISSING, Kind.EMPTY}:
        return False
    if known > 1:
        return True
    if len(names) > 1 and " " not in text.removeprefix("# "):
        # `WiFi,connected,ok` is a message. `temp,hum,ok` has a column for a flag.
        return sum(bool(re.fullmatch(_STATE, word, re.I)) for word in words) * 2 < len(names)
    wordy = _TITLE.fullmatch(text) or (not known and any(len(w.split()) > 4 for w in words))
    return not wordy and sum(bool(_MESSAGE.search(word)) for word in words) * (4 - 3 * known) < len(
        words
    )


def _fits(names: Sequence[str], survey: Survey, width: int) -> bool:
    """Names must cover the rows, and may go on past them only for cells that are left empty."""
    spare = [name for name in names[max(width, survey.cells) :] if simplify(name) != "label"]
    if len(names) < width or spare:
        return False
    named = [bool(names[k.place]) for k in survey.rows[0].line.numbers if k.place < len(names)]
    return any(named) and sum(named) * 2 >= len(named)


def _is_unit(name: str) -> bool:
    return not name.strip("-=") or name[0] in "([" or bool(UNIT.fullmatch(name))


def _holds_units(row: Row) -> bool:
    return all(map(_is_unit, header_names(row)))


def _is_table(survey: Survey) -> bool:
    """Rule out what only looks like a table: the wrong separator, or values with names."""
    columns = survey.columns
    texts = [c for c in columns if c.kind in (Kind.TEXT, Kind.JUNK) and simplify(c.name) != "label"]
    if any(re.search(rf"[:=]\s*+{NUMBER}|{NUMBER}[^\w{NUMBER}]++{NUMBER}", c.shape) for c in texts):
        return False
    if any(c.shape.endswith((":", "=")) for c in texts):
        return False
    if survey.dialect.separator == " " and texts[:2] == columns[:2]:
        return False  # a sentence, such as `Starting in 3`
    # Any banner splits into names at its spaces, so it takes a known one to vouch for the rows.
    known = any(simplify(name) == "label" or named_as_clock(name) for name in survey.header)
    plain = not any(NUMBER in c.shape or alternates(c.texts) for c in texts)
    headed = survey.header and not survey.misfit
    if headed and (known or plain or survey.dialect.separator != " "):
        return True
    if any(re.search(r"\d[,;\t ]++-?\d", c.texts[0]) for c in texts):
        return False
    inner = [c for c in texts if c is not columns[-1]]
    if any(NUMBER in c.shape for c in inner):
        return False
    if survey.dialect.separator == " " and inner:
        return (
            inner == columns[:1]
            and len(columns) - len(texts) > 1
            and not alternates(inner[0].texts)
        )
    # `ACC,1,2` and `GYR,3` are names with their values.
    named = inner[:1] == columns[:1] and alternates(inner[0].texts)
    return not named or any(c.kind is Kind.STAMP for c in columns)


def is_damaged(name: str, seen: str) -> bool:
    """Whether `seen` is `name` with one character changed, lost or added."""
    same = len(list(takewhile(bool, map(str.__eq__, name, seen))))
    return any(name[same + a :] == seen[same + b :] for a, b in ((1, 1), (1, 0), (0, 1)))


def tells_a_state(names: Sequence[str]) -> bool:
    """Whether a line that could be a header has a word such as `ready` for a cell."""
    return any(
        re.fullmatch(f"{_STATE}|err(?:or)?|warn(?:ing)?|fail|timeout", n, re.I) for n in names
    )


def _mended(name: str, wanted: Sequence[str]) -> str:
    """A byte of noise in a name shows as a character that the wanted name does not have."""
    near = [other for other in wanted if other.isascii() and is_damaged(other, name)]
    return near[0] if len(near) == 1 and not name.isascii() else name
