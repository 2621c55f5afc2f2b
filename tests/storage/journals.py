"""A made-up machine that is journalled as `listen` would do it."""

import contextlib
import sqlite3

import numpy as np

from slayer_edge.storage.journal import Journal, State

T0 = 1_772_323_200.0  # 2026-03-01T00:00Z
OFF, ON = State("model", 1, "off"), State("model", 2, "on")
UNKNOWN, NO_SENSOR = State("model", 0, ""), State("model", -1, "")


def opened(state, edition=None, keep=0.0):
    """A journal, whose `told` lists its events."""
    told = []
    journal = Journal(state, lambda *event: told.append(event), keep)
    journal.edition, journal.told = edition, told
    return journal


def alarm(raised, cleared=None, **more):
    times = {"since": raised - 5, "raised": raised, "cleared": cleared}
    rule = {"id": f"at {raised}", "rule": "1", "reason": "state", "message": "It is on."}
    return rule | times | {"acknowledged": False} | more


def answer(journal, times, wear=0.0, feature=None):
    ones = np.ones(len(times))
    journal.add_answers(np.array(times), 0.5 * ones, ones < 0, 2 * ones, wear * ones, feature)


def play(journal, first, last, *, flush_every=None, to_the_end=True, tag=""):
    """A row each 10 s, on for 100 s in each 300. A state is certain only 30 s later."""

    def add_stretch(at):
        journal.add_stretch(ON if at % 300 >= 200 else OFF, T0 + at, T0 + at + 10)

    for at in range(first, last + 1, 10):
        answer(journal, [T0 + at])
        journal.add_readings(np.array([T0 + at]), np.array([[at]]), ["power"])
        if at % 300 == 200:
            journal.add_event(T0 + at, {"event": "drift", "message": "It moved."})
            journal.add_alarm(alarm(T0 + at, id=f"{tag}{at}"))
        if at % 300 == 290 and at - 90 >= first:
            journal.add_alarm(alarm(T0 + at - 90, T0 + at, id=f"{tag}{at - 90}"))
        if at - 30 >= first:
            add_stretch(at - 30)
        if flush_every and at % flush_every == 0:
            journal.flush()
    for at in range(max(first, last - 20), last, 10) if to_the_end else ():
        add_stretch(at)
    journal.close()


def query(state, sql):
    with contextlib.closing(sqlite3.connect(f"{state}.journal")) as db, db:
        return db.execute(sql).fetchall()


def runs(state):
    """As stored: name, since and until, in seconds from T0."""
    columns = f"name, since - {T0}, until - {T0}"
    return query(state, f"SELECT {columns} FROM runs JOIN states ON id = state ORDER BY since")
