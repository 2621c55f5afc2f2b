"""The page of `calibrate --page`."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import numpy as np
from flask import Flask, render_template, request
from flask.typing import ResponseReturnValue

from slayer_edge.errors import SlayerError
from slayer_edge.messages import printable
from slayer_edge.spans import how_long, parse_span
from slayer_edge.web.server import Server, make_app
from slayer_edge.workbench import stretches
from slayer_edge.workbench.calibrate import StateExists
from slayer_edge.workbench.labelling import Labelling, write_span
from slayer_edge.workbench.making import Patience, Recipe
from slayer_edge.workbench.rehearsal import Rehearsal, Told
from slayer_edge.workbench.trial import Trial

COLUMNS = 1500  # of a plot: about one for each pixel
PLOTTED = 3  # channels, at first
LISTED = 50  # runs, or alarms
Json = dict[str, Any]


def serve(work: Labelling, port: int | None) -> None:
    with contextlib.closing(work):
        Server(calibration_app(work), port).run()
    if (recipe := work.trial.recipe).stretches and recipe != work.saved:
        _print_command("These stretches were not saved. This command saves them:", work, recipe)


def _print_command(words: str, work: Labelling, recipe: Recipe) -> None:
    click.echo(f"{words}\n  {printable(work.command(recipe))}")


def calibration_app(work: Labelling) -> Flask:
    app, given = make_app(), work.trial.recipe
    first, last = float(work.times[0]), float(work.times[-1])

    def describe(recipe: Recipe) -> Json:
        return {
            "stretches": [*map(_stretch, recipe.stretches)],
            "parts": stretches.parts(recipe.stretches, first, last),
            "pause": _for_all(recipe.pauses),
            "burst": _for_all(recipe.bursts),
            "command": work.command(recipe, " \\\n  "),
        }

    def revise() -> Trial:
        body = request.get_json()
        try:
            named = [
                (_end(each["since"], -math.inf), _end(each["until"], math.inf), each["name"] + "")
                for each in body["stretches"]
            ]
            pause, burst = (body.get(key, "").strip() for key in ("pause", "burst"))
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            raise SlayerError("Send `stretches`, each with `since`, `until` and `name`.") from None
        return work.revise(named, _patience(given.pauses, pause), _patience(given.bursts, burst))

    @app.get("/")
    def page() -> str:
        return render_template(
            "calibration.html",
            has_charts=True,
            title=", ".join(Path(source.name).name or source.name for source in work.sources),
            work=work,
            shown=work.gathered.chronicle.liveliest()[:PLOTTED],
            lasts=how_long(last - first),
            start={"channels": work.gathered.channels, "first": first, "last": last}
            | describe(work.trial.recipe),
        )

    @app.get("/readings")
    def readings() -> Json:
        asked = request.args.get("channels", "").split(",")
        channels = [j for j in range(work.x.shape[1]) if str(j) in asked]
        times, values = _outline(work.times, work.x, *_view(), channels)
        columns = np.where(np.isnan(values), None, values).T.tolist()  # type: ignore[call-overload]
        return {"times": times.tolist(), "values": dict(zip(channels, columns, strict=True))}

    @app.get("/suggestion")
    def suggestion() -> Json:
        return {"stretches": [*map(_stretch, work.suggest())]}

    @app.post("/stretches")
    def change() -> Json:
        return describe(revise().recipe)

    @app.get("/told")
    def told() -> Json:
        trial, (since, until) = work.trial, _view()
        is_done = trial.is_done  # before the rest is looked at, which is then complete
        runs = trial.told(since, until)
        return {
            "done": is_done,
            "progress": trial.whole.progress if trial.whole else 0,
            "error": trial.error,
            "findings": trial.findings and asdict(trial.findings),
            "warnings": trial.warnings(),
            "bars": _joined(runs, (until - since) / COLUMNS),
            "runs": [(*run, how_long(run.until - run.since)) for run in runs[:LISTED]],
            "run_count": len(runs),
            **_summary(trial.whole),
        }

    @app.post("/save")
    def save() -> ResponseReturnValue:
        recipe = revise().recipe
        try:
            notes = work.save(recipe, may_replace=request.get_json().get("replace") is True)
        except StateExists:
            return {"exists": True}
        _print_command("This command makes the same model:", work, recipe)
        return describe(recipe) | {"notes": notes}

    return app


def _view() -> tuple[float, float]:
    since, until = (request.args.get(key, math.nan, float) for key in ("since", "until"))
    if not 0 < until - since < math.inf:
        raise SlayerError("Give `since` and a later `until`, in seconds since 1970.")
    return since, until


def _end(time: float | None, otherwise: float) -> float:
    return otherwise if time is None else float(time)


def _stretch(stretch: stretches.Stretch) -> Json:
    since, until = (end if math.isfinite(end) else None for end in (stretch.since, stretch.until))
    return {"since": since, "until": until, "name": stretch.name}


def _for_all(patience: Patience) -> str:
    return next((write_span(span) for name, span in reversed(patience) if name is None), "")


def _patience(given: Patience, typed: str) -> Patience:
    """The page has one field for all classes. What the command gave for one class stays."""
    if typed == _for_all(given):
        return given
    return [*([(None, parse_span(typed))] if typed else []), *(p for p in given if p[0])]


def _outline(
    times: np.ndarray, x: np.ndarray, since: float, until: float, channels: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Steps that look as all the rows would: each column's lowest, highest and last."""
    start, stop = np.searchsorted(times, [since, until], "right")
    rows = slice(max(start - 1, 0), stop + 1)
    times, x = times[rows], x[rows][:, channels]
    if len(times) <= 3 * COLUMNS:
        return times, x
    edges = np.searchsorted(times, np.linspace(since, until, COLUMNS))
    starts = np.unique(np.r_[0, edges.clip(max=len(times) - 1)])
    ends = np.r_[starts[1:], len(times)] - 1
    values = np.stack([np.fmin.reduceat(x, starts), np.fmax.reduceat(x, starts), x[ends]], axis=1)
    return times[np.c_[starts, starts, ends].ravel()], np.concatenate(values)


def _joined(runs: Sequence[Told], gap: float) -> list[Told]:
    """Runs of a state that are too close to draw apart become one bar."""
    lanes: dict[str | None, list[Told]] = {}
    for run in runs:
        lane = lanes.setdefault(run.state, [])
        if lane and run.since - lane[-1].until < gap:
            run = run._replace(since=lane.pop().since)
        lane.append(run)
    return [bar for lane in lanes.values() for bar in lane]


def _summary(rehearsal: Rehearsal | None) -> Json:
    lengths: dict[str | None, list[float]] = {}
    for run in rehearsal.runs if rehearsal else ():
        lengths.setdefault(run.state, []).append(run.until - run.since)
    alarms = rehearsal.alarms if rehearsal else []
    return {
        "totals": [
            (state, f"{len(own):,}", *(how_long(pick(own)) for pick in (sum, min, max)))
            for state, own in lengths.items()
        ],
        "alarms": [
            {key: alarm[key] for key in ("reason", "since", "raised", "cleared", "message")}
            for alarm in alarms[:LISTED]
        ],
        "alarm_count": len(alarms),
    }
