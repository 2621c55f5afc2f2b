"""What was learned about an input, and what that makes of each shape of line."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from slayer_edge.parsing.cells import filled_width, is_damaged
from slayer_edge.parsing.commands import Chatter, Unavailable, Unfit
from slayer_edge.parsing.grammar import PREFIX_TIME, SYSTEM_MESSAGE, UNIT, Field, Key, Kind, Line
from slayer_edge.parsing.sensors import Tags
from slayer_edge.parsing.shapes import NUMBER, STAMP, VALUE, Dialect, template
from slayer_edge.parsing.survey import Sensor, simplify

_AWAY = re.compile("unavailable|offline", re.IGNORECASE)
_NO_READING = re.compile(f"{_AWAY.pattern}|unknown|nan|none|null|", re.IGNORECASE)
_SUMMARY = re.compile(r"totals?|sum|average|mean", re.IGNORECASE)


class Channel(NamedTuple):
    name: str
    sensor: Sensor
    key: Key
    shape: str  # a number and its unit
    held: bool  # it keeps its last value through lines that lack it
    markers: frozenset[float]  # numbers that mean there is no reading, such as -999


class Part(NamedTuple):
    """Where a line's share of a sample is, among the values lifted from it."""

    slots: dict[int, int | None]  # for each channel that it reports; None if it is unavailable
    label: str | None  # a format string over the values
    time: str
    starts: bool  # it is the first line of a record
    stranger: bool  # it is from a sensor that is not read, though none was left out on purpose


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    channels: tuple[Channel, ...]
    round: frozenset[int]  # the channels that come in step: once all have, there is a sample
    label: Key | None
    labelled: bool  # the label was seen; otherwise `label` is only where one may turn up
    times: dict[Key, str]  # each part of the time, and the mark that joins it to the one before
    clock: str  # the name of the time's column, which may hold its unit
    tags: Tags
    chosen: bool  # the channels were asked for, so other sensors are no surprise
    keys: frozenset[Key]  # of every column, used or not
    cells: int
    tag: str
    lead: str | None  # a first cell that every row has, such as `DATA`
    start: Key | None  # set where a record takes several lines
    header: tuple[str, ...]
    preamble: frozenset[str]
    titles: frozenset[str]
    description: str

    @property
    def one_line(self) -> bool:
        """Whether each sample is a line, and owes nothing to the lines before it."""
        return not (self.start or any(channel.held for channel in self.channels))

    def fit(self, line: Line, sensor: Sensor = ()) -> Part:
        """Raise Unfit unless the line has just what the layout calls for."""
        if line.fault:
            raise (Chatter if line.fault == SYSTEM_MESSAGE else Unfit)(line.fault)
        fields = line.fields
        own = [(i, c) for i, c in enumerate(self.channels) if c.sensor == sensor]
        if self.tags and not own:
            if not sensor:
                raise Chatter("it names no sensor")
        elif self.dialect.separator:
            self._check_cells(line, bool(sensor))
        else:
            self._check_pairs(line, bool(sensor))
        filled = [
            (i, c)
            for i, c in own
            if c.key in fields and (fields[c.key].shape or not c.held or len(own) == 1)
        ]
        if lacking := [c.name for _, c in own if not (c.held or self.start or c.key in fields)]:
            slower = [] if self.dialect.separator else [(i, c) for i, c in filled if c.held]
            if not slower and (filled or self.dialect.separator or self._is_cut(line)):
                raise Unfit(f"it has no {lacking[0]}")
            filled = slower
        time = "".join(
            mark + template(NUMBER if found.kind is Kind.NUMBER else found.shape, found.slot)
            for key, mark in self.times.items()
            if (found := fields.get(key))
        ).lstrip("- ")
        for _, c in filled:
            if not c.held and _AWAY.fullmatch(fields[c.key].shape):
                raise Unavailable(f"{c.name} is unavailable", time)
        slots = {index: _slot(fields[channel.key], channel) for index, channel in filled}
        stranger = not (own or self.chosen or (self.tags.carried and not line.numbers))
        return Part(slots, self._label(line), time, self.start in fields, stranger)

    def reordered(self, header: Sequence[str]) -> "Layout | None":
        """Follow a later header that has the same names, in whatever order."""
        old, new = list(map(simplify, self.header)), list(map(simplify, header))
        if not old or sorted(old) != sorted(new):
            return None
        if old == new or len(set(old)) < len(old):
            return self if old == new else None

        def move(key: Key) -> Key:
            known = 0 <= key.place < len(old)
            return key._replace(place=new.index(old[key.place])) if known else key

        return dataclasses.replace(
            self,
            channels=tuple(c._replace(key=move(c.key)) for c in self.channels),
            label=self.label and move(self.label),
            times={move(key): mark for key, mark in self.times.items()},
            tags=self.tags._replace(keys=tuple(map(move, self.tags.keys))),
            header=tuple(header),
            preamble=frozenset(),
        )

    def is_contradicted_by(self, header: Sequence[str]) -> bool:
        """Whether rows under this header would fit, and yet hold other channels."""
        old, new = list(map(simplify, self.header)), list(map(simplify, header))
        if len(new) < 2 or len(set(new)) != len(old) or len(new) != len(old):
            return False
        if old[0].endswith(new[0]):
            new[0] = old[0]  # the line may have lost its start
        moved = {c.key.place for c in self.channels if c.key.place < len(old)}
        changed = [(self.header[i], header[i]) for i in moved if old[i] != new[i]]
        return len(changed) > 1 or any(not is_damaged(*names) for names in changed)

    def _is_cut(self, line: Line) -> bool:
        return self.one_line and not line.fields.keys().isdisjoint(
            self.times.keys() - {PREFIX_TIME}
        )

    def _is_away(self, line: Line) -> bool:
        """Whether a channel says so, and no other has a reading or a log line's word."""
        said = [found.shape for c in self.channels if (found := line.fields.get(c.key))]
        return any(map(_AWAY.fullmatch, said)) and all(map(_NO_READING.fullmatch, said))

    def _check_cells(self, line: Line, named: bool) -> None:
        cells = [found for key, found in line.fields.items() if key != PREFIX_TIME]
        width = len(self.keys - {PREFIX_TIME})
        if not (line.has_number or named or (len(cells) == width > 1 and self._is_away(line))):
            # `t:21 w:300` is no row, but nor is it a message.
            other_form = re.search(
                rf"(?:[:=]|{NUMBER}\W)\s*+{NUMBER}", "".join(c.shape for c in cells)
            )
            raise (Unfit if other_form else Chatter)("it is not a row of readings")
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

    def _check_pairs(self, line: Line, named: bool) -> None:
        used = {*(channel.key for channel in self.channels), *self.times, self.label}
        if not named and (self.keys | used).isdisjoint(line.fields.keys() - {PREFIX_TIME}):
            chatter = line.sentence or not line.has_number
            raise (Chatter if chatter else Unfit)("it has none of the channels")
        for key, found in line.fields.items():
            known = key in self.keys or key in (PREFIX_TIME, self.label)
            spare = not known and found.kind is not Kind.TEXT
            if spare and (not (key.name or named) or key._replace(place=0) in used):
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


def _slot(found: Field, channel: Channel) -> int | None:
    if found.kind is not Kind.NUMBER:
        if channel.held:
            return None
        raise Unfit(f"{channel.name} is {'empty' if found.kind is Kind.EMPTY else 'not a number'}")
    if _unit(found.shape) != _unit(channel.shape):
        again = UNIT.fullmatch(_unit(found.shape))  # as when °F follows °C
        raise (Chatter if again else Unfit)(f"{channel.name} is not written as in the other lines")
    return found.slot


def _unit(shape: str) -> str:
    return re.sub(rf"[\s,;{NUMBER}{STAMP}]", "", shape)
