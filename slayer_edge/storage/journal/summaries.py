"""The journal's summary of each minute, thinned with age to hours and then days.

Age is counted in rows and not by a clock, so a wrong clock cannot thin anything.
"""

from collections.abc import Sequence

import numpy as np

from slayer_edge.storage.journal.database import Database, one
from slayer_edge.storage.journal.days import day_bounds

MINUTE, HOUR, DAY = 60, 3600, 86_400
MOST_ROWS = {MINUTE: 7 * 24 * 60, HOUR: 400 * 24, DAY: 20_000}
_COARSER = {
    MINUTE: (HOUR, "start - strftime('%s', start, 'unixepoch', 'localtime') % 3600"),
    HOUR: (DAY, "midnight(start)"),
}
_LARGEST = 1e9  # distance or wear; an infinite one would spoil every sum that it joined
_MERGE = """ON CONFLICT (span, start, edition) DO UPDATE SET
    since = min(since, excluded.since), until = max(until, excluded.until),
    samples = samples + excluded.samples, confidence = confidence + excluded.confidence,
    unknown = unknown + excluded.unknown, distance = distance + excluded.distance,
    feature = CASE WHEN excluded.wear > wear THEN excluded.feature ELSE feature END,
    wear = max(wear, excluded.wear)"""


def add(
    db: Database, edition: int, answers: Sequence[np.ndarray], features: Sequence[str | None]
) -> None:
    times, confidence, unknown, distance, wear, feature = answers
    if not len(times):
        return
    minutes = times // MINUTE * MINUTE
    firsts = np.flatnonzero(np.diff(minutes, prepend=np.nan))
    samples = np.diff(firsts, append=len(times))
    wear = _finite(wear)
    highest = np.maximum.reduceat(wear, firsts)
    peaks = np.flatnonzero(wear == np.repeat(highest, samples))
    columns = (
        minutes[firsts],
        np.minimum.reduceat(times, firsts),
        np.maximum.reduceat(times, firsts),
        samples,
        np.add.reduceat(_finite(confidence), firsts, dtype=float),
        np.add.reduceat(unknown, firsts, dtype=int),
        np.add.reduceat(_finite(distance), firsts, dtype=float),
        highest,
        np.array(features, object)[feature[peaks[np.searchsorted(peaks, firsts)]]],
    )
    statement = f"INSERT INTO summaries VALUES ({MINUTE}, ?, {edition}{', ?' * 8}) {_MERGE}"
    most = MOST_ROWS[MINUTE]
    for at in range(0, len(firsts), most):  # a year of minutes never reaches the disk
        rows = zip(*(column[at : at + most].tolist() for column in columns), strict=True)
        db.executemany(statement, rows)
        _thin(db)


def _thin(db: Database) -> None:
    db.create_function("midnight", 1, lambda moment: day_bounds(moment)[0])
    nth = "SELECT start FROM summaries WHERE span = ? ORDER BY start DESC LIMIT 1 OFFSET ?"
    for span, most in MOST_ROWS.items():
        if one(db, nth, span, most + most // 20) is None:  # some slack, so that it is seldom done
            return
        old = f"FROM summaries WHERE span = {span} AND start <= {one(db, nth, span, most)}"
        if span in _COARSER:
            longer, start = _COARSER[span]
            db.execute(
                f"""INSERT INTO summaries SELECT {longer}, {start}, edition, since, until,
                samples, confidence, unknown, distance, wear, feature {old} {_MERGE}"""
            )
        db.execute(f"DELETE {old}")


def _finite(values: np.ndarray) -> np.ndarray:
    return np.fmin(np.fmax(values, 0), _LARGEST)  # NaN gives 0
