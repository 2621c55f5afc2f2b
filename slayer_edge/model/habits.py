"""Learns from a history how each class runs, and which of its rows should make the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from slayer_edge.errors import SlayerError
from slayer_edge.model.history import History
from slayer_edge.model.ladder import Ladder, best_ladder
from slayer_edge.model.method import ClassSummary, Levels
from slayer_edge.model.timing import Habit, Timing
from slayer_edge.spans import how_long

PAUSE_MARGIN = 2.0  # times the longest pause that was seen, which ends a run
RUN_SHARE = 0.15  # of the shortest run: the least pause that ends one, and burst that is one
MOST_PAUSE = 900.0  # seconds that this share may come to,
MOST_BURST = 300.0
MOST_UNPROVED = 60.0  # and for both, where one plain run is all that was seen
MOST_PLAIN = 20.0  # or where a tracked class has shown neither a pause nor phases
FLICKER = 3.5  # times the sensor's pace, which is the least of both for an appliance
LONGEST_PAUSE = 3600.0  # seconds, unless the run's work is longer still
FEW_READINGS = 12  # in a run


@dataclass(frozen=True)
class Lesson:
    timing: Timing
    rows: np.ndarray  # of the history, some perhaps many times
    levels: Levels | None  # if set, these are the model


@dataclass
class Runs:
    """Of one class, in seconds."""

    lengths: list[float]
    work: list[float]  # the same, less their pauses
    pauses: list[float]


def learn(history: History, room: int) -> Lesson:
    """`room` is for so many rows."""
    ladder = best_ladder(history)
    paused = ladder.paused if ladder else np.zeros(len(history.y), bool)
    runs = _measure(history, paused)
    by_level = ladder is not None and _is_appliance(ladder, runs)
    if not (by_level or any(own.pauses for own in runs)):
        paused = np.zeros_like(paused)  # labels that came a little early, which calibration finds
    rests = _rests(ladder, runs)
    flicker = FLICKER * history.pace * by_level  # other models wait for several samples anyway
    habits = [
        Habit(rests=True) if c in rests else _habit(runs[c], _has_phases(ladder, c), flicker)
        for c in range(len(runs))
    ]
    # Leaving one rest for another takes no longer than beginning the shortest run.
    brief = min(habit.least for habit in habits if not habit.rests)
    habits = [replace(habit, pause=brief) if habit.rests else habit for habit in habits]
    timing = Timing(silence=history.silence, pace=history.pace)
    if ladder and by_level:
        timing.level_channel = ladder.channel
        for rank, c in enumerate(ladder.order):
            low, high = sorted((ladder.base + ladder.sign * ladder.seen(rank)).tolist())
            habits[c] = replace(habits[c], low=low, high=high)
    if len(habits) > 1:
        timing.habits = dict(zip(map(str, history.classes), habits, strict=True))
    rows = history.sampled(~paused, room)
    return Lesson(timing, rows, ladder.levels() if ladder and by_level else None)


def overrule(
    timing: Timing,
    classes: Sequence[ClassSummary],
    name: str | None,
    pause: float | None,
    least: float | None,
) -> None:
    """Set a class's patience or, with no name, that of each but the one at rest."""
    names = [str(known.label) for known in classes]
    if len(names) < 2:
        raise SlayerError("Runs take two classes or more, such as off and running.")
    if name is not None and name not in names:
        raise SlayerError(f"There is no class {name!r}. The classes are: {', '.join(names)}.")
    resting = [other for other in names if timing.habit(other).rests]
    if not resting and pause is not None:
        levels = np.array([np.abs(known.centres).min(axis=0, initial=1e30) for known in classes])
        by_level = np.argsort((levels / (levels.max(axis=0) + 1e-300)).sum(axis=1))
        resting = [next(names[c] for c in by_level if names[c] != name)]
    if name in resting:
        raise SlayerError(f"{name} is the rest between runs. Name the class that runs.")
    for other in names:
        habit = timing.habit(other)
        if other in resting:
            timing.habits[other] = replace(habit, rests=True)
        elif name in (None, other):
            timing.habits[other] = replace(
                habit,
                pause=habit.pause if pause is None else pause,
                least=habit.least if least is None else least,
            )


