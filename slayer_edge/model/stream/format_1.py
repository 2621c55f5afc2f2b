"""Opens a model that was saved in format 1, which held Gaussians over all channels in flat arrays.

The offsets here are that format's, and must never change.
"""

from typing import Any

import numpy as np

from slayer_edge.compiler.memory import Arrays
from slayer_edge.core import records as R
from slayer_edge.core.defaults import LEAST_LEAVE
from slayer_edge.core.view import gate_for
from slayer_edge.model.stream import building, sizing
from slayer_edge.model.stream.directions import MOST_DIRECTIONS, discriminants
from slayer_edge.model.stream.draft import constant_unit
from slayer_edge.model.stream.format_2 import set_noise
from slayer_edge.model.stream.seeds import Seed, Seeds, shapes_with_room
from slayer_edge.profiles import Profile

# In `ints`: sizes, where things start, and running state
WIDTH, SLOTS, DIAGONAL, FOLLOWS, ROWS, STRIDE, ORIGIN, GAIN, FLOOR = 0, 1, 2, 4, 5, 6, 7, 8, 9
HOME, SCATTER, FACTOR, PATIENCE, CLASSES, UNTAUGHT, OWNER = 14, 15, 16, 17, 20, 30, 41
LEAVE, COLOUR = 3, 9  # in `floats`
SHARE, NAMED, PART, MASS, CENTRE = 0, 5, 6, 10, 23  # in a row
RING_STEPS = 32


def migrate(saved: dict[str, Any], profile: Profile) -> tuple[Arrays, np.ndarray]:
    """The model, with every cluster where it stood, and its late-label ring."""
    ints, floats = saved["ints"], saved["floats"].astype(float)
    width, classes = int(ints[WIDTH]), int(ints[CLASSES])
    table = floats[ints[ROWS] :].reshape(ints[SLOTS] + 1, ints[STRIDE])
    owners = ints[OWNER : OWNER + len(table)]
    kept = np.flatnonzero(owners[1:] >= 0) + 1
    if not (0 < classes < len(table) and 0 < width < ints[STRIDE] and np.isfinite(floats).all()):
        raise ValueError("the arrays do not describe a model")
    rows, owners = table[kept], owners[kept]
    origin, gain, floor = (floats[ints[at] :][:width] for at in (ORIGIN, GAIN, FLOOR))
    centres, homes = rows[:, CENTRE:][:, :width], rows[:, ints[HOME] :][:, :width]
    covariances = np.array([_covariance(ints, row) for row in rows]) + np.diag(floor * (gain > 0))

    named, live = owners > 0, gain > 0 if gain.any() else gain == 0
    count = min(live.sum(), max(named.sum() - 1, 3 if classes > 1 else 8), MOST_DIRECTIONS)
    least = sizing.least_sizes(profile, width, count, len(kept), classes)
    while (
        count > 1
        and sizing.total_bytes(least._replace(directions=count), profile) > profile.state_bytes
    ):
        count -= 1
    within = covariances[named].mean(axis=0)[np.ix_(live, live)]
    within += np.diag(0.05 * within.diagonal() + 1e-6)
    axes, back = np.zeros((2, count, width))
    axes[:, live], back[:, live] = discriminants(within, centres[named][:, live], count)
    variances = np.einsum("ia,kab,ib->ki", axes, covariances, axes) + 1e-6
    points = centres @ axes.T
    shapes = shapes_with_room(variances, points, owners)
    parts = np.maximum(rows[:, PART], 0.001)
    clusters = [
        Seed(
            owners[k],
            100 * parts[k],
            points[k],
            shapes[k],
            variances[k],
            centres[k],
            np.ones(width),
        )
        for k in range(len(kept))
    ]
    view = {
        "still": R.OVERLAP * (not ints[FOLLOWS]) or R.ONE_CLASS * (classes == 1 > ints[UNTAUGHT]),
        "gate": gate_for(count),
        "least_leave": LEAST_LEAVE,
        "colour": min(floats[COLOUR], 20),
        "origin": origin,
        "gain": np.where(gain > 0, gain, 1 / constant_unit(origin)),
        "axes": axes.ravel(),
        "role": np.where(gain > 0, R.RELIED_ON, R.CONSTANT),
        "patience": 2 * ints[ints[PATIENCE] :][:width],
    }
    shares = table[1 : classes + 1, SHARE]
    seeds = Seeds(view, clusters, shares, float(np.clip(floats[LEAVE], 0.001, 0.99)))
    sizes = sizing.roomiest(least._replace(directions=count), profile)
    arrays = building.from_seeds(seeds, sizes, R.ESTABLISHED)

    m, used = arrays.records, slice(len(kept))
    m.classes.share[1 : classes + 1] = shares
    m.classes.standing[1 : classes + 1][table[1 : classes + 1, NAMED] == 0] = R.FOUND
    m.clusters.home[used], m.clusters.first[used] = homes @ axes.T, homes
    noise, room = np.zeros((2, m.slots, width))
    noise[used], room[used] = covariances.diagonal(axis1=1, axis2=2), shapes @ back**2
    set_noise(m, noise, room, 0.0)
    m.told.distance[used] = np.sqrt((((centres - homes) @ axes.T) ** 2 / shapes).sum(axis=1))
    entries = saved["ring"].reshape(-1, width + 1)
    slot = np.searchsorted(kept, entries[:, 0]) + 1
    residuals = entries[:, 1:] / RING_STEPS
    ring = np.c_[slot * np.isin(entries[:, 0], kept), residuals @ axes.T, residuals]
    return arrays, ring.astype(np.float32).ravel()


def _covariance(ints: np.ndarray, row: np.ndarray) -> np.ndarray:
    width = int(ints[WIDTH])
    lower = np.zeros((width, width))
    packed = np.diag_indices(width) if ints[DIAGONAL] else np.tril_indices(width)
    lower[packed] = row[ints[SCATTER] : ints[FACTOR]] / max(row[MASS], 1e-9)
    return lower + np.tril(lower, -1).T
