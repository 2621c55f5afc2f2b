"""The rate at which a board must read its sensor. It is stated or measured, and never guessed."""

import math

from slayer_edge.errors import SlayerError
from slayer_edge.tracker import Tracker

TOLERANCE = 0.05  # what a calibration allows for a machine's speed


def known_rate(tracker: Tracker) -> float | None:
    """Rows a second."""
    rate = tracker.windows.rate or tracker.timing.rate
    if not rate:
        return None
    return int(rate) if rate % 1 == 0 else float(f"{rate:.7g}")


def needs_rate(tracker: Tracker) -> bool:
    """A window looks different at another rate. A single row does not."""
    return tracker.window > 1 and not known_rate(tracker)


def why_no_sensor(tracker: Tracker) -> str:
    """Empty unless the example has no rate at which to read one."""
    if not needs_rate(tracker):
        return ""
    if tracker.classes:
        return (
            "The model's rate is not known, so the example will read no real sensor. Give --rate."
        )
    return (
        "Choose a rate with --rate, or the example will read no real sensor. Any steady one will "
        "do, but a node must run at the rate at which it was taught."
    )


def is_other_rate(tracker: Tracker, rate: float | None) -> bool:
    """Whether its windows would look different at this one."""
    known = known_rate(tracker)
    return bool(
        known and rate and tracker.window > 1 and not math.isclose(rate, known, rel_tol=TOLERANCE)
    )


def state_rate(tracker: Tracker, rate: float) -> None:
    """Give the model the rate of its calibration, unless that is known to be another."""
    if not 1e-6 <= rate <= 1e9:
        raise SlayerError(f"The rate is a number of rows a second, not {rate!r}.")
    if is_other_rate(tracker, rate):
        raise SlayerError(
            f"The model was calibrated at {known_rate(tracker):g} rows a second, and its windows "
            f"would look different at {rate:g}. Leave --rate out, or calibrate again at that rate."
        )
    tracker.windows.rate = rate
