"""Calibration: from rows in the stream's order to the view and the clusters to start with."""

from dataclasses import dataclass, field

import numpy as np

from slayer_edge.core.defaults import (
    CLASS_ROOM,
    FREE_FROM,
    LEAST_LEAVE,
    MOST_COLOUR,
    OWN_SHAPE_ROWS,
)
from slayer_edge.core.records import ONE_CLASS, OVERLAP, RELIED_ON, WANDERS
from slayer_edge.core.view import gate_for
from slayer_edge.model.stream import channels, opinion
from slayer_edge.model.stream.channels import means, split
from slayer_edge.model.stream.draft import Draft
from slayer_edge.model.stream.modes import autocorrelation, cut_classes, find_groups
from slayer_edge.model.stream.steadiness import Steadiness, room_to_wander, steadiness

INTERLEAVED = 0.5  # the chance of a fresh draw, from which classes count as interleaved
LATEST_ROWS = 300  # of each class, where they interleave: more would smear a class that drifts
HOPELESS_OVERLAP = 0.135  # the error of even the clearest class
SLIDING = 1.15  # times that error, at which interleaved clusters have slid off their classes


@dataclass
class Seed:
    owner: int
    rows: int
    centre: np.ndarray
    shape: np.ndarray
    scatter: np.ndarray
    usual: np.ndarray
    noise: np.ndarray
    slope: np.ndarray | float = 0.0
    clarity: float = 1.0


@dataclass
class Seeds:
    view: dict[str, np.ndarray | float]  # the fields of `View` in core/records.py
    clusters: list[Seed]
    shares: np.ndarray
    leave: float
    features: dict[str, np.ndarray] = field(default_factory=dict)  # those of `Feature`, if any


def make_seeds(x: np.ndarray, y: np.ndarray, least: np.ndarray, most_clusters: int) -> Seeds:
    """`y` numbers the classes from 0, or is all -1. `least` is each channel's least spread."""
    labelled = bool(y.min() >= 0)
    y = np.maximum(y, 0)
    quantum = channels.least_spread(split(x, y))
    x = channels.without_spikes(x, y, quantum)
    least = np.hypot(least, quantum)
    y = y if labelled else find_groups(x, quantum, most_clusters)
    leave = _leave(y)
    in_runs = leave < INTERLEAVED
    if labelled and not y.any():
        draft = Draft(x, y, np.hypot(least, room_to_wander(x)), most_clusters, True)
    elif in_runs and labelled:
        draft = _draft_of_runs(x, y, least, most_clusters)
    else:
        draft = Draft(*((x, y) if in_runs else _as_at_the_end(x, y)), least, most_clusters, in_runs)
    overlap = labelled and _is_hopeless(draft)
    if in_runs and y.any() and not overlap:
        # Mislabelled rows make good channels seem to lag, so they are sought in every channel.
        lagging = np.any(draft.role == WANDERS)
        strays = (Draft(x, y, least, most_clusters, False) if lagging else draft).strays()
        if 0 < strays.mean() < 0.15:
            draft = _draft_of_runs(x[~strays], y[~strays], least, most_clusters)
    if overlap:  # one cluster a class, from every row, is the safest model then
        draft = Draft(x, y, least, y.max() + 1, in_runs)

    residuals = draft.z - means(draft.z, draft.k)[draft.k]
    steady = steadiness(draft.values, draft.k, draft.owners, draft.role, least * draft.gain)
    clusters = _clusters(draft, residuals, overlap, steady)
    view = {
        "still": OVERLAP if overlap else ONE_CLASS * (labelled and not y.any()),
        "gate": gate_for(len(draft.axes)),
        # Where classes overlap, the samples alone say too little of how long they last.
        "least_leave": min(max(leave * overlap, LEAST_LEAVE), 0.99),
        "colour": min(_colour(draft, residuals), MOST_COLOUR),
        "origin": draft.origin,
        "gain": draft.gain,
        "axes": draft.axes.ravel(),
        "limit": steady.limit,
        "least_noise": steady.least_noise,
        "role": draft.role,
        "patience": channels.patience(x, y) * (draft.role == RELIED_ON),
    }
    # People calibrate one state after another, whether or not the machine runs that way.
    seeds = Seeds(view, clusters, np.bincount(y) / len(y), min(max(2 * leave, FREE_FROM), 0.99))
    if labelled and opinion.is_needed(draft):
        seeds.features = opinion.features(draft, least * draft.gain)
        view["confused"] = opinion.is_confused(draft)
    return seeds


