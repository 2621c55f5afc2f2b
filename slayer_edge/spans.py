"""Times and spans of time, as people type and read them. A time is in seconds since 1970."""

import functools
import re
import time
from datetime import datetime

from slayer_edge.errors import SlayerError

MINUTE, HOUR, DAY = 60.0, 3600.0, 86_400.0
LONGEST_SPAN = 36_500 * DAY
_UNITS = {
    "s|secs?|seconds?": 1.0,
    "m|mins?|minutes?": MINUTE,
    "h|hrs?|hours?": HOUR,
    "d|days?": DAY,
    "w|weeks?": 7 * DAY,
}
_PART = re.compile(rf"(\d+(?:\.\d+)?) ?({'|'.join(_UNITS)})(?![a-z]) ?")


def parse_span(text: str) -> float:
    """`90s`, `10m`, `2h`, `7d` or `1h30m`, in seconds."""
    written = text.strip().lower()
    if written == "0":
        return 0.0
    if not written or _PART.sub("", written):
        raise SlayerError(f"{text[:40]!r} is not a span. Write it as in 90s, 10m, 2h or 7d.")
    seconds = sum(
        float(number) * size
        for number, unit in _PART.findall(written)
        for names, size in _UNITS.items()
        if re.fullmatch(names, unit)
    )
    if seconds > LONGEST_SPAN:
        raise SlayerError(f"{text[:40]!r} is too long. The limit is 100 years.")
    return seconds


def parse_time(text: str) -> float:
    """ISO 8601, in the local zone unless it names one; `now`; or a span before now."""
    written = text.strip()
    if written.lower() == "now":
        return time.time()
    if _PART.match(written.lower()):
        return time.time() - parse_span(written)
    try:
        return datetime.fromisoformat(written.upper()).timestamp()
    except (ValueError, OverflowError, OSError):
        raise SlayerError(
            f"{text[:40]!r} is not a time. Write it as in 2026-03-01T14:30, with Z after it for "
            "UTC, or as a span before now, such as 2h."
        ) from None


def iso(moment: float) -> str:
    """For programs: in the local zone, which it names."""
    second, thousandths = divmod(round(round(moment, 3) * 1000), 1000)
    text = _iso_second(second, time.tzname)
    return f"{text[:19]}.{thousandths:03}{text[19:]}"


@functools.lru_cache(16)
def _iso_second(second: int, zone: object) -> str:
    return datetime.fromtimestamp(second).astimezone().isoformat()


def when(moment: float) -> str:
    """For people."""
    return f"{datetime.fromtimestamp(moment):%Y-%m-%d %H:%M:%S}"


def how_long(seconds: float) -> str:
    """For people: `45 s`, `12 min`, `1 h 42 min` or `3 d 4 h`."""
    if seconds < 9.95:
        return f"{round(seconds, 1):g} s"
    if seconds < 119.5:
        return f"{seconds:.0f} s"
    days, hours = divmod(round(seconds / HOUR), 24)
    if days >= 2:
        return f"{days:,} d" + f" {hours} h" * (hours > 0)
    hours, minutes = divmod(round(seconds / MINUTE), 60)
    return " ".join([f"{hours} h"] * (hours > 0) + [f"{minutes} min"] * (minutes > 0))
