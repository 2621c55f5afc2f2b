"""What `listen` shows on a terminal. Names go in as `Text`, so none is read as markup."""

from __future__ import annotations

import itertools
import time
from collections import deque
from typing import Any, TextIO, cast

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from slayer_edge.core.spectrum import FIRST_BAND, RMS_FEATURE
from slayer_edge.messages import printable
from slayer_edge.model.wording import LEVELS, bars
from slayer_edge.runtime.alarms import Alarm, Alarms
from slayer_edge.runtime.outputs.base import Block, Event, Output, StationView
from slayer_edge.runtime.outputs.writer import TextWriter
from slayer_edge.spans import when
from slayer_edge.tracker import Tracker

FRAME_SECONDS = 0.25
ROWS_A_SECOND = 20  # that are drawn, so that a tall table is redrawn less often
OTHER_LINES = 6  # of the terminal, around the rows of that table
RATE_SECONDS = 5.0
PLOT_POINTS = 44
PLOT_CHANNELS = 4
CLASS_ROWS = 6
SHOWN_ALARMS = 3
COLOURS = ("cyan", "magenta", "green", "blue", "yellow", "bright_cyan", "bright_magenta", "white")
Point = tuple[np.ndarray, Any]  # a sample's features, and its label


class Recent:
    """The little that the view remembers of one source."""

    def __init__(self) -> None:
        self.label: Any = None
        self.confidence = 0.0
        self.unknown = False
        self.points: deque[Point] = deque(maxlen=PLOT_POINTS)
        self._next_point = 0.0
        self._counts: deque[tuple[float, int]] = deque(maxlen=int(RATE_SECONDS / FRAME_SECONDS))

    def add(self, block: Block) -> None:
        self.label, self.confidence = block.labels[-1], block.confidence[-1]
        self.unknown = block.unknown[-1]

    def plot(self, block: Block, live: bool) -> None:
        now = time.monotonic()
        if live and now < self._next_point:
            return
        self._next_point = now + FRAME_SECONDS
        for i in range(-1 if live else -min(PLOT_POINTS, len(block.labels)), 0):
            label = None if block.unknown[i] else block.labels[i]
            self.points.append((block.values[i].copy(), label))

    def points_of(self, tracker: Tracker) -> list[Point]:
        """In the sensor's units. A model that was replaced may have had other features."""
        width, in_units = len(tracker.features), tracker.windows.in_units
        return [(in_units(point), label) for point, label in self.points if len(point) == width]

    def count(self, now: float, samples: int) -> None:
        if not self._counts or now - self._counts[-1][0] >= FRAME_SECONDS:
            self._counts.append((now, samples))

    @property
    def rate(self) -> str:
        if len(self._counts) < 2:
            return "-"
        (start, before), (end, after) = self._counts[0], self._counts[-1]
        rate = (after - before) / max(end - start, 1e-3)
        return f"{rate:,.0f}/s" if rate >= 10 else f"{rate:.1f}/s"