def shapes_with_room(shapes: np.ndarray, centres: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """However quiet a class was, it may stray a small part of the way to the next."""
    return shapes + CLASS_ROOM**2 * _gaps_to_rivals(centres, owners)[:, None]


def _gaps_to_rivals(centres: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Squared, from each centre to the nearest of another class. 0 if there is no other."""
    gaps = ((centres[:, None] - centres) ** 2).sum(axis=2)
    gaps = np.where(owners[:, None] == owners, np.inf, gaps).min(axis=1)
    return np.where(np.isfinite(gaps), gaps, 0)


def _is_hopeless(draft: Draft) -> bool:
    """Interleaved classes may overlap as they like, so long as they hold each other in place."""
    error = draft.least_error()
    if draft.in_runs:
        return error > HOPELESS_OVERLAP
    return draft.least_error(rehearsed=True) > max(HOPELESS_OVERLAP, SLIDING * error)


def _draft_of_runs(x: np.ndarray, y: np.ndarray, least: np.ndarray, most: int) -> Draft:
    """Where one name covers several states, it is those that the view must keep apart."""
    draft = Draft(x, y, least, most, True)
    error = draft.discriminant.class_error()
    if error < 0.05:
        return draft
    owners, states = cut_classes(x * ~channels.is_total(x), y, least, most)
    # If every class has several, they are rounds of the calibration, and their differences chance.
    if len(owners) == y.max() + 1 or np.bincount(owners).min() > 1:
        return draft
    by_state = Draft(x, y, least, most, True, states)
    return by_state if by_state.discriminant.error(states, owners) < error / 4 else draft


def _leave(y: np.ndarray) -> float:
    """The chance that a row draws its class anew, which may be the same class again."""
    differs = 1 - np.sum((np.bincount(y) / len(y)) ** 2)
    changes = np.count_nonzero(np.diff(y)) - y.max()  # showing each class once takes these
    return float(changes / len(y) / differs) if y.any() else 0.0


def _as_at_the_end(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each class's latest rows, carried on to the end of calibration if it clearly drifted."""
    x, kept = x.copy(), np.zeros(len(y), bool)
    for c in range(y.max() + 1):
        rows = np.flatnonzero(y == c)[-LATEST_ROWS:]
        kept[rows] = True
        if len(rows) > 2:
            own, time = x[rows] - x[rows[0]], rows - rows.mean()
            slope = time @ own / (time @ time)
            colour = 4 * own.var(axis=0) / (np.mean(np.diff(own, axis=0) ** 2, axis=0) + 1e-300) - 1
            chance = own.var(axis=0) / (time @ time) * np.maximum(colour, 1)
            # A running total is all slope, and must still be known for what it is.
            drifts = (slope**2 > 9 * chance) & ~channels.is_total(own)
            x[rows] += np.outer(len(y) - rows, slope * drifts)
    return x[kept], y[kept]


def _colour(draft: Draft, residuals: np.ndarray) -> float:
    """From one row to the next or, if that shows more, from one stretch to the next."""
    r = autocorrelation(*split(residuals, draft.k))
    offsets, _ = channels.slow_movement(residuals, draft.y)
    slow = len(residuals) / len(offsets) * np.mean(offsets**2) / (np.mean(residuals**2) + 1e-9)
    return max((1 + r) / (1 - r), 1.4 * slow * draft.in_runs)


def _clusters(draft: Draft, residuals: np.ndarray, overlap: bool, steady: Steadiness) -> list[Seed]:
    k, owners, blur = draft.k, draft.owners, draft.blur
    centres, rows = means(draft.z, k), np.bincount(k)
    before = np.pad(residuals[:, :-1], ((0, 0), (1, 0)))
    slopes = means(residuals * before, k) / (means(before**2, k) + np.r_[1, blur[:-1]])
    slopes *= (rows / (rows + 10))[:, None] * (not (overlap or draft.in_runs))
    scatters = means((residuals - slopes[k] * before) ** 2, k) + blur

    # A cluster of few independent rows borrows its shape, by ratios so that a quiet one stays so.
    own = means(residuals**2, k) * draft.discriminant.widening() + blur
    r = autocorrelation(*split(residuals, k))
    independent = rows[:, None] * (1 - r) / (1 + r)
    trust = independent / (independent + (OWN_SHAPE_ROWS if draft.in_runs else 5)) * (not overlap)
    shapes = own**trust * np.average(own, axis=0, weights=rows) ** (1 - trust)
    shapes = shapes_with_room(shapes, centres, owners) if draft.in_runs else shapes
    answers = draft.discriminant.answers(k)
    return [
        Seed(
            *(owners[i] + 1, rows[i], centres[i], shapes[i], scatters[i]),
            *(steady.usual[i], steady.noise[i], slopes[i]),
            clarity=(np.sum(draft.y[answers == i] == owners[i]) + 1) / (np.sum(answers == i) + 1),
        )
        for i in range(len(owners))
    ]
