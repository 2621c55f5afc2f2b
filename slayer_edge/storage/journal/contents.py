"""Reads what a report needs from a journal."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from slayer_edge.storage.journal import database
from slayer_edge.storage.journal.batch import State
from slayer_edge.storage.journal.database import DamagedJournal, Database
from slayer_edge.storage.journal.days import Run, Tally


class Summary(NamedTuple):
    """Of a minute, an hour or a day. `wear` is the highest, and the three before it are sums."""

    since: float
    until: float
    samples: int
    confidence: float
    unknown: int
    distance: float
    wear: float
    feature: str | None


@dataclass
class Contents:
    """Each list is in order of time, and gives a state as its key in `states`."""

    states: dict[int, State] = field(default_factory=dict)
    earlier_seconds: dict[int, float] = field(default_factory=dict)
    folded: list[tuple[int, Tally]] = field(default_factory=list)  # the runs that were dropped
    runs: list[Run] = field(default_factory=list)
    alarms: list[dict[str, Any]] = field(default_factory=list)
    events: list[tuple[float, dict[str, Any]]] = field(default_factory=list)
    summaries: list[Summary] = field(default_factory=list)


def read_contents(state: Path) -> Contents | None:
    return database.read(state, _contents)


def _contents(db: Database) -> Contents:
    def rows(columns: str, table: str, order: str) -> list[Any]:
        return db.execute(f"SELECT {columns} FROM {table} ORDER BY {order}").fetchall()

    states = rows("id, earlier_seconds, origin, counter, name", "states", "id")
    days = rows("state, since, until, runs, starts, seconds", "days", "since")
    try:
        return Contents(
            {row[0]: State(*row[2:]) for row in states},
            {row[0]: row[1] for row in states},
            [(row[0], Tally(*row[1:])) for row in days],
            list(map(Run._make, rows("state, since, until, continues", "runs", "since"))),
            [json.loads(text) for (text,) in rows("json", "alarms", "time")],
            [(time, json.loads(text)) for time, text in rows("time, json", "events", "time")],
            list(map(Summary._make, rows(", ".join(Summary._fields), "summaries", "since"))),
        )
    except ValueError as error:
        raise DamagedJournal("an alarm or an event is malformed") from error
