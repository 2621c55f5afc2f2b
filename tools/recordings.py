"""Score the default tracker on real recordings, beside a frozen discriminant and a frozen forest.

Each PATH is a folder with an index.json (see docs/results.md), or a labelled file whose first 5%
calibrates. Run it with `python -m tools.recordings`. Figures are in percent. The table of scores
gives the mean of up to three trials: as recorded, with calibration twice as long, and backwards.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestClassifier

from slayer_edge import Tracker
from slayer_edge.errors import SlayerError
from slayer_edge.evaluation.experiment import RANDOM, Plan, evaluate
from slayer_edge.evaluation.recording import open_recording
from slayer_edge.evaluation.replay import CONFIDENT
from slayer_edge.evaluation.schedule import Schedule
from slayer_edge.messages import say
from slayer_edge.model.method import Answers
from tools.comparison.tables import markdown

KEEP = 0.02  # of the later labels
ANSWER = 5  # labels for each request
LENGTHS = (0.5, 1.5, 2)  # of calibration, as multiples of the index's
BINS = 10  # of confidence
BANDS = 16  # of the discriminant's spectrum, at most
SHRINKAGE = 0.05  # of its covariance toward the diagonal, so that few rows serve many channels
LEAST_VARIANCE = 1e-4  # within a class, as a share of a channel's whole variance
TREES = 100
MOST_CALIBRATION = 0.6  # of a recording, in any further trial
LEAST_SHOWN = 10  # windows of each class that calibrate a recording played backwards

Figures = dict[str, float]


class Entry(NamedTuple):
    path: Path
    calibration_rows: int | None = None
    window: int = 1
    source: str = ""  # shared by recordings of one rig, place or study

    @property
    def name(self) -> str:
        return Path(self.path.name.removesuffix(".gz")).stem


class Case(NamedTuple):
    entry: Entry
    x: np.ndarray  # by window, row and channel
    y: np.ndarray  # each window's label
    known: int  # windows that calibrate

    def answers(self, shown: np.ndarray | None = None) -> Answers:
        """The tracker's, for each later window. `shown` has a label or None for each."""
        window, rows = self.entry.window, self.x.reshape(-1, self.x.shape[2])
        first, later = np.split(rows, [self.known * window])
        tracker = Tracker(window=window).fit(first, self.y[: self.known].repeat(window))
        return tracker.classify(later, None if shown is None else shown.repeat(window))

    def error(self, predicted: np.ndarray) -> float:
        """Balanced: the mean of the classes' errors."""
        truth = self.y[self.known :]
        return 100 * np.mean([np.mean(predicted[truth == c] != c) for c in np.unique(truth)]).item()


def entries(path: Path) -> Iterator[Entry]:
    if not path.is_dir():
        yield Entry(path)
        return
    for listed in json.loads((path / "index.json").read_bytes()):
        plain = path / f"{listed['name']}.csv"
        file = plain if plain.exists() else plain.with_suffix(".csv.gz")
        source = listed.get("source") or listed.get("credit") or listed["name"]
        yield Entry(file, listed["calibration_rows"], listed.get("window", 1), source)


def listed_in(paths: Iterable[Path]) -> list[Entry]:
    try:
        listed = [entry for path in paths for entry in entries(path)]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise click.ClickException(f"Cannot use index.json: {error!r}") from error
    if not listed:
        raise click.ClickException("index.json lists no recordings.")
    return listed


