"""A source and its reader together, for the commands that read one input to its end."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from slayer_edge.parsing.reader import Items, Reader
from slayer_edge.sources.opener import HOLD_SECONDS, Source, open_source

_POLL_SECONDS = 0.1
_SILENT_SECONDS = 5.0


class Stream:
    def __init__(self, source: Source, reader: Reader, report: Callable[[str], None]) -> None:
        self.reader, self.live, self.paced = reader, source.live, source.paced
        self._source, self._report = source, report

    def __iter__(self) -> Iterator[Items]:
        """Yield what arrives. Silence yields an empty list several times a second."""
        opened, first_heard, warned = time.monotonic(), None, False
        while (data := self._source.read(_POLL_SECONDS)) is not None:
            items, now = self.reader.feed(data), time.monotonic()
            if data and first_heard is None:
                first_heard = now
            overdue = first_heard is not None and now - first_heard > HOLD_SECONDS
            if self.paced and (overdue or not data):
                items += self.reader.pause()
            if (
                self.live
                and not (warned or self.reader.channels)
                and now - opened > _SILENT_SECONDS
            ):
                warned = True
                self._report("No readings yet. Check that the sensor prints them, and --baud.")
            yield items
        yield self.reader.finish()


@dataclass(frozen=True)
class Input:
    """What the command line says about an input."""

    name: str
    baud: int
    columns: Sequence[str] | None
    label_column: str | None

    @contextlib.contextmanager
    def open(self, report: Callable[[str], None], line_bytes: int) -> Iterator[Stream]:
        with open_source(self.name, self.baud) as source:
            reader = Reader(
                live=source.live,
                report=report,
                columns=self.columns,
                label_column=self.label_column,
                line_bytes=line_bytes,
            )
            yield Stream(source, reader, report)
