"""A model's fields in a state file, found by the names that the file itself lists."""

from collections.abc import Collection
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from slayer_edge.compiler.memory import DTYPES, Arrays
from slayer_edge.compiler.schema import PARTS, Sizes, span
from slayer_edge.core import records as R
from slayer_edge.model.stream import sizing

SAVED = [name for name in PARTS if name not in R.UNSAVED]
Sections = dict[str, np.ndarray]


def listing(sizes: Sizes, parts: Collection[str] = SAVED) -> dict[str, Any]:
    """The meta's keys that say what the sections `ints` and `floats` hold."""
    fields: dict[str, dict[str, str]] = {array: {} for array in DTYPES}
    for part in (part for part in sizes.parts() if part.name in parts):
        for array in filter(part.row, DTYPES):
            names = ("*".join([field.name, *field.lengths]) for field in part.row(array))
            fields[array]["*".join([part.name, *part.rows])] = " ".join(names)
    return {"sizes": sizes._asdict(), "fields": fields}


def sections(arrays: Arrays) -> Sections:
    return {
        array: np.concatenate(
            [getattr(arrays, array)[span(arrays.sizes, PARTS[name], array)] for name in SAVED]
        )
        for array in DTYPES
    }


def read_columns(meta: dict[str, Any], saved: Sections) -> tuple[Sizes, Sections]:
    """Each field by a name such as `view.gate`, with a row for each record."""
    sizes, columns = Sizes(**meta["sizes"]), {}
    largest = sizes.channels * (sizes.slots + sizes.directions)
    if (
        min(sizes.channels, sizes.directions, sizes.slots, sizes.batch) < 1
        or sizes.senses not in (0, 2 * sizes.channels)
        or (sizes.blank, sizes.pairs) not in ((0, 0), (1, sizing.pairs_of(sizes.channels)))
        or largest > len(saved["floats"])
        or sizes.batch > 1 << 20
    ):
        raise ValueError("the sizes do not fit the sections")
    for array, dtype in DTYPES.items():
        values = saved[array].astype(dtype, casting="no")
        for title, row in dict(meta["fields"][array]).items():
            name, *rows = title.split("*")
            fields = [field.split("*") for field in str(row).split()]
            ends = [0, *accumulate(sizes.times(lengths) for _, *lengths in fields)]
            size = sizes.times(rows) * ends[-1]
            table, values = values[:size].reshape(-1, ends[-1]), values[size:]
            for (field, *_), (start, stop) in zip(fields, pairwise(ends), strict=True):
                columns[f"{name}.{field}"] = table[:, start:stop]
        if len(values):
            raise ValueError("a section has values with no name")
    return sizes, columns


def filled(sizes: Sizes, columns: Sections) -> Arrays:
    """A board leaves out the parts that only a host has, and those start at zero."""
    arrays = Arrays.empty(sizes)
    parts = {name: arrays.columns(part) for name, part in PARTS.items()}
    for title, block in columns.items():
        name, field = title.split(".")
        parts[name][field][:] = block.reshape(parts[name][field].shape)
    return arrays


def check(arrays: Arrays, ring: np.ndarray) -> None:
    """Raise ValueError unless every index and divisor is sound: compiled code does not look."""
    m, slots = arrays.records, arrays.sizes.slots
    stream, clusters, entry = m.stream, m.clusters, 1 + m.directions + m.channels
    used = clusters.owner != R.UNUSED
    named = clusters.owner > R.UNNAMED
    classes = [m.answer.label, m.notice.other, m.settled.state, m.settled.before, m.settled.rival]
    divisors = [
        clusters.shape,
        clusters.precision,
        clusters.size,
        clusters.noise,
        clusters.samples,
    ]
    never_negative = [clusters.part, clusters.peak, clusters.count, clusters.doubt, m.drift.doubt]
    never_negative += [clusters.scatter, m.classes.prior, m.classes.belief]
    sound = (
        np.isfinite(arrays.floats).all()
        and 0 < stream.top <= slots
        and 0 < stream.class_top <= slots
        and R.NOWHERE <= stream.pupil < stream.class_top
        and all(0 <= k < stream.top for k in (m.answer.cluster, m.notice.cluster))
        and all(0 <= c < stream.class_top for c in classes)
        and all(R.NOWHERE <= k < stream.top for k in (stream.forming, m.answer.group))
        and 0 < 2 * stream.power - m.directions < 1000
        and 0 <= stream.freedom <= 1
        and 0 < stream.leave <= 1
        and 0 <= m.view.still <= R.LEVELS
        and np.all((m.view.role >= 0) & (m.view.role <= R.TOTAL))
        and np.all((clusters.owner >= R.FORMING) & (clusters.owner < stream.class_top))
        and not used[stream.top :].any()
        and (named.any() or stream.pupil)
        and np.all(clusters.part[named] > 0)
        and all(np.all(column[used] > 0) for column in divisors)
        and all(np.all(column >= 0) for column in never_negative)
        and min(
            m.view.gate,
            m.view.colour,
            *m.features.scale,
            *m.view.limit,
            *m.view.least_noise,
            m.drift.loudness,
        )
        > 0
        and (ring.dtype, len(ring) % entry) == ("f4", 0)
        and np.isfinite(ring).all()
        and np.all((ring[::entry] >= -1) & (ring[::entry] <= stream.top))
    )
    if not sound:
        raise ValueError("an index or a divisor is out of range")
