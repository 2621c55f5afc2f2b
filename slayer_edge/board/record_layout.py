"""What a board's record keeps of each field in core/records.py, and in how many bytes.

A field that is not named here is kept whole. One that is left out comes back as 0, and
core/resume.py mends those for which that will not do.
"""

from collections.abc import Iterator

import numpy as np

from slayer_edge.compiler.memory import Arrays
from slayer_edge.compiler.schema import Sizes
from slayer_edge.core.records import HOST_ONLY, UNSAVED, UNUSED
from slayer_edge.profiles import Profile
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
EEPROM_BYTES = {"atmega328p": 1024}  # by a profile's `march`


def _each(width: int, **parts: str) -> Widths:
    return {f"{part}.{name}": width for part, names in parts.items() for name in names.split()}


# Derived from the rest, or of one answer alone.
_NEVER = _each(
    0,
    answer="label group odd unknown changed confidence distance",
    notice="kind cluster other",
    lessons="weight",
    clusters="peak size precision",
)
# Numbers of slots and classes, and flags.
_SLOTS = _each(
    1,
    view="still confused is_clear role",
    drift="swapped disputed",
    stream="follows batches top class_top forming pupil held",
    answer="cluster",
    settled="state before rival last",
    lessons="kinds is_stale",
    classes="standing",
    clusters="owner moved claimant",
)
# Counts that stay small, and floats of which two or three digits are enough.
_ROUGH = _each(
    2,
    view="seeded gate least_leave colour limit least_noise patience",
    drift="doubt loudness misfit proven_misfit home_misfit drifting shown",
    stream="fill numbered streak stuck power leave freedom alarm strain distance deviation",
    settled="doubt votes false_starts",
    lessons="rows runs run chance longest least quantum moves rise slow quick steps unrest "
    "noise products",
    unrests="mean",
    classes="prior belief share unlabelled",
    clusters="number votes samples part clarity doubt coupling velocity_doubt count "
    "velocity own shape scatter slope residuals noise missed",
)
# A cluster may lie thousands of spreads from 0.
_PLACES = _each(WHOLE, view="gain axes", clusters="centre proven home usual first")
_EXACT = _each(
    WHOLE,
    view="origin",
    stream="values mean repeats",
    settled="age lasted doubted",
    lessons="last trend",
    features="bend scale vote value mean slope",
)
# These wrap. Were they signed, half of all clusters would count as calibrated.
_WRAPPING = ("view.seeded", "stream.numbered", "clusters.number", "lessons.longest")
WIDTHS = _NEVER | _SLOTS | _ROUGH | _PLACES | _EXACT | {SAMPLES: 6, NAMES: 1}

# What a small board does without, in any case: the last few samples, and the open mini-batch.
_RECENT = _each(
    0,
    stream="fill held streak stuck alarm values distance mean deviation repeats",
    settled="age before lasted doubt doubted rival votes last",
    lessons="run trend",  # so a lesson that goes on takes no step from `values`
    classes="belief share",
    clusters="claimant count residuals",
)
_FOR_OPINION = _each(0, lessons="last unrest")  # which nothing else then needs
_SHORT_PLACES = dict.fromkeys(_PLACES, 3)
SHORT_REACH = 4000.0  # spreads from 0, within which three bytes place a cluster to 0.06 of one
# And then of these, in this order, as many as it must.
_ECONOMIES = [
    _SHORT_PLACES,
    _each(0, clusters="velocity coupling velocity_doubt votes", settled="false_starts"),
    _each(0, clusters="scatter slope"),
    _each(0, clusters="own doubt", classes="unlabelled", drift="shown") | {SAMPLES: 4},
    _each(0, clusters="home", drift="doubt"),
]


def room_in(profile: Profile) -> int | None:
    return profile.record_bytes or EEPROM_BYTES.get(profile.march, 0) // 2 or None


def layout(sizes: Sizes, name_bytes: int, room: int | None, is_far: bool = False) -> list[Column]:
    """The fullest that fits in `room`, or else the smallest."""
    widths = WIDTHS
    if room:
        widths = widths | _RECENT | ({} if sizes.senses else _FOR_OPINION)
    if sizes.slots > 127:
        widths = widths | {name: 2 for name in _SLOTS if widths[name]}
    for economy in _ECONOMIES:
        if not room or record_bytes([*_columns(sizes, name_bytes, widths)]) <= room:
            break
        if not (is_far and economy is _SHORT_PLACES):
            widths = widths | economy
    return [*_columns(sizes, name_bytes, widths)]


def _columns(sizes: Sizes, name_bytes: int, widths: Widths) -> Iterator[Column]:
    yield Column(SAMPLES, 1, 1, UNSIGNED, widths[SAMPLES])
    left_off = UNSAVED + HOST_ONLY + ("view",) * (not sizes.blank)
    for part in sizes.parts():
        for field in () if part.name in left_off else part.fields.values():
            name, length = f"{part.name}.{field.name}", sizes.times(field.lengths)
            whole = UNSIGNED if name in _WRAPPING else SIGNED
            kind = FLOAT if field.array == "floats" else whole
            if length and (width := widths.get(name, WHOLE)):
                yield Column(name, sizes.times(part.rows), length, kind, width)
    yield Column(NAMES, sizes.slots - 1, name_bytes - 1, UNSIGNED, widths[NAMES])


def lies_far(arrays: Arrays) -> bool:
    """Whether three bytes would misplace a cluster, in its own spreads or noises."""
    clusters = arrays.records.clusters
    used = clusters.owner != UNUSED
    in_view = np.abs(clusters.centre[used]) / np.sqrt(clusters.shape[used])
    by_channel = np.abs(clusters.usual[used]) / clusters.noise[used]
    return bool(max(in_view.max(initial=0), by_channel.max(initial=0)) > SHORT_REACH)
