"""The raw readings that `listen --keep` asks for, in chunks.

A chunk's `until` is the time to which its last reading held.
"""

import json
from itertools import pairwise

import numpy as np

from slayer_edge.errors import SlayerError
from slayer_edge.spans import when
from slayer_edge.storage.journal.batch import NO_SENSOR, Batch
from slayer_edge.storage.journal.database import Database, one
from slayer_edge.storage.journal.intervals import Intervals

CHUNK_BYTES = 1 << 16
LARGEST_JOURNAL = 200_000_000  # bytes, past which the oldest readings go early
NONE_KEPT = "No readings are kept. To keep them from now on, add `--keep 2d` to `listen`."

Found = tuple[tuple[str, ...], np.ndarray, np.ndarray]  # channels, times and values


def add(db: Database, edition: int, batch: Batch, keep: float, taken: Intervals) -> None:
    sensed = [piece.until for piece in batch.stretches if piece.state.counter != NO_SENSOR]
    # Each series holds until the next begins, and the last for as long as there was a sensor.
    ends = [readings.arrays()[0][0] for readings in batch.readings] + (sensed[-1:] or [0.0])
    if batch.last_reading is not None:
        db.execute(
            """UPDATE readings SET until = ?1 WHERE until < ?1 AND rowid = (
                SELECT rowid FROM readings WHERE edition = ?2 AND until >= ?3 AND since <= ?1
                ORDER BY rowid DESC LIMIT 1
            )""",
            (ends[0], edition, batch.last_reading),
        )
    for readings, end in zip(batch.readings, ends[1:], strict=True):
        times, values = readings.arrays()
        head = edition, keep, json.dumps(readings.channels)
        _insert(db, head, times, values, max(end, times[-1]), taken.lacks(times))


def erase(db: Database, whose: str, since: float, until: float) -> None:
    for row in _rows(db, f"{whose} AND until >= ? AND since < ?", since, until):
        head, times, values, end = _take(db, row)
        _insert(db, head, times, values, end, (times < since) | (times >= until))


def expire(db: Database, now: float) -> None:
    db.execute("DELETE FROM readings WHERE since + keep < ?1 AND until + keep <= ?1", [now])
    for row in _rows(db, "since + keep < ?", now):
        head, times, values, end = _take(db, row)
        oldest = now - head[1]
        first = max(np.searchsorted(times, oldest, "right") - 1, 0)  # it still held then
        _insert(db, head, times[first:].clip(oldest), values[first:], end)
    soonest = "SELECT rowid FROM readings ORDER BY since + keep LIMIT 1"
    while _size(db) > LARGEST_JOURNAL and (row := one(db, soonest)):
        db.execute("DELETE FROM readings WHERE rowid = ?", [row])


def between(db: Database, since: float, until: float, last: float | None) -> Found:
    """With the reading in force at `since`. The one that was made at `last` still holds."""
    chunks = db.execute(
        "SELECT channels, times, data FROM readings WHERE until >= ? AND since <= ? ORDER BY since",
        (since if last is None else min(since, last), until),
    ).fetchall()
    if chunks:
        channels = chunks[-1][0]  # they change if the sensor is calibrated anew
        parts = [as_arrays(*chunk[1:]) for chunk in chunks if chunk[0] == channels]
        times, values = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(times, kind="stable")
        first, stop = np.searchsorted(times[order], since), np.sum(times <= until)
        if first and since not in times and not _had_no_sensor(db, since):
            first -= 1
        if len(wanted := order[first:stop]):
            return tuple(json.loads(channels)), times[wanted], values[wanted]
    oldest, newest = db.execute("SELECT min(since), max(until) FROM readings").fetchone()
    if oldest is None:
        raise SlayerError(NONE_KEPT)
    raise SlayerError(
        f"No readings are kept from {when(since)} to {when(until)}. "
        f"Those that are kept lie between {when(oldest)} and {when(newest)}."
    )


def _insert(
    db: Database,
    head: tuple[int, float, str],
    times: np.ndarray,
    values: np.ndarray,
    end: float,
    wanted: np.ndarray | None = None,
) -> None:
    """`head` is the edition, the span to keep them for, and the channels."""
    wanted = np.ones(len(times), bool) if wanted is None else wanted
    rows = max(1, CHUNK_BYTES // (8 + 8 * values.shape[1]))
    cuts = {*range(0, len(times), rows), *(np.flatnonzero(np.diff(wanted)) + 1), len(times)}
    for first, stop in pairwise(sorted(cuts)):
        if wanted[first]:
            until = times[stop] if stop < len(times) else end
            blobs = (array[first:stop].astype("<f8").tobytes() for array in (times, values))
            db.execute(
                "INSERT INTO readings (edition, keep, channels, since, until, times, data) "
                "VALUES (?, ?, ?, ?, ?, ?, ?)",
                (*head, times[first], until, *blobs),
            )


def _rows(db: Database, which: str, *values: float) -> list[int]:
    return [row for (row,) in db.execute(f"SELECT rowid FROM readings WHERE {which}", values)]


def _take(db: Database, row: int) -> tuple[tuple[int, float, str], np.ndarray, np.ndarray, float]:
    query = "SELECT edition, keep, channels, times, data, until FROM readings WHERE rowid = ?"
    edition, keep, channels, times, data, until = db.execute(query, [row]).fetchone()
    db.execute("DELETE FROM readings WHERE rowid = ?", [row])
    return (edition, keep, channels), *as_arrays(times, data), until


def as_arrays(times: bytes, data: bytes) -> tuple[np.ndarray, np.ndarray]:
    return np.frombuffer(times, "<f8"), np.frombuffer(data, "<f8").reshape(len(times) // 8, -1)


def _had_no_sensor(db: Database, moment: float) -> bool:
    query = "SELECT counter FROM runs JOIN states ON id = state WHERE until > ?1 AND since <= ?1"
    return one(db, query, moment) == NO_SENSOR


def _size(db: Database) -> int:
    pages = one(db, "PRAGMA page_count") - one(db, "PRAGMA freelist_count")
    return pages * one(db, "PRAGMA page_size")
