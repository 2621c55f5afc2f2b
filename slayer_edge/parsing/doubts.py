"""Refuses input that could be read in two ways, with the cause and what settles it."""

import re
from collections import Counter
from collections.abc import Sequence

from slayer_edge.errors import SlayerError
from slayer_edge.parsing.description import listed, title
from slayer_edge.parsing.grammar import Kind
from slayer_edge.parsing.sensors import is_bookkeeping, take_turns
from slayer_edge.parsing.survey import Column, Survey, simplify

_THOUSANDS = re.compile(r"[-+]?[1-9]\d?\d?,\d{3}")


def refuse_doubts(
    survey: Survey,
    channels: Sequence[Column],
    ignored: Sequence[Column],
    passing: Sequence[Column],
    chosen: bool,
) -> None:
    """`passing` are of sensors that do not stay; `chosen` says that the channels were asked for."""
    names = Counter(c.name for c in channels)
    if twice := [name for name in names if names[name] > 1]:
        raise SlayerError(f"Two channels are called {twice[0]!r}. Give each a name of its own.")
    _refuse_commas(survey, channels)
    if chosen:
        return
    header, separator = survey.misfit, survey.dialect.separator
    halves = separator == "," and survey.cells == 2 * len(header)
    halves &= not any("." in text for c in channels for text in c.texts)
    if survey.cells > len(header) and (halves or "label" in map(simplify, header)):
        raise SlayerError(
            f"The header has {len(header)} names ({', '.join(header)}), but the rows have "
            f"{survey.cells} cells. If the numbers have decimal commas, save the file with "
            "semicolons between cells. --columns can name the cells."
        )
    # Among pairs, a word that starts with a digit may be a code, unless nothing else changes.
    for c in ignored if separator or not any(c.varies for c in channels) else ():
        if c.kind is Kind.JUNK and c.varies and not is_bookkeeping(c.quantity):
            raise SlayerError(
                f"{title(c)} holds {min(c.texts[:9], key=str.isdigit)!r}, which is not a plain "
                "decimal number. Write it as one, or choose the other channels with --columns."
            )
    for c in channels[:1]:
        alike = c.agreeing > max(16, 0.9 * len(c.rows))
        if c.key.name and not c.sensor and alike and (count := take_turns(c)):
            raise SlayerError(
                f"{c.name!r} seems to come from {count} sensors in turn. Print a name for each "
                f"or, if it is one sensor, give --columns {c.name!r}."
            )
    if apart := [c for c in passing if len(c.rows) * 4 > survey.records >= 32]:
        raise SlayerError(
            f"The input has no time at which {listed(apart)} and {listed(channels)} all report. "
            "Give --columns the sensors to use or, to read them one after another, the column."
        )


def _refuse_commas(survey: Survey, channels: Sequence[Column]) -> None:
    separator, decimal = survey.dialect[:2]
    commas = [text for c in channels for text in c.texts if "," in text] if decimal == "," else []
    if commas and all(map(_THOUSANDS.fullmatch, commas)):
        mixed = any(len({"," in text for text in c.texts}) > 1 for c in channels)
        if separator == "," or (mixed and separator != ";"):
            raise SlayerError(
                f"The comma in {commas[0]!r} may mark thousands or decimals. Save the numbers "
                "without thousands separators, or with semicolons between cells."
            )


def refuse_hexadecimal(lines: Sequence[str]) -> None:
    dump = [line for line in lines if re.fullmatch(r"(?:(?:0x)?[0-9A-Fa-f]++[,; \t]*+)++", line)]
    lettered = [line for line in dump if re.search(r"0x|\d[A-Fa-f]|[A-Fa-f]\d", line)]
    letters = set(re.findall("[a-fx]", "".join(lettered).lower()))
    if (
        len(dump) * 2 > len(lines)
        and len(lettered) * 4 > len(dump)
        and (len(letters) > 3 or "x" in letters)
    ):
        raise SlayerError(
            f"The input is hexadecimal, as in {lettered[0][:40]!r}. Print decimal numbers."
        )
