"""What the component needs to know of a model, beside its C library."""

from typing import Any

from slayer_edge.board import image
from slayer_edge.board.esphome.platforms import PREFERENCE_BYTES, platform_of
from slayer_edge.board.rate import known_rate
from slayer_edge.board.record import plan
from slayer_edge.compiler.c import text
from slayer_edge.core.defaults import LARGEST_READING
from slayer_edge.core.lessons import ENOUGH_SAMPLES
from slayer_edge.model import history
from slayer_edge.runtime import rhythm, speedometer, strangeness
from slayer_edge.runtime.alarms import Alarms
from slayer_edge.tracker import Tracker

RULES = {
    "LARGEST_READING": LARGEST_READING,
    "ENOUGH_SAMPLES": ENOUGH_SAMPLES,
    "LOOKS_EVERY": history.LOOKS_EVERY,
    "BEATS_MISSED": history.BEATS_MISSED,
    "LEAST_SILENCE": rhythm.LEAST_ON_A_BROKER,
    "UNKNOWN_RHYTHM": rhythm.UNKNOWN_RHYTHM,
    "SETTLING_GAPS": rhythm.SETTLING_GAPS,
    "RATE_SPAN": speedometer.SPAN,
    "STEADY_RATE": speedometer.STEADY,
    "WRONG_RATE": speedometer.WRONG,
    "ALARM_ROWS": strangeness.ROWS,
    "ALARM_SECONDS": strangeness.SECONDS,
    "ALARM_GAPS": strangeness.GAPS,
    "FAR_GAPS": strangeness.FAR_GAPS,
    "FAR_SPREADS": strangeness.FAR,
    "CALM_SECONDS": strangeness.CALM_SECONDS,
    "CALM_GAPS": strangeness.CALM_GAPS,
}


def for_cpp(tracker: Tracker) -> dict[str, Any]:
    """The values of templates/model.h."""
    timing, habits = tracker.timing, tracker.timing.habits.values()
    ends = [abs(end) for habit in habits for end in (habit.low, habit.high) if end]
    rules = [f"inline constexpr float {key} = {_float(value)};" for key, value in RULES.items()]
    return {
        "pace": _float(timing.pace),
        "silence": _float(max(timing.silence or 0, timing.channel_silence or 0)),
        "rate": _float(known_rate(tracker)),
        "has_spectrum": str(tracker.windows.bands() is not None).lower(),
        "level_channel": timing.level_channel if timing.by_level else -1,
        "highest_level": _float(max(ends, default=0)),
        "rests": ", ".join(str(rests) for _, _, rests in image.rules(tracker)),
        "longest_burst": _float(max((habit.least for habit in habits), default=0)),
        "trusted_gaps": rhythm.TRUSTED_GAPS,
        "rules": "\n".join(rules),
    }


def for_python(tracker: Tracker) -> dict[str, Any]:
    """The `MODEL` of templates/component.py."""
    alarms = Alarms(tracker)
    return {
        "channels": list(tracker.channels or ()),
        "alarm_states": sorted(alarms.watched),
        "sensitivity": alarms.book.sensitivity,
        "alarm_patience": strangeness.PATIENCE,
        "record_bytes": plan(tracker).size,
        "platform": platform_of(tracker.profile),
        "preference_bytes": PREFERENCE_BYTES,
    }


def _float(value: float | None) -> str:
    return text.number(float(value or 0))
