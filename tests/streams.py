"""Seeded streams with a known truth. Lengths are in deviations of the noise."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from slayer_edge import Tracker

NAMES = np.array(["idle", "running", "fault", "stall", "purge", "rinse"])


@dataclass
class Stream:
    x_cal: np.ndarray
    y_cal: np.ndarray
    x: np.ndarray
    y: np.ndarray
    centres: np.ndarray  # at calibration

    def fit(self, *arguments, **options):
        return Tracker(*arguments, **options).fit(self.x_cal, self.y_cal)

    def interleaved(self):
        """With its calibration rows shuffled."""
        order = np.random.default_rng(0).permutation(len(self.x_cal))
        return replace(self, x_cal=self.x_cal[order], y_cal=self.y_cal[order])

    def error(self, labels, part=slice(None)):
        return np.mean(labels[part] != self.y[part])

    def whole(self):
        """As `listen` meets it: the labelled rows, then the rest."""
        return np.vstack([self.x_cal, self.x]), [*self.y_cal.tolist(), *[None] * len(self.x)]


def make(n=20_000, *, width=3, classes=3, gap=6.0, drift=0.0, run=200, labelled=200, memory=0.0,
         shares=None, seed=0):  # fmt: skip
    """States last `run` samples on average, and all slide `drift` from the first to the second."""
    rng = np.random.default_rng(seed)
    if classes <= width:
        centres = np.linalg.qr(rng.normal(size=(width, width)))[0][:classes] * gap / 2**0.5
    else:
        centres = np.outer(np.arange(classes), np.ones(width)) * gap / width**0.5
    states = rng.choice(classes, n + 1, p=shares)[np.cumsum(rng.random(n) < 1 / run)]
    states = np.r_[np.repeat(np.arange(classes), labelled), states]
    white = rng.normal(size=(len(states), width))
    x = centres[states] + lfilter([(1 - memory**2) ** 0.5], [1, -memory], white, axis=0)
    cut = classes * labelled
    x[cut:] += np.outer(np.linspace(0, drift / gap, n), centres[1] - centres[0])
    return Stream(x[:cut], NAMES[states[:cut]], x[cut:], NAMES[states[cut:]], centres)


def blob(centre, n, seed=1):
    return np.asarray(centre) + np.random.default_rng(seed).normal(size=(n, len(centre)))


def kinds(events):
    events = [event for event in events if event["event"] != "state_changed"]
    return [event.get("reason", event["event"]) for event in events]
