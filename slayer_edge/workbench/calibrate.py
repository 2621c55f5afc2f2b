"""Makes a model from examples, and says how well it tells their classes apart."""

import contextlib
import os
import shlex
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import click
from rich.console import Console

from slayer_edge.compiler import engine
from slayer_edge.errors import SlayerError
from slayer_edge.messages import printable
from slayer_edge.model import habits
from slayer_edge.model.calibration import ENOUGH_ROWS, Examples
from slayer_edge.model.history import BEATS_MISSED, History
from slayer_edge.model.timing import Timing
from slayer_edge.profiles import Profile, load_profile
from slayer_edge.runtime.repairs import save_calibration
from slayer_edge.sources.folders import class_of, naming, open_sources
from slayer_edge.sources.intake import Input
from slayer_edge.spans import DAY
from slayer_edge.storage.store import StateStore
from slayer_edge.tracker import Tracker
from slayer_edge.workbench import runs
from slayer_edge.workbench.chronicle import Chronicle
from slayer_edge.workbench.describe import plain_console, show_uses, table
from slayer_edge.workbench.gathering import Gathering
from slayer_edge.workbench.oscillation import find_oscillation
from slayer_edge.workbench.recognition import Recognition
from slayer_edge.workbench.stretches import Stretch

Patience = Sequence[tuple[str | None, float]]  # a class or all, and seconds
_HOW_TO_LABEL = (
    "To give classes, put them in a column called `label`, name another with --label-column (a "
    "name, a position or `last`), name stretches of time with --when, or use a live port."
)
_LOOK_LIKE_RUNS = (
    "The stretches named `running` below look like runs, in this computer's time ({}). If the "
    "machine ran then, this command tells its runs from the rest around them:"
)
ONE_CLASS = "normal"  # for a pipe with no labels, which has no name to take


def calibrate(
    sources: list[Input],
    state: Path,
    *,
    profile: str,
    window: int | None,
    rate: float | None,
    freeze: bool,
    force: bool,
    prompt: bool | None,
    samples: int | None,
    stretches: Sequence[Stretch] = (),
    pauses: Patience = (),
    bursts: Patience = (),
) -> None:
    limits = load_profile(profile)
    # So that a bad option is refused before anyone holds a state.
    Tracker(limits, window=window or 1, rate=rate)
    examples, messages = Examples(limits, window or 1), plain_console(stderr=True)

    def say(message: str) -> None:
        messages.print(printable(message))

    chronicle, unlabelled = Chronicle(stretches, say), Examples(limits, window or 1)
    channels, longest_hold = None, 0.0
    with StateStore(state) as store:
        for source in sources:
            _check_not_input(state, source)
        _check_overwrite(state, source, force)
        only_class = class_of(Path(source.name)) if os.path.isfile(source.name) else ONE_CLASS
        for stream in open_sources(sources, state, say, limits.line_bytes):
            with naming(stream.name) if stream.name != source.name else contextlib.nullcontext():
                examples.end_run()
                gathering = Gathering(stream, examples, chronicle, messages, limits.late_labels)
                gathering.offers_window = window is None and os.isatty(0)
                if not (stream.live or stretches or source.label_column):
                    gathering.unlabelled = unlabelled, only_class
                gathering.run(prompt, samples)
            channels = channels or stream.reader.titles
            longest_hold = max(longest_hold, stream.reader.longest_hold)
        has_no_labels = bool(unlabelled.seen) and not (examples.seen or stream.reader.labelled)
        examples = unlabelled if has_no_labels else examples
        history = chronicle.history(only_class if has_no_labels else None)
        if not (examples.seen or (history and examples.window == 1)):
            raise SlayerError(_why_no_examples(channels, examples.window))
        engine.warm_up(limits, say)
        tracker = Tracker(
            limits, channels=channels, window=examples.window, rate=rate, freeze=freeze
        )
        _fit(tracker, examples, history)
        if (
            gathering.rate
            and rate
            and tracker.window > 1
            and not 0.95 < gathering.rate / rate < 1.05
        ):
            say(f"Rows arrived at {gathering.rate:,.0f} a second, not {rate:,.0f}.")
            tracker.timing.rate = gathering.rate  # which is what `listen` must go on seeing
        if gathering.was_steady:
            tracker.timing.silence = DAY
        if history and len(channels or ()) > 1 and longest_hold:
            tracker.timing.channel_silence = BEATS_MISSED * longest_hold
        for name, seconds in pauses:
            habits.overrule(tracker.timing, tracker.summary(), name, seconds, None)
        for name, seconds in bursts:
            habits.overrule(tracker.timing, tracker.summary(), name, None, seconds)
        lost_rules = save_calibration(store, tracker)

    out = plain_console()

    def tell(lines: Iterable[str]) -> None:
        for line in lines:
            out.print(printable(line), soft_wrap=not out.is_terminal)

    is_timed = history is not None and tracker.window == 1
    telling, named = chronicle.suggestion() if has_no_labels and is_timed else (0, [])
    if (
        history
        and is_timed
        and (tracker.timing.by_level or not (history.is_regular and examples.seen))
    ):
        out.print(table(["Class", "Rows", "Time", "Stretches"], runs.labelled(history)))
    else:
        tell(_recognise(out, examples, limits))
    if (j := tracker.timing.level_channel) is not None:
        tell(runs.levels(tracker.timing, tracker.features[j]))
    else:
        show_uses(tracker, out)
    tell(runs.patience(tracker.timing))
    if any(habit.pause for habit in tracker.timing.habits.values()) and not (pauses or bursts):
        tell(["--longest-pause, --shortest-run and `listen --silent-after` overrule these."])
    if (
        window is None
        and not tracker.timing.by_level
        and examples.seen
        and (swing := find_oscillation(examples, channels or ()))
    ):
        size = swing.window(None if stream.live else min(examples.seen.values()))
        out.print(printable(f"{swing} Calibrate again with --window {size}."), soft_wrap=True)
    tell([tracker.why_still] * (not (tracker.follows_drift or named)) + lost_rules)
    if has_no_labels:
        advice = "" if named else f" {_HOW_TO_LABEL}"
        tell([f"The rows have no labels, so all are {only_class}.{advice}"])
    out.print(printable(f"Saved {state}: {tracker.state_bytes:,} bytes of state. To use it:"))
    use = f"slayer-edge listen {source.name if stream.live else 'SOURCE'} --state {state}"
    out.print(printable(f"  {use}"))
    if named:
        tell(["", _LOOK_LIKE_RUNS.format(time.strftime("%Z"))])
        # Sensors that report apart, such as a plug's power and energy, may not share a topic.
        columns = [tracker.features[telling]] if longest_hold else source.columns
        words = ["slayer-edge", "calibrate", source.name, "--state", str(state)]
        again = shlex.join(words + (["--columns", ",".join(columns)] if columns else []))
        lines = [f"  {printable(again)} --force", *(f"    --when {value}" for value in named)]
        out.print(" \\\n".join(lines))