class LiveView(Output):
    """A panel that is redrawn in place. Messages and events scroll by above it."""

    def __init__(self, terminal: TextWriter) -> None:
        self._writer = terminal.writer
        self._console = Console(file=cast(TextIO, terminal))
        self._live = Live(
            console=self._console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
        )
        self._recent: dict[StationView, Recent] = {}
        self._troubled: dict[StationView, None] = {}
        self._has_started = False
        self._next_frame = 0.0
        self._shown: object = None

    def add(self, station: StationView) -> None:
        self._recent[station] = Recent()

    def remove(self, station: StationView) -> None:
        del self._recent[station]
        self._troubled.pop(station, None)

    def answers(self, station: StationView, block: Block) -> None:
        self._recent[station].add(block)
        if len(self._recent) == 1:
            self._recent[station].plot(block, station.live)

    def event(self, station: StationView, event: Event) -> None:
        if event["event"] == "state_changed" and station.live and len(self._recent) == 1:
            self.print(event["message"])

    def visit(self, station: StationView, now: float) -> None:
        self._has_started |= station.started
        self._recent[station].count(now, station.samples)
        self._sort(station)

    def print(self, text: str) -> None:
        line = Table.grid(padding=(0, 1))
        line.add_column(no_wrap=True)
        line.add_column(overflow="fold")
        line.add_row(Text(time.strftime("%H:%M:%S"), "dim"), Text(printable(text)))
        self._console.print(line)

    def tick(self, now: float) -> None:
        if now < self._next_frame or not self._has_started:
            return
        listed = self._listed()
        self._next_frame = now + max(FRAME_SECONDS, len(listed) / ROWS_A_SECOND)
        rows = [
            (s.name, s.samples, s.rejected, s.trouble, self._recent[s].rate, _standing(s))
            for s in listed
        ]
        facts = rows, len(self._recent), len(self._troubled)
        # A silent port costs no drawing, and nor does a terminal that Ctrl-S has stopped.
        if (facts, self._console.size) != self._shown and not self._writer.waiting:
            self._shown = facts, self._console.size
            self._live.update(self._render(), refresh=True)
            self._live.start(refresh=True)

    def abandon(self) -> None:
        self._writer.abandon()

    def close(self) -> None:
        for station in self._recent:
            self._sort(station)
        if has_samples := any(station.samples for station in self._recent):
            self._live.start()
        if self._live.is_started:
            self._live.update(self._render() if has_samples else "")
            self._live.stop()
        self._writer.drain(patiently=False)

    def _sort(self, station: StationView) -> None:
        if station.trouble or station.problems or _alarms(station):
            self._troubled[station] = None
        else:
            self._troubled.pop(station, None)

    def _listed(self) -> list[StationView]:
        """As many as fit, with the latest trouble first."""
        well = (station for station in self._recent if station not in self._troubled)
        room = max(self._console.size.height - OTHER_LINES, 1)
        return list(itertools.islice(itertools.chain(reversed(self._troubled), well), room))

    def _render(self) -> RenderableType:
        if len(self._recent) != 1:
            trouble = f", {len(self._troubled):,} in trouble" * bool(self._troubled)
            return panel(self._fleet(), f"{len(self._recent):,} sources{trouble}")
        ((station, recent),) = self._recent.items()
        counts = f"{station.samples:,} samples   {recent.rate}   {station.rejected:,} rejected"
        top = Table.grid(expand=True, padding=(0, 2))
        top.add_column(no_wrap=True, ratio=1)
        top.add_column(no_wrap=True, justify="right")
        top.add_row(_verdict(station, recent), Text(counts, "dim"))
        parts: list[RenderableType] = [top, *_standing(station)]
        if station.tracker and station.tracker.calibrated:
            parts += ["", _classes(station)]
        if (tracker := station.tracker) and (points := recent.points_of(tracker)):
            draw = _spectrum if tracker.windows.bands() else _plot
            parts += ["", draw(station, tracker, points)]
        return panel(Group(*parts), station.name)

    def _fleet(self) -> RenderableType:
        table = _table("source", "now", ">alarms", ">drift", ">samples", ">rate", ">rejected")
        for station in (listed := self._listed()):
            recent, tracker = self._recent[station], station.tracker
            drifts = [c.drift for c in tracker.summary()] if tracker and tracker.calibrated else []
            table.add_row(
                _name(_tail(station.name, 16), 16),
                _verdict(station, recent, 12),
                Text(str(len(alarms)), "bold red") if (alarms := _alarms(station)) else "-",
                f"{max(drifts):.1f}" if drifts else "-",
                f"{station.samples:,}",
                recent.rate,
                f"{station.rejected:,}",
            )
        if not (others := len(self._recent) - len(listed)):
            return table
        troubled = max(len(self._troubled) - len(listed), 0)
        rest = f"and {others:,} more, {f'{troubled:,}' if troubled else 'none'} of them in trouble"
        return Group(table, Text(rest, "bold red" if troubled else "dim", no_wrap=True))


def _verdict(station: StationView, recent: Recent, width: int = 20) -> Text:
    if station.trouble:
        return Text(station.trouble, "bold red")
    if station.problems:
        return _name(station.problems[0].replace("_", " "), width + 10, "bold red")
    if not station.samples:
        return Text("waiting for samples", "dim")
    if recent.label is None:
        return Text("no model yet", "yellow")
    if recent.unknown:
        return Text.assemble(("unknown", "bold red"), " near ", _name(recent.label, width - 6))
    label = _name(recent.label, width, f"bold {_colour(station, recent.label)}")
    return Text.assemble(label, f" {recent.confidence:.0%} sure")


