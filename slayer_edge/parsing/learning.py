"""Chooses the best reading of an input's lines, once they are enough to go by."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from slayer_edge.errors import SlayerError
from slayer_edge.parsing.cells import survey_table
from slayer_edge.parsing.description import SEPARATORS
from slayer_edge.parsing.doubts import refuse_hexadecimal
from slayer_edge.parsing.grammar import UNIT, Kind
from slayer_edge.parsing.layout import Layout
from slayer_edge.parsing.pairs import survey_pairs
from slayer_edge.parsing.roles import Lacking, Request, Roles, Undecided, position
from slayer_edge.parsing.shapes import LOOSE_SIGN, NUMBER, base_dialect
from slayer_edge.parsing.survey import WEAK, Column, Survey, read_rows, simplify

_LONGEST_COUNT = 101  # from 0% to 100%
_SLOWEST = 60  # records that a channel which was asked for may take to come


class Waiting(Exception):
    """A sensor that was asked for has not reported yet."""

    def __init__(self, why: str, latest: set[int]) -> None:
        super().__init__(why)
        self.latest = latest  # the places of the other sensors' latest lines


def learn(
    lines: Sequence[str], request: Request, *, final: bool, survey: Survey | None = None
) -> Layout | None:
    """Return the layout, or None if these lines do not settle it.

    `final` says that no more lines will come. `survey` is the best one, if it is at hand.
    """
    if final and not request.columns:
        refuse_hexadecimal(lines)
    survey = survey or best_survey(lines, request)
    if survey is None:
        return None

    def trusted() -> bool:
        # A short file may be all readings, but a number in a page of text is not a reading.
        most = final and len(survey.rows) * 2 >= sum(bool(re.search(r"\d", x)) for x in lines)
        return survey.records >= survey.needed or (
            most and (survey.records > 1 or survey.needed < WEAK)
        )

    roles = None
    try:
        roles = Roles(survey, request)
        roles.choose_channels(final)
    except Undecided:
        return None
    except SlayerError as error:
        if roles and not final and isinstance(error, Lacking):
            if roles.tags:
                raise Waiting(
                    str(error), {c.rows[-1].at for c in survey.columns if c.rows}
                ) from None
            names = {simplify(name) for name in request.columns or request.expect}
            only_some = {simplify(c.name) for c in survey.columns if c.kind is Kind.NUMBER} & names
            if only_some and not survey.dialect.separator and survey.records < _SLOWEST:
                return None
        # Start-up messages do not match a saved model either, so be sure before refusing.
        if trusted() and (final or survey.header or survey.records >= 5):
            raise
        return None
    confirmed = roles.confirmed and (
        final or request.one_topic or not _may_hold_a_message(survey, roles)
    )
    if not roles.channels or not (trusted() or confirmed):
        return None
    if not final and survey.records < WEAK and not all(map(_is_settled, roles.channels)):
        return None
    named = not (survey.dialect.separator or roles.confirmed or roles.tags)
    if not final and named and survey.records <= _LONGEST_COUNT and _is_progress(roles.channels):
        return None
    return roles.layout(final)


def _may_hold_a_message(survey: Survey, roles: Roles) -> bool:
    """Whether lines that match the saved model may be messages, or half a record."""
    if roles.tags:  # a name with no sensor in it may yet fit a second one
        return survey.records < 3 and any(c.name == c.quantity for c in roles.channels)
    if not survey.dialect.separator and len({len(c.rows) for c in roles.channels}) > 1:
        return True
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


def best_survey(lines: Sequence[str], request: Request) -> Survey | None:
    wanted = [name for name in request.columns or request.expect if position(name) is None]
    asked = set(map(simplify, wanted))

    def merit(survey: Survey) -> float:
        bonus = 2 * (len(survey.header) > 1)
        bonus += 3 * bool(asked and asked <= {simplify(c.name) for c in survey.columns})
        doubted = survey.dialect.signed or any(c.kind is Kind.JUNK for c in survey.columns)
        weight = 0.8 if doubted else 1
        line = survey.rows[0].line
        # Pairs take almost anything, so only names with a `:` or `=` count for as much as a table.
        if line.sentence or (line.prose and not any(c.varies for c in survey.columns)):
            weight /= 4
        elif not survey.dialect.separator:
            weight *= (
                0.75 if line.prose or not all(k.name or k.group for k in line.numbers) else 0.95
            )
        return (len(survey.rows) + bonus) * weight

    surveys = list(_surveys(lines, wanted))
    best = max(surveys, key=merit, default=None)
    if best and len(best.columns) == 2 and not (request.live or best.header or wanted):
        for other in surveys:
            named = len(other.header) == 1 and not re.match(r"\d", other.header[0])
            if named and other.dialect.decimal == "," and best.records > 1:
                raise SlayerError(
                    f"{lines[best.rows[0].at]!r} may be two numbers, or one with a decimal comma. "
                    f"Say which: --columns a,b or --columns {other.header[0]!r}."
                )
    return best


def _surveys(lines: Sequence[str], wanted: Sequence[str]) -> Iterator[Survey]:
    """Yield every reading that is possible, the likelier first."""
    text = "\n".join(lines)
    commas = bool(re.search(r"\d,\d", text))
    base = base_dialect(text)
    for separator in SEPARATORS:
        # Commas are tried for any single column, and semicolons for one with decimal commas.
        if not (separator in text or separator == "," or (separator == ";" and commas)):
            continue
        decimals = [".", ","] if commas and (separator != "," or '"' in text) else ["."]
        for dialect in (
            base._replace(separator=separator, decimal=decimal) for decimal in decimals
        ):
            if survey := survey_table(lines, read_rows(lines, dialect), dialect, wanted):
                yield survey
                if _is_plain_table(survey, lines):
                    return
    if LOOSE_SIGN.search(text):
        dialect = base._replace(separator=" ", signed=True)
        if survey := survey_table(lines, read_rows(lines, dialect), dialect, wanted):
            yield survey
    commas &= '{"' not in text or bool(re.search(r'"-?\d+,\d+"', text))  # JSON has them in quotes
    for dialect in [base._replace(decimal=",")] * commas + [base]:
        survey = survey_pairs(read_rows(lines, dialect), dialect, wanted)
        if survey and (dialect.decimal == "." or _has_decimal_commas(survey)):
            yield survey


def _is_plain_table(survey: Survey, lines: Sequence[str]) -> bool:
    """Whether it explains so much that no other reading is worth trying."""
    doubted = any(c.kind is Kind.JUNK for c in survey.columns) or survey.misfit
    pair = len(survey.columns) == 2 and not survey.header and "." not in lines[survey.rows[-1].at]
    return len(survey.rows) >= 0.98 * len(lines) > 100 and not (doubted or pair)


def _has_decimal_commas(survey: Survey) -> bool:
    """Tell `T: 21,5 P: 1013,25` from `xy: 512,300`."""
    if any(c.kind is Kind.JUNK or c.key.place > 0 for c in survey.columns):
        return False
    fractions = [c for c in survey.columns if any(re.search(r",\d\d?$", t) for t in c.texts)]
    return len(fractions) > 1 or any(len(c.shape) > 1 for c in fractions)
