"""Shows a saved model, for people and as JSON."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from slayer_edge.messages import printable
from slayer_edge.model.method import ClassSummary
from slayer_edge.tracker import Tracker
from slayer_edge.workbench import spectra

_SHOWN_FEATURES = 4  # as many as fit 80 columns
_LISTED = 8  # names in a sentence


def plain_console(stderr: bool = False) -> Console:
    """A console that takes users' text as text, and leaves wrapping to the terminal."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def teller(console: Console) -> Callable[[str], None]:
    return lambda message: console.print(printable(message))


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for i, head in enumerate(heads):
        made.add_column(printable(head), justify="right" if i else "left", overflow="fold")
    for row in rows:
        made.add_row(*map(printable, row))
    return made


def facts(tracker: Tracker) -> dict[str, Any]:
    return {
        "method": tracker.method,
        "profile": tracker.profile.name,
        "channels": list(tracker.channels or ()),
        "window": tracker.window,
        "rate": tracker.windows.rate,
        "band_edges": bands.edges.tolist() if (bands := tracker.windows.bands()) else None,
        "features": list(tracker.features),
        "samples": tracker.samples,
        "follows_drift": tracker.follows_drift,
        "freeze": tracker.freeze,
        "uses": {
            name: {
                "relied_on": not use.why_not,
                "weight": use.weight,
                "why_not": use.why_not or None,
            }
            for name, use in tracker.uses().items()
        },
        "state_bytes": tracker.state_bytes,
        "state_bytes_allowed": tracker.profile.state_bytes,
        "classes": [
            {
                "label": known.label,
                "clusters": known.clusters,
                "share": float(known.share),
                "drift": float(known.drift),
                **_readings(tracker, known),
                **spectra.facts(tracker, known),
            }
            for known in tracker.summary()
        ],
    }


def _readings(tracker: Tracker, known: ClassSummary) -> dict[str, Any]:
    if (j := tracker.timing.level_channel) is not None:
        habit = tracker.timing.habit(known.label)
        seen = {"channel": tracker.features[j], "low": habit.low, "high": habit.high}
        return {"centres": [], "spreads": [], "range": None if habit.low is None else seen}
    means = [[None if math.isnan(mean) else mean for mean in row] for row in known.recent.tolist()]
    return {"centres": means, "spreads": known.spreads.tolist()}


def show(tracker: Tracker, out: Console) -> None:
    limits, classes = tracker.profile, tracker.summary()
    lines = {
        "Channels": ", ".join(tracker.channels or ["none yet"]),
        "Window": f"{tracker.window} rows" * (tracker.window > 1),
        "Rate": f"{rate:g} rows a second" if (rate := tracker.windows.rate) else "",
        "Method": tracker.method,
        "Tracked": f"{tracker.samples:,} {'samples' if tracker.window == 1 else 'windows'}",
        "State": f"{tracker.state_bytes:,} bytes, of {limits.state_bytes:,} under {limits.name}",
    }
    for title, text in lines.items():
        if text:
            out.print(f"{title:10}{printable(text)}")
    if not classes:
        out.print("There is no model yet: it is still collecting its first samples.")
        return
    if not tracker.follows_drift:
        out.print(tracker.why_still, soft_wrap=not out.is_terminal)
    for line in uses(tracker):
        out.print(printable(line))
    if tracker.timing.by_level:
        _show_ranges(tracker, classes, out)
        return
    rows = [(str(c.label), str(c.clusters), f"{c.share:.0%}", _drift(c)) for c in classes]
    out.print(table(["Class", "Clusters", "Recent share", "Drift (spreads)"], rows))
    for known in classes:
        if moves := "; ".join(map(tracker.wording.sentence, known.moves)):
            out.print(printable(f"{known.label}, since calibration: {moves}."), soft_wrap=False)
    if tracker.windows.bands():
        heads = ["Channel", "Class", "Bands, low to high", "RMS", "Loudest band"]
        out.print(table(heads, spectra.rows(tracker)))
        return

    shown = tracker.features[:_SHOWN_FEATURES]
    clusters = [
        [str(c.label) if lately else f"{c.label} *", *map(_measure, mean[: len(shown)], spread)]
        for c in classes
        for mean, spread, lately in zip(
            c.recent, c.spreads, c.lately or [True] * c.clusters, strict=True
        )
    ]
    out.print(table(["Last read", *shown], clusters))
    if not all(lately for c in classes for lately in c.lately):
        out.print("* At calibration. It has not been measured since.")
    if len(tracker.features) > len(shown):
        out.print(f"--json has all {len(tracker.features)} features.")


def _show_ranges(tracker: Tracker, classes: list[ClassSummary], out: Console) -> None:
    rows = []
    for known in classes:
        habit = tracker.timing.habit(known.label)
        ends = () if habit.low is None else (f"{habit.low:.6g}", f"{habit.high:.6g}")
        rows.append((str(known.label), " to ".join(dict.fromkeys(ends))))
    channel = tracker.features[tracker.timing.level_channel or 0]
    out.print(table(["Class", f"{channel} at calibration"], rows))


def uses(tracker: Tracker) -> Iterator[str]:
    """Which channels the model relies on, the weightiest first, and why it leaves out the rest."""
    by_reason: dict[str, list[str]] = {"": []}
    for j, use in sorted(enumerate(tracker.uses().values()), key=lambda item: -item[1].weight):
        name = tracker.wording.title(j)
        weight = f" ({use.weight:.0%})" * (not use.why_not and len(tracker.classes) > 1)
        by_reason.setdefault(use.why_not, []).append(name + weight)
    for why, names in by_reason.items():
        more = f" and {len(names) - _LISTED} more" * (len(names) > _LISTED)
        listed = ", ".join(names[:_LISTED]) + more
        if names:
            yield f"Not relied on, as {why}: {listed}." if why else f"Relies on {listed}."


def _drift(known: ClassSummary) -> str:
    """Nothing for a class that has only been carried along by the others."""
    return f"{known.drift:.1f}" if any(known.lately or [True]) else ""


def _measure(centre: float, spread: float) -> str:
    """Write both to the spread's second digit."""
    if math.isnan(centre):
        return ""
    places = 1 - math.floor(math.log10(spread)) if spread > 0 else 99
    if places > 6 or abs(centre) + spread >= 1e9:
        return f"{centre:.5g} ± {spread:.2g}"
    return f"{centre:.{max(places, 0)}f} ± {spread:.{max(places, 0)}f}"
