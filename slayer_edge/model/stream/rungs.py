"""Seeds for classes that are ranges of one channel's level, as an appliance's are.

Each class is one cluster. Its prior makes up for its width, so the nearest in spreads is the
likeliest, and two neighbours are equally near at their border.
"""

import numpy as np

from slayer_edge.core.defaults import LARGEST_VALUE, LEAST_SHARE
from slayer_edge.core.records import LEVELS, RELIED_ON, WANDERS
from slayer_edge.core.view import gate_for
from slayer_edge.model.method import Levels
from slayer_edge.model.stream.seeds import Seed, Seeds

NEAREST_BORDER, FARTHEST_BORDER = 3.0, 8.0  # in spreads. Past the gate, readings there are unknown.
EVERY_SAMPLE = 0.99  # draws its class anew: one report may be all that a state ever sends


def level_seeds(levels: Levels, x: np.ndarray, y: np.ndarray) -> Seeds:
    """`y` numbers the rows' classes as `levels` lists them."""
    centres, spreads = _clusters(levels)
    unit, used = spreads.min(), np.arange(x.shape[1]) == levels.channel
    view = {
        "still": LEVELS,
        "gate": gate_for(1),
        "least_leave": EVERY_SAMPLE,
        "colour": 1.0,
        "origin": np.where(used, levels.base, x.mean(axis=0)),
        "gain": used / unit,
        "axes": used * levels.sign,
        "limit": LARGEST_VALUE,  # a range has no steps
        "least_noise": 1.0,
        "role": np.where(used, RELIED_ON, WANDERS),
    }
    rows, variances = np.bincount(y), (spreads[:, None] / unit) ** 2
    points, noises = centres[:, None] / unit, np.where(used, np.sqrt(variances), 1.0)
    clusters = [
        Seed(c + 1, rows[c], points[c], variance, variance, points[c] * view["axes"], noises[c])
        for c, variance in enumerate(variances)
    ]
    priors = spreads / min(spreads.sum(), unit / LEAST_SHARE)
    return Seeds(view, clusters, priors, EVERY_SAMPLE)


def _clusters(levels: Levels) -> tuple[np.ndarray, np.ndarray]:
    borders, (low, high), gate = levels.borders, levels.known.T, gate_for(1) ** 0.5
    middle, reach = (low + high) / 2, (high - low) / 2 + 1e-300
    middle[0], reach[0] = 0.0, max(high[0], -low[0], 1e-300)
    # A border is as many spreads from both its classes as leaves their own readings known.
    room = np.minimum((borders - middle[:-1]) / reach[:-1], (middle[1:] - borders) / reach[1:])
    apart = np.clip(gate * room, NEAREST_BORDER, FARTHEST_BORDER)
    edges, depths = np.r_[-borders[0], borders, high[-1]], np.r_[apart[0], apart, gate]
    spreads = np.diff(edges) / (depths[:-1] + depths[1:])
    return edges[:-1] + depths[:-1] * spreads, spreads
