"""Turns lines into samples, once their layout is known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from operator import itemgetter
from typing import Any

import numpy as np

from slayer_edge.errors import SlayerError
from slayer_edge.parsing.cells import could_be_header, header_names, tells_a_state
from slayer_edge.parsing.commands import (
    Absence,
    Chatter,
    LateLabel,
    Unavailable,
    Unfit,
    clean_label,
    parse_command,
)
from slayer_edge.parsing.grammar import PREFIX_TIME, Line, parse
from slayer_edge.parsing.holding import Holder, Sample
from slayer_edge.parsing.layout import Layout, Part
from slayer_edge.parsing.shapes import STAMP, count_values, lift, to_float
from slayer_edge.parsing.survey import Row, Sensor

_LARGEST = 1e30
_MOST_PLANS = 256

# For one shape: how many values it has and, if it is a whole sample, how to pick the channels
# from them and the format strings of its label and time; and its fields.
_Plan = tuple[int, Callable[[list[Any]], Any] | None, str, str, Line]
# A line's place among those given, why it is no sample, and whether any came before it.
Skip = tuple[int, Unfit, bool]


@dataclass(frozen=True)
class Samples:
    values: np.ndarray  # rows x channels
    labels: list[str | None] | None = None
    times: list[str] | None = None
    lines: Sequence[int] = ()  # the number of the line that completed each


class Assembler:
    """Whole samples take a short loop, by a plan that `Layout.fit` made for their shape.

    The plan depends on the shape alone, so the loop cannot disagree with the grammar.
    """

    def __init__(
        self, layout: Layout, alarm: Callable[[str], None], piped: bool, steady: float
    ) -> None:
        self.layout = layout
        self.held_label: str | None = None
        self.refusal: SlayerError | None = None  # once set, no more lines may be given
        self.unused: dict[str, None] = {}  # names of numbers that came after the layout was set
        self._reconnected = False  # and no sample has come since
        self._started = False
        self._plans: dict[str, _Plan] = {}
        self._parts: dict[tuple[str, Sensor], Part] = {}
        self._headings = set(lift([*layout.preamble, *layout.titles], layout.dialect)[0])
        self.holder = Holder(layout, alarm, piped, steady)
        self._sensor: Sensor = ()
        self._markers = [(i, m) for i, c in enumerate(layout.channels) for m in c.markers]
        self._low = max((m for _, m in self._markers if m < 0), default=-np.inf)
        self._high = min((m for _, m in self._markers if m > 0), default=np.inf)
        self._numbers: list[str] = []
        self._labels: list[str] = []
        self._times: list[str] = []
        self._sources: list[int] = []
        self._places: Sequence[int] = ()
        self._items: list[Samples | LateLabel | Absence] = []
        self._skipped: list[Skip] = []

    def restart(self) -> None:
        self._reconnected, self._sensor = True, ()
        self.holder.restart()

    def take(
        self, lines: Sequence[str], places: Sequence[int]
    ) -> tuple[list[Samples | LateLabel | Absence], list[Skip]]:
        """Return what the lines hold, and those that were skipped. `places` numbers the lines."""
        self._places = places
        shapes, values = lift(lines, self.layout.dialect)
        plans, numbers, sources = self._plans, self._numbers, self._sources
        labels, times = self._labels, self._times
        end = 0
        if len(shapes) > 8 and shapes.count(shapes[0]) == len(shapes):
            count, pick, label, time, _ = plans.get(shapes[0]) or self._plan(shapes[0])
            # A block of one shape, whose every value is a channel, needs no loop.
            if (
                pick
                and list(pick(list(range(count)))) == list(range(count))
                and "{" not in label + time
            ):
                numbers += values
                labels += [label.format()] * len(shapes)
                times += [time.format()] * len(shapes)
                sources += range(len(shapes))
                shapes = []
        for at, shape in enumerate(shapes):
            count, pick, label, time, line = plans.get(shape) or self._plan(shape)
            own = values[end : end + count]
            end += count
            if pick:
                numbers += pick(own)
                labels.append(label and label.format(*own))
                times.append(time and time.format(*own))
                sources.append(at)
            elif shape:
                row = Row(at, line, own)
                try:
                    self._other(row, shape, lines[at])
                except Unfit as why:
                    if isinstance(why, Unavailable):
                        self._put(Absence(why.time.format(*own), str(why)))
                    self._skip(at, why)
                if self.refusal:
                    break
        self._flush()
        items, skipped, self._items, self._skipped = self._items, self._skipped, [], []
        return items, sorted(skipped, key=itemgetter(0))

    def _plan(self, shape: str) -> _Plan:
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        layout = self.layout
        line = parse(shape, layout.dialect.separator)
        plan: _Plan = count_values(shape), None, "", "", line
        # A title, or a header with numbers for names, may have the shape of a row.
        usual = layout.one_line and line.has_number and shape not in self._headings
        if usual and not any(
            count_values(line.fields[k].shape) for k in layout.tags.keys if k in line.fields
        ):
            try:
                part = self._fit(line, shape, layout.tags.sensor(Row(0, line, []), ()))
            except Unfit:
                pass
            else:
                if slots := list(part.slots.values()):
                    only = slice(slots[0], (slots[0] or 0) + 1)
                    pick = itemgetter(*slots) if slots[1:] else itemgetter(only)
                    plan = plan[0], pick, part.label or "", part.time or "", line
        self._plans[shape] = plan
        return plan

    def _fit(self, line: Line, shape: str, sensor: Sensor) -> Part:
        if (shape, sensor) not in self._parts:
            if len(self._parts) >= _MOST_PLANS:
                self._parts.clear()
            self._parts[shape, sensor] = self.layout.fit(line, sensor)
            if len(self.unused) < 8 and not (self.layout.chosen or line.prose):
                new = [k for k in line.numbers if k not in self.layout.keys | {self.layout.label}]
                self.unused |= dict.fromkeys(k.name for k in new[:1] if k.name)
        return self._parts[shape, sensor]

    def _other(self, row: Row, shape: str, text: str) -> None:
        """Deal with a line that is not known to be a whole sample."""
        line = row.line
        if line.command:
            order = parse_command(row.text(line.command))
            self._flush()
            if isinstance(order, LateLabel):
                self._items.append(order)
            else:
                self.held_label = order
        elif text in self.layout.preamble or (self._follows_header(row, text) or line.comment):
            pass
        elif line.has_number or not _is_blank(line):
            if text in self.layout.titles:
                raise Chatter("it is above the header")
            self._sensor = self.layout.tags.sensor(row, self._sensor)
            for made in self.holder.add(self._fit(line, shape, self._sensor), row.values):
                if isinstance(made, SlayerError):
                    self.refusal = made
                elif isinstance(made, Unfit):
                    self._skip(row.at, made)
                elif isinstance(made, Absence):
                    self._put(made)
                else:
                    self._append(row.at, made)

    def _put(self, absence: Absence) -> None:
        self._flush()
        self._items.append(absence)

    def _skip(self, at: int, why: Unfit) -> None:
        self._skipped.append((at, why.with_traceback(None), self._started or bool(self._sources)))

    def _append(self, at: int, sample: Sample) -> None:
        self._numbers += sample[0]
        self._labels.append(sample[1])
        self._times.append(sample[2])
        self._sources.append(at)

    def _follows_header(self, row: Row, text: str) -> bool:
        """Whether the line is a header. One that names other channels ends the input."""
        layout = self.layout
        if not layout.header or (row.line.has_number and not any(map(str.isdigit, layout.header))):
            return False
        names = header_names(row)
        if reordered := layout.reordered(names):
            self.layout = reordered
            self._plans.clear()
            self._parts.clear()
            return True
        # A message can look like one, so it takes a name in common or a fresh connection.
        # A row's own time passes for the name `time`, which is then none in common.
        is_stamped = any(STAMP in found.shape for found in row.line.fields.values())
        shared = len(set(names) & set(layout.header) - {"", "time" * is_stamped})
        fresh = self._reconnected and not self._sources
        contradicts = (shared or fresh) and layout.is_contradicted_by(names)
        if contradicts and could_be_header(row, text, names, shared) and not tells_a_state(names):
            self.refusal = SlayerError(
                f"The input has changed: a later header names the columns {', '.join(names)}, "
                f"where they were {', '.join(layout.header)}."
            )
        return self.refusal is not None

    def _flush(self) -> None:
        """Turn the rows gathered so far into one block."""
        if not self._sources:
            return
        self._reconnected, self._started = False, True
        try:
            flat = list(map(float, self._numbers))
        except ValueError:
            flat = list(map(to_float, self._numbers))
        values = np.array(flat).reshape(len(self._sources), -1)
        classes = {text: clean_label(text) or self.held_label for text in set(self._labels)}
        labels, times = list(map(classes.__getitem__, self._labels)), self._times[:]
        places = self._places
        if len(places) != len(values) or self._sources[-1] != len(values) - 1:
            places = [places[at] for at in self._sources]
        low, high = (min(flat), max(flat)) if len(flat) < 50 else (values.min(), values.max())
        if low <= max(self._low, -_LARGEST) or high >= min(self._high, _LARGEST):
            fine = self._are_readings(values)
            values = values[fine]
            labels, times = list(compress(labels, fine)), list(compress(times, fine))
            places = list(compress(places, fine))
        if len(values):
            named, dated = labels if any(labels) else None, times if self.layout.times else None
            self._items.append(Samples(values, named, dated, places))
        for gathered in (self._numbers, self._labels, self._times, self._sources):
            gathered.clear()

    def _are_readings(self, values: np.ndarray) -> np.ndarray:
        faults = dict.fromkeys(np.nonzero(np.abs(values) > _LARGEST)[0], "a number is over 1e30")
        present = set(values[(values <= self._low) | (values >= self._high)].tolist())
        for index, marker in (pair for pair in self._markers if pair[1] in present):
            why = f"{self.layout.channels[index].name} is {marker:g}, which marks a missing value"
            faults |= dict.fromkeys(np.flatnonzero(values[:, index] == marker), why)
        self._skipped += [(self._sources[row], Unfit(why), True) for row, why in faults.items()]
        return ~np.isin(np.arange(len(values)), list(faults))


def _is_blank(line: Line) -> bool:
    """Whether a line is empty, or has only separators, or is a rule."""
    fields = [(key, found) for key, found in line.fields.items() if key != PREFIX_TIME]
    return not (line.fault or any(k.name or f.shape.strip("-=_*~+. ") for k, f in fields))
