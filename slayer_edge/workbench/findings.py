"""What there is to say of a new model, in the terminal or on the page."""

from collections.abc import Sequence
from dataclasses import dataclass

from slayer_edge.model.calibration import ENOUGH_ROWS, Examples
from slayer_edge.model.history import History
from slayer_edge.tracker import Tracker
from slayer_edge.workbench import runs
from slayer_edge.workbench.describe import uses
from slayer_edge.workbench.making import Gathered, Recipe
from slayer_edge.workbench.oscillation import find_oscillation
from slayer_edge.workbench.recognition import Recognition


@dataclass
class Findings:
    heads: Sequence[str]  # of a table of the classes
    rows: Sequence[Sequence[str]]
    verdict: list[str]  # on how well they are told apart
    facts: list[str]
    advice: list[str]


def find(tracker: Tracker, gathered: Gathered, history: History | None, recipe: Recipe) -> Findings:
    """A model that goes by level needs no examples."""
    examples, timing = gathered.examples, tracker.timing
    is_timed = history and tracker.window == 1
    if history and is_timed and (timing.by_level or not (history.is_regular and examples.seen)):
        found = Findings(["Class", "Rows", "Time", "Stretches"], runs.labelled(history), [], [], [])
    else:
        found = _recognise(examples, recipe)
    j = timing.level_channel
    found.facts += uses(tracker) if j is None else runs.levels(timing, tracker.features[j])
    found.facts += runs.patience(timing)
    may_swing = recipe.window is None and not timing.by_level and examples.seen
    if may_swing and (swing := find_oscillation(examples, gathered.channels or ())):
        size = swing.window(None if gathered.live else min(examples.seen.values()))
        found.advice.append(f"{swing} Calibrate again with --window {size}.")
    return found


def _recognise(examples: Examples, recipe: Recipe) -> Findings:
    window = examples.window
    recognition = Recognition(lambda: Tracker(recipe.profile, window=window), *examples.table())
    unit = "samples" if window == 1 else "windows"
    rows = [(name, f"{seen:,}", recognition.figure(name)) for name, seen in examples.seen.items()]
    verdict = recognition.verdict(window) + [
        f"{name} has only {seen} {unit}; about {ENOUGH_ROWS} are needed to trust these figures."
        for name, seen in examples.seen.items()
        if seen < ENOUGH_ROWS
    ]
    return Findings(["Class", unit.capitalize(), "Recognised"], rows, verdict, [], [])
