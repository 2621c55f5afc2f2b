"""Which of a recording's labels a model is shown, and when."""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import numpy as np

WINDOWS = 100  # also the number of batches in the paper's protocol


@dataclass(frozen=True)
class Schedule:
    initial: float = 0.05  # the first rows, which calibrate: a share if under 1, else a count
    keep: float = 0.0  # the chance that a later label is shown
    delay: int = 0  # samples that pass between a later sample and its label
    answer: int = 0  # labels given for each of the tracker's requests

    @property
    def is_random(self) -> bool:
        return 0 < self.keep < 1

    def initial_rows(self, rows: int) -> int:
        share = Fraction(str(self.initial))  # exact: as floats, 0.29 * 100 is under 29
        return min(rows, int(share * rows if share < 1 else share))

    def windows(self, rows: int) -> list[range]:
        """The rows after the initial ones, in equal windows; the last may be shorter."""
        first = self.initial_rows(rows)
        size = max(1, math.ceil((rows - first) / WINDOWS))
        return [range(a, b) for a, b in pairwise([*range(first, rows, size), rows])]

    def shown(self, truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The class numbers of later rows, with -1 for each label that is withheld."""
        return np.where(rng.random(len(truth)) < self.keep, truth, -1)
