"""What `listen` shows on a terminal. Names go in as `Text`, so none is read as markup."""

from __future__ import annotations

import time
from collections import deque
from typing import Any, TextIO, cast

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from slayer_edge.messages import printable
from slayer_edge.runtime.alarms import Alarm, Alarms
from slayer_edge.runtime.outputs.base import Block, Event, Output, StationView
from slayer_edge.runtime.outputs.writer import TextWriter
from slayer_edge.spans import when

FRAME_SECONDS = 0.25
RATE_SECONDS = 5.0
PLOT_POINTS = 44
PLOT_CHANNELS = 4
CLASS_ROWS = 6
SHOWN_ALARMS = 3
LEVELS = "▁▂▃▄▅▆▇█"
COLOURS = ("cyan", "magenta", "green", "blue", "yellow", "bright_cyan", "bright_magenta", "white")


class Recent:
    """The little that the view remembers of one source."""

    def __init__(self) -> None:
        self.label: Any = None
        self.confidence = 0.0
        self.unknown = False
        self.points: deque[tuple[list[float], Any]] = deque(maxlen=PLOT_POINTS)
        self._next_point = 0.0
        self._counts: deque[tuple[float, int]] = deque(maxlen=int(RATE_SECONDS / FRAME_SECONDS))

    def add(self, block: Block, live: bool) -> None:
        self.label, self.confidence = block.labels[-1], block.confidence[-1]
        self.unknown = block.unknown[-1]
        now = time.monotonic()
        if live and now < self._next_point:
            return
        self._next_point = now + FRAME_SECONDS
        for i in range(-1 if live else -min(PLOT_POINTS, len(block.labels)), 0):
            label = None if block.unknown[i] else block.labels[i]
            self.points.append((block.values[i, :PLOT_CHANNELS].tolist(), label))

    def count(self, now: float, samples: int) -> None:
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
        self._stations: list[StationView] = []
        self._console = Console(file=cast(TextIO, terminal))
        self._live = Live(
            console=self._console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
        )
        self._recent: dict[StationView, Recent] = {}
        self._next_frame = 0.0
        self._shown: object = None

    def add(self, station: StationView) -> None:
        self._stations.append(station)
        self._recent[station] = Recent()

    def answers(self, station: StationView, block: Block) -> None:
        self._recent[station].add(block, station.live)

    def event(self, station: StationView, event: Event) -> None:
        if event["event"] == "state_changed" and station.live and len(self._stations) == 1:
            self.print(event["message"])

    def print(self, text: str) -> None:
        line = Table.grid(padding=(0, 1))
        line.add_column(no_wrap=True)
        line.add_column(overflow="fold")
        line.add_row(Text(time.strftime("%H:%M:%S"), "dim"), Text(printable(text)))
        self._console.print(line)

    def tick(self, now: float) -> None:
        if now < self._next_frame or not any(station.started for station in self._stations):
            return
        self._next_frame = now + FRAME_SECONDS
        for station in self._stations:
            self._recent[station].count(now, station.samples)
        facts = [
            (s.samples, s.rejected, s.trouble, self._recent[s].rate, _standing(s))
            for s in self._stations
        ]
        # A silent port costs no drawing, and nor does a terminal that Ctrl-S has stopped.
        if (facts, self._console.size) != self._shown and not self._writer.waiting:
            self._shown = facts, self._console.size
            self._live.update(self._render(), refresh=True)
            self._live.start(refresh=True)

    def abandon(self) -> None:
        self._writer.abandon()

    def close(self) -> None:
        if any(station.samples for station in self._stations):
            self._live.start()
        if self._live.is_started:
            self._live.update(self._render() if any(s.samples for s in self._stations) else "")
            self._live.stop()
        self._writer.drain(patiently=False)

    def _render(self) -> RenderableType:
        if len(self._stations) > 1:
            return panel(self._fleet(), f"{len(self._stations)} sources")
        station = self._stations[0]
        recent = self._recent[station]
        counts = f"{station.samples:,} samples   {recent.rate}   {station.rejected:,} rejected"
        top = Table.grid(expand=True, padding=(0, 2))
        top.add_column(no_wrap=True, ratio=1)
        top.add_column(no_wrap=True, justify="right")
        top.add_row(_verdict(station, recent), Text(counts, "dim"))
        parts: list[RenderableType] = [top, *_standing(station)]
        if station.tracker and station.tracker.calibrated:
            parts += ["", _classes(station)]
        if recent.points:
            parts += ["", _plot(station, recent)]
        return panel(Group(*parts), station.name)

    def _fleet(self) -> Table:
        table = _table("source", "now", ">alarms", ">drift", ">samples", ">rate", ">rejected")
        for station in self._stations:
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
        return table


def _verdict(station: StationView, recent: Recent, width: int = 20) -> Text:
    if station.trouble:
        return Text(station.trouble, "bold red")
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


def _plot(station: StationView, recent: Recent) -> Table:
    """A line for each channel, coloured by the label at the time."""
    table = _table("channel", "lately", ">now")
    names = (station.tracker and station.tracker.channels) or ()
    for i, name in enumerate(names[:PLOT_CHANNELS]):
        values = [point[i] for point, _ in recent.points]
        low, span = min(values), (max(values) - min(values)) or 1.0
        line = Text(" " * (PLOT_POINTS - len(values)))
        for value, (_, label) in zip(values, recent.points, strict=True):
            level = round((value - low) / span * (len(LEVELS) - 1))
            line.append(LEVELS[level], _colour(station, label))
        table.add_row(_name(name, 16), line, f"{values[-1]:11.6g}")
    if len(names) > PLOT_CHANNELS:
        table.add_row(Text(f"and {len(names) - PLOT_CHANNELS} more", "dim"))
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
