"""The page's pictures, as SVG. Each state has a lane of its own, so nothing hangs on colour.

They are drawn here, as matplotlib is an extra, and takes many seconds to load on a gateway.
"""

from collections.abc import Iterator
from html import escape

import numpy as np

from slayer_edge.messages import printable
from slayer_edge.reporting import tables
from slayer_edge.reporting.axis import ticks
from slayer_edge.reporting.gathering import Name, Past
from slayer_edge.reporting.period import alarm_end, in_order
from slayer_edge.spans import how_long, when

LEFT, WIDTH, RIGHT = 130, 790, 40  # the labels, the plot, and room for the last date
LANE, BAR, AXIS, WEAR_HEIGHT = 34, 26, 40, 170
MOST_BARS = 400  # beyond which a lane shows the share of time, column by column
COLUMNS = 395
LONGEST_LABEL = 17


class Chart:
    """From `since` to `until`, with dates below."""

    def __init__(self, since: float, until: float, height: float) -> None:
        self._since, self._until, self._height = since, max(until, since + 1), height
        self.parts: list[str] = []
        for moment, label in ticks(self._since, self._until, 8):
            x = self.x(moment)
            self.parts.append(f'<path class="grid" d="M{x:.1f} 0V{height + 4}"/>')
            for i, line in enumerate(label.split("\n")):
                self.text(x, height + 18 + 15 * i, line, "middle")

    def x(self, moment: float) -> float:
        return LEFT + WIDTH * min(max((moment - self._since) / (self._until - self._since), 0), 1)

    def text(self, x: float, y: float, text: str, anchor: str) -> None:
        self.parts.append(
            f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{_text(text)}</text>'
        )

    def level(self, y: float, label: str, kind: str = "grid", lift: float = -4) -> None:
        """A line across, with its label on the left."""
        self.parts.append(f'<path class="{kind}" d="M{LEFT} {y:.1f}h{WIDTH}"/>')
        short = label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…"
        self.text(LEFT - 8, y - lift, short, "end")

    def shape(self, kind: str, path: str, tip: str) -> None:
        self.parts.append(f'<path class="{kind}" d="{path}"><title>{_text(tip)}</title></path>')

    def svg(self, description: str) -> str:
        box = f"0 0 {LEFT + WIDTH + RIGHT} {self._height + AXIS}"
        parts = "".join(self.parts)
        return f'<svg viewBox="{box}" role="img" aria-label="{description}">{parts}</svg>'


def shows_shares(past: Past) -> bool:
    return len(past.runs) > MOST_BARS or bool(past.folded)


def timeline(past: Past, since: float, until: float) -> str:
    names = in_order([*(run.state for run in past.runs), *(name for name, _ in past.folded)])
    chart = Chart(since, until, LANE * (len(names) + bool(past.alarms)))
    for lane, name in enumerate(names, 1):
        floor, kind = LANE * lane, "state" if isinstance(name, str) else "neither"
        chart.level(floor, tables.title(name), lift=9)
        if shows_shares(past):
            path = "".join(_columns(_shares(past, name, since, until), floor))
            chart.shape(kind, path, tables.title(name))
            continue
        for _, first, last, _ in (run for run in past.runs if run.state == name):
            width = max(chart.x(last) - chart.x(first), 1)
            tip = f"{tables.title(name)}: {how_long(last - first)} from {when(first)}"
            chart.shape(kind, _bar(chart.x(first), floor, width, BAR), tip)
    floor = LANE * (len(names) + 1)
    if past.alarms:
        chart.level(floor, "Alarms", lift=9)
    for alarm in past.alarms:
        x, end = chart.x(alarm["raised"]), chart.x(alarm_end(alarm))
        path = f"M{x:.1f} {floor - 6}l-6 -13h12z" + _bar(x, floor - 2, end - x, 4)
        chart.shape("alarm", path, f"{when(alarm['raised'])}: {alarm['message']}")
    return chart.svg("Each state and alarm over time")


def wear(past: Past, since: float, until: float) -> str:
    chart, highest = Chart(since, until, WEAR_HEIGHT), {}
    for summary in sorted(past.summaries, key=lambda summary: summary.wear):
        highest[round(chart.x(summary.since) / 2) * 2] = summary
    top = 1.1 * max(1, *(summary.wear for summary in highest.values()))

    def y(level: float) -> float:
        return WEAR_HEIGHT * (1 - level / top)

    chart.level(y(0), "0")
    chart.level(y(1), "1, the alarm" * (top < 12), "limit")
    if top > 1.3:
        chart.level(y(top / 1.1), f"{top / 1.1:.3g}")
    for x, summary in sorted(highest.items()):
        tip = f"{when(summary.since)}: {summary.wear:.2f} {summary.feature or ''}"
        chart.shape("dot", f"M{x} {y(summary.wear):.1f}h0.1", tip)
    return chart.svg("Wear over time")


def _shares(past: Past, name: Name, since: float, until: float) -> np.ndarray:
    spans = [
        (run.since, run.until, run.until - run.since) for run in past.runs if run.state == name
    ]
    spans += ((t.since, t.until, t.seconds) for each, t in past.folded if each == name)
    return shares(np.array(spans), np.linspace(since, until, COLUMNS + 1))


def shares(spans: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Of the time between each two edges. A span's seconds are spread from its start to its end."""
    firsts, lasts, seconds = spans[spans[:, 0].argsort(kind="stable")].T
    times = np.maximum.accumulate(np.column_stack([firsts, lasts]).ravel())
    so_far = np.column_stack([seconds.cumsum() - seconds, seconds.cumsum()]).ravel()
    return (np.diff(np.interp(edges, times, so_far)) / np.diff(edges)).clip(0, 1)


def _columns(shares: np.ndarray, floor: float) -> Iterator[str]:
    width = WIDTH / COLUMNS
    for i in np.flatnonzero(shares > 1e-9):
        yield _bar(LEFT + i * width, floor, width, max(BAR * shares[i], 1.5))


def _bar(x: float, floor: float, width: float, height: float) -> str:
    return f"M{x:.1f} {floor}v{-height:.1f}h{width:.1f}V{floor}z"


def _text(text: str) -> str:
    return escape(printable(text))
