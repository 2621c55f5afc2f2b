"""Chooses the best reading of a stream's first lines, once they are enough to go by."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from slayer_edge.errors import SlayerError
from slayer_edge.parsing.grammar import UNIT, Kind
from slayer_edge.parsing.layout import Layout
from slayer_edge.parsing.roles import SEPARATORS, Request, Roles, Undecided, position
from slayer_edge.parsing.shapes import NUMBER, Dialect
from slayer_edge.parsing.survey import WEAK, Column, Survey, read_rows, simplify, survey_pairs
from slayer_edge.parsing.tables import survey_table

_LONGEST_COUNT = 101  # from 0% to 100%


def learn(lines: Sequence[str], request: Request, *, final: bool, least: int = 1) -> Layout | None:
    """Return the layout, or None if these lines do not settle it.

    `final` says that no more lines will come; `least` is the fewest records to go by.
    """
    survey = _best_survey(lines, request)
    if survey is None or survey.records < least:
        return None
    trusted = survey.records >= survey.needed
    if final and not trusted:
        # A short file may be all readings, but a number in a page of text is not a reading.
        with_digits = sum(bool(re.search(r"\d", line)) for line in lines)
        trusted = len(survey.rows) * 2 >= with_digits and (
            survey.records > 1 or survey.needed < WEAK
        )
    try:
        roles = Roles(survey, request, final)
    except Undecided:
        return None
    except SlayerError:
        # Start-up messages do not match a saved model either, so be sure before refusing.
        if trusted and (final or survey.header or survey.records >= 5):
            raise
        return None
    confirmed = roles.confirmed and (final or not _may_hold_a_message(survey, roles))
    if not roles.channels or not (trusted or confirmed):
        return None
    if not final and survey.records < WEAK and not all(map(_is_settled, roles.channels)):
        return None
    named = not survey.dialect.separator and not roles.confirmed
    if not final and named and survey.records <= _LONGEST_COUNT and _is_progress(roles.channels):
        return None
    return roles.layout()


def _may_hold_a_message(survey: Survey, roles: Roles) -> bool:
    """Whether lines that match the saved model could still be, or include, start-up messages."""
    if survey.start:
        return any(c.kind is Kind.NUMBER and c not in roles.channels for c in survey.columns)
    worded = any(c.kind is Kind.TEXT and not c.name for c in survey.columns[:-1])
    scanned = survey.tag == "["  # as an I2C scan prints `[60, 118]`
    return bool(survey.dialect.separator) and (worded or scanned)


def _is_progress(channels: Sequence[Column]) -> bool:
    """Whether the lines only count up or down, as `Calibrating: 40%` does."""
    if len(channels) > 1 or not all(map(str.isdigit, channels[0].texts)):
        return False
    steps = {float(b) - float(a) for a, b in pairwise(channels[0].texts)}
    return len(steps) == 1 and steps != {0}


def _is_settled(channel: Column) -> bool:
    """One row shows how a channel is written, unless it has `nan` or a unit that may be noise."""
    unit = channel.shape.strip(NUMBER + " ")
    doubted = bool(unit) and not UNIT.fullmatch(unit)
    return channel.agreeing > max(doubted, len(channel.texts) / 2)


def _best_survey(lines: Sequence[str], request: Request) -> Survey | None:
    wanted = [name for name in request.columns or request.expect if position(name) is None]
    asked = set(map(simplify, wanted))

    def merit(survey: Survey) -> float:
        bonus = 2 * (len(survey.header) > 1)
        bonus += 3 * bool(asked and asked <= {simplify(c.name) for c in survey.columns})
        # Pairs take almost anything, so they must explain clearly more than a table does.
        weight = 1 if survey.dialect.separator else 0.75
        weight *= 0.8 if any(c.kind is Kind.JUNK for c in survey.columns) else 1
        return (len(survey.rows) + bonus) * weight

    surveys = list(_surveys(lines, wanted))
    best = max(surveys, key=merit, default=None)
    if best and len(best.columns) == 2 and not (request.live or best.header or wanted):
        for other in surveys:
            if len(other.header) == 1 and other.dialect.decimal == "," and best.records > 1:
                raise SlayerError(
                    f"{lines[best.rows[0].at]!r} may be two numbers, or one with a decimal comma. "
                    f"Say which: --columns a,b or --columns {other.header[0]!r}."
                )
    return best


def _surveys(lines: Sequence[str], wanted: Sequence[str]) -> Iterator[Survey]:
    """Yield every reading that is possible, the likelier first."""
    text = "\n".join(lines)
    commas = bool(re.search(r"\d,\d", text))
    for separator in SEPARATORS:
        # Commas are tried for any single column, and semicolons for one with decimal commas.
        if not (separator in text or separator == "," or (separator == ";" and commas)):
            continue
        decimals = [".", ","] if commas and (separator != "," or '"' in text) else ["."]
        for dialect in (Dialect(separator, decimal) for decimal in decimals):
            if survey := survey_table(lines, read_rows(lines, dialect), dialect, wanted):
                yield survey
    for dialect in [Dialect("", ",")] * commas + [Dialect("", ".")]:
        survey = survey_pairs(read_rows(lines, dialect), dialect, wanted)
        if survey and (dialect.decimal == "." or _has_decimal_commas(survey)):
            yield survey


def _has_decimal_commas(survey: Survey) -> bool:
    """Tell `T: 21,5 P: 1013,25` from `xy: 512,300`."""
    if any(c.kind is Kind.JUNK or c.key.place > 0 for c in survey.columns):
        return False
    fractions = [c for c in survey.columns if any(re.search(r",\d\d?$", t) for t in c.texts)]
    return len(fractions) > 1 or any(len(c.shape) > 1 for c in fractions)