def describe_patience(timing: Timing) -> Iterator[str]:
    for name, habit in timing.habits.items():
        if habit.rests or not (habit.pause or habit.least):
            continue
        seen = ""
        if habit.shortest_run is not None:
            pause = how_long(habit.longest_pause) if habit.longest_pause else "none"
            run = how_long(habit.shortest_run)
            seen = f"Its longest pause was {pause}, and its shortest run {run}. "
        rules = [f"a burst under {how_long(habit.least)} is no run"]
        if any(other.rests for other in timing.habits.values()):
            rules.insert(0, f"a pause of {how_long(habit.pause)} ends a run")
        yield f"{name}: {seen}{', and '.join(rules).capitalize()}."


def _is_appliance(ladder: Ladder, runs: list[Runs]) -> bool:
    """Clusters cannot follow a run's phases, nor settle on the few readings that a plug sends."""
    history = ladder.history
    if ladder.has_phases.any() or not ladder.starts_at_nothing:
        return bool(ladder.has_phases.any())
    if not history.is_regular:
        return history.x.shape[1] == 1
    shortest = min(min(runs[c].lengths) for c in ladder.order[ladder.resting :])
    return bool(shortest < FEW_READINGS * history.pace < np.median(runs[ladder.order[0]].lengths))


def _has_phases(ladder: Ladder | None, c: int) -> bool:
    return bool(ladder and ladder.has_phases[ladder.order == c].any())


def _measure(history: History, paused: np.ndarray) -> list[Runs]:
    """A run is measured from its first reading to its last, as people label it loosely."""
    found: list[list[tuple[float, float, bool]]] = [[] for _ in history.classes]
    pauses: list[list[float]] = [[] for _ in history.classes]
    ends, is_cut = np.cumsum(history.holds), np.r_[history.breaks, True]
    starts, shortest_pause = ends - history.holds, 2.5 * history.pace * history.is_regular + 1e-3
    for run in history.runs:
        active, c = run.start + np.flatnonzero(~paused[run]), history.y[run.start]
        if not len(active):
            continue
        lulls = starts[active[1:]] - ends[active[:-1]]
        # A long lull that outlasts all the work around it lies between two runs.
        between = np.flatnonzero(lulls > max(history.holds[active].sum(), LONGEST_PAUSE))
        pauses[c] += [lull for lull in np.delete(lulls, between).tolist() if lull > shortest_pause]
        for part in np.split(active, between + 1):
            is_whole = not (is_cut[part[0]] or is_cut[part[-1] + 1])
            found[c].append((ends[part[-1]] - starts[part[0]], history.holds[part].sum(), is_whole))
    return [_whole_runs(*each) for each in zip(found, pauses, strict=True)]


def _whole_runs(runs: list[tuple[float, float, bool]], pauses: list[float]) -> Runs:
    """One that was cut short, by an outage or the file's end, does not show how short runs are."""
    whole = [length for length, _, is_whole in runs if is_whole]
    least = min(whole, default=max(length for length, _, _ in runs) / 4)
    lengths, work, _ = zip(*(run for run in runs if run[0] >= least), strict=True)
    return Runs(list(lengths), list(work), pauses)


def _rests(ladder: Ladder | None, runs: list[Runs]) -> list[int]:
    if ladder is None:
        return []
    is_longest = np.argmax([np.median(own.lengths) for own in runs]) == ladder.order[0]
    is_rest = ladder.starts_at_nothing or is_longest or any(own.pauses for own in runs)
    return ladder.order[: ladder.resting].tolist() if is_rest else []


def _habit(runs: Runs, phased: bool, flicker: float) -> Habit:
    shortest, longest = min(runs.lengths), max(runs.pauses, default=0.0)
    pause, least = RUN_SHARE * shortest, RUN_SHARE * min(runs.work)
    if not (phased or runs.pauses or runs.lengths[1:]):  # it lasted while someone cared to hold it
        pause = least = min(pause, MOST_UNPROVED) if flicker else 0.0
    elif not (phased or runs.pauses or flicker):
        pause = least = min(pause, MOST_PLAIN)
    flicker = min(flicker, min(runs.work) / 3)
    pause = max(PAUSE_MARGIN * longest, min(pause, MOST_PAUSE), flicker)
    figures = pause, max(min(least, MOST_BURST), flicker), longest, shortest
    pause, least, longest, shortest = (round(float(figure), 3) for figure in figures)
    return Habit(pause, least, False, longest, shortest)
