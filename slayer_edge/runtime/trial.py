"""A model that was copied from a template is on trial, until its own unit has fitted it."""

from pathlib import Path

from slayer_edge.errors import SlayerError
from slayer_edge.runtime import tracker_factory
from slayer_edge.runtime.alarms import Alarms
from slayer_edge.runtime.logbook import Logbook
from slayer_edge.runtime.plan import Settings
from slayer_edge.tracker import Tracker


def copy_template(settings: Settings, path: Path) -> Tracker:
    """With its rules, and with none of its past."""
    tracker = tracker_factory.load(settings, path)
    tracker.finish_calibration()
    if not tracker.calibrated:
        raise SlayerError(f"{path} holds no model yet. Make one with `slayer-edge calibrate`.")
    logbook, alarms = Logbook(tracker), Alarms(tracker)
    alarms.book.listed = []
    tracker.notes = {key: tracker.notes[key] for key in ("classes", "alarms")}
    tracker.notes["counters"] = [[0, 0.0] for _ in range(logbook.size)]
    tracker.samples, tracker.windows = 0, tracker.windows.fresh()
    return tracker
