"""Print each stream's error, and how well `confidence` foretold it.

    python tools/confidence.py FILE... [--labelled ROWS]

Each file is CSV with the label last. Only its first 5%, or ROWS, are shown with their labels.
"""

import argparse
from pathlib import Path

import numpy as np

from slayer_edge import Tracker

BINS = 10
SURE = 0.9


def score(path: Path, labelled: int | None) -> list[float]:
    table = np.loadtxt(path, delimiter=",", dtype=str)
    table = table[1:] if table[0, 0][0].isalpha() else table  # a header
    x, y, cut = table[:, :-1].astype(float), table[:, -1], labelled or len(table) // 20
    tracker = Tracker().fit(x[:cut], y[:cut])
    frozen = tracker.predict(x[cut:]) != y[cut:]
    answers = tracker.classify(x[cut:])
    wrong, confidence = answers.labels != y[cut:], answers.confidence.astype(float)
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    calibration_error = np.abs(np.bincount(bins, ~wrong - confidence)).sum() / len(wrong)
    sure_and_wrong = wrong & (confidence >= SURE)
    means = [float(np.mean(flags)) for flags in (frozen, wrong, answers.unknown, sure_and_wrong)]
    return [*means, calibration_error]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--labelled", type=int)
    options = parser.parse_args()
    print("| Stream | Frozen error | Error | Unknown | Sure and wrong | Calibration error |")
    print("| --- | --: | --: | --: | --: | --: |")
    for path in options.files:
        figures = (f"{100 * share:.2f}" for share in score(path, options.labelled))
        print("|", " | ".join([path.name.split(".")[0], *figures]), "|")


if __name__ == "__main__":
    main()
