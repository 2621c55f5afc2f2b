"""One sensor's part of the report's page."""

from html import escape

from slayer_edge.messages import printable
from slayer_edge.reporting import charts, tables
from slayer_edge.reporting.gathering import Past
from slayer_edge.reporting.page import html_table
from slayer_edge.reporting.period import Day, between
from slayer_edge.spans import DAY, when

CLOSER_LOOKS = {"week": 7 * DAY, "24 hours": DAY}
LATEST_RUNS = 200
BARS = "Each bar is a run. Point at one for its times."
SHARES = "The height of a bar is the share of the time that was spent in that state."
ALARMS = "A triangle is an alarm, and its line goes on until it cleared."


def section(past: Past, days: list[Day], why_empty: str) -> str:
    parts = [f"<h2>{escape(printable(past.file))}</h2>"]
    totals = html_table(tables.totals(past, days))
    if not days:
        return "\n".join([*parts, _paragraph(why_empty), totals])
    since, until = tables.extent(past)
    parts.append(_paragraph(f"From {when(since)} to {when(until)}. {tables.dropped(past) or ''}"))
    parts += totals, _timeline("Timeline", past, since, until)
    for name, span in CLOSER_LOOKS.items():
        if until - since > 2 * span:
            closer = between(past, until - span, until)
            parts.append(_timeline(f"The last {name}", closer, until - span, until))
    alarms = html_table(tables.alarms(past.alarms[::-1])) if past.alarms else "<p>None.</p>"
    parts.append(f'<h3>Alarms</h3><div class="events">{alarms}</div>')
    if trend := tables.wear(days):
        parts += "<h3>Wear</h3>", _paragraph(trend), charts.wear(past, since, until)
    parts.append(f'<h3>Days</h3><div class="days">{html_table(tables.days(days[::-1]))}</div>')
    runs = tables.latest_runs(past, LATEST_RUNS)
    parts += "<h3>Latest runs</h3>", html_table(runs._replace(rows=runs.rows[::-1]))
    return "\n".join(parts)


def _timeline(title: str, past: Past, since: float, until: float) -> str:
    legend = f"{SHARES if charts.shows_shares(past) else BARS} {ALARMS * bool(past.alarms)}"
    return f'<h3>{title}</h3>{charts.timeline(past, since, until)}<p class="aside">{legend}</p>'


def _paragraph(text: str) -> str:
    return f"<p>{escape(printable(text))}</p>"
