"""Whether tracking helped, in plain words, with everything that qualifies the answer."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slayer_edge.evaluation.experiment import RANDOM, Evaluation, rows_for_every_class
from slayer_edge.evaluation.replay import CONFIDENT

MARGIN = 0.005  # a smaller difference in error is no reason to choose
LARGE = 0.1  # a difference in error that deserves a warning
FEWEST_SCORED = 100
FEWEST_IN_CLASS = 20
NAMED_CLASSES = 3

HEADLINES = {
    "helps": "Tracking helps",
    "mixed": "Tracking helps on average, but not throughout",
    "harms": "Tracking does harm",
    "same": "Tracking makes no clear difference",
    "unusable": "Neither model is usable",
    "too few labels": "Too few labels to tell",
}


@dataclass(frozen=True)
class Verdict:
    outcome: str  # a key of HEADLINES, or "one class"
    headline: str
    notes: list[str]


def judge(result: Evaluation) -> Verdict:
    tracking, frozen = _error(result, "tracking"), _error(result, "frozen")
    counts = result.later_counts
    constant = 1 - counts.max() / counts.sum()
    setbacks = list(_setbacks(result))
    gain = _clear_gain(result, "tracking", "frozen")
    if np.count_nonzero(result.initial_counts) == 1:
        return _judge_one_class(result)
    if counts.sum() < FEWEST_SCORED:
        outcome = "too few labels"
    elif _useless(result, "tracking") and _useless(result, "frozen"):
        outcome = "unusable"
    else:
        outcome = {1: "mixed" if setbacks else "helps", 0: "same", -1: "harms"}[gain]
    notes = [*setbacks, *_cautions(result), *_weaknesses(result), *_unknowns(result)]
    if 0 < constant <= tracking:
        commonest = result.recording.classes[counts.argmax()]
        notes.insert(0, f"Always answering {commonest!r} would be {constant:.1%} wrong.")
    headline = f"{HEADLINES[outcome]}: {tracking:.2%} wrong, against {frozen:.2%} frozen."
    return Verdict(outcome, headline, notes)


def _judge_one_class(result: Evaluation) -> Verdict:
    """Its only answer is that class, so what counts is how much it flags."""
    name = result.recording.classes[result.initial_counts.argmax()]
    flagged = result.mean("tracking", lambda run: run.unknown) / result.later_rows
    headline = f"Calibrated on {name!r} alone: {flagged:.1%} of later samples are flagged unknown."
    shares, counts = _unknown_shares(result), result.later_counts
    notes = [
        f"{shares[code]:.1%} of {result.recording.classes[code]!r} is flagged unknown."
        for code in np.flatnonzero(counts)
        if len(counts) > 1
    ]
    if len(counts) > 1:
        rows = rows_for_every_class(result.recording)
        notes.append(f"Every class has shown itself by --initial {rows}.")
    return Verdict("one class", headline, notes)


def _unknown_shares(result: Evaluation) -> np.ndarray:
    flagged = result.mean("tracking", lambda run: run.unknown_by_class)
    return flagged / np.maximum(result.later_counts, 1)


def _unknowns(result: Evaluation) -> Iterator[str]:
    mostly = (_unknown_shares(result) > 0.5) & (result.later_counts >= FEWEST_IN_CLASS)
    if known := _names(result, mostly & (result.initial_counts > 0)):
        yield f"Most of {known} is flagged unknown: it no longer looks as it did in calibration."
    if new := _names(result, mostly & (result.initial_counts == 0)):
        yield f"Most of {new} is flagged unknown, as a class that calibration never saw should be."


def _error(result: Evaluation, model: str) -> float:
    return float(result.mean(model, lambda run: run.scores.error))


def _useless(result: Evaluation, model: str) -> bool:
    """Whether the model is hardly better than guessing."""
    errors = _class_errors(result, model)[result.later_counts >= FEWEST_IN_CLASS]
    return len(errors) > 1 and errors.mean() > 0.8 * (1 - 1 / len(errors))


def _clear_gain(result: Evaluation, model: str, other: str) -> int:
    """1 if `model` is clearly better than `other`, -1 if clearly worse, and otherwise 0."""
    # Errors come in bursts, so the uncertainty is judged between windows, not between samples.
    ours, theirs = (result.mean(m, lambda run: run.scores.window_wrong) for m in (model, other))
    scored = result.runs[model][0].scores.window_scored
    gain = (theirs - ours).sum() / scored.sum()
    noise = np.linalg.norm(theirs - ours - gain * scored) / scored.sum()
    return int(np.sign(gain)) if abs(gain) > max(MARGIN, 2 * noise) else 0


def _class_errors(result: Evaluation, model: str) -> np.ndarray:
    errors = result.mean(model, lambda run: run.scores.class_errors)
    return np.where(result.later_counts >= FEWEST_IN_CLASS, errors, 0)


def _setbacks(result: Evaluation) -> Iterator[str]:
    """Where tracking is much worse than its average suggests."""
    end, frozen_end = (
        result.mean(model, lambda run: run.scores.recent_error) for model in ("tracking", "frozen")
    )
    if end > min(frozen_end, _error(result, "tracking") + LARGE) + LARGE:
        yield f"It ends badly: {end:.1%} wrong in the last tenth, against {frozen_end:.1%} frozen."
    ours, frozen = _class_errors(result, "tracking"), _class_errors(result, "frozen")
    for code in np.argsort(frozen - ours)[:NAMED_CLASSES]:
        if ours[code] > frozen[code] + LARGE:
            yield (
                f"It is worse on {result.recording.classes[code]!r}: {ours[code]:.1%} wrong, "
                f"against {frozen[code]:.1%} frozen."
            )
    errors = [run.scores.error for run in result.runs["tracking"]]
    if max(errors) - min(errors) > LARGE:
        yield f"It depends on which labels arrive: {min(errors):.1%} to {max(errors):.1%} wrong."


def _weaknesses(result: Evaluation) -> Iterator[str]:
    errors = np.where(result.initial_counts > 0, _class_errors(result, "tracking"), 0)
    if missed := _names(result, errors > 1 / 3):
        yield f"Tracking gets over a third of {missed} wrong."
    sure = result.mean("tracking", lambda run: run.confidently_wrong / run.scores.scored)
    if sure > LARGE / 2 and result.plan.protocol == "sample":
        yield f"{sure:.1%} of its answers are wrong with a confidence of {CONFIDENT} or more."


def _cautions(result: Evaluation) -> Iterator[str]:
    recording = result.recording
    tracking, best = _error(result, "tracking"), _error(result, "every label")
    if result.later_counts.sum() < FEWEST_SCORED:
        yield f"Label {FEWEST_SCORED} or more later rows; there are {result.later_counts.sum()}."
    if unseen := _names(result, (result.initial_counts == 0) & (result.later_counts > 0)):
        yield (
            f"Calibration never saw {unseen}, which no model can name until it gets a label. "
            f"Every class has shown itself by --initial {rows_for_every_class(recording)}."
        )
    seen = result.initial_counts
    if scarce := _names(result, (seen > 0) & (seen < FEWEST_IN_CLASS)):
        yield f"Calibration saw under {FEWEST_IN_CLASS} rows of {scarce}. Raise --initial."
    if untested := _names(result, result.later_counts == 0):
        yield f"No later row is labelled {untested}, so the score says nothing about that."
    if min(best, tracking, _error(result, "frozen")) > LARGE:
        yield (
            f"Even with every label the error is {best:.1%}: "
            "the method cannot separate these classes well on these channels."
        )
    if tracking > best + LARGE / 2:
        yield (
            f"With every label the error falls to {best:.1%}. "
            "Use --keep to find how many labels that takes."
        )
    has_both_kinds = 0 < result.plan.schedule.keep * result.later_counts.sum() < result.later_rows
    if has_both_kinds and _clear_gain(result, "tracking", "labelled only") < 1:
        yield (
            f"The labelled rows alone give {_error(result, 'labelled only'):.2%}, "
            "so the unlabelled ones add nothing clear."
        )
    if result.plan.schedule.answer:
        spent = result.mean("tracking", lambda run: run.labels_used)
        yield (
            f"Labels spent on its requests: {spent:,.0f}. "
            f"As many at random give {_error(result, RANDOM):.2%}."
            if spent
            else "It asked for no label."
        )
    if recording.is_arranged:
        yield (
            "The classes came in separate files, so they were played in turns. "
            "This shows how well they separate, and only the drift that is within each."
        )
    if recording.rejected:
        yield f"Lines that could not be read were left out: {recording.rejected:,}."


def _names(result: Evaluation, chosen: np.ndarray) -> str:
    names = [repr(result.recording.classes[code]) for code in np.flatnonzero(chosen)]
    more = len(names) - NAMED_CLASSES
    return ", ".join(names[:NAMED_CLASSES]) + (f" and {more} more" if more > 0 else "")
