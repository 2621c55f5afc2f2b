"""The journal's runs. The oldest are folded into a total for each day."""

from collections.abc import Sequence

from slayer_edge.storage.journal.batch import NO_SENSOR, State
from slayer_edge.storage.journal.database import LIVE, Database, one
from slayer_edge.storage.journal.days import Run, day_bounds, mark_continued, tally_days
from slayer_edge.storage.journal.intervals import TOUCHING, Interval, Intervals

MOST_RUNS = 100_000
MOST_DAYS = 50_000  # rows, of which a day has one for each state
_SENSED = f"state NOT IN (SELECT id FROM states WHERE counter = {NO_SENSOR})"


def covered(db: Database, edition: int, since: float, until: float) -> list[Interval]:
    """The time, in and around a stretch, that a recording of this edition must leave alone."""
    where = f"WHERE edition IN ({LIVE}, ?1) AND until > ?2 AND since < ?3"
    query = f"SELECT since, until FROM runs {where} UNION ALL SELECT since, until FROM days {where}"
    return db.execute(query, (edition, since, until)).fetchall()


def add(db: Database, edition: int, pieces: Sequence[Run]) -> None:
    """Each piece's state is a row of `states`."""
    if edition != LIVE and pieces:
        pieces = _uncovered(db, edition, pieces)
    if not pieces:
        return
    first, rest = pieces[0], pieces[1:]
    touched = "WHERE until BETWEEN ? AND ? AND state = ? AND edition = ?"
    seam = first.since - TOUCHING, first.since + TOUCHING, first.state, edition
    if row := one(db, f"SELECT max(rowid) FROM runs {touched}", *seam):
        db.execute("UPDATE runs SET until = ? WHERE rowid = ?", (first.until, row))
    elif one(db, f"SELECT 1 FROM days {touched}", *seam):
        rest = [first._replace(continues=True), *rest]
    else:
        rest = pieces
    db.executemany(f"INSERT INTO runs VALUES ({edition}, ?, ?, ?, ?)", rest)
    if edition == LIVE:
        db.execute("REPLACE INTO facts VALUES ('last_live', ?)", [pieces[-1].until])


def live_since(db: Database, time: float) -> list[Run]:
    """In order, up to the piece that a live source wrote last. Each state is a `State`."""
    last = "(SELECT value FROM facts WHERE key = 'last_live')"
    found = db.execute(
        f"""SELECT origin, counter, name, since, until FROM runs JOIN states ON id = state
        WHERE edition = {LIVE} AND until BETWEEN min(?, {last}) AND {last} ORDER BY until""",
        [time],
    )
    return [Run(State(*row[:3]), row[3], row[4], False) for row in found]


def erase(db: Database, whose: str, since: float, until: float) -> None:
    for table in _split(db, whose, since, until):
        db.execute(f"DELETE FROM {table} WHERE {whose} AND {_within(since, until)}")


def rename(db: Database, state: int, since: float, until: float) -> None:
    which = f"state != {state} AND {_SENSED}"
    db.execute(
        f"UPDATE runs SET continues = 0 WHERE {which} AND until > ?1 AND since = ?1", [since]
    )
    for table in _split(db, which, since, until):
        db.execute(f"UPDATE {table} SET state = {state} WHERE {which} AND {_within(since, until)}")


def trim(db: Database) -> None:
    excess = one(db, "SELECT count(*) FROM runs") - MOST_RUNS
    if excess <= 0:
        return
    least = excess + MOST_RUNS // 20  # so that this is seldom needed
    query = "SELECT rowid, edition, state, since, until, continues FROM runs ORDER BY since LIMIT ?"
    rows = db.execute(query, [least + MOST_RUNS // 100]).fetchall()
    absent = {row for (row,) in db.execute(f"SELECT id FROM states WHERE counter = {NO_SENSOR}")}
    runs = list(mark_continued((Run(*row[2:]) for row in rows), absent))
    # What stays begins with a start, or one run would be counted in both tables.
    starts = (i for i in range(least, len(runs)) if not runs[i].continues)
    rows = rows[: next((i for i in starts if runs[i].state not in absent), least)]
    folded = (run._replace(state=row[1:3]) for row, run in zip(rows, runs, strict=False))
    for (_, (edition, state)), tally in tally_days(folded).items():
        midnight, next_midnight = day_bounds(tally.since)
        values = edition, state, tally.since, tally.until, tally.runs, tally.starts, tally.seconds
        if not db.execute(
            """UPDATE days SET since = min(since, ?3), until = max(until, ?4),
                runs = runs + ?6, starts = starts + ?6, seconds = seconds + ?7
            WHERE rowid = (SELECT max(rowid) FROM days
                WHERE edition = ?1 AND state = ?2 AND since >= ?8 AND since < ?9)""",
            (*values, midnight, next_midnight),
        ).rowcount:
            db.execute("INSERT INTO days VALUES (?, ?, ?, ?, ?, ?, ?)", values)
    db.executemany("DELETE FROM runs WHERE rowid = ?", (row[:1] for row in rows))
    old = f"rowid IN (SELECT rowid FROM days ORDER BY since DESC LIMIT -1 OFFSET {MOST_DAYS})"
    db.execute(
        f"""UPDATE states SET earlier_seconds = earlier_seconds
            + (SELECT total(seconds) FROM days WHERE state = states.id AND {old})"""
    )
    db.execute(f"DELETE FROM days WHERE {old}")


def _uncovered(db: Database, edition: int, pieces: Sequence[Run]) -> list[Run]:
    first, last = min(piece.since for piece in pieces), max(piece.until for piece in pieces)
    taken, reached = Intervals(covered(db, edition, first, last)), first
    parts: list[Run] = []
    unmarked = 0  # the first of `parts` that is not yet in `taken`
    for state, since, until, continues in pieces:
        if since < reached - TOUCHING:  # the recording's clock went back
            taken = Intervals([*taken, *(part[1:3] for part in parts[unmarked:])])
            unmarked = len(parts)
        parts += (Run(state, a, b, continues and a == since) for a, b in taken.gaps(since, until))
        reached = until
    return parts


def _split(db: Database, which: str, *moments: float) -> tuple[str, str]:
    """Cut rows in two, so that none lies across a moment. Returns the tables that hold them."""
    across = f"WHERE {which} AND until > ?1 + {TOUCHING} AND since < ?1 - {TOUCHING}"
    later = "(until - ?1) / (until - since)"  # a day's total is shared out by time
    for moment in moments:
        for statement in (
            f"INSERT INTO runs SELECT edition, state, ?1, until, 0 FROM runs {across}",
            f"UPDATE runs SET until = ?1 {across}",
            f"""INSERT INTO days SELECT edition, state, ?1, until, round(runs * {later}),
                round(starts * {later}), seconds * {later} FROM days {across}""",
            f"""UPDATE days SET until = ?1, runs = runs - round(runs * {later}),
                starts = starts - round(starts * {later}), seconds = seconds * (1 - {later})
                {across}""",
        ):
            db.execute(statement, [moment])
    return "runs", "days"


def _within(since: float, until: float) -> str:
    first, last = since - 2 * TOUCHING, until + 2 * TOUCHING
    return f"since >= {first!r} AND until BETWEEN {first!r} AND {last!r}"
