"""Marks for an axis of time, at round local times."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count, takewhile

from slayer_edge.spans import DAY, HOUR, MINUTE

MONTH = 30.5 * DAY
STEPS = [
    *(1, 2, 5, 15, 30),
    *(n * MINUTE for n in (1, 2, 5, 15, 30)),
    *(n * HOUR for n in (1, 2, 3, 6, 12)),
    *(n * DAY for n in (1, 2, 4, 7, 14)),
    *(n * MONTH for n in (1, 2, 3, 6, 12, 24, 60, 120, 600, 2400)),
]


def ticks(since: float, until: float, most: int) -> list[tuple[float, str]]:
    """Times and their labels. Within a day, the date is a second line wherever it changes."""
    step = next((step for step in STEPS if step * most >= until - since), STEPS[-1])
    last = datetime.fromtimestamp(until)
    marks: list[tuple[float, str]] = []
    day = None
    for local in takewhile(lambda local: local <= last, _round_times(since, step)):
        moment = local.timestamp()
        # The clocks may have skipped that time.
        if moment >= since and (step >= DAY or datetime.fromtimestamp(moment) == local):
            label = f"{local:%Y-%m-%d}"
            if step < DAY:
                clock = f"{local:%H:%M:%S}" if step < MINUTE else f"{local:%H:%M}"
                label, day = clock if label == day else f"{clock}\n{label}", label
            marks.append((moment, label))
    return marks if len(marks) > 1 or step == STEPS[0] else ticks(since, until, most + 1)


def _round_times(since: float, step: float) -> Iterator[datetime]:
    first = datetime.fromtimestamp(since)
    if step >= MONTH:
        months = round(step / MONTH)
        start = (12 * first.year + first.month - 1) // months * months
        return (datetime(month // 12, month % 12 + 1, 1) for month in count(start, months))
    midnight, stride = datetime(first.year, first.month, first.day), timedelta(seconds=step)
    return (midnight + stride * i for i in count((first - midnight) // stride))
