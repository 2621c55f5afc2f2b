"""Enters batches in the journal, so that a recording counts nothing twice.

Time that live data or the same edition has covered is left alone. Time that another edition has
covered is replaced.
"""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from slayer_edge.storage.journal import readings, runs, summaries
from slayer_edge.storage.journal.batch import LATEST_TIME, Batch, State, as_json
from slayer_edge.storage.journal.database import LIVE, Database, one
from slayer_edge.storage.journal.days import Run
from slayer_edge.storage.journal.intervals import Intervals, closed

MOST_ROWS = {"events": 10_000, "alarms": 10_000}
_SPANS = {
    "events": "time, time",
    "alarms": "time, time",
    "summaries": "since, until",
    "readings": "since, until",
}


class Clerk:
    """Serves one `listen`, whose own entries must not be taken for those of an earlier one."""

    def __init__(self, keep: float) -> None:
        self.earlier_seconds: Mapping[State, float] = {}
        self._keep = keep
        self._taken: dict[int, dict[str, Intervals]] = {}  # by edition and table

    def enter(
        self,
        db: Database,
        is_new: bool,
        fingerprint: str | None,
        batch: Batch,
        names: Iterable[State],
        features: Sequence[str | None],
    ) -> None:
        if is_new:
            self._taken = {}
            for state, seconds in self.earlier_seconds.items():
                statement = "UPDATE states SET earlier_seconds = ? WHERE id = ?"
                db.execute(statement, (float(seconds), _state_row(db, state)))
        rows = {state[:2]: _state_row(db, state) for state in names}
        edition = _edition_row(db, fingerprint)
        if edition not in self._taken:
            self._taken[edition] = _taken(db, edition)
        taken = self._taken[edition]
        if edition != LIVE:
            _erase_other_editions(db, edition, batch)

        runs.add(db, edition, [Run(rows[piece.state[:2]], *piece[1:]) for piece in batch.stretches])
        for state, since, until, _ in batch.renames:
            runs.rename(db, rows[state[:2]], since, until)
        for alarm in batch.alarms.values():
            _add_alarm(db, edition, alarm, is_taken=alarm["raised"] in taken["alarms"])
        events = (event for event in batch.events if event[0] not in taken["events"])
        db.executemany(f"INSERT INTO events VALUES ({edition}, ?, ?)", events)
        answers = batch.answer_columns()
        times = answers[0]
        wanted = taken["summaries"].lacks(times) & (times >= 0) & (times < LATEST_TIME)
        summaries.add(db, edition, [column[wanted] for column in answers], features)
        readings.add(db, edition, batch, self._keep, taken["readings"])

        runs.trim(db)
        for table, most in MOST_ROWS.items():
            nth = f"SELECT rowid FROM {table} ORDER BY rowid DESC LIMIT 1 OFFSET {most}"
            if getattr(batch, table):
                db.execute(f"DELETE FROM {table} WHERE rowid <= ({nth})")
        if (now := batch.newest()) is not None:
            readings.expire(db, now)


def _taken(db: Database, edition: int) -> dict[str, Intervals]:
    if edition == LIVE:
        return dict.fromkeys(_SPANS, Intervals())
    covered, taken = list(Intervals(runs.covered(db, edition, 0, math.inf))), {}
    for table, span in _SPANS.items():
        # Its own rows count too: a replay that was killed has left some ahead of its runs.
        rows = db.execute(f"SELECT {span} FROM {table} WHERE edition IN ({LIVE}, {edition})")
        spans = [closed(*row) for row in rows]
        # A second replay may be for the readings that the first did not keep.
        taken[table] = Intervals(spans if table == "readings" else spans + covered)
    return taken


def _erase_other_editions(db: Database, edition: int, batch: Batch) -> None:
    if one(db, "SELECT count(*) FROM editions") == 1:
        return
    others = f"edition NOT IN ({LIVE}, {edition})"
    for since, until in Intervals(piece[1:3] for piece in batch.stretches):
        runs.erase(db, others, since, until)
    for span in batch.extent():
        for table in "events", "alarms":
            db.execute(f"DELETE FROM {table} WHERE {others} AND time >= ? AND time < ?", span)
        db.execute(f"DELETE FROM summaries WHERE {others} AND until >= ? AND since < ?", span)
        readings.erase(db, others, *span)


def _add_alarm(db: Database, edition: int, alarm: dict[str, Any], *, is_taken: bool) -> None:
    stored = one(db, "SELECT json FROM alarms WHERE id = ?", alarm["id"])
    if is_taken:  # it was entered before, perhaps under another id; only its end can be news
        query = "SELECT json FROM alarms WHERE time <= ? ORDER BY time DESC LIMIT 20"
        texts = [stored] if stored else [text for (text,) in db.execute(query, [alarm["raised"]])]
        twin = next((old for old in map(json.loads, texts) if is_same_alarm(old, alarm)), None)
        if twin is None:
            return
        alarm = (alarm if stored else twin) | {"cleared": twin["cleared"] or alarm["cleared"]}
    db.execute(
        f"""INSERT INTO alarms VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
        time = excluded.time, json = excluded.json,
        edition = CASE edition WHEN {LIVE} THEN {LIVE} ELSE excluded.edition END""",
        (edition, alarm["id"], float(alarm["raised"]), as_json(alarm)),
    )


def is_same_alarm(alarm: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether they tell of one rule at one time, as two replays of a recording would."""
    last_raised = max(alarm["raised"], other["raised"])
    return alarm["id"] == other["id"] or (
        (alarm["rule"], alarm["reason"]) == (other["rule"], other["reason"])
        and all(a["raised"] == last_raised or _end(a) > last_raised for a in (alarm, other))
    )


def _end(alarm: Mapping[str, Any]) -> float:
    return math.inf if alarm["cleared"] is None else alarm["cleared"]


def _state_row(db: Database, state: State) -> int:
    origin, counter = state.origin, int(state.counter)
    db.execute(
        """INSERT INTO states (origin, counter, name) VALUES (?, ?, ?)
        ON CONFLICT (origin, counter) DO UPDATE SET name = ?3 WHERE name != ?3""",
        (origin, counter, storable(state.name)),
    )
    return one(db, "SELECT id FROM states WHERE origin = ? AND counter = ?", origin, counter)


def _edition_row(db: Database, fingerprint: str | None) -> int:
    if fingerprint is None:
        return LIVE
    db.execute("INSERT OR IGNORE INTO editions (fingerprint) VALUES (?)", [fingerprint])
    return one(db, "SELECT id FROM editions WHERE fingerprint = ?", fingerprint)


def storable(name: object) -> str:
    """A name that came from bytes may hold what is not Unicode."""
    return str(name).encode(errors="replace").decode()
