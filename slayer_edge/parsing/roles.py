"""Gives each column of an input its role: channel, clock, label or none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

from slayer_edge.errors import SlayerError
from slayer_edge.model.inputs import numbered
from slayer_edge.parsing import clocks, sensors
from slayer_edge.parsing.description import describe, listed
from slayer_edge.parsing.doubts import refuse_doubts
from slayer_edge.parsing.grammar import NUMERIC, PREFIX_TIME, Key, Kind
from slayer_edge.parsing.layout import Channel, Layout
from slayer_edge.parsing.pairs import in_step
from slayer_edge.parsing.shapes import NUMBER
from slayer_edge.parsing.survey import Column, Survey, is_status, simplify, time_columns

_FAILED = re.compile("nan|inf|ovf", re.IGNORECASE)
_MARKERS = (-99.9, -99.99, -127.0, -888.88, -999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0)
_HIGH_MARKERS = (999.9, 999.99, 9999.9, 9999.99)
_JUDGED = 256  # values that a clock is known by; the sampled lines run on unbroken for so long
# What plugs call their active power: in Home Assistant, in its languages, and in their own JSON.
_POWER_ENTITY = re.compile(
    r"(?<!apparent )(?<!reactive )\b(?:power|current consumption|watts?|leistung|puissance|vermogen"
    r"|potenza|potencia|effekt|teho|moc|vykon)$"
)
_POWER_KEY = re.compile(r"(?:a|act |active |cur )?power(?: w)?|watts?")


@dataclass(frozen=True)
class Request:
    """What the user and the saved model ask of an input."""

    live: bool
    columns: Sequence[str] = ()
    label_column: str | None = None
    expect: Sequence[str] = ()
    label_last: bool = False
    one_topic: bool = False  # so no other sensor can turn up


class Undecided(Exception):
    """It takes more lines to tell a clock from a channel."""


class Lacking(SlayerError):
    """A channel that was asked for is not among the lines so far."""


def position(name: str) -> int | None:
    """Return the column position that `name` spells, if it does: from 1, or back from -1."""
    if name == "last":
        return -1
    return int(name) if re.fullmatch(r"-?[0-9]{1,6}", name) else None


class Roles:
    """Raises SlayerError where the input is ambiguous or is not the one asked for."""

    def __init__(self, survey: Survey, request: Request) -> None:
        """Find the label and the sensors. `choose_channels` does the rest."""
        self._survey, self._request = survey, request
        self._columns = [c for c in survey.columns if c.key != PREFIX_TIME]
        self._keys = {c.key for c in survey.columns}
        self._named = self._has_names()
        self.tags = sensors.Tags()
        self.borrowed = ""  # the input's own name for a model's only channel, if that is another
        self.confirmed = False  # the lines have just the channels of the saved model

        if self._asks_for_the_empty_cell():
            self._columns.append(Column(Key("", "", len(self._columns)), "", []))
        self._new_names = not self._named and any(position(n) is None for n in request.columns)
        if self._new_names and len(request.columns) == len(self._columns):
            self._rename(self._columns, request.columns)
        self._written = self._columns  # before each sensor gets columns of its own
        self._label = self._find_label()
        places = [position(name) or 0 for name in request.columns]
        names = set(map(simplify, () if self._new_names else [*request.columns, *request.expect]))
        asked = [
            c
            for i, c in enumerate(self._written, 1)
            if c.numbers and (i in places or simplify(c.name) in names)
        ]
        self.tags = sensors.find_tags(survey, self._label, asked)
        self._label = self._label or self._guess_label()
        self._passing: list[Column] = []
        if self.tags:
            self._passing = sensors.split_by_sensor(survey, self.tags, self._label)
            self._columns = [c for c in survey.columns if c.key != PREFIX_TIME]
            self._keys |= {c.key for c in survey.columns if c not in self._passing}
            self._new_names &= self._named
            self._named = True

    def choose_channels(self, final: bool) -> None:
        survey, request = self._survey, self._request
        asked = () if self._new_names else request.columns
        chosen = [c for name in asked for c in self._choose(name)]
        rest = [c for c in survey.columns if c is not self._label and c.name != "_"]
        self._calendar = clocks.calendar(
            {c: c.quantity for c in rest if c.kind is Kind.NUMBER and c not in chosen}
        ) or clocks.unnamed_calendar({c: c.numbers for c in rest if not (c.name or c in chosen)})
        self._clocks = self._find_clocks(rest, chosen, final)
        readings = [c for c in rest if c not in self._clocks and self._is_reading(c, final)]
        self.channels = chosen or readings
        if self._new_names and not self._named:
            self._rename(self.channels, request.columns)
        for c, name in zip(self.channels, numbered(len(self.channels)), strict=True):
            c.name = c.name or name
        if request.expect and (self.channels or self._named):
            self._match_model(request.expect)
        self._ignored = [c for c in rest if c not in self.channels and c not in self._clocks]
        refuse_doubts(
            survey,
            self.channels,
            self._ignored,
            self._passing,
            bool(request.columns or self.confirmed),
        )

    def layout(self, final: bool) -> Layout:
        survey, dialect = self._survey, self._survey.dialect
        if dialect.separator in (";", "\t") and not any(
            re.search("[.,]", text) for c in self.channels for text in c.texts
        ):
            dialect = dialect._replace(decimal=".,")  # only whole numbers so far
        times = self._time_parts()
        label = self._label.key if self._label else None
        if not dialect.separator:
            label = label or Key("", self._request.label_column or "label", 0)
        elif not (label or survey.header or self.tags) and survey.cells > len(self._columns):
            label = Key("", "", len(self._columns))  # the header was missed, and labels may come
        first = self._columns[0]
        constant = first in self._ignored and not first.name and first.kind is Kind.TEXT
        tagged = constant and not first.varies and not is_status(first.texts)
        steady, held = self._rhythm(final)
        chosen = bool(self._request.columns or self._request.expect)
        unused = [c for c in [*self._ignored, *self._clocks] if c not in times]
        return Layout(
            dialect=dialect,
            channels=tuple(
                Channel(c.name, c.sensor, c.key, c.shape or NUMBER, c in held, _markers(c))
                for c in self.channels
            ),
            round=frozenset(i for i, c in enumerate(self.channels) if c in steady),
            label=label,
            labelled=self._label is not None,
            times={c.key: mark for c, mark in times.items()},
            clock=next((c.name for c in times), ""),
            tags=self.tags,
            chosen=chosen and not any(c.sensor and c.name == c.quantity for c in self.channels),
            keys=frozenset(self._keys | {c.key for c in self.channels}),
            cells=max(survey.cells, len(survey.header)),
            tag=survey.tag,
            lead=first.shape if tagged and dialect.separator else None,
            start=survey.start if any(not c.slow for c in self.channels) else None,
            header=survey.header,
            preamble=survey.preamble,
            titles=survey.titles,
            description=" ".join(
                describe(
                    survey,
                    self.channels,
                    held,
                    list(times),
                    self._label,
                    unused,
                    self._request.expect,
                    chosen,
                )
            )
            + f" The input calls it {self.borrowed!r}." * bool(self.borrowed),
        )

    def _rhythm(self, final: bool) -> tuple[list[Column], list[Column]]:
        """Return the channels that make up a round, and those that hold their last value."""
        channels, lead = self.channels, max((c.rows for c in self.channels), key=len)
        if not self.tags:
            fast = [c for c in channels if not c.slow]
            if not fast and all(c.rows == lead for c in channels):
                fast = channels
            return fast, [c for c in channels if c not in fast]
        steady = [c for c in channels if c.rows is lead or in_step(c.rows, lead)]
        # A sensor may report only when it changes, so one alone must not hold up the others.
        alone = len({c.sensor for c in steady}) == 1 and not self.tags.carried
        if final and alone and all(c.rows == lead for c in channels):
            return channels, []
        return [] if alone else steady, channels

    def _time_parts(self) -> dict[Column, str]:
        stamps = [c for c in self._clocks if c.kind is Kind.STAMP]
        own = [c for c in stamps if c.key != PREFIX_TIME]
        if self._calendar and not own:
            return self._calendar
        # Sensors may not share a clock, but they do share the monitor's.
        stamps = own if own and not self.tags else stamps
        return dict.fromkeys(time_columns(stamps) or self._clocks[:1], " ")

    def _is_reading(self, c: Column, final: bool) -> bool:
        if c in self._passing or (self.tags and not c.sensor) or sensors.is_bookkeeping(c.quantity):
            return False
        # A sensor that prints `nan` has failed, or is warming up. Its lines are skipped.
        fails = len(c.numbers) < len(c.rows) and any(_FAILED.search(r.cell(c.key)) for r in c.rows)
        if c.kind is not Kind.NUMBER:
            return c.kind is Kind.MISSING and fails and not final
        if final and set(c.numbers) <= set(_MARKERS):
            return False
        serial_number = not c.name and not c.varies and c.numbers[0] >= 1e9
        # A logger may fill a column in a few rows alone.
        sparse = self._survey.dialect.separator and len(c.numbers) * 2 < len(self._survey.rows)
        return not serial_number and (c.slow or fails or bool(c.sensor) or not sparse)

    def _has_names(self) -> bool:
        if self._survey.dialect.separator:
            return bool(self._survey.header)
        names = [c.key[:2] for c in self._columns if c.kind in NUMERIC and any(c.key[:2])]
        return len(names) == 1 or len(set(names)) > 1  # `data: 1, 2, 3` names nothing

    def _asks_for_the_empty_cell(self) -> bool:
        """Whether the labels are said to be in a last cell that no row has filled yet."""
        request, width = self._request, len(self._columns)
        if self._survey.header or self._survey.cells <= width:
            return False
        last = self._columns[-1]
        measured = any(value % 1 for value in last.numbers)
        place = position(request.label_column or "")
        return place == width + 1 or (place == -1 and measured) or len(request.columns) > width

    def _rename(self, columns: Sequence[Column], names: Sequence[str]) -> None:
        if len(names) != len(columns):
            raise SlayerError(
                f"--columns gives {len(names)} names, but the input has {len(columns)} unnamed "
                "channels. Name them all, with _ for one to leave out, or give positions."
            )
        for c, name in zip(columns, names, strict=True):
            c.name = c.quantity = name
        self._named = True

    def _by_name(self, name: str, typed: bool = True) -> Column | None:
        for matches in (
            lambda c: c.name == name,
            lambda c: simplify(c.name) == simplify(name) != "",
            lambda c: bool(c.sensor or c.key.group) and sensors.answers_to(c, name, typed),
        ):
            found = list(filter(matches, self._columns))
            if len(found) > 1 and len({c.name for c in found}) > 1:
                raise SlayerError(
                    f"{name!r} may be any of {listed(found)}. Say which in --columns."
                )
            if len(found) > 1:
                raise SlayerError(
                    f"Two columns are called {name!r}. Rename one, or give positions."
                )
            if found:
                return found[0]
        return None

    def _find(self, name: str, option: str) -> Column:
        if found := self._by_name(name):
            return found
        place = position(name)
        if place and abs(place) <= len(self._written):
            key = self._written[place - (place > 0)].key
            if found := next((c for c in self._columns if c.key == key), None):
                return found
        has = listed(self._columns) if self._named else f"{len(self._columns)} unnamed columns"
        raise Lacking(
            f"{option}: there is no column {name!r}. The input has {has}; positions count from 1."
        )

    def _choose(self, name: str) -> list[Column]:
        """A name stands for one column, or for all the readings of one sensor."""
        own = [c for c in self._columns if sensors.is_called(c.sensor, name)]
        own = [c for c in own if name in c.sensor] or own
        whole = len({c.sensor for c in own}) == 1 and all(c.name != name for c in self._columns)
        chosen = own if whole else [self._find(name, "--columns")]
        if position(name) and not whole:
            chosen = [c for c in self._columns if c.key == chosen[0].key]
        for c in chosen:
            if c.kind not in NUMERIC or c is self._label:
                holds = "the labels" if c is self._label else "no numbers"
                raise SlayerError(f"--columns: {name!r} cannot be a channel, as it holds {holds}.")
            by_sensor = whole or not (position(name) or simplify(name) == simplify(c.name))
            if c.sensor and c.name == c.quantity and by_sensor:
                # It is the only sensor so far, but the model must know it among others.
                c.name = sensors.full_name(c, len(own) == 1, repeat(True))
        return chosen

    def _find_label(self) -> Column | None:
        request, table = self._request, bool(self._survey.dialect.separator)
        if name := request.label_column:
            # A port may have sent its header before it was opened, and pairs may omit a label.
            optional = position(name) is None and not (table and self._named)
            if not (optional and request.live) or self._by_name(name):
                return self._find(name, "--label-column")
        for name in ("label", "labels", "class"):
            # PLX-DAQ starts its header with LABEL.
            found = [c for c in self._columns if simplify(c.quantity) == name and c.shape != "DATA"]
            if found:
                return found[0] if found[0].key.name else self._by_name(name)
        return None

    def _guess_label(self) -> Column | None:
        first, last = self._columns[0], self._columns[-1]
        if self._survey.dialect.separator and not self._survey.header:
            for c in last, first:
                worded = c.kind is Kind.TEXT and not c.name and c.key not in self.tags.keys
                # Among readings, a word stands for one that failed.
                measured = any(re.fullmatch(r"-?\d+\.\d*[1-9]\d*", text) for text in c.texts)
                if worded and (c is last or c.varies) and not (measured or is_status(c.texts)):
                    return c
        if self.tags and (last.key in self.tags.keys or last.kind is not Kind.TEXT):
            return None
        return last if self._request.label_last and len(self._columns) > 1 else None

    def _find_clocks(self, rest: list[Column], chosen: list[Column], final: bool) -> list[Column]:
        found = [c for c in rest if c.kind is Kind.STAMP or clocks.named_as_clock(c.quantity)]
        found = [c for c in found if c not in chosen and re.search(r"\d", "".join(c.texts))]
        found += [c for c in self._calendar if c not in found]
        numbers = [c for c in rest if c.kind in NUMERIC and c not in found]
        expect = set(map(simplify, self._request.expect))
        guessed: list[Column] = []
        unsure = False
        for c in numbers:
            if c in chosen or simplify(c.name) in expect:
                continue
            name = c.quantity if self._named else ""
            if self._survey.header and c is self._columns[0] and not c.sensor:
                # pandas and R leave a row number unnamed; a logger puts it before the date.
                dated = any(after.kind is Kind.STAMP for after in self._columns[1:2])
                name = "index" if not name or (dated and _counts(c)) else name
            leading = numbers.index(c) == len(guessed)
            verdict = clocks.is_clock(name, c.numbers[:_JUDGED], leading, final)
            if c.sensor and clocks.words(name) in ("", "value", "state"):
                verdict = False  # a meter's total rises, and is still what the sensor reports
            guessed += [c] * bool(verdict)
            unsure |= verdict is None
        settled = chosen or len(numbers) == 1 or len(numbers) == len(expect)
        if unsure and not settled:
            raise Undecided
        if len(guessed) == len(numbers) and not any(c.name for c in guessed[:-1]):
            # If everything rises steadily, rising says nothing. Nor is an input all clocks.
            guessed = [c for c in guessed[:-1] if c.numbers[0] >= 1e9]
        # A counter is passed on as the time only for want of a clock.
        return sorted(found + guessed, key=lambda c: (c.kind is not Kind.STAMP, _counts(c)))

    def _stand_in(self, name: str) -> Column | None:
        """A model's only channel goes by one name in a history, and by another on its topic."""
        request, sensor_count = self._request, len({c.sensor for c in self.channels})
        may_be_another = self.tags and request.live and not request.one_topic
        if (sensor_count > 1 or may_be_another) and not request.columns:
            return None
        if len(self.channels) == 1:
            vague = sensors.is_vague(name) or sensors.is_vague(self.channels[0].quantity)
            if vague or request.one_topic or request.columns:
                return self.channels[0]
        entity = re.sub(r"( \d+)+$", "", clocks.words(name))  # sensor.washer_power_2
        ending = [c for c in self.channels if entity.endswith(" " + clocks.words(c.quantity))]
        if not ending and _POWER_ENTITY.search(entity):
            ending = [c for c in self.channels if _POWER_KEY.fullmatch(clocks.words(c.quantity))]
        return max(ending, key=lambda c: len(c.quantity), default=None)

    def _match_model(self, expect: Sequence[str]) -> None:
        matches = [self._by_name(name, typed=False) for name in expect] if self._named else []
        if matches == [None] and (only := self._stand_in(expect[0])):
            self.borrowed, only.name, matches = only.name, expect[0], [only]
        # A model made from bare numbers has stand-in names, which an input need not use.
        if matches and (all(matches) or tuple(expect) != numbered(len(expect))):
            usable = [
                c
                for c in matches
                if c and c.kind in (*NUMERIC, Kind.EMPTY) and c is not self._label
            ]
            lacking = [n for n, c in zip(expect, matches, strict=True) if c not in usable]
            if lacking:
                raise Lacking(
                    f"The input does not match the saved model: it lacks {', '.join(lacking)}. "
                    f"The model has {', '.join(expect)}; the input has {listed(self.channels)}."
                    + " If one is the same reading, name it in --columns."
                    * (len(expect) == 1)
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


def _markers(c: Column) -> frozenset[float]:
    """The numbers such as -999 that lie far from all of this channel's readings."""
    readings = set(c.numbers).difference(_MARKERS, _HIGH_MARKERS)
    if not readings:
        return frozenset()
    # A raw count may swing to any whole number, or saturate there.
    measured = min(readings) >= 0 or (max(readings) > 0 and any(value % 1 for value in readings))
    low = [m for m in _MARKERS if m < 3 * min(readings) and (measured or m in c.numbers)]
    high = [m for m in _HIGH_MARKERS if m > 5 * max(readings) and m in c.numbers]
    return frozenset(low + high)


def _counts(c: Column) -> bool:
    numbers = c.numbers[:_JUDGED]
    return bool(numbers) and numbers[-1] - numbers[0] == len(numbers) - 1
