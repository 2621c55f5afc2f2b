"""From the sources and options of `calibrate` to a model."""

import contextlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from slayer_edge.compiler import engine
from slayer_edge.errors import SlayerError
from slayer_edge.model import habits
from slayer_edge.model.calibration import Examples
from slayer_edge.model.history import BEATS_MISSED, History
from slayer_edge.model.timing import Timing
from slayer_edge.profiles import Profile
from slayer_edge.sources.folders import class_of, naming, open_sources
from slayer_edge.sources.intake import Input
from slayer_edge.spans import DAY
from slayer_edge.tracker import Tracker
from slayer_edge.workbench.chronicle import Chronicle
from slayer_edge.workbench.describe import teller
from slayer_edge.workbench.gathering import Gathering
from slayer_edge.workbench.stretches import Stretch

Patience = Sequence[tuple[str | None, float]]  # a class or all, and seconds
HOW_TO_LABEL = (
    "To give classes, put them in a column called `label`, name another with --label-column (a "
    "name, a position or `last`), name stretches of time with --when or --page, or use a live port."
)
ONE_CLASS = "normal"  # for a pipe with no labels, which has no name to take


@dataclass(frozen=True)
class Recipe:
    """The options that decide what model is made of the rows."""

    profile: Profile
    window: int | None = None
    rate: float | None = None
    freeze: bool = False
    stretches: Sequence[Stretch] = ()
    pauses: Patience = ()
    bursts: Patience = ()

    def __post_init__(self) -> None:
        # So that a bad option is refused before anyone holds a state.
        Tracker(self.profile, window=self.window or 1, rate=self.rate)


@dataclass(frozen=True)
class Gathered:
    chronicle: Chronicle
    examples: Examples
    channels: tuple[str, ...] | None
    longest_hold: float  # of one channel, while others reported
    only_class: str | None  # of every row, if none had a label
    live: bool
    rate: float | None  # as measured
    was_steady: bool


def gather(
    sources: Sequence[Input],
    state: Path,
    recipe: Recipe,
    messages: Console,
    prompt: bool | None = None,
    samples: int | None = None,
) -> Gathered:
    limits, say, source = recipe.profile, teller(messages), sources[-1]
    examples, unlabelled = (Examples(limits, recipe.window or 1) for _ in range(2))
    chronicle, channels, longest_hold = Chronicle(recipe.stretches, say), None, 0.0
    only_class = class_of(Path(source.name)) if os.path.isfile(source.name) else ONE_CLASS
    for stream in open_sources(sources, state, say, limits.line_bytes):
        with naming(stream.name) if stream.name != source.name else contextlib.nullcontext():
            examples.end_run()
            gathering = Gathering(stream, examples, chronicle, messages, limits.late_labels)
            gathering.offers_window = recipe.window is None and os.isatty(0)
            if not (stream.live or recipe.stretches or source.label_column):
                gathering.unlabelled = unlabelled, only_class
            gathering.run(prompt, samples)
        channels = channels or stream.reader.titles
        longest_hold = max(longest_hold, stream.reader.longest_hold)
    has_no_labels = bool(unlabelled.seen) and not (examples.seen or stream.reader.labelled)
    return Gathered(
        chronicle,
        unlabelled if has_no_labels else examples,
        channels,
        longest_hold,
        only_class if has_no_labels else None,
        stream.live,
        gathering.rate,
        gathering.was_steady,
    )


def make_model(
    gathered: Gathered, history: History | None, recipe: Recipe, say: Callable[[str], None]
) -> Tracker:
    """With a history and no window, it needs no examples."""
    examples, channels, rate = gathered.examples, gathered.channels, recipe.rate
    if not (examples.seen or (history and examples.window == 1)):
        raise SlayerError(why_no_examples(channels, examples.window))
    engine.warm_up(recipe.profile, say)
    tracker = Tracker(
        recipe.profile, channels=channels, window=examples.window, rate=rate, freeze=recipe.freeze
    )
    _fit(tracker, examples, history)
    if gathered.rate and rate and tracker.window > 1 and not 0.95 < gathered.rate / rate < 1.05:
        say(f"Rows arrived at {gathered.rate:,.0f} a second, not {rate:,.0f}.")
        tracker.timing.rate = gathered.rate  # which is what `listen` must go on seeing
    if gathered.was_steady:
        tracker.timing.silence = DAY
    if history and len(channels or ()) > 1 and gathered.longest_hold:
        tracker.timing.channel_silence = BEATS_MISSED * gathered.longest_hold
    for name, seconds in recipe.pauses:
        habits.overrule(tracker.timing, tracker.summary(), name, seconds, None)
    for name, seconds in recipe.bursts:
        habits.overrule(tracker.timing, tracker.summary(), name, None, seconds)
    return tracker


def why_no_examples(channels: tuple[str, ...] | None, window: int) -> str:
    if channels is None:
        return "No readings were found. `slayer-edge record` shows what is understood."
    rows = "No labelled rows" if window == 1 else f"No runs of {window} rows with the same label"
    return f"{rows} were found. {HOW_TO_LABEL}"


def _fit(tracker: Tracker, examples: Examples, history: History | None) -> None:
    if history and tracker.window == 1:
        tracker.fit_history(history)
        return
    tracker.fit(*examples.table())
    if history:
        tracker.timing = Timing(silence=history.silence, rate=history.rate)
