"""Today's runs and hours, counted as `report` counts them."""

from collections.abc import Container
from typing import Any

import numpy as np

from slayer_edge.reporting.gathering import Name, whole_runs
from slayer_edge.storage.journal import excerpts
from slayer_edge.storage.journal.batch import LATEST_TIME
from slayer_edge.storage.journal.database import Database
from slayer_edge.storage.journal.days import LONGEST_BREAK, Run, Tally, tally_days

OPEN_RUNS = 3  # at the journal's end, which what follows may yet continue
Tallies = list[tuple[Name, Tally]]


class Today:
    def __init__(self, midnight: float, db: Database | None = None) -> None:
        self._midnight = midnight
        self._runs = excerpts.run_table(db, midnight - LONGEST_BREAK) if db else np.zeros((0, 4))
        self._folded = excerpts.folded(db, midnight) if db else []
        self._counted: tuple[object, Tallies, list[Run]] = None, [], []

    def check(self, states: Container[int]) -> None:
        """Now, as they are counted only while the page is drawn."""
        rows = {*self._runs[:, 0].tolist(), *(row for row, _ in self._folded)}
        if not (all(row in states for row in rows) and (abs(self._runs) < LATEST_TIME).all()):
            raise ValueError("a run is malformed")

    def tallies(self, names: dict[int, Name], unwritten: list[Run]) -> Tallies:
        """A name may have several. Only the last runs are counted again at each call."""
        if names != self._counted[0]:
            rows: list[Any] = self._runs.tolist()
            runs = whole_runs(Run(names[row], a, b, goes_on) for row, a, b, goes_on in rows)
            folded = [(names[row], tally) for row, tally in self._folded]
            self._counted = names, folded + self._count(runs[:-OPEN_RUNS]), runs[-OPEN_RUNS:]
        _, closed, last_runs = self._counted
        return closed + self._count(whole_runs(last_runs + unwritten))

    def _count(self, runs: list[Run]) -> Tallies:
        found = tally_days(runs).items()
        return [(name, tally) for (day, name), tally in found if day == self._midnight]
