"""Writes the samples of an input as clean CSV."""

import contextlib
import csv
import os
import re
from collections.abc import Iterable
from typing import TextIO

from slayer_edge.errors import SlayerError
from slayer_edge.messages import say
from slayer_edge.parsing.reader import LateLabel, Samples
from slayer_edge.profiles import load_profile
from slayer_edge.sources.intake import Input, Intake


def record(source: Input, out: TextIO, most: int | None = None) -> None:
    """Write until the input ends, Ctrl-C is pressed, or `most` samples are written."""
    line_bytes = load_profile("laptop").line_bytes
    table = _Table(out, most)
    if source.name != "-" and os.path.isfile(source.name):
        # The header must say whether there are labels, and a command may give the first one late.
        with (
            source.open(lambda message: None, line_bytes) as stream,
            contextlib.suppress(SlayerError),
        ):
            table.look_ahead(stream)
    with source.open(say, line_bytes) as stream, contextlib.suppress(KeyboardInterrupt):
        for items in stream:
            table.labelled |= not table.written and (stream.reader.labelled or _any_label(items))
            for item in items:
                table.write(item, stream.reader.channels or ())
            out.flush()
            if table.written == most:
                break
    if not table.written:
        raise SlayerError(
            f"No readings were found in {'the input' if source.name == '-' else source.name}. "
            "A reading is a line such as `21.5,1013.2` or `temp:21.5 pressure:1013.2`."
        )


class _Table:
    def __init__(self, out: TextIO, most: int | None) -> None:
        self.labelled = False
        self.written = 0
        self._out, self._most = out, most
        self._rows = csv.writer(out, lineterminator="\n")
        self._late: dict[int, str] = {}
        self._commanded: str | None = None

    def look_ahead(self, stream: Intake) -> None:
        for items in stream:
            self.labelled |= _any_label(items)
            self._late |= {item.n: item.label for item in items if isinstance(item, LateLabel)}
        self.labelled |= bool(self._late)

    def write(self, item: Samples | LateLabel, channels: Iterable[str]) -> None:
        if isinstance(item, LateLabel):
            if item.n not in self._late:
                self._out.write(f"!label {item.label} n={item.n}\n")
            return
        if not self.written:
            names = ["time"] * bool(item.times) + [*channels] + ["label"] * self.labelled
            self._rows.writerow(map(_as_text, names))
        rows = item.values[: self._most and self._most - self.written].tolist()
        for i, row in enumerate(rows):
            label = self._late.get(self.written + i) or (item.labels and item.labels[i]) or ""
            if item.times:
                row.insert(0, _as_text(item.times[i]))
            if self.labelled:
                row.append(label and _as_text(label))
            elif (label or None) != self._commanded:
                # A stream's header is out already, so its labels go on as commands.
                self._commanded = label or None
                self._out.write(f"!label {label}".rstrip() + "\n")
            self._rows.writerow(row)
        self.written += len(rows)


def _any_label(items: Iterable[Samples | LateLabel]) -> bool:
    return any(isinstance(item, Samples) and item.labels for item in items)


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a sensor's text for a formula."""
    return f"'{cell}" if re.match(r"[-+=@](?![\d.]+$)", cell) else cell
