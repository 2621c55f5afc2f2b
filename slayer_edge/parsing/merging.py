"""Puts the lines of a file that is sorted by sensor in order of time, in bounded memory."""

import re
from collections.abc import Iterable, Iterator, Sequence

from slayer_edge.errors import SlayerError
from slayer_edge.parsing.cells import header_names
from slayer_edge.parsing.clocks import seconds
from slayer_edge.parsing.grammar import Key
from slayer_edge.parsing.survey import Row

Numbered = tuple[int, str]  # a line's number, from 1, and its text

_BEFORE_ALL = -1e99  # the time of the lines above the first reading


class Merged:
    """The lines are kept and sorted by SQLite, in a temporary file."""

    def __init__(
        self, rows: Iterable[tuple[Numbered, Row]], clock: Sequence[Key], header: tuple[str, ...]
    ) -> None:
        import sqlite3

        self._table = table = sqlite3.connect("")
        try:
            table.execute("CREATE TABLE lines (number, text, day_first, month_first)")
            table.executemany("INSERT INTO lines VALUES (?, ?, ?, ?)", _timed(rows, clock, header))
            # 03/04 is read in the way that makes every date valid, and the whole span shortest.
            query = (
                "SELECT total({0} IS NULL), coalesce(max({0}) - min({0}), 0), '{0}' "
                "FROM lines WHERE {0} IS NOT {1}"
            )
            ways = [query.format(way, _BEFORE_ALL) for way in ("day_first", "month_first")]
            unread, _, way = min(table.execute(way).fetchone() for way in ways)
            self._order = f"{way} IS NULL, {way}, number"
            table.execute(f"CREATE INDEX in_order ON lines ({self._order})")
        except sqlite3.Error as error:
            raise SlayerError(f"Cannot merge the sensors in a temporary file: {error}.") from error
        self.is_timed = unread * 10 < table.total_changes

    def __iter__(self) -> Iterator[Numbered]:
        return self._table.execute(f"SELECT number, text FROM lines ORDER BY {self._order}")


def _timed(
    rows: Iterable[tuple[Numbered, Row]], clock: Sequence[Key], header: tuple[str, ...]
) -> Iterator[tuple[int, str, float | None, float | None]]:
    """A line with no time stays behind the one before it."""
    times: tuple[float | None, float | None] = _BEFORE_ALL, _BEFORE_ALL
    for (number, text), row in rows:
        names = () if row.line.has_number else header_names(row)
        if row.line.command or (names != header and sorted(names) == sorted(header)):
            raise SlayerError(
                f"The file is sorted by sensor, so line {number} cannot be placed in time. "
                "Put labels in a column, and keep the columns in one order."
            )
        time = " ".join(map(row.cell, clock))
        if row.sensor and re.search(r"\d", time):
            day_first = seconds(time, day_first=True)
            times = day_first, seconds(time, day_first=False) if "/" in time else day_first
        yield number, text, *times
