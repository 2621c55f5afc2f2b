"""Reads lines as reports of named values, of which one sample may take several."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from slayer_edge.parsing.clocks import median, named_as_clock
from slayer_edge.parsing.grammar import PREFIX_TIME, Key, Kind
from slayer_edge.parsing.shapes import Dialect
from slayer_edge.parsing.survey import WEAK, Column, Row, Survey, commonest, simplify

Form = frozenset[Key]  # the numbers on one kind of line


def survey_pairs(rows: Sequence[Row], dialect: Dialect, wanted: Sequence[str]) -> Survey | None:
    """The commonest name sets the pace. Others belong if they keep step with it, or recur."""
    numeric = [row for row in rows if row.line.has_number]
    reports: dict[Key, list[Row]] = defaultdict(list)
    for row in numeric:
        for key in row.line.numbers:
            reports[key].append(row)
    if not reports:
        return None

    names = set(map(simplify, wanted))
    asked = {key for key in reports if names & {simplify(key.name), simplify(key.group + key.name)}}

    def weight(key: Key) -> tuple[bool, float, int]:
        line = reports[key][0].line
        said = line.sentence or (line.prose and not Column(key, "", reports[key]).varies)
        # A number with no name, among others that have one, is most often a clock.
        bare = not (key.name or key.group) and any(k.name for k in line.numbers)
        doubted = said or bare or named_as_clock(key.name)
        return (
            key in asked,
            len(reports[key]) / (4 if doubted else 1),
            len(reports[key][-1].line.numbers),
        )

    lead = reports[max(reports, key=weight)]
    keys = {k for k, own in reports.items() if in_step(own, lead) and not _warns(k, own, lead)}
    forms = Counter(frozenset(keys.intersection(row.line.numbers)) for row in numeric)
    # The usual lines of a record: no two share a key, so cut and merged lines drop out.
    cycle: list[Form] = []
    for form in sorted(filter(None, forms), key=lambda form: -forms[form] * len(form)):
        if all(other.isdisjoint(form) for other in cycle):
            cycle.append(form)
    keys = set().union(*cycle)
    slow = {k for k, own in reports.items() if k in asked or _is_slow(k, own, lead)} - keys
    whole = [row for row in numeric if any(form <= row.line.fields.keys() for form in cycle)]
    records = min(sum(form <= row.line.fields.keys() for row in whole) for form in cycle)

    labels = [row for row in rows if _only_label(row) and not row.line.numbers]
    if len(labels) * 2 > records:
        whole = sorted(whole + labels, key=lambda row: row.at)
        cycle.append(frozenset(labels[0].line.fields.keys() - {PREFIX_TIME}))
    ordered = whole[_cycle_start(rows, whole, cycle, wanted) :] + whole
    seen = Counter(key for row in whole for key in row.line.fields)
    kept = [
        key
        for key in dict.fromkeys(key for row in ordered for key in row.line.fields)
        if key in keys
        or simplify(key.name) == "label"
        or (seen[key] * 2 >= records and key not in slow and len(reports.get(key, ())) < 2)
        or (seen[key] == len(whole) and key not in slow)
    ]
    known = {*kept, *slow}
    tidy = [r for r in whole if all(k in known or (k.name and not k.place) for k in r.line.numbers)]
    columns = [Column(key, key.name, tidy if key in keys and tidy else whole) for key in kept]
    columns += [Column(key, key.name, own) for key, own in reports.items() if key in slow]
    for c in columns:
        c.slow = c.key in slow
    name_columns(columns)
    explained = {
        row.at: row for own in [tidy or whole, *(reports[key] for key in slow)] for row in own
    }
    survey = Survey(dialect, rows, columns, [explained[at] for at in sorted(explained)], records, 2)
    between = [row for row in numeric if whole[0].at <= row.at <= whole[-1].at]
    # An odd line out may be a slower channel, or a start-up message.
    odd = any(frozenset(row.line.numbers) not in cycle for row in between)
    doubted = any(c.kind is Kind.JUNK for c in columns) or any(row.line.prose for row in whole)
    if odd or slow or doubted:
        survey.needed = WEAK
    elif len(cycle) > 1 or len(keys) == 1:
        survey.needed = 3
    if len(cycle) > 1:
        survey.start = next(key for key in ordered[0].line.fields if any(key in f for f in cycle))
    return survey


def in_step(rows: Sequence[Row], lead: Sequence[Row]) -> bool:
    """Whether `rows` come once for each of `lead`, but for a few that were lost."""
    turns = len(lead) if rows == lead else len(set(_turns(rows, lead)))
    return turns * 2 > len(lead) and turns + 1 >= 0.8 * max(len(lead), len(rows))


def recurs(rows: Sequence[Row], lead: Sequence[Row]) -> bool:
    """Whether `rows` come all along `lead`: often, or at steady intervals."""
    turns = _turns(rows, lead)
    gaps = [b - a for a, b in pairwise(turns)]
    if len(gaps) < 2 or (turns[-1] - turns[0]) * len(turns) * 2 < len(lead) * len(gaps):
        return False
    usual = median(gaps)
    steady = sum(abs(gap - usual) <= usual / 4 + 1 for gap in gaps) >= 0.6 * len(gaps)
    return (steady and usual > 1) or (len(rows) * 4 >= len(lead) and max(gaps) * 4 <= len(lead))


def name_columns(columns: Sequence[Column]) -> None:
    """Keep each name as short as it can be and still stand for one column of its sensor."""
    named = [c for c in columns if c.key.name or c.key.group]
    repeats = Counter((c.sensor, c.key[:2]) for c in named)
    for c in named:
        suffix = f"_{c.key.place + 1}" * (repeats[c.sensor, c.key[:2]] > 1)
        c.name = c.quantity = (c.key.name or c.key.group) + suffix
    names = Counter((c.sensor, c.name) for c in named)
    for c in named:
        if names[c.sensor, c.name] > 1 and c.key.name:
            c.name = f"{c.key.group} {c.name}".strip()


def _turns(rows: Sequence[Row], lead: Sequence[Row]) -> list[int]:
    return [bisect(lead, row.at, key=lambda row: row.at) for row in rows]


def _warns(key: Key, rows: Sequence[Row], lead: Sequence[Row]) -> bool:
    """A sentence holds a reading only if it is never left out, and its number changes."""
    if rows[0] is lead[0] or not _is_wordier(rows[0], lead[0]):
        return False
    return len(rows) < len(lead) - 1 or not Column(key, "", rows).varies


def _is_slow(key: Key, rows: Sequence[Row], lead: Sequence[Row]) -> bool:
    if _is_wordier(rows[0], lead[0]) or not (key.name or key.group) or not recurs(rows, lead):
        return False
    shares_line = not rows[0].line.fields.keys().isdisjoint(lead[0].line.numbers)
    # What a board prints at each restart recurs too, but does not change.
    return not key.place if shares_line and key.name else Column(key, "", rows).varies


def _is_wordier(row: Row, lead: Row) -> bool:
    return row.line.sentence > lead.line.sentence or row.line.prose > lead.line.prose


def _only_label(row: Row) -> bool:
    return [key.name.casefold() for key in row.line.fields if key != PREFIX_TIME] == ["label"]


def _cycle_start(
    rows: Sequence[Row], whole: Sequence[Row], cycle: list[Form], wanted: Sequence[str]
) -> int:
    """Return the index in `whole` of a line that starts a record; an input begins anywhere."""
    if len(cycle) == 1:
        return 0

    def place(row: Row) -> int:
        return next(i for i, form in enumerate(cycle) if form <= row.line.fields.keys())

    after_gap = [place(row) for before, row in pairwise(whole) if row.at - before.at > 1]
    usual = after_gap.count(commonest(after_gap)) if after_gap else 0
    if usual * 1.5 * len(cycle) > len(whole) and usual * 4 > len(after_gap) * 3:
        return next(i for i, row in enumerate(whole) if place(row) == commonest(after_gap))
    for i, row in enumerate(whole if wanted else []):
        if any(simplify(key.name) == simplify(wanted[0]) for key in row.line.fields):
            clock = i > 0 and all(named_as_clock(key.name) for key in whole[i - 1].line.fields)
            return i - clock
    # The line before the first whole one may be the start: if it is whole too, and was only
    # distrusted, or if it was cut and the lines then end with a complete record.
    again = [i for i, row in enumerate(whole) if i and place(row) == place(whole[0])]
    if len(again) > 1 and whole[0].at == 1 and (stump := rows[0].line.numbers):
        start = again[0] - 1
        if stump == whole[start].line.numbers or place(whole[-1]) == place(whole[start - 1]):
            return start
    return 0