def _alarms(station: StationView) -> list[Alarm]:
    return Alarms(station.tracker).book.listed if station.tracker else []


def _standing(station: StationView) -> list[Text]:
    """The state by the clock, which a pause does not change, and the latest alarms."""
    lines, logbook = [], station.logbook
    if logbook and station.live and logbook.state is not None and logbook.since:
        lines.append(_name(f"{logbook.state} since {when(logbook.since)}", 76, "dim"))
    for alarm in _alarms(station)[-SHOWN_ALARMS:]:
        title, style = ("Alarm", "bold red") if alarm["cleared"] is None else ("Cleared", "yellow")
        lines.append(_name(f"{title}: {alarm['message']}", 76, style))
    return lines


def _classes(station: StationView) -> Table:
    table = _table("class", "recent share", ">", ">drift in spreads")
    classes = station.tracker.summary() if station.tracker else []
    hidden = sorted(classes, key=lambda c: -c.share)[CLASS_ROWS:]
    for summary in classes:
        if not any(summary is other for other in hidden):
            colour = _colour(station, summary.label)
            filled = round(24 * summary.share)
            table.add_row(
                _name(summary.label, 20, colour),
                Text.assemble(("━" * filled, colour), ("·" * (24 - filled), "dim")),
                f"{summary.share:4.0%}",
                f"{summary.drift:.1f}",
            )
    if hidden:
        table.add_row(Text(f"and {len(hidden)} more", "dim"))
    return table


def _plot(station: StationView, tracker: Tracker, points: list[Point]) -> Table:
    """A line for each feature, coloured by the label at the time."""
    table = _table("channel", "lately", ">now")
    for i, name in enumerate(tracker.features[:PLOT_CHANNELS]):
        values = [float(point[i]) for point, _ in points]
        low, span = min(values), (max(values) - min(values)) or 1.0
        line = Text(" " * (PLOT_POINTS - len(values)))
        for value, (_, label) in zip(values, points, strict=True):
            level = round((value - low) / span * (len(LEVELS) - 1))
            line.append(LEVELS[level], _colour(station, label))
        table.add_row(_name(name, 16), line, f"{values[-1]:11.6g}")
    return _with_rest(table, len(tracker.features))


def _spectrum(station: StationView, tracker: Tracker, points: list[Point]) -> Table:
    """Each channel's bands in the last window, against the loudest that one has been lately."""
    table = _table("channel", "bands, low to high", ">RMS", ">loudest band")
    shape = len(points), -1, len(tracker.windows.kinds)
    lately, style = (
        np.reshape([point for point, _ in points], shape),
        _colour(station, points[-1][1]),
    )
    for j, name in enumerate((tracker.channels or ())[:PLOT_CHANNELS]):
        bands = lately[:, j, FIRST_BAND:]
        table.add_row(
            _name(name, 10),
            Text(bars(bands[-1], bands.max()), style),
            f"{lately[-1, j, RMS_FEATURE]:.3g}",
            tracker.wording.band(int(bands[-1].argmax())),
        )
    return _with_rest(table, lately.shape[1])


def _with_rest(table: Table, count: int) -> Table:
    if count > PLOT_CHANNELS:
        table.add_row(Text(f"and {count - PLOT_CHANNELS} more", "dim"))
    return table


def _table(*headings: str) -> Table:
    """A heading that starts with > is aligned to the right."""
    table = Table(box=None, pad_edge=False, header_style="dim", expand=True)
    for heading in headings:
        right = heading.startswith(">")
        table.add_column(heading.lstrip(">"), justify="right" if right else "left", no_wrap=True)
    return table


def panel(body: RenderableType, title: str) -> Group:
    """The line below it takes the echo of Ctrl-C, which would wrap and spoil the next redraw."""
    heading = _name(_tail(title, 70), 70)
    return Group(Panel(body, title=heading, title_align="left", width=80), "")


def _tail(path: str, width: int) -> str:
    """Device paths differ at the end."""
    return path if len(path) <= width else "…" + path[1 - width :]


def _name(name: object, width: int, style: str = "") -> Text:
    text = Text(printable(name), style)
    text.truncate(width, overflow="ellipsis")
    return text


def _colour(station: StationView, label: Any) -> str:
    classes = station.tracker.classes if station.tracker else []
    return COLOURS[classes.index(label) % len(COLOURS)] if label in classes else "dim"
