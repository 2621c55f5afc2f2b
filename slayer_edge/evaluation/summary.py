"""An evaluation as plain data: what --json prints, and what the tables are made from."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from slayer_edge.evaluation.experiment import Evaluation
from slayer_edge.evaluation.verdict import judge

Summary = dict[str, Any]


def summarise(result: Evaluation) -> Summary:
    recording, plan, windows = result.recording, result.plan, result.windows
    first_run = result.runs["tracking"][0]
    order = sorted(range(len(recording.classes)), key=recording.classes.__getitem__)
    return {
        "file": recording.name,
        "rows": recording.rows,
        "rejected_lines": recording.rejected,
        "channels": list(recording.channels),
        "window": recording.windows.size,
        "classes": [recording.classes[code] for code in order],
        "initial_labels": result.initial_counts[order].tolist(),
        "scored_labels": result.later_counts[order].tolist(),
        "method": plan.method,
        "protocol": plan.protocol,
        "profile": first_run.tracker.profile.name,
        "initial_rows": windows[0].start,
        "keep": plan.schedule.keep,
        "delay": plan.schedule.delay,
        "answer": plan.schedule.answer,
        "arranged": recording.is_arranged,
        "seeds": list(plan.seeds("tracking")),
        "verdict": asdict(judge(result)),
        "window_ends": [rows.stop for rows in windows],
        "models": {model: _model(result, model, order) for model in result.runs},
        "event_counts": dict(first_run.event_counts),
        "events": first_run.events,
    }


def _model(result: Evaluation, model: str, order: list[int]) -> Summary:
    """Means over the model's runs. A figure that is undefined is None."""
    runs = result.runs[model]
    figures = {
        "error": lambda run: run.scores.error,
        "recent_error": lambda run: run.scores.recent_error,
        "macro_f1": lambda run: run.scores.macro_f1,
        "kappa": lambda run: run.scores.kappa,
        "temporal_kappa": lambda run: run.scores.temporal_kappa,
        "labels_used": lambda run: run.labels_used,
        "labels_requested": lambda run: run.event_counts["label_request"],
        "seconds": lambda run: run.seconds,
        "state_bytes": lambda run: run.tracker.state_bytes,
        "window_errors": lambda run: run.scores.window_errors[: len(result.windows)],
        "confusion": lambda run: run.scores.confusion[order][:, order],
    }
    if model not in ("frozen", "labelled only") and result.plan.protocol == "sample":
        figures["unknown"] = lambda run: run.unknown / result.later_rows
        scored = np.maximum(result.later_counts, 1)
        figures["unknown_by_class"] = lambda run: (run.unknown_by_class / scored)[order]
        figures["confidently_wrong"] = lambda run: run.confidently_wrong / run.scores.scored
    summary = {name: _plain(result.mean(model, f).tolist()) for name, f in figures.items()}
    summary["run_errors"] = [run.scores.error for run in runs]
    if result.plan.schedule.delay and model != "frozen":
        summary["delayed_errors"] = {kind: _pooled(result, model, kind) for kind in runs[0].delayed}
    return summary


def _pooled(result: Evaluation, model: str, kind: str) -> float | None:
    scores = [run.delayed[kind] for run in result.runs[model] if run.delayed[kind].scored]
    if not scores:
        return None
    return float(np.average([s.error for s in scores], weights=[s.scored for s in scores]))


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if math.isnan(value) else value
