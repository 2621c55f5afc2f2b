"""Calibrate once, then keep classifying a drifting sensor with no more labels."""

from typing import TYPE_CHECKING

from slayer_edge.errors import SlayerError

if TYPE_CHECKING:
    from slayer_edge.tracker import Tracker

__all__ = ["SlayerError", "Tracker"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `--help` does not wait for numpy.
    if name == "Tracker":
        from slayer_edge.tracker import Tracker

        return Tracker
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
