"""Says in words how an input is read."""

from collections.abc import Iterator, Sequence

from slayer_edge.parsing.clocks import only_rises
from slayer_edge.parsing.grammar import PREFIX_TIME, Kind
from slayer_edge.parsing.survey import Column, Survey

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}


def describe(
    survey: Survey,
    channels: Sequence[Column],
    held: Sequence[Column],
    times: Sequence[Column],
    label: Column | None,
    unused: Sequence[Column],
    expect: Sequence[str],
    chosen: bool,
) -> Iterator[str]:
    separator, decimal = survey.dialect[:2]
    form = f"separated by {SEPARATORS[separator]}" if separator else "named values"
    form = "several lines a sample" if survey.start else form
    form += ", decimal commas" * (decimal == ",")
    count = f"{len(channels)} channel{'s' * (len(channels) > 1)}"
    yield f"Reading {count}: {listed(channels)} ({form})."
    if len({c.sensor for c in held}) > 1:
        yield "Each sensor holds its last value."
    elif held and not held[0].sensor:
        yield f"Slower, and held between reports: {listed(held)}."
    if expect and expect[0] != channels[0].name:
        yield "The model's channels have no names, so they are matched in this order."
    if times:
        yield f"Time is {'the timestamp' if times[0].key == PREFIX_TIME else _titles(times)}."
    if label:
        yield f"Labels are in {title(label)}."
    if unused := [c for c in unused if c.key != PREFIX_TIME and (c.name or c.texts)]:
        yield f"Not used: {_titles(unused)}."
    if not label and any(c.kind is Kind.TEXT for c in unused):
        yield "If that holds the classes, give --label-column."
    if survey.misfit:
        yield f"The header has {len(survey.misfit)} names for {survey.cells} cells."
    if not chosen and only_rises(channels[0].numbers):
        yield f"{channels[0].name!r} only rises; if it is a clock, leave it out with --columns."


def title(c: Column) -> str:
    return repr(c.name) if c.name else f"column {c.key.place + 1}"


def listed(columns: Sequence[Column]) -> str:
    return _shortened([c.name or "?" for c in columns])


def _titles(columns: Sequence[Column]) -> str:
    return _shortened(list(map(title, columns)))


def _shortened(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 16 else [*names[:8], "...", names[-1]])