def load(entry: Entry) -> Case:
    with open_recording(str(entry.path), say) as recording:
        x, codes = recording.read(range(recording.rows - recording.rows % entry.window))
    if codes.min() < 0:
        raise SlayerError("Every row needs a label.")
    y = recording.labels(codes[entry.window // 2 :: entry.window]).astype(str)
    known = (entry.calibration_rows or Schedule().initial_rows(len(x))) // entry.window
    if known >= len(y):
        raise SlayerError("Calibration leaves no rows to score.")
    return Case(entry, x.reshape(len(y), entry.window, -1), y, known)


def trials(case: Case) -> list[Case]:
    """Backwards, calibration runs on until it has seen enough of every class."""
    y, taught = case.y[::-1], case.y[: case.known]
    shown = [np.flatnonzero(y == c)[: min(LEAST_SHOWN, np.sum(taught == c))] for c in set(taught)]
    known = max(case.known, int(np.concatenate(shown).max()) + 1)
    others = case._replace(known=2 * case.known), Case(case.entry, case.x[::-1], y, known)
    return [case, *(other for other in others if other.known < MOST_CALIBRATION * len(y))]


def over_trials(case: Case, score: Callable[[Case], Figures]) -> Figures:
    each = [score(trial) for trial in trials(case)]
    return {name: np.mean([figures[name] for figures in each]).item() for name in each[0]}


def features(windows: np.ndarray) -> np.ndarray:
    """What a frozen model sees: a row itself, or the logs of a window's spread and spectrum."""
    size = windows.shape[1]
    if size == 1:
        return windows[:, 0]
    tapered = (windows - windows.mean(axis=1)[:, None]) * np.hanning(size)[:, None]
    power = np.square(np.abs(np.fft.rfft(tapered, axis=1)[:, 1:]))
    bands = np.array_split(power, np.clip(size // 8, 1, BANDS), axis=1)
    return np.log(1e-12 + np.hstack([windows.std(axis=1), *(b.mean(axis=1) for b in bands)]))


def frozen(case: Case) -> np.ndarray:
    """Each later window's nearest class mean, by the covariance within calibration's classes."""
    first, later = np.split(features(case.x), [case.known])
    spread = first.std(axis=0)
    first, later = (rows[:, spread > 1e-9] / spread[spread > 1e-9] for rows in (first, later))
    names, member = np.unique(case.y[: case.known], return_inverse=True)
    centres = np.array([first[member == i].mean(axis=0) for i in range(len(names))])
    residuals = first - centres[member]
    within = residuals.T @ residuals / (len(first) - 1)
    diagonal = within.diagonal() + LEAST_VARIANCE
    within *= 1 - SHRINKAGE
    np.fill_diagonal(within, diagonal)
    whiten = np.linalg.cholesky(np.linalg.inv(within))
    return names[cdist(later @ whiten, centres @ whiten).argmin(axis=1)]


def forest(case: Case) -> np.ndarray:
    first, later = np.split(features(case.x), [case.known])
    trees = RandomForestClassifier(TREES, class_weight="balanced", random_state=0)
    names, member = np.unique(case.y[: case.known], return_inverse=True)
    return names[trees.fit(first, member).predict(later)]


def confidence_gap(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy: the expected calibration error."""
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return 100 * np.abs(np.bincount(bins, right - confidence)).sum().item() / len(right)


def unaided(case: Case) -> Figures:
    """The tracker's figures, with no label after calibration."""
    answers = case.answers()
    right = answers.labels == case.y[case.known :]
    sure = (answers.confidence >= CONFIDENT) & ~answers.unknown
    return {
        "Ours": case.error(answers.labels),
        "Sure and wrong": 100 * np.mean(sure & ~right),
        "Sure and right": 100 * np.mean(sure & right),
        "Unknown": 100 * answers.unknown.mean(),
        "Confidence gap": confidence_gap(answers.confidence, right),
    }


def beside_rivals(case: Case) -> Figures:
    shown = case.y[case.known :].astype(object)
    shown[np.random.default_rng(0).random(len(shown)) >= KEEP] = None
    return {
        "Frozen": case.error(frozen(case)),
        "Forest": case.error(forest(case)),
        **unaided(case),
        f"Ours, {KEEP:.0%} of labels": case.error(case.answers(shown).labels),
    }


def scores(case: Case) -> Figures:
    return over_trials(case, beside_rivals)


def lengths(case: Case) -> Figures:
    """Errors with other lengths of calibration. NaN where one misses a class, or takes all rows."""
    figures, classes = {}, set(case.y[: case.known])
    for times in LENGTHS:
        other = case._replace(known=int(times * case.known))
        fair = other.known < len(case.y) and set(case.y[: other.known]) >= classes
        figures[f"Frozen, {times:g}x"] = other.error(frozen(other)) if fair else np.nan
        figures[f"Ours, {times:g}x"] = other.error(other.answers().labels) if fair else np.nan
    return figures


def requests(case: Case) -> Figures:
    """What `slayer-edge evaluate --answer` finds, as balanced errors."""
    with open_recording(str(case.entry.path), say, window=case.entry.window) as recording:
        found = evaluate(recording, Plan(Schedule(initial=case.known, answer=ANSWER)))
    asked, random = (
        100 * found.mean(model, lambda run: np.nanmean(run.scores.class_errors))
        for model in ("tracking", RANDOM)
    )
    spent = found.runs["tracking"][0].labels_used
    return {
        "Labels spent": spent,
        "Share of samples": 100 * spent / found.later_rows,
        "No labels": case.error(case.answers().labels),
        "Requests answered": asked,
        "As many at random": random,
    }


def table(results: dict[str, Figures], heading: str = "Recording") -> str:
    def cell(value: float) -> str:
        return "-" if np.isnan(value) else format(value, "," if isinstance(value, int) else ".1f")

    columns = list(next(iter(results.values())))
    values = np.ma.masked_invalid([list(figures.values()) for figures in results.values()])
    rows = [[name, *map(cell, figures.values())] for name, figures in results.items()]
    mean = ["**Mean**", *map(cell, values.mean(axis=0).filled(np.nan))]
    return markdown([heading, *columns], [*rows, mean])


TABLES = {"scores": scores, "lengths": lengths, "requests": requests}


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--table", "chosen", type=click.Choice(list(TABLES)), default="scores")
def main(paths: tuple[Path, ...], chosen: str) -> None:
    results = {}
    for entry in listed_in(paths):
        say(entry.path.name)
        try:
            results[entry.name] = TABLES[chosen](load(entry))
        except SlayerError as error:
            raise click.ClickException(f"{entry.path}: {error}") from error
    click.echo(table(results))


if __name__ == "__main__":
    main()
