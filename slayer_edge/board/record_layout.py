"""What a board's record keeps of each field in core/records.py, and in how many bytes.

A field that is not named here is kept whole. One that is left out comes back as 0, and
core/resume.py mends those for which that will not do.
"""

from collections.abc import Iterator

import numpy as np

from slayer_edge.compiler.memory import Arrays
from slayer_edge.compiler.schema import Field, Part
from slayer_edge.core.records import HOST_ONLY, UNSAVED, UNUSED
from slayer_edge.storage.record import (
    FLOAT,
    NAMES,
    SAMPLES,
    SIGNED,
    UNSIGNED,
    Column,
    record_bytes,
)

Widths = dict[str, int]  # in bytes, by the name of a column
WHOLE = 4


def _each(width: int, **parts: str) -> Widths:
    return {f"{part}.{name}": width for part, names in parts.items() for name in names.split()}


# Derived from the rest, or of one answer alone.
_NEVER = _each(
    0,
    answer="label group odd unknown changed confidence distance",
    notice="kind cluster other",
    clusters="peak size precision",
)
# Numbers of slots and classes, and flags.
_SLOTS = _each(
    1,
    view="still seeded confused role",
    drift="swapped disputed",
    stream="follows batches top class_top forming held",
    answer="cluster",
    settled="state before rival last",
    classes="standing",
    clusters="owner moved claimant",
)
# Counts that stay small, and floats of which two or three digits are enough.
_ROUGH = _each(
    2,
    view="least_leave colour limit least_noise",
    drift="doubt loudness misfit proven_misfit home_misfit drifting shown",
    stream="numbered streak stuck power leave freedom alarm strain distance deviation",
    settled="doubt votes false_starts",
    classes="prior belief share unlabelled",
    clusters="number votes samples part clarity doubt coupling velocity_doubt count "
    "velocity own shape scatter slope residuals noise missed",
)
# These may lie thousands of spreads from 0.
_PLACES = _each(WHOLE, clusters="centre proven home usual first")
_EXACT = _each(
    WHOLE,
    view="gate origin gain axes patience",
    stream="fill values mean repeats",
    settled="age lasted doubted",
    features="bend scale vote value mean slope",
)
WIDTHS = _NEVER | _SLOTS | _ROUGH | _PLACES | _EXACT | {SAMPLES: 6, NAMES: 1}

# What a small board does without, in any case: the last few samples, and the open mini-batch.
_RECENT = _each(
    0,
    stream="fill held streak stuck alarm values distance mean deviation repeats",
    settled="age before lasted doubt doubted rival votes last",
    classes="belief share",
    clusters="count residuals",
)
_SHORT_PLACES = dict.fromkeys(_PLACES, 3)
SHORT_REACH = 4000.0  # spreads from 0, within which three bytes place a cluster to 0.06 of one
# And then of these, in this order, as many as it must.
_ECONOMIES = [
    _SHORT_PLACES,
    _each(0, clusters="velocity coupling velocity_doubt claimant votes", classes="unlabelled"),
    _each(0, clusters="scatter slope"),
    _each(0, clusters="own doubt", drift="shown") | {SAMPLES: 4},
    _each(0, clusters="home", drift="doubt"),
]


def layout(arrays: Arrays, name_bytes: int, has_view: bool, room: int | None) -> list[Column]:
    """The fullest that fits in `room`, or else the smallest."""
    widths = WIDTHS if room is None else WIDTHS | _RECENT
    if arrays.sizes.slots > 127:
        widths = widths | {name: 2 for name in _SLOTS if widths[name]}
    columns = list(_columns(arrays, name_bytes, has_view, widths))
    for economy in _ECONOMIES:
        if room is None or record_bytes(columns) <= room:
            break
        if economy is not _SHORT_PLACES or _reach(arrays) < SHORT_REACH:
            widths = widths | economy
            columns = list(_columns(arrays, name_bytes, has_view, widths))
    return columns


def changing(arrays: Arrays, has_view: bool) -> Iterator[tuple[Part, Field]]:
    for part in arrays.sizes.parts():
        if part.name not in UNSAVED + HOST_ONLY and (has_view or part.name != "view"):
            yield from ((part, field) for field in part.fields.values())


def _columns(arrays: Arrays, name_bytes: int, has_view: bool, widths: Widths) -> Iterator[Column]:
    sizes = arrays.sizes
    yield Column(SAMPLES, 1, 1, UNSIGNED, widths[SAMPLES])
    for part, field in changing(arrays, has_view):
        name = f"{part.name}.{field.name}"
        if width := widths.get(name, WHOLE):
            # A cluster's number wraps. Were it signed, half of them would count as calibrated.
            whole = UNSIGNED if field.name in ("number", "numbered") else SIGNED
            kind = FLOAT if field.array == "floats" else whole
            yield Column(name, sizes.times(part.rows), sizes.times(field.lengths), kind, width)
    yield Column(NAMES, sizes.slots - 1, name_bytes - 1, UNSIGNED, widths[NAMES])


def _reach(arrays: Arrays) -> float:
    """How far from 0 a cluster lies, at most, in its own spreads or noises."""
    clusters = arrays.records.clusters
    used = clusters.owner != UNUSED
    in_view = np.abs(clusters.centre[used]) / np.sqrt(clusters.shape[used])
    by_channel = np.abs(clusters.usual[used]) / clusters.noise[used]
    return max(in_view.max(initial=0), by_channel.max(initial=0))
