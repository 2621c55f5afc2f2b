"""The words and tables that the terminal and the page share."""

import shlex

from slayer_edge.reporting.gathering import Alarm, Name, Past
from slayer_edge.reporting.page import Table
from slayer_edge.reporting.period import Day, in_order, total
from slayer_edge.spans import HOUR, how_long, when
from slayer_edge.storage.journal import NO_SENSOR, UNKNOWN

LEAST_RISE = 0.1  # of wear, that is worth the word
_TITLES: dict[Name, str] = {UNKNOWN: "(unknown)", NO_SENSOR: "(no sensor)"}


def title(name: Name) -> str:
    return _TITLES.get(name, str(name))


def why_empty(past: Past) -> str:
    """`past` is the whole of it."""
    if past.is_empty and past.listening:
        return f"The journal of {past.file} is empty so far. Try again once samples have come."
    if past.is_empty:
        return (
            f"{past.file} has no journal yet. `slayer-edge listen SOURCE --state "
            f"{shlex.quote(str(past.file))}` keeps one, from a port, MQTT or a file with dates."
        )
    first, last = extent(past)
    return f"Nothing is known of that time. The journal goes from {when(first)} to {when(last)}."


def extent(past: Past) -> tuple[float, float]:
    spans = [run[1:3] for run in past.runs] + [(t.since, t.until) for _, t in past.folded]
    spans = spans or [summary[:2] for summary in past.summaries]
    firsts, lasts = zip(*spans or [(alarm["raised"],) * 2 for alarm in past.alarms], strict=True)
    return min(firsts), max(lasts)


def days(shown: list[Day]) -> Table:
    has_wear = bool(_worn_days(shown))
    rows = []
    for day in shown:
        worn = day.most_worn
        own = [str(day.alarms or "")]
        if has_wear:
            own += [f"{worn.wear:.2f}", worn.feature or ""] if worn and worn.wear else ["", ""]
        states = [_state_cells(day, name) for name in in_order(day.states)] or [[""] * 4]
        rows.append([f"{day.date:%Y-%m-%d %a}", *states[0], *own])
        rows += (["", *cells, *[""] * len(own)] for cells in states[1:])
    header = ["Day", "State", "Runs", "Starts", "Hours", "Day's alarms"] + [
        "Day's wear",
        "In",
    ] * has_wear
    return Table(header, rows)


def totals(past: Past, shown: list[Day]) -> Table:
    rows = []
    for name in in_order(past.total_seconds):
        tallies = [day.states[name] for day in shown if name in day.states]
        starts = f"{total(tallies).starts if tallies else 0:,}" if isinstance(name, str) else ""
        here = [starts, hours(sum(tally.seconds for tally in tallies))] * bool(shown)
        rows.append([title(name), *here, hours(past.total_seconds[name])])
    return Table(["State", *["Starts", "Hours"] * bool(shown), "Hours, all time"], rows)


def latest_runs(past: Past, most: int) -> Table:
    rows = [
        [title(state), when(since), when(until), how_long(until - since)]
        for state, since, until, _ in past.runs[-most:]
    ]
    return Table(["State", "Since", "Until", "Length"], rows)


def alarms(shown: list[Alarm]) -> Table:
    rows = [[when(alarm["raised"]), alarm_status(alarm), alarm["message"]] for alarm in shown]
    return Table(["Raised", "Status", "Alarm"], rows)


def wear(shown: list[Day]) -> str | None:
    if not (levels := _worn_days(shown)):
        return None
    first, last = levels[0], levels[-1]
    peak = max(reversed(levels), key=lambda level: level[0])
    led = f", led by {peak[2]}" if peak[2] else ""
    if peak[0] - first[0] < LEAST_RISE:
        trend = f"Wear was highest on {peak[1]}, at {peak[0]:.2f}{led}."
    else:
        trend = f"Wear rose from {first[0]:.2f} on {first[1]} to {peak[0]:.2f} on {peak[1]}{led}."
    latest = f" On {last[1]} it was {last[0]:.2f}." * (last is not peak)
    return f"{trend}{latest} Its alarm is at 1."


def dropped(past: Past) -> str | None:
    if not past.folded:
        return None
    until = max(tally.until for _, tally in past.folded)
    return f"Runs before {when(until)} are kept only as each day's totals."


def _worn_days(shown: list[Day]) -> list[tuple[float, str, str | None]]:
    """Each day's highest wear, its date and its feature; or none if it was always nil."""
    levels = [(w.wear, str(day.date), w.feature) for day in shown if (w := day.most_worn)]
    return levels if any(level[0] >= 0.005 for level in levels) else []


def _state_cells(day: Day, name: Name) -> list[str]:
    tally = day.states[name]
    counts = [f"{tally.runs:,}", f"{tally.starts:,}"] if isinstance(name, str) else ["", ""]
    return [title(name), *counts, hours(tally.seconds)]


def alarm_status(alarm: Alarm) -> str:
    if alarm["cleared"] is not None:
        status = f"cleared after {how_long(max(alarm['cleared'] - alarm['raised'], 0))}"
    else:
        status = "stands" if alarm["standing"] else "not seen to clear"
    return status + ", not acknowledged" * (not alarm["acknowledged"])


def hours(seconds: float) -> str:
    return "<0.01" if 0 < seconds < 0.005 * HOUR else f"{seconds / HOUR:,.2f}"
