"""Gives up one direction of the view, where a model would not fit its profile with all of them."""

import numpy as np

from slayer_edge.compiler.memory import Arrays
from slayer_edge.compiler.schema import PARTS
from slayer_edge.core.kmeans import refresh_priors, refresh_shape
from slayer_edge.core.records import UNNAMED, UNUSED
from slayer_edge.core.view import gate_for
from slayer_edge.model.stream import sizing
from slayer_edge.profiles import Profile

TRIES = 500  # directions to give up
_VARIANCES = ("shape", "scatter")


def within(arrays: Arrays, profile: Profile) -> Arrays:
    """The same arrays, unless that is needed, is enough, and leaves the classes apart."""
    m, sizes = arrays.records, arrays.sizes
    clusters = int(np.sum(m.clusters.owner > UNNAMED))
    least = sizing.least_sizes(profile, m.channels, m.directions, clusters, m.stream.class_top - 1)
    if sizing.flattest(least, profile) == least:
        return arrays
    whole = _gaps(arrays, np.eye(sizes.directions))
    # No cluster may come into the gate of another class's, nor further in than it was.
    needed = np.minimum(gate_for(sizes.directions - 1), 0.9 * whole)
    given_up = np.random.default_rng(0).normal(size=(TRIES, 1, sizes.directions))
    turns = np.linalg.svd(given_up)[2][:, 1:]
    margins = [np.min(_gaps(arrays, turn) / (needed + 1e-9), initial=np.inf) for turn in turns]
    return _turned(arrays, turns[np.argmax(margins)]) if max(margins) >= 1 else arrays


def without_idle(arrays: Arrays) -> Arrays:
    """A blank node has room for more directions than its classes need."""
    sizes = arrays.sizes
    used = int(arrays.records.view.axes.reshape(sizes.directions, -1).any(axis=1).sum())
    return _turned(arrays, np.eye(max(used, 1), sizes.directions)) if sizes.blank else arrays


def _gaps(arrays: Arrays, turn: np.ndarray) -> np.ndarray:
    """Squared, in spreads, for each pair of clusters of different classes."""
    clusters = arrays.records.clusters
    named = clusters.owner > UNNAMED
    centres, variances = clusters.centre[named] @ turn.T, clusters.shape[named] @ turn.T**2
    gaps = ((centres[:, None] - centres) ** 2 / variances).sum(axis=2)
    return gaps[clusters.owner[named][:, None] != clusters.owner[named]]


def _turned(old: Arrays, turn: np.ndarray) -> Arrays:
    """`turn` has a row for each new direction. Slopes start again from 0."""
    new = Arrays.empty(old.sizes._replace(directions=len(turn)))
    for part in PARTS.values():
        for name, column in old.columns(part).items():
            lengths = part.fields[name].lengths
            if lengths == ("directions", "channels"):
                column = (turn @ column.reshape(old.sizes.directions, -1)).reshape(1, -1)
            elif lengths == ("directions",):
                column = column @ (turn.T**2 if name in _VARIANCES else turn.T) * (name != "slope")
            new.columns(part)[name][:] = column
    m = new.records
    m.view.gate = gate_for(len(turn))
    refresh_priors(m)
    for k in np.flatnonzero(m.clusters.owner != UNUSED):
        refresh_shape(m, m.clusters[k])
    return new
