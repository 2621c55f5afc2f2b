"""The words and tables that the terminal and the HTML report share."""

import statistics
from collections.abc import Callable
from pathlib import Path

from slayer_edge.evaluation.replay import CONFIDENT
from slayer_edge.evaluation.summary import Summary
from slayer_edge.reporting.page import Table

LEGEND = (
    "'Frozen' stops learning after calibration, and judges each sample on its own. "
    "'Labelled only' learns nothing from unlabelled rows: the expected lower bound. "
    "'Every label' is shown them all: the expected upper bound."
)


def setting(summary: Summary) -> str:
    """What was run on what, in a few sentences."""
    later = "No later label is shown."
    if summary["keep"]:
        delay = f"{summary['delay']:,} samples late" if summary["delay"] else "at once"
        later = f"{summary['keep'] * 100:g}% of later labels are shown, {delay}."
    if answer := summary["answer"]:
        asked = f"Each label request gets {answer:,} label{'s' * (answer > 1)}."
        later = f"{later} {asked}" if summary["keep"] else asked
    runs = len(summary["seeds"])
    pace = {"sample": "sample by sample", "batch": "a whole batch ahead"}[summary["protocol"]]
    channels, classes = len(summary["channels"]), len(summary["classes"])
    unit, column = ("windows", "feature") if summary["window"] > 1 else ("rows", "channel")
    return (
        f"{summary['rows']:,} {unit}, {channels} {column}{'s' * (channels > 1)}, "
        f"{classes} class{'es' * (classes > 1)}. "
        f"The first {summary['initial_rows']:,} {unit} calibrate, "
        f"and {sum(summary['scored_labels']):,} are scored. {later} "
        f"Method {summary['method']} on {summary['profile']} predicts {pace}."
        + (f" Mean of {runs} runs." if runs > 1 else "")
    )


def scores(summary: Summary) -> Table:
    models = summary["models"].values()
    later = summary["rows"] - summary["initial_rows"]

    def row(title: str, form: str, pick: Callable[[Summary], float | None]) -> list[str]:
        return [title, *("-" if (v := pick(m)) is None else form.format(v) for m in models)]

    def plain(title: str, form: str, key: str) -> list[str]:
        return row(title, form, lambda model: model.get(key))

    def delayed(title: str, kind: str) -> list[str]:
        return row(title, "{:.2%}", lambda model: model.get("delayed_errors", {}).get(kind))

    rows = [
        plain("Error", "{:.2%}", "error"),
        row("  spread between runs", "{:.2%}", _spread),
        plain("  in the last tenth", "{:.2%}", "recent_error"),
        plain(f"  with confidence {CONFIDENT}+", "{:.2%}", "confidently_wrong"),
        delayed("Late: initial error", "initial"),
        delayed("Late: periodic error", "periodic"),
        delayed("Late: final error", "final"),
        plain("Flagged unknown", "{:.2%}", "unknown"),
        plain("Macro F1", "{:.3f}", "macro_f1"),
        plain("Kappa", "{:.3f}", "kappa"),
        plain("Temporal kappa", "{:.3f}", "temporal_kappa"),
        plain("Later labels used", "{:,.0f}", "labels_used"),
        plain("Labels requested", "{:,.0f}", "labels_requested"),
        row("Microseconds a sample", "{:.2f}", lambda model: model["seconds"] / later * 1e6),
        plain("State bytes", "{:,.0f}", "state_bytes"),
    ]
    return Table(["", *summary["models"]], [r for r in rows if set(r[1:]) != {"-"}])


def confusion(summary: Summary) -> Table:
    counts = zip(summary["classes"], summary["models"]["tracking"]["confusion"], strict=True)
    rows = [[name, *(f"{count:,.0f}" for count in row)] for name, row in counts]
    return Table(["true \\ tracking says", *summary["classes"]], rows)


def overview(summaries: list[Summary]) -> Table:
    """One line for each of several evaluations."""
    one_folder = len({Path(s["file"]).parent for s in summaries}) == 1
    rows = [
        [
            Path(s["file"]).name if one_folder else s["file"],
            s["method"],
            f"{s['keep'] * 100:g}%",
            *(f"{s['models'][model]['error']:.2%}" for model in ("tracking", "frozen")),
            s["verdict"]["outcome"],
        ]
        for s in summaries
    ]
    return Table(["file", "method", "keep", "tracking", "frozen", "verdict"], rows)


def _spread(model: Summary) -> float | None:
    return statistics.stdev(model["run_errors"]) if len(model["run_errors"]) > 1 else None
