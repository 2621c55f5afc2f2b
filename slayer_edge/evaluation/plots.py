"""The report's pictures, as SVG."""

import io
import warnings
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from slayer_edge.evaluation.experiment import Evaluation
from slayer_edge.reporting.axis import ticks

POINTS = 4000
LONGEST_NAME = 30
MOST_COLOURS = 20
STYLE: Any = {
    "svg.fonttype": "none",  # the browser draws the text, so names in any script show
    "text.parse_math": False,  # a name may hold dollar signs
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "font.size": 9,
}
LINES = {  # drawn in this order, so that tracking is on top
    "every label": ("#009e73", ":"),
    "labelled only": ("#888888", "-."),
    "random labels": ("#cc79a7", "--"),
    "frozen": ("#d55e00", "--"),
    "tracking": ("#0072b2", "-"),
}
EVENT_MARKS = {"drift": "|", "label_request": "v"}


def svg(draw: Callable[[Figure, Evaluation], None], result: Evaluation) -> bytes:
    picture = io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(9, 3.6), layout="constrained")
        draw(figure, result)
        figure.savefig(picture, format="svg", dpi=130, metadata={"Date": None, "Creator": None})
    return picture.getvalue()


def error_over_time(figure: Figure, result: Evaluation) -> None:
    axes = figure.subplots()
    windows, place = result.windows, result.recording.place
    middles = place([(rows.start + rows.stop) / 2 for rows in windows])
    for model, (colour, dashes) in LINES.items():
        if result.plan.seeds(model):
            errors = result.mean(model, lambda run: run.scores.window_errors)[: len(windows)]
            axes.plot(middles, errors, dashes, color=colour, label=model, marker=".", markersize=3)
    axes.axvspan(*place([0, windows[0].start]), color="#eeeeee", label="calibration")
    for kind, mark in EVENT_MARKS.items():
        if n := [e["n"] for e in result.runs["tracking"][0].events if e["event"] == kind]:
            top = axes.get_xaxis_transform()
            axes.plot(place(n), [1] * len(n), f"k{mark}", transform=top, clip_on=False, label=kind)
    axes.set(ylabel="error", ylim=(0, max(0.02, 1.05 * axes.get_ylim()[1])))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    time_axis(axes, result, 7)
    figure.legend(loc="outside right upper", reverse=True)


def cluster_paths(figure: Figure, result: Evaluation) -> None:
    """Rows in the colour of their true class, under the paths of that class's clusters."""
    recording = result.recording
    n, x, truth = recording.sample(POINTS)
    project, titles = _projection(x, recording.channels)
    times = recording.place([result.windows[0].start, *(rows.stop for rows in result.windows)])
    colours = class_colours(result)

    # Columns are the place in time and the one or two projected coordinates.
    points = np.column_stack([recording.place(n), project(x)])
    planar = len(titles) == 2
    figure.set_figheight(4.8 if planar else 3.6)
    panels = figure.subplot_mosaic("pa;pb" if planar else "a")
    views = {"a": [0, 1], "b": [0, 2], "p": [1, 2]}
    history = result.runs["tracking"][0].centres
    for key, axes in panels.items():
        view = views[key]
        across, up = points[:, view].T
        axes.scatter(across, up, c=colours[truth], s=4, alpha=0.3, lw=0, rasterized=True)
        for name, colour in zip(recording.classes, colours, strict=False):
            stops = [
                np.column_stack([np.full(len(centres[name]), time), project(centres[name])])
                for time, centres in zip(times, history, strict=True)
                if len(centres.get(name, ()))
            ]
            if stops:
                _draw_path(axes, stops, view, colour)
        _frame(axes, points[:, view])
        axes.set_ylabel(titles[view[1] - 1])
        if view[0]:
            axes.set_xlabel(titles[0])
        else:
            time_axis(axes, result, 3 if planar else 7)
    shown = sorted(zip(recording.classes, colours, strict=False), key=lambda c: c[0])[:MOST_COLOURS]
    figure.legend(
        [Line2D([], [], color=colour, linewidth=3) for _, colour in shown],
        [short(name) for name, _ in shown],
        loc="outside right upper",
    )


def class_colours(result: Evaluation) -> np.ndarray:
    """By class number, and last the grey of no label."""
    count = len(result.recording.classes)
    palette = matplotlib.colormaps["tab10" if count <= 10 else "tab20"]
    return np.array([*map(palette, np.arange(count) % palette.N), [0.7] * 4])


def _draw_path(axes: Axes, stops: list[np.ndarray], view: list[int], colour: np.ndarray) -> None:
    # Clusters split and merge, so each is joined to the nearest one of the moment before.
    gap = np.full(stops[0].shape[1], np.nan)
    steps = [
        [before[np.linalg.norm(before - centre, axis=1).argmin()], centre, gap]
        for before, after in pairwise(stops)
        for centre in after
    ]
    path = np.reshape(steps, (-1, len(gap)))[:, view].T
    axes.plot(*path, color="white", linewidth=3, solid_capstyle="round")
    axes.plot(*path, color=colour, linewidth=1.5, solid_capstyle="round")
    if view[0]:
        axes.scatter(*stops[0][:, view].T, color="white", edgecolors=tuple(colour), zorder=3)
        axes.scatter(*stops[-1][:, view].T, color=colour, edgecolors="black", zorder=3)


def _projection(
    x: np.ndarray, channels: tuple[str, ...]
) -> tuple[Callable[[np.ndarray], np.ndarray], list[str]]:
    """The channels themselves if they fit on a page, or else their two principal components."""
    if len(channels) <= 2:
        return lambda rows: rows, [short(name) for name in channels]
    x = x.clip(*np.percentile(x, [2, 98], axis=0))  # spikes must not choose the view
    mean, scale = x.mean(axis=0), x.std(axis=0)
    scale[np.ptp(x, axis=0) == 0] = np.inf
    components = np.linalg.svd((x - mean) / scale, full_matrices=False)[2][:2]
    return lambda rows: (rows - mean) / scale @ components.T, ["component 1", "component 2"]


def _frame(axes: Axes, points: np.ndarray) -> None:
    """Show nearly all the points, leaving out spikes."""
    low, high = np.percentile(points, [1, 99], axis=0)
    margin = np.where(high > low, 0.15 * (high - low), 1 + 0.01 * np.abs(high))
    axes.set(xlim=(low[0] - margin[0], high[0] + margin[0]))
    axes.set(ylim=(low[1] - margin[1], high[1] + margin[1]))


def time_axis(axes: Axes, result: Evaluation, most_dates: int) -> None:
    recording = result.recording
    first, last = recording.place([0, recording.rows])
    axes.set_xlim(first, last)
    if recording.dates:
        marks = ticks(first, last, most_dates)
        axes.set_xticks([moment for moment, _ in marks], [label for _, label in marks])
        return
    axes.set_xlabel("sample")
    axes.locator_params(axis="x", nbins=5)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def short(name: str) -> str:
    name = "".join(filter(str.isprintable, name))  # XML cannot hold control characters
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"
