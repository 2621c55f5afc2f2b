"""The journal's file: its format, and how it is opened by its one writer and by any reader.

It has a rollback file, not a write-ahead log, which a reader would need the right to create, and
in which deleted readings would linger. It is open only for the length of a transaction.
"""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from slayer_edge.errors import SlayerError
from slayer_edge.storage.access import is_guest
from slayer_edge.storage.files import make_file, reason, spare_name, sync_folder

FORMAT = 1
APPLICATION = int.from_bytes(b"SLYJ")
LIVE = 0  # the edition of what did not come from a recording
WRITER_WAITS, READER_WAITS = 2.0, 10.0  # seconds, for a lock
KEPT_DAMAGED = 3
TABLES = {
    "facts": "(key TEXT PRIMARY KEY, value) WITHOUT ROWID",
    "editions": "(id INTEGER PRIMARY KEY, fingerprint TEXT UNIQUE)",
    "states": """(id INTEGER PRIMARY KEY, origin TEXT, counter INTEGER, name TEXT,
        earlier_seconds REAL DEFAULT 0, UNIQUE (origin, counter))""",
    "runs": "(edition INTEGER, state INTEGER, since REAL, until REAL, continues INTEGER)",
    "days": """(edition INTEGER, state INTEGER, since REAL, until REAL,
        runs INTEGER, starts INTEGER, seconds REAL)""",
    "alarms": "(edition INTEGER, id TEXT UNIQUE, time REAL, json TEXT)",
    "events": "(edition INTEGER, time REAL, json TEXT)",
    "summaries": """(span INTEGER, start INTEGER, edition INTEGER, since REAL, until REAL,
        samples INTEGER, confidence REAL, unknown INTEGER, distance REAL, wear REAL, feature TEXT,
        PRIMARY KEY (span, start, edition)) WITHOUT ROWID""",
    "readings": """(edition INTEGER, since REAL, until REAL, keep REAL,
        channels TEXT, times BLOB, data BLOB)""",
}
INDEXES = "runs_by_end ON runs (until)", "readings_by_expiry ON readings (since + keep)"

Database = sqlite3.Connection
Result = TypeVar("Result")


class DamagedJournal(SlayerError):
    """The file is not a whole journal."""


def journal_path(state: Path) -> Path:
    real = Path(os.path.realpath(state))
    return real.with_name(f"{real.name}.journal")


def write(state: Path, change: Callable[[Database, bool], None], *, verify: bool) -> None:
    """Make a change whole or not at all. `change` is told whether the journal is new.

    With `verify`, look for damage in every page first.
    """
    path = journal_path(state)
    if is_guest(path.with_suffix("")):
        raise SlayerError("you may only read its state")
    try:
        _transact(path, state, change, verify)
    except sqlite3.OperationalError as error:
        if _code(error) != sqlite3.SQLITE_BUSY:
            raise
        _write_past_reader(path, state, change, verify)


def read(
    state: Path, query: Callable[[Database], Result], wait: float | None = None
) -> Result | None:
    """What `query` finds at one moment, or None if there is no journal. It changes no file."""
    path = journal_path(state)
    try:
        for _ in range(3):
            if not path.is_file():
                return None
            try:
                return _query(path, "ro", query, wait)
            except sqlite3.OperationalError as error:
                if getattr(error, "sqlite_errorcode", 0) != sqlite3.SQLITE_READONLY_ROLLBACK:
                    raise
            import tempfile  # with shutil, a megabyte that `listen` does without

            with tempfile.TemporaryDirectory() as folder:
                if copy := _copy_unfinished(path, Path(folder)):
                    return _query(copy, "rw", query)
        raise SlayerError(f"{path} keeps changing. Try again.")
    except DamagedJournal as error:
        raise SlayerError(
            f"{path} is damaged: {error}. The next `listen` keeps it aside, and begins a new one."
        ) from error
    except (sqlite3.Error, OSError) as error:
        raise SlayerError(f"Cannot read {path}: {reason(error)}.") from error


def set_aside(state: Path) -> Path:
    path = journal_path(state)
    kept = spare_name(path, "damaged", KEPT_DAMAGED)
    _rollback_file(path).unlink(missing_ok=True)  # or it would be played into the new journal
    os.replace(path, kept)
    return kept


