"""The streams that are timed."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from slayer_edge import Tracker

Table = list[list[str]]  # the header, then the rows


@dataclass(frozen=True)
class Stream:
    name: str
    x_cal: np.ndarray
    y_cal: np.ndarray
    x: np.ndarray
    window: int = 1

    def fit(self, profile: str = "laptop") -> Tracker:
        return Tracker(profile, window=self.window).fit(self.x_cal, self.y_cal)

    def lines(self) -> list[bytes]:
        return [",".join(f"{v:.4f}" for v in row).encode() + b"\n" for row in self.x.tolist()]


def from_file(path: Path) -> Stream:
    table = np.loadtxt(path, delimiter=",")
    x, y, cut = table[:, :-1].copy(), table[:, -1].astype(int), len(table) // 20
    return Stream(path.name.split(".")[0], x[:cut], y[:cut], x[cut:])


def rotating(width: int, classes: int, n: int = 140_000, correlated: bool = False) -> Stream:
    """Interleaved classes, 10 deviations apart on a ring that turns slowly."""
    rng, cut = np.random.default_rng(0), 300 * classes
    y = rng.integers(classes, size=cut + n)
    angle = 2 * np.pi * (y + np.arange(len(y)) / 10_000) / classes
    x = rng.normal(size=(len(y), width))
    x[:, :2] += np.c_[np.cos(angle), np.sin(angle)] * 5 / np.sin(np.pi / classes)
    if correlated:
        x += rng.normal(size=(len(y), 1))
    return Stream(f"{width} channels", x[:cut], y[:cut], x[cut:])


def per_second(rate: float) -> str:
    return f"{rate / 1e6:.2f} M/s" if rate >= 1e6 else f"{rate / 1e3:.1f} k/s"
