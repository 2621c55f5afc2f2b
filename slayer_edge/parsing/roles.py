"""Gives each column of a stream its role: channel, clock, label or none."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from slayer_edge.errors import SlayerError
from slayer_edge.model.inputs import numbered
from slayer_edge.parsing import clocks
from slayer_edge.parsing.grammar import PREFIX_TIME, UNIT, Key, Kind
from slayer_edge.parsing.layout import Channel, Layout
from slayer_edge.parsing.shapes import NUMBER, to_float
from slayer_edge.parsing.survey import Column, Survey, simplify
from slayer_edge.parsing.tables import alternates

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}

_NUMERIC = (Kind.NUMBER, Kind.MISSING)
_STATUS = re.compile(r"ok|err(?:or)?|true|false|valid|end|\W*", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d?\d?,\d{3}")


@dataclass(frozen=True)
class Request:
    """What the user and the saved model ask of a stream."""

    live: bool
    columns: Sequence[str] = ()
    label_column: str | None = None
    expect: Sequence[str] = ()
    label_last: bool = False


class Undecided(Exception):
    """It takes more lines to tell a clock from a channel."""


def position(name: str) -> int | None:
    """Return the column position that `name` spells, if it does: from 1, or back from -1."""
    if name == "last":
        return -1
    return int(name) if re.fullmatch(r"-?[0-9]{1,6}", name) else None


class Roles:
    """Raises SlayerError where the stream is ambiguous or is not the one asked for."""

    def __init__(self, survey: Survey, request: Request, final: bool) -> None:
        self._survey, self._request = survey, request
        self._columns = [c for c in survey.columns if c.key != PREFIX_TIME]
        self._named = self._has_names()
        self.confirmed = False  # the lines have just the channels of the saved model

        if self._asks_for_the_empty_cell():
            self._columns.append(Column(Key("", "", len(self._columns)), "", Kind.EMPTY, "", []))
        new_names = not self._named and any(position(name) is None for name in request.columns)
        if new_names and len(request.columns) == len(self._columns):
            self._rename(self._columns, request.columns)
        self._label = self._find_label()
        chosen = [] if new_names else [self._choose(name) for name in request.columns]
        rest = [c for c in survey.columns if c is not self._label and c.name != "_"]
        self._calendar = clocks.calendar(
            {c: c.name for c in rest if c.kind is Kind.NUMBER and c not in chosen}
        )
        self._clocks = self._find_clocks(rest, chosen, final)
        self.channels = chosen or [c for c in rest if c.kind in _NUMERIC and c not in self._clocks]
        if new_names and not self._named:
            self._rename(self.channels, request.columns)
        for c, name in zip(self.channels, numbered(len(self.channels)), strict=True):
            c.name = c.name or name
        if request.expect and self.channels:
            self._match_model(request.expect)
        self._ignored = [c for c in rest if c not in self.channels and c not in self._clocks]
        self._refuse_doubts()

    def layout(self) -> Layout:
        survey, dialect = self._survey, self._survey.dialect
        if dialect.separator in (";", "\t") and not any(
            re.search("[.,]", text) for c in self.channels for text in c.texts
        ):
            dialect = dialect._replace(decimal=".,")  # only whole numbers so far
        times = self._time_parts()
        label = self._label.key if self._label else None
        if not dialect.separator:
            label = label or Key("", self._request.label_column or "label", 0)
        elif not (label or survey.header) and survey.cells > len(self._columns):
            label = Key("", "", len(self._columns))  # the header was missed, and labels may come
        first = self._columns[0]
        tagged = first in self._ignored and not first.name and len(set(first.texts)) == 1
        return Layout(
            dialect=dialect,
            channels=tuple(Channel(c.name, c.key, c.shape or NUMBER) for c in self.channels),
            label=label,
            labelled=self._label is not None,
            times={c.key: mark for c, mark in times.items()},
            keys=frozenset(c.key for c in survey.columns),
            cells=max(survey.cells, len(survey.header)),
            tag=survey.tag,
            lead=first.shape if tagged and dialect.separator else None,
            start=survey.start,
            header=survey.header,
            preamble=survey.preamble,
            description=" ".join(self._describe(list(times))),
        )

    def _time_parts(self) -> dict[Column, str]:
        stamps = [c for c in self._clocks if c.kind is Kind.STAMP and c.key != PREFIX_TIME]
        if self._calendar and not stamps:
            return self._calendar
        date_first = len(stamps) == 2 and ":" not in stamps[0].texts[0]
        return dict.fromkeys(stamps if date_first else self._clocks[:1], " ")

    def _has_names(self) -> bool:
        if self._survey.dialect.separator:
            return bool(self._survey.header)
        names = [c.key[:2] for c in self._columns if c.kind in _NUMERIC and any(c.key[:2])]
        return len(names) == 1 or len(set(names)) > 1  # `data: 1, 2, 3` names nothing

    def _asks_for_the_empty_cell(self) -> bool:
        """Whether the labels are said to be in a last cell that no row has filled yet."""
        request, width = self._request, len(self._columns)
        if self._survey.header or self._survey.cells <= width:
            return False
        last = self._columns[-1]
        measured = last.kind is Kind.NUMBER and any(to_float(text) % 1 for text in last.texts)
        place = position(request.label_column or "")
        return place == width + 1 or (place == -1 and measured) or len(request.columns) > width

    def _rename(self, columns: Sequence[Column], names: Sequence[str]) -> None:
        if len(names) != len(columns):
            raise SlayerError(
                f"--columns gives {len(names)} names, but the input has {len(columns)} unnamed "
                "channels. Name them all, with _ for one to leave out, or give positions."
            )
        for c, name in zip(columns, names, strict=True):
            c.name = c.alias = name
        self._named = True

    def _by_name(self, name: str) -> Column | None:
        exact = [c for c in self._columns if name in (c.name, c.alias)]
        loose = [c for c in self._columns if simplify(name) in map(simplify, (c.name, c.alias))]
        found = exact or (loose if simplify(name) else [])
        if len(found) > 1:
            raise SlayerError(f"Two columns are called {name!r}. Rename one, or give positions.")
        return found[0] if found else None

    def _find(self, name: str, option: str) -> Column:
        if found := self._by_name(name):
            return found
        place = position(name)
        if place and abs(place) <= len(self._columns):
            return self._columns[place - (place > 0)]
        has = _list(self._columns) if self._named else f"{len(self._columns)} unnamed columns"
        raise SlayerError(
            f"{option}: there is no column {name!r}. The input has {has}; positions count from 1."
        )

    def _choose(self, name: str) -> Column:
        found = self._find(name, "--columns")
        if found.kind not in _NUMERIC or found is self._label:
            holds = "the labels" if found is self._label else "no numbers"
            raise SlayerError(f"--columns: {name!r} cannot be a channel, as it holds {holds}.")
        return found

    def _find_label(self) -> Column | None:
        request, table = self._request, bool(self._survey.dialect.separator)
        if name := request.label_column:
            # A port may have sent its header before it was opened, and pairs may omit a label.
            optional = position(name) is None and not (table and self._named)
            if not (optional and request.live) or self._by_name(name):
                return self._find(name, "--label-column")
        for name in ("label", "labels", "class"):
            found = self._by_name(name)
            if found and found.shape != "DATA":  # PLX-DAQ starts its header with LABEL
                return found
        first, last = self._columns[0], self._columns[-1]
        if table and not self._survey.header:
            if last.kind is Kind.TEXT and not last.name and not _is_status(last.texts):
                return last
            if first.kind is Kind.TEXT and not first.name and len(set(first.texts)) > 1:
                return first
        return last if request.label_last and len(self._columns) > 1 else None

    def _find_clocks(self, rest: list[Column], chosen: list[Column], final: bool) -> list[Column]:
        found = [c for c in rest if c.kind is Kind.STAMP or clocks.named_as_clock(c.name)]
        found = [c for c in found if c not in chosen and re.search(r"\d", "".join(c.texts))]
        found += [c for c in self._calendar if c not in found]
        numbers = [c for c in rest if c.kind in _NUMERIC and c not in found]
        expect = set(map(simplify, self._request.expect))
        guessed: list[Column] = []
        unsure = False
        for c in numbers:
            if c in chosen or simplify(c.name) in expect:
                continue
            name = c.name if self._named else ""
            if self._survey.header and c is self._columns[0]:
                # pandas and R leave a row number unnamed; a logger puts it before the date.
                dated = any(after.kind is Kind.STAMP for after in self._columns[1:2])
                name = "index" if not name or (dated and _counts(c)) else name
            leading = numbers.index(c) == len(guessed)
            verdict = clocks.is_clock(name, list(map(to_float, c.texts)), leading, final)
            guessed += [c] * bool(verdict)
            unsure |= verdict is None
        settled = chosen or len(numbers) == 1 or len(numbers) == len(expect)
        if unsure and not settled:
            raise Undecided
        if len(guessed) == len(numbers) and not any(c.name for c in guessed[:-1]):
            # If everything rises steadily, rising says nothing. Nor is a stream all clocks.
            guessed = [c for c in guessed[:-1] if to_float(c.texts[0]) >= 1e9]
        # A counter is passed on as the time only for want of a clock.
        return sorted(found + guessed, key=lambda c: (c.kind is not Kind.STAMP, _counts(c)))

    def _match_model(self, expect: Sequence[str]) -> None:
        matches = [self._by_name(name) for name in expect] if self._named else []
        # A model made from bare numbers has stand-in names, which a stream need not use.
        if matches and (all(matches) or tuple(expect) != numbered(len(expect))):
            usable = [c for c in matches if c and c.kind in (*_NUMERIC, Kind.EMPTY)]
            lacking = [n for n, c in zip(expect, matches, strict=True) if c not in usable]
            if lacking:
                raise SlayerError(
                    f"The input does not match the saved model: it lacks {', '.join(lacking)}. "
                    f"The model has {', '.join(expect)}; the input has {_list(self.channels)}."
                )
            self.channels, self.confirmed = usable, True
        elif len(self.channels) == len(expect):
            self.confirmed = bool(self._survey.dialect.separator)
            if self._named:
                return
        else:
            raise SlayerError(
                f"The input does not match the saved model: it has {len(self.channels)} "
                f"channel(s), and the model has {len(expect)} ({', '.join(expect)}). "
                "--columns chooses among them, and --label-column marks one as the labels."
            )
        for c, name in zip(self.channels, expect, strict=True):
            c.name = name

    def _refuse_doubts(self) -> None:
        survey = self._survey
        if "label" in map(simplify, survey.misfit) and not self._request.columns:
            raise SlayerError(
                f"The header has {len(survey.misfit)} names ({', '.join(survey.misfit)}), but the "
                f"rows have {survey.cells} cells. If the numbers have decimal commas, save the "
                "file with semicolons between cells. --columns can name the cells."
            )
        names = [c.name for c in self.channels]
        if twice := [name for name in names if names.count(name) > 1]:
            raise SlayerError(f"Two channels are called {twice[0]!r}. Give each a name of its own.")
        for c in self._ignored:
            varying = c.kind is Kind.JUNK and len(set(c.texts)) > 1
            if (
                varying
                and survey.dialect.separator
                and not (self._request.columns or self.confirmed)
            ):
                raise SlayerError(
                    f"{self._title(c)} holds {c.texts[0]!r}, which is not a plain number. "
                    "Write it as one, or choose the other channels with --columns."
                )
        texts = [text for c in self.channels for text in c.texts]
        commas = [text for text in texts if "," in text]
        if survey.dialect.decimal == "," and commas and all(map(_THOUSANDS.fullmatch, commas)):
            mixed = any(len({"," in text for text in c.texts}) > 1 for c in self.channels)
            if survey.dialect.separator == "," or (mixed and survey.dialect.separator != ";"):
                raise SlayerError(
                    f"The comma in {commas[0]!r} may mark thousands or decimals. Save the numbers "
                    "without thousands separators, or with semicolons between cells."
                )

    def _title(self, c: Column) -> str:
        return repr(c.name) if c.name else f"column {self._columns.index(c) + 1}"

    def _describe(self, times: Sequence[Column]) -> Iterable[str]:
        survey = self._survey
        form = SEPARATORS.get(survey.dialect.separator, "pairs")
        form = "several lines a sample" if survey.start else f"separated by {form}"
        form = "named values" if form == "separated by pairs" else form
        form += ", decimal commas" * (survey.dialect.decimal == ",")
        count = f"{len(self.channels)} channel{'s' * (len(self.channels) > 1)}"
        yield f"Reading {count}: {_list(self.channels)} ({form})."
        if self._request.expect and self._request.expect[0] != self.channels[0].name:
            yield "The model's channels have no names, so they are matched in this order."
        if times:
            prefixed = times[0].key == PREFIX_TIME
            yield f"Time is {'the timestamp' if prefixed else ', '.join(map(self._title, times))}."
        if self._label:
            yield f"Labels are in {self._title(self._label)}."
        unused = [
            c
            for c in [*self._ignored, *self._clocks]
            if c not in times and c.key != PREFIX_TIME and (c.name or c.texts)
        ]
        if unused:
            yield f"Not used: {', '.join(map(self._title, unused))}."
        if not self._label and any(c.kind is Kind.TEXT for c in unused):
            yield "If that holds the classes, give --label-column."
        for c in self._ignored:
            if c.kind is Kind.TEXT and len(self.channels) == 1 and alternates(c):
                yield f"{self._title(c)} alternates: if it names sensors, give each a column."
        if survey.misfit and not survey.header:
            yield f"{', '.join(survey.misfit)!r} is not taken as a header: it has another width."
        first = self.channels[0]
        asked = self._request.columns or self._request.expect
        if not asked and clocks.only_rises(list(map(to_float, first.texts))):
            yield f"{first.name!r} only rises; if it is a clock, leave it out with --columns."


def _is_status(texts: Sequence[str]) -> bool:
    return all(_STATUS.fullmatch(text) or UNIT.fullmatch(text) for text in texts[:1]) and (
        len(set(texts)) == 1 or all(map(_STATUS.fullmatch, texts))
    )


def _counts(c: Column) -> bool:
    return (
        c.kind is Kind.NUMBER and to_float(c.texts[-1]) - to_float(c.texts[0]) == len(c.texts) - 1
    )


def _list(columns: Sequence[Column]) -> str:
    names = [c.name or "?" for c in columns]
    return ", ".join(names if len(names) <= 16 else [*names[:8], "...", names[-1]])
