"""Makes a model from examples, and says how well it tells their classes apart."""

import contextlib
import os
from pathlib import Path

import click
from rich.console import Console

from slayer_edge.compiler import engine
from slayer_edge.errors import SlayerError
from slayer_edge.messages import printable
from slayer_edge.model.calibration import ENOUGH_ROWS, Examples
from slayer_edge.profiles import load_profile
from slayer_edge.runtime.repairs import save_calibration
from slayer_edge.sources.folders import naming, open_sources
from slayer_edge.sources.intake import Input
from slayer_edge.storage.store import StateStore
from slayer_edge.tracker import Tracker
from slayer_edge.workbench.describe import plain_console, show_uses, table
from slayer_edge.workbench.gathering import Gathering
from slayer_edge.workbench.oscillation import find_oscillation
from slayer_edge.workbench.recognition import Recognition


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
) -> None:
    limits = load_profile(profile)
    # So that a bad option is refused before anyone holds a state.
    Tracker(limits, window=window or 1, rate=rate)
    examples, messages = Examples(limits, window or 1), plain_console(stderr=True)

    def say(message: str) -> None:
        messages.print(printable(message))

    channels = None
    with StateStore(state) as store:
        for source in sources:
            _check_not_input(state, source)
        _check_overwrite(state, source, force)
        for stream in open_sources(sources, state, say, limits.line_bytes):
            with naming(stream.name) if stream.name != source.name else contextlib.nullcontext():
                examples.end_run()
                gathering = Gathering(stream, examples, messages, limits.late_labels)
                gathering.offers_window = window is None and os.isatty(0)
                gathering.run(prompt, samples)
            channels = channels or stream.reader.channels
        if not examples.seen:
            raise SlayerError(_why_no_examples(channels, examples.window))
        engine.warm_up(limits, say)
        tracker = Tracker(
            limits, channels=channels, window=examples.window, rate=rate, freeze=freeze
        )
        tracker.fit(*examples.table())
        save_calibration(store, tracker)

    out = plain_console()
    recognition = Recognition(lambda: Tracker(limits, window=examples.window), *examples.table())
    _report(out, examples, recognition)
    show_uses(tracker, out)
    if window is None and (swing := find_oscillation(examples, channels or ())):
        size = swing.window(None if stream.live else min(examples.seen.values()))
        out.print(printable(f"{swing} Calibrate again with --window {size}."), soft_wrap=True)
    if not tracker.follows_drift:
        out.print(tracker.why_still, soft_wrap=not out.is_terminal)
    out.print(printable(f"Saved {state}: {tracker.state_bytes:,} bytes of state. To use it:"))
    out.print(
        printable(
            f"  slayer-edge listen {source.name if stream.live else 'SOURCE'} --state {state}"
        )
    )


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
    return (
        f"{rows} were found. Put the classes in a column called `label`, name another with "
        "--label-column (a name, a position or `last`), or calibrate from a live port."
    )


def _report(out: Console, examples: Examples, recognition: Recognition) -> None:
    unit = "samples" if examples.window == 1 else "windows"
    rows = [(name, f"{seen:,}", recognition.figure(name)) for name, seen in examples.seen.items()]
    out.print(table(["Class", unit.capitalize(), "Recognised"], rows))
    lines = recognition.verdict(examples.window)
    lines += [
        f"{name} has only {seen} {unit}; about {ENOUGH_ROWS} are needed to trust these figures."
        for name, seen in examples.seen.items()
        if seen < ENOUGH_ROWS
    ]
    for line in lines:
        out.print(printable(line), soft_wrap=not out.is_terminal)
