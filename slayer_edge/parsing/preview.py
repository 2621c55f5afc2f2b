"""Looks through a whole file before it is read: for its layout, and for the order of its lines."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from operator import itemgetter

from slayer_edge.parsing.layout import Layout
from slayer_edge.parsing.learning import best_survey, learn
from slayer_edge.parsing.merging import Merged, Numbered
from slayer_edge.parsing.roles import Request, Roles
from slayer_edge.parsing.shapes import Dialect
from slayer_edge.parsing.survey import Row, Sensor, read_rows, time_columns

Lines = Callable[[], Iterator[str]]  # each call starts again from the first line

HEAD_LINES = 1024
_HEAD_CHARACTERS = 64_000
_LEAST_LINES = 256
_STRETCH, _STRETCHES = 32, 12  # lines together, and how many such are taken from all over
_MOST_SCANNED = 500_000  # lines, unless sensors must be found
_PREAMBLE = 100  # lines above the first reading, among which its header may be
_FIRST_REPORTS = 10
_MOST_SENSORS = 1000


def preview(lines: Lines, request: Request) -> tuple[Layout | None, Iterator[Numbered] | None]:
    """Return the layout and, if the file is sorted by sensor, its lines in order of time."""
    sample = _sample(lines, request)
    survey = best_survey(_texts(sample), request)
    clock = [c.key for c in time_columns(survey.columns)] if survey else []
    tags = Roles(survey, request).tags if survey else None
    if not (survey and tags):
        return learn(_texts(sample), request, final=True, survey=survey), None
    # Only in a table may a sensor hide in one short stretch.
    alone = len({row.sensor for row in survey.rows}) == 1 and not survey.dialect.separator
    if tags.carried or alone:
        return learn(_texts(sample), request, final=True), None

    def rows() -> Iterator[tuple[Numbered, Row]]:
        for line, row in _rows(lines(), survey.dialect):
            yield (
                line,
                row._replace(sensor=tags.sensor(row, ()) if line[1] not in survey.preamble else ()),
            )

    notable, in_blocks = _census(rows())
    merged = Merged(rows(), clock, survey.header) if in_blocks and clock else None
    if not (merged and merged.is_timed):
        return learn(_texts(sorted(notable.union(sample))), request, final=True), None
    notable.update(_head(iter(merged)), _stretches(iter(merged)))
    sample = [line for line in merged if line in notable]
    return learn(_texts(sample), request, final=True), iter(merged)


def _sample(lines: Lines, request: Request) -> list[Numbered]:
    """The first lines of what most of the file is, and stretches from the rest."""
    spread = _stretches(islice(enumerate(lines(), 1), _MOST_SCANNED))
    head = _head(enumerate(lines(), 1))
    if spread and spread[-1] > head[-1] and (usual := best_survey(_texts(spread), request)):
        forms = {tuple(row.line.fields.items()) for row in usual.rows}
        rows = _rows(lines(), usual.dialect)
        first = next((n for (n, _), row in rows if tuple(row.line.fields.items()) in forms), 0)
        if first > len(head) // 2:  # what comes before may be another program's output
            head = _head(islice(enumerate(lines(), 1), max(first - _PREAMBLE, 0), None))
    return head + [line for line in spread if line > head[-1]]


def _census(rows: Iterable[tuple[Numbered, Row]]) -> tuple[set[Numbered], bool]:
    """Return each sensor's first lines and its last, and whether the sensors come in blocks."""
    reports: Counter[Sensor] = Counter()
    first: set[Numbered] = set()
    last: dict[Sensor, Numbered] = {}
    blocks = 0
    readings = ((line, row.sensor) for line, row in rows if row.sensor and row.line.has_number)
    for sensor, block in groupby(readings, key=itemgetter(1)):
        blocks += 1
        for line, _ in block if sensor in last or len(last) < _MOST_SENSORS else ():
            reports[sensor] += 1
            last[sensor] = line
            if reports[sensor] <= _FIRST_REPORTS:
                first.add(line)
    return first.union(last.values()), 1 < blocks <= max(len(reports), reports.total() // 8)


def _texts(lines: Iterable[Numbered]) -> list[str]:
    return [text for _, text in lines]


def _rows(lines: Iterator[str], dialect: Dialect) -> Iterator[tuple[Numbered, Row]]:
    numbered = enumerate(lines, 1)
    while block := list(islice(numbered, _LEAST_LINES)):
        yield from zip(block, read_rows(_texts(block), dialect), strict=True)


def _head(lines: Iterator[Numbered]) -> list[Numbered]:
    head, size = [], 0
    for item in islice(lines, HEAD_LINES):
        head.append(item)
        size += len(item[1])
        if size > _HEAD_CHARACTERS and len(head) >= _LEAST_LINES:
            break
    return head


def _stretches(lines: Iterator[Numbered]) -> list[Numbered]:
    """Evenly spaced stretches, without knowing how many lines there are."""
    kept: list[list[Numbered]] = []
    gap = 0
    while stretch := list(islice(lines, _STRETCH)):
        if len(kept) == _STRETCHES:
            kept, gap = kept[::2], 2 * gap + _STRETCH
        kept.append(stretch)
        next(islice(lines, gap, gap), None)
    return [item for stretch in kept for item in stretch]
