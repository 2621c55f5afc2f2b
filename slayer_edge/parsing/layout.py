"""What was learned about a stream, and what that makes of each shape of line."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from slayer_edge.parsing.commands import Unfit
from slayer_edge.parsing.grammar import PREFIX_TIME, Field, Key, Kind, Line
from slayer_edge.parsing.shapes import NUMBER, STAMP, VALUE, Dialect, template
from slayer_edge.parsing.survey import simplify
from slayer_edge.parsing.tables import filled_width

_SUMMARY = re.compile(r"totals?|sum|average|mean", re.IGNORECASE)


class Channel(NamedTuple):
    name: str
    key: Key
    shape: str  # a number and its unit


class Part(NamedTuple):
    """Where a line's share of a sample is, among the values lifted from it."""

    slots: dict[int, int]  # for each channel that it holds
    label: str | None  # a format string over the values
    time: str | None
    starts: bool  # it is the first line of a record


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    channels: tuple[Channel, ...]
    label: Key | None
    labelled: bool  # the label was seen; otherwise `label` is only where one may turn up
    times: dict[Key, str]  # each part of the time, and the mark that joins it to the one before
    keys: frozenset[Key]  # of every column, used or not
    cells: int
    tag: str
    lead: str | None  # a first cell that every row has, such as `DATA`
    start: Key | None  # set where a record takes several lines
    header: tuple[str, ...]
    preamble: frozenset[str]
    description: str

    def fit(self, line: Line) -> Part:
        """Raise Unfit unless the line has just what the layout calls for."""
        if line.fault:
            raise Unfit(line.fault)
        fields = line.fields
        if self.dialect.separator:
            self._check_cells(line)
        else:
            self._check_pairs(line)
        slots = {}
        for index, channel in enumerate(self.channels):
            if found := fields.get(channel.key):
                slots[index] = _slot(found, channel)
            elif not self.start:
                raise Unfit(f"it has no {channel.name}")
        time = "".join(
            mark + template(NUMBER if found.kind is Kind.NUMBER else found.shape, found.slot)
            for key, mark in self.times.items()
            if (found := fields.get(key))
        )
        return Part(slots, self._label(line), time.lstrip("- ") or None, self.start in fields)

    def reordered(self, header: Sequence[str]) -> "Layout | None":
        """Follow a later header that has the same names, in whatever order."""
        old, new = list(map(simplify, self.header)), list(map(simplify, header))
        if not old or sorted(old) != sorted(new):
            return None
        if len(set(old)) < len(old):
            return self if old == new else None

        def move(key: Key) -> Key:
            return key if key == PREFIX_TIME else key._replace(place=new.index(old[key.place]))

        return dataclasses.replace(
            self,
            channels=tuple(c._replace(key=move(c.key)) for c in self.channels),
            label=self.label and move(self.label),
            times={move(key): mark for key, mark in self.times.items()},
            header=tuple(header),
        )

    def is_contradicted_by(self, header: Sequence[str]) -> bool:
        """Whether rows under this header would fit, and yet hold other channels."""
        old, new = list(map(simplify, self.header)), list(map(simplify, header))
        if len(new) < 2 or len(set(new)) != len(old) or len(new) != len(old):
            return False
        if old[0].endswith(new[0]):
            new[0] = old[0]  # the line may have lost its start
        return any(old[c.key.place] != new[c.key.place] for c in self.channels)

    def _check_cells(self, line: Line) -> None:
        cells = [found for key, found in line.fields.items() if key != PREFIX_TIME]
        width = len(self.keys - {PREFIX_TIME})
        if not any(found.kind is Kind.NUMBER for found in cells):
            raise Unfit("it has no readings")
        last = line.fields.get(Key("", "", filled_width(line) - 1))
        if last and line.fields.get(self.label or PREFIX_TIME) is last:
            # A cut line joined to the next can push a reading into the label's place.
            if last.kind is not Kind.TEXT and len(cells) > self.cells:
                raise Unfit(f"it has more than {width} cells")
            if last.kind is not Kind.TEXT and not self.labelled:
                raise Unfit(f"it has one more number (if a class, give --label-column {width + 1})")
        elif filled_width(line) > width:
            raise Unfit(f"it has {filled_width(line)} cells, not {width}")
        if line.tag != self.tag:
            raise Unfit("it does not start as the other lines do")
        if self.lead not in (None, cells[0].shape):
            raise Unfit("it starts with another word (if that is a class, give --label-column 1)")
        if _SUMMARY.fullmatch(cells[0].shape):
            raise Unfit("it is a summary row")
        for key in set(self.times) - {PREFIX_TIME}:
            time = line.fields.get(key)
            if not time or (time.shape and not re.search(rf"\d|{VALUE}", time.shape)):
                raise Unfit("it has no time")

    def _check_pairs(self, line: Line) -> None:
        used = {*(channel.key for channel in self.channels), *self.times, self.label}
        if self.keys.isdisjoint(line.fields.keys() - {PREFIX_TIME}) and used.isdisjoint(
            line.fields
        ):
            raise Unfit("it has none of the channels")
        for key, found in line.fields.items():
            known = key in self.keys or key in (PREFIX_TIME, self.label)
            spare = not known and found.kind is not Kind.TEXT
            if spare and (not key.name or key._replace(place=0) in used):
                raise Unfit("it has more values than the other lines")

    def _label(self, line: Line) -> str | None:
        found = line.fields.get(self.label) if self.label else None
        if self.label and not found and not self.dialect.separator:
            name = simplify(self.label.name)
            found = next(
                (f for k, f in line.fields.items() if name and simplify(k.name) == name), None
            )
        if not found:
            return None
        if found.shape == "None" and not self.dialect.separator:
            return ""  # from a Python dict
        return template(found.shape, found.slot)


def _slot(found: Field, channel: Channel) -> int:
    if found.kind is not Kind.NUMBER:
        raise Unfit(f"{channel.name} is {'empty' if found.kind is Kind.EMPTY else 'not a number'}")
    if _unit(found.shape) != _unit(channel.shape):
        raise Unfit(f"{channel.name} is not written as in the other lines")
    return found.slot


def _unit(shape: str) -> str:
    return re.sub(rf"[\s,;{NUMBER}{STAMP}]", "", shape)
