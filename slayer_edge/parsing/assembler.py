"""Turns lines into samples, once their layout is known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from operator import itemgetter
from typing import Any

import numpy as np

from slayer_edge.errors import SlayerError
from slayer_edge.parsing.commands import LateLabel, clean_label, parse_command
from slayer_edge.parsing.grammar import PREFIX_TIME, Line, parse
from slayer_edge.parsing.layout import Layout, Part, Unfit
from slayer_edge.parsing.shapes import count_values, lift, to_float
from slayer_edge.parsing.survey import Row
from slayer_edge.parsing.tables import could_be_header, header_names

_LARGEST = 1e30
_MOST_PLANS = 256

# For one shape: how many values it has and, if it is a whole sample, how to pick the channels
# from them and the format strings of its label and time.
_Plan = tuple[int, Callable[[list[str]], Any] | None, str, str]


@dataclass(frozen=True)
class Samples:
    values: np.ndarray  # rows x channels
    labels: list[str | None] | None = None
    times: list[str] | None = None


class Assembler:
    """Whole samples take a short loop, by a plan that `Layout.fit` made for their shape.

    The plan depends on the shape alone, so the loop cannot disagree with the grammar.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.held_label: str | None = None
        self.refusal: SlayerError | None = None  # once set, no more lines may be given
        self._reconnected = False  # and no sample has come since
        self._plans: dict[str, _Plan] = {}
        self._record: list[tuple[Part, list[str]]] = []  # the lines so far, if it takes several
        self._awaits_label = layout.labelled and layout.start is not None
        self._lines: Sequence[str] = ()  # those in hand, from line number `_first`
        self._first = 0
        self._numbers: list[str] = []
        self._labels: list[str] = []
        self._times: list[str] = []
        self._sources: list[int] = []
        self._items: list[Samples | LateLabel] = []
        self._skipped: list[tuple[int, str, str]] = []

    def restart(self) -> None:
        self._reconnected = True
        self._record = []

    def take(
        self, lines: Sequence[str], first: int
    ) -> tuple[list[Samples | LateLabel], list[tuple[int, str, str]]]:
        """Return what lines `first` onward hold, and each one skipped: number, text and why."""
        self._lines, self._first = lines, first
        shapes, values = lift(lines, self.layout.dialect)
        plans, numbers, sources = self._plans, self._numbers, self._sources
        labels, times = self._labels, self._times
        end = 0
        for at, shape in enumerate(shapes):
            count, pick, label, time = plans.get(shape) or self._plan(shape)
            own = values[end : end + count]
            end += count
            if pick:
                numbers += pick(own)
                labels.append(label and label.format(*own))
                times.append(time and time.format(*own))
                sources.append(at)
            elif shape:
                try:
                    self._other(Row(at, parse(shape, self.layout.dialect.separator), own))
                except Unfit as why:
                    self._skipped.append((first + at, lines[at], str(why)))
                if self.refusal:
                    break
        self._flush()
        items, skipped, self._items, self._skipped = self._items, self._skipped, [], []
        return items, sorted(skipped)

    def _plan(self, shape: str) -> _Plan:
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        plan: _Plan = count_values(shape), None, "", ""
        line = parse(shape, self.layout.dialect.separator)
        if not (self.layout.start or line.comment or line.command):
            try:
                part = self.layout.fit(line)
            except Unfit:
                pass
            else:
                slot, *more = part.slots.values()
                pick = itemgetter(slot, *more) if more else itemgetter(slice(slot, slot + 1))
                # A header with numbers for names has the shape of a row, but for its label.
                if not part.label or part.label not in self.layout.header:
                    plan = plan[0], pick, part.label or "", part.time or ""
        self._plans[shape] = plan
        return plan

    def _other(self, row: Row) -> None:
        """Deal with a line that is not a whole sample."""
        line, text = row.line, self._lines[row.at]
        if line.command:
            order = parse_command(row.text(line.command))
            self._flush()
            if isinstance(order, LateLabel):
                self._items.append(order)
            else:
                self.held_label = order
        elif reordered := self.layout.reordered(header_names(row)):
            self.layout = reordered
            self._plans.clear()
        elif self._is_another_header(row):
            self.refusal = SlayerError(
                f"The input has changed: line {self._first + row.at} names the columns "
                f"{', '.join(header_names(row))}, where they were {', '.join(self.layout.header)}."
            )
        elif not (line.comment or text in self.layout.preamble or _is_blank(line)):
            self._join(self.layout.fit(line), row)

    def _is_another_header(self, row: Row) -> bool:
        """A message can look like one, so it takes a name in common or a fresh connection."""
        names, text = header_names(row), self._lines[row.at]
        if text in self.layout.preamble or not self.layout.is_contradicted_by(names):
            return False
        shared = len(set(names) & set(self.layout.header) - {""})
        fresh = self._reconnected and not self._sources
        return bool(shared or fresh) and could_be_header(row, text, names, shared)

    def _join(self, part: Part, row: Row) -> None:
        """Add a line to the record, which is a sample once it has every channel."""
        if part.starts:
            self._awaits_label &= not self._record  # the sensor has stopped printing labels
            if self._record and not self._end_record(row):
                why = "the sample before it is not complete"
                self._skipped.append((self._first + row.at, self._lines[row.at], why))
            self._record = []
        elif not self._record or any(part.slots.keys() & p.slots.keys() for p, _ in self._record):
            self._record = []
            if part.slots:
                raise Unfit("the first line of its sample is missing")
            self._awaits_label |= part.label is not None
            return
        self._record.append((part, row.values))
        if not self._awaits_label or any(p.label is not None for p, _ in self._record):
            self._end_record(row)

    def _end_record(self, row: Row) -> bool:
        numbers = {i: own[slot] for p, own in self._record for i, slot in p.slots.items()}
        labels = [p.label.format(*own) for p, own in self._record if p.label]
        times = [p.time.format(*own) for p, own in self._record if p.time]
        if len(numbers) < len(self.layout.channels) or (self.layout.times and not times):
            return False
        self._numbers += (numbers[i] for i in range(len(numbers)))
        self._labels.append(labels[0] if labels else "")
        self._times.append(times[0] if times else "")
        self._sources.append(row.at)
        self._record = []
        return True

    def _flush(self) -> None:
        """Turn the rows gathered so far into one block."""
        if not self._sources:
            return
        self._reconnected = False
        try:
            flat = list(map(float, self._numbers))
        except ValueError:
            flat = list(map(to_float, self._numbers))
        values = np.array(flat).reshape(len(self._sources), -1)
        classes = {text: clean_label(text) or self.held_label for text in set(self._labels)}
        labels, times = list(map(classes.__getitem__, self._labels)), self._times[:]
        if max(flat) > _LARGEST or min(flat) < -_LARGEST:
            fine = (np.abs(values) <= _LARGEST).all(axis=1)
            for at in np.array(self._sources)[~fine].tolist():
                self._skipped.append((self._first + at, self._lines[at], "a number is over 1e30"))
            values = values[fine]
            labels, times = list(compress(labels, fine)), list(compress(times, fine))
        if len(values):
            self._items.append(
                Samples(
                    values, labels if any(labels) else None, times if self.layout.times else None
                )
            )
        for gathered in (self._numbers, self._labels, self._times, self._sources):
            gathered.clear()


def _is_blank(line: Line) -> bool:
    """Whether a line is empty, or has only separators, or is a rule."""
    fields = [(key, found) for key, found in line.fields.items() if key != PREFIX_TIME]
    return not (line.fault or any(k.name or f.shape.strip("-=_*~+. ") for k, f in fields))