def one(db: Database, sql: str, *values: object) -> Any:
    """The first value that a query gives, or None."""
    return (db.execute(sql, values).fetchone() or [None])[0]


def _transact(
    path: Path, state: Path, change: Callable[[Database, bool], None], verify: bool
) -> None:
    rollback = _rollback_file(path)
    make_file(path, state)
    make_file(rollback, state)  # SQLite would not give it the state's group
    try:
        with _connect(path, "rw", WRITER_WAITS) as db:
            db.execute("PRAGMA secure_delete = ON")
            if not path.stat().st_size:
                db.execute("PRAGMA auto_vacuum = FULL")
                make_file(rollback, state)
            # Not IMMEDIATE, which would wait for a reader again at each page that it spills.
            db.execute("BEGIN EXCLUSIVE")
            if is_new := not _has_tables(db, path):
                _make_tables(db)
            elif verify and one(db, "PRAGMA quick_check(1)") != "ok":
                raise DamagedJournal("some of its pages are malformed")
            change(db, is_new)
            db.execute("COMMIT")
    finally:
        with contextlib.suppress(OSError):
            if not rollback.stat().st_size:
                rollback.unlink()


def _write_past_reader(
    path: Path, state: Path, change: Callable[[Database, bool], None], verify: bool
) -> None:
    """A reader who does not let go is left with the old file, and a copy takes its place."""
    copy = path.with_name(f".{path.name}.tmp")
    try:
        for leftover in copy, _rollback_file(copy):
            leftover.unlink(missing_ok=True)
        make_file(copy, state)
        with _connect(path, "ro", 0) as db:
            if _has_tables(db, path):
                db.execute("VACUUM INTO ?", [copy.as_uri()])
        if _rollback_file(path).exists():
            raise SlayerError("another program is changing it")
        _transact(copy, state, change, verify)
        os.replace(copy, path)
    finally:
        with contextlib.suppress(OSError):
            copy.unlink()
    with contextlib.suppress(OSError):  # the change is made, and must not be made again
        sync_folder(path.parent)


def _query(
    path: Path, mode: str, query: Callable[[Database], Result], wait: float | None = None
) -> Result | None:
    with _connect(path, mode, wait or READER_WAITS) as db:
        db.execute("BEGIN")
        return query(db) if _has_tables(db, path) else None


def _copy_unfinished(path: Path, folder: Path) -> Path | None:
    """A killed writer's last change must be undone, so a reader does that in a copy."""
    import shutil

    rollback = _rollback_file(path)
    with contextlib.suppress(FileNotFoundError):  # a new writer has undone it
        before = rollback.stat()
        for file in rollback, path:
            shutil.copyfile(file, folder / file.name)
        if rollback.stat().st_mtime_ns == before.st_mtime_ns:
            return folder / path.name
    return None


@contextlib.contextmanager
def _connect(path: Path, mode: str, wait: float) -> Iterator[Database]:
    db = sqlite3.connect(f"{path.as_uri()}?mode={mode}", wait, isolation_level=None, uri=True)
    try:
        yield db
    except sqlite3.DatabaseError as error:
        if _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedJournal(str(error)) from error
        raise
    finally:
        db.close()


def _has_tables(db: Database, path: Path) -> bool:
    """False for a file that has just been made. Raises for anything but that or a journal."""
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    found = one(db, "PRAGMA user_version")
    is_ours = one(db, "PRAGMA application_id") == APPLICATION
    if is_ours and found > FORMAT:
        raise SlayerError(f"{path.name} has format {found}, from a newer slayer-edge. Upgrade.")
    if tables and not (is_ours and tables >= TABLES.keys()):
        raise DamagedJournal("it does not have a journal's tables")
    return bool(tables)


def _make_tables(db: Database) -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION}")
    db.execute(f"PRAGMA user_version = {FORMAT}")
    for name, columns in TABLES.items():
        db.execute(f"CREATE TABLE {name} {columns}")
    for index in INDEXES:
        db.execute(f"CREATE INDEX {index}")


def _rollback_file(path: Path) -> Path:
    return path.with_name(f"{path.name}-journal")


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
