"""Makes a model from examples, saves it, and says how well it tells their classes apart."""

import os
import shlex
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from slayer_edge.errors import SlayerError
from slayer_edge.messages import printable
from slayer_edge.runtime.repairs import save_calibration
from slayer_edge.sources.intake import Input
from slayer_edge.storage.store import StateStore
from slayer_edge.workbench.describe import plain_console, table, teller
from slayer_edge.workbench.findings import find
from slayer_edge.workbench.making import HOW_TO_LABEL, Recipe, gather, make_model

_LOOK_LIKE_RUNS = (
    "The stretches named `running` below look like runs, in this computer's time ({}). If the "
    "machine ran then, this command tells its runs from the rest around them:"
)


class StateExists(SlayerError):
    """And nobody has said that it may be replaced."""


def calibrate(
    sources: Sequence[Input],
    state: Path,
    recipe: Recipe,
    *,
    force: bool | None,
    prompt: bool | None = None,
    samples: int | None = None,
) -> list[str]:
    """With `force` None, a terminal is asked. Returns what became of the old model's rules."""
    messages, source = plain_console(stderr=True), sources[-1]
    with StateStore(state) as store:
        check_not_input(state, sources)
        _check_overwrite(state, source, force)
        gathered = gather(sources, state, recipe, messages, prompt, samples)
        history = gathered.chronicle.history(recipe.stretches, gathered.only_class)
        tracker = make_model(gathered, history, recipe, teller(messages))
        lost_rules = save_calibration(store, tracker)

    out = plain_console()

    def tell(lines: Iterable[str]) -> None:
        for line in lines:
            out.print(printable(line), soft_wrap=not out.is_terminal)

    may_suggest = gathered.only_class and history and tracker.window == 1
    telling, named = gathered.chronicle.suggestion() if may_suggest else (0, [])
    found = find(tracker, gathered, history, recipe)
    out.print(table(found.heads, found.rows))
    tell(found.verdict + found.facts)
    has_patience = any(habit.pause for habit in tracker.timing.habits.values())
    if has_patience and not (recipe.pauses or recipe.bursts):
        tell(["--longest-pause, --shortest-run and `listen --silent-after` overrule these."])
    for line in found.advice:
        out.print(printable(line))
    tell([tracker.why_still] * (not (tracker.follows_drift or named)) + lost_rules)
    if gathered.only_class:
        advice = "" if named else f" {HOW_TO_LABEL}"
        tell([f"The rows have no labels, so all are {gathered.only_class}.{advice}"])
    out.print(printable(f"Saved {state}: {tracker.state_bytes:,} bytes of state. To use it:"))
    use = [source.name if gathered.live else "SOURCE", "--state", str(state)]
    use = ["--config", source.config] if source.config else use
    out.print(printable(f"  slayer-edge listen {shlex.join(use)}"))
    if named:
        tell(["", _LOOK_LIKE_RUNS.format(time.strftime("%Z"))])
        # Sensors that report apart, such as a plug's power and energy, may not share a topic.
        columns = [tracker.features[telling]] if gathered.longest_hold else source.columns
        words = ["slayer-edge", "calibrate", source.name, "--state", str(state)]
        again = shlex.join(words + (["--columns", ",".join(columns)] if columns else []))
        lines = [f"  {printable(again)} --force", *(f"    --when {value}" for value in named)]
        out.print(" \\\n".join(lines))
    return lost_rules


def check_not_input(state: Path, sources: Sequence[Input]) -> None:
    for source in sources:
        if state.exists() and os.path.exists(source.name) and state.samefile(source.name):
            raise SlayerError(f"{state} is the input. Give --state another file.")


def _check_overwrite(state: Path, source: Input, force: bool | None) -> None:
    if not state.exists():
        return
    can_ask = force is None and os.isatty(0) and source.name != "-"
    if not (force or (can_ask and click.confirm(f"{state} exists. Replace it?", err=True))):
        raise StateExists(f"{state} exists, and was left as it is. --force replaces it.")
