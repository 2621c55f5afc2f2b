"""Makes up raw rows that have a given window's features, to check a board with."""

import numpy as np

from slayer_edge.core.spectrum import FIRST_BAND
from slayer_edge.model.windows import Windows


def imitate(windows: Windows, features: np.ndarray) -> np.ndarray:
    """One window of rows: noise with that spectrum, or else a square wave with two peaks."""
    size, values = windows.size, windows.in_units(features).reshape(-1, len(windows.kinds))
    mean, rms = values[:, 0], values[:, 1]
    if bands := windows.bands():
        density = values[:, FIRST_BAND:] / np.sqrt(np.diff(bands.edges))
        band = np.searchsorted(bands.edges[1:-1], np.fft.rfftfreq(size))
        phases = np.exp(2j * np.pi * np.random.default_rng(0).random((len(band), len(values))))
        wave = np.fft.irfft(density.T[band] * phases, size, axis=0)
        return mean + rms * (wave - wave.mean(axis=0)) / wave.std(axis=0)
    span, i = values[:, 2], np.arange(size)[:, None]
    rest = np.sqrt(np.maximum(size * rms**2 - span**2 / 2, 0) / max(size - 2, 1))
    return mean + (-1.0) ** i * np.where(i < 2, span / 2, rest)
