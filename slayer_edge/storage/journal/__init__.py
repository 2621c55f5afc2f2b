"""What a sensor has done, in SQLite beside its state. docs/report.md is the format."""

from slayer_edge.storage.journal.batch import NO_SENSOR, UNKNOWN, State
from slayer_edge.storage.journal.writer import Journal

__all__ = ["NO_SENSOR", "UNKNOWN", "Journal", "State"]