def _fit(tracker: Tracker, examples: Examples, history: History | None) -> None:
    if history and tracker.window == 1:
        tracker.fit_history(history)
        return
    tracker.fit(*examples.table())
    if history:
        tracker.timing = Timing(silence=history.silence, rate=history.rate)


def _check_not_input(state: Path, source: Input) -> None:
    if state.exists() and os.path.exists(source.name) and state.samefile(source.name):
        raise SlayerError(f"{state} is the input. Give --state another file.")


def _check_overwrite(state: Path, source: Input, force: bool) -> None:
    if not state.exists():
        return
    can_ask = os.isatty(0) and source.name != "-"
    if not (force or (can_ask and click.confirm(f"{state} exists. Replace it?", err=True))):
        raise SlayerError(f"{state} exists, and was left as it is. --force replaces it.")


def _why_no_examples(channels: tuple[str, ...] | None, window: int) -> str:
    if channels is None:
        return "No readings were found. `slayer-edge record` shows what is understood."
    rows = "No labelled rows" if window == 1 else f"No runs of {window} rows with the same label"
    return f"{rows} were found. {_HOW_TO_LABEL}"


def _recognise(out: Console, examples: Examples, limits: Profile) -> list[str]:
    """Print a table of the classes, and return what there is to say of it."""
    recognition = Recognition(lambda: Tracker(limits, window=examples.window), *examples.table())
    unit = "samples" if examples.window == 1 else "windows"
    rows = [(name, f"{seen:,}", recognition.figure(name)) for name, seen in examples.seen.items()]
    out.print(table(["Class", unit.capitalize(), "Recognised"], rows))
    return recognition.verdict(examples.window) + [
        f"{name} has only {seen} {unit}; about {ENOUGH_ROWS} are needed to trust these figures."
        for name, seen in examples.seen.items()
        if seen < ENOUGH_ROWS
    ]
