"""Parts of a journal, for a page that must not read the whole of it. Nothing here writes."""

import itertools
import json
import math
from typing import Any, NamedTuple

import numpy as np

from slayer_edge.storage.journal.batch import State
from slayer_edge.storage.journal.contents import Summary
from slayer_edge.storage.journal.database import DamagedJournal, Database, one
from slayer_edge.storage.journal.days import Run, Tally
from slayer_edge.storage.journal.readings import as_arrays

MOST_CHUNKS = 400  # of readings, which is 26 MB; the writer waits while they are read
_WITHIN = "WHERE until > ?1 AND since < ?2"

Entry = dict[str, Any]  # an alarm or an event


class Envelope(NamedTuple):
    """Readings. Where several share a column, it has the first's time, and their range."""

    channels: list[str]
    times: np.ndarray
    ends: np.ndarray  # until which each column's last reading held
    lows: np.ndarray
    highs: np.ndarray
    lasts: np.ndarray
    is_whole: bool  # False if only some of the readings were looked at


def states(db: Database) -> dict[int, State]:
    rows = db.execute("SELECT id, origin, counter, name FROM states")
    return {row[0]: State(*row[1:]) for row in rows}


def first_time(db: Database) -> float | None:
    first_run = "SELECT * FROM (SELECT since FROM runs ORDER BY until LIMIT 1)"
    return one(db, f"SELECT min(since) FROM (SELECT since FROM days UNION ALL {first_run})")


def last_runs(db: Database, until: float, most: int) -> list[Run]:
    """Of those that begin before a time. The newest is first."""
    query = "SELECT state, since, until, continues FROM runs WHERE since < ? ORDER BY until DESC"
    return list(map(Run._make, db.execute(f"{query} LIMIT {most}", [until])))


def run_table(db: Database, since: float, until: float = math.inf) -> np.ndarray:
    """A row for each run in that time, with the fields of a `Run`."""
    rows = db.execute(f"SELECT state, since, until, continues FROM runs {_WITHIN}", (since, until))
    return np.fromiter(itertools.chain.from_iterable(rows), float).reshape(-1, 4)


def folded(db: Database, since: float, until: float = math.inf) -> list[tuple[int, Tally]]:
    query = f"SELECT state, since, until, runs, starts, seconds FROM days {_WITHIN}"
    return [(row[0], Tally(*row[1:])) for row in db.execute(query, (since, until))]


def most_worn(db: Database, since: float, until: float, columns: int) -> list[Summary]:
    """The summary with the highest wear in each column."""
    fields = ", ".join(Summary._fields).replace("wear", "max(wear)")
    column = f"CAST((since - ?1) * {columns} / (?2 - ?1) AS INTEGER)"
    query = f"SELECT {fields} FROM summaries WHERE until >= ?1 AND since < ?2 GROUP BY {column}"
    return sorted(map(Summary._make, db.execute(query, (since, until))))


def newest(db: Database, table: str, most: int) -> list[Entry]:
    """The alarms or events that were entered last, with the newest first."""
    return _entries(db, f"SELECT time, json FROM {table} ORDER BY rowid DESC LIMIT {most}")


def events(db: Database, since: float, until: float, most: int) -> list[Entry]:
    query = "SELECT time, json FROM events WHERE time BETWEEN ? AND ? ORDER BY time DESC LIMIT ?"
    return _entries(db, query, since, until, most)


def alarms(db: Database, since: float, until: float) -> list[Entry]:
    """Those that may have stood at some moment of that time, in order."""
    end = "coalesce(json_extract(json, '$.cleared'), ?1)"
    query = f"SELECT time, json FROM alarms WHERE time < ?2 AND {end} >= ?1 ORDER BY time"
    return _entries(db, query, since, until)


def kept_readings(db: Database) -> tuple[float, float, list[str]] | None:
    """From when until when they are kept, and the channels of the latest."""
    channels = one(db, "SELECT channels FROM readings ORDER BY rowid DESC LIMIT 1")
    span = db.execute("SELECT min(since), max(until) FROM readings").fetchone()
    return channels and (*span, json.loads(channels))


def envelope(db: Database, since: float, until: float, columns: int) -> Envelope | None:
    query = "SELECT rowid, channels, until FROM readings WHERE until >= ? AND since <= ?"
    chunks = db.execute(f"{query} ORDER BY since", (since, until)).fetchall()
    if not chunks:
        return None
    channels = chunks[-1][1]  # they change if the sensor is calibrated anew
    rows = [(row, end) for row, named, end in chunks if named == channels]
    parts = []
    for i in np.unique(np.linspace(0, len(rows) - 1, MOST_CHUNKS).astype(int)):
        row, end = rows[i]
        blobs = db.execute("SELECT times, data FROM readings WHERE rowid = ?", [row]).fetchone()
        times, values = as_arrays(*blobs)
        first = max(np.searchsorted(times, since, "right") - 1, 0)  # which still held then
        kept = slice(first, np.searchsorted(times, until, "right"))
        ends = np.r_[times[1:], end]
        parts.append((times[kept].clip(since), ends[kept].clip(max=until), values[kept]))
    times, ends, values = map(np.concatenate, zip(*parts, strict=True))
    if not len(times):
        return None
    firsts = np.flatnonzero(np.diff((times - since) * columns // (until - since), prepend=-1))
    lows, highs = np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)
    is_whole = len(rows) <= MOST_CHUNKS
    lasts = np.r_[firsts[1:], len(times)] - 1
    parted = times[firsts], ends[lasts], lows, highs, values[lasts]
    return Envelope(json.loads(channels), *parted, is_whole)


def _entries(db: Database, query: str, *values: float) -> list[Entry]:
    try:
        return [json.loads(text) | {"time": time} for time, text in db.execute(query, values)]
    except (TypeError, ValueError) as error:
        raise DamagedJournal("an alarm or an event is malformed") from error
