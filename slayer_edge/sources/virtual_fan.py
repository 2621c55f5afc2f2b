"""A virtual fan with an accelerometer on it."""

import numpy as np

from slayer_edge.sources.virtual import VirtualSensor

RATE = 1600  # rows a second
# Shaft speed in Hz, the strength of its second harmonic, and of a bearing's knocks.
_STATES = {
    "slow": (25.0, 0.2, 0.0),
    "fast": (40.0, 0.2, 0.0),
    "misaligned": (40.0, 1.1, 0.0),
    "bad bearing": (40.0, 0.2, 1.5),
}
_KNOCKS_A_TURN = 3.1
_RINGING = 560  # Hz, after a knock
_SHAKING = np.array([0.08, 0.05, 0.03])  # RMS in g
_NOISE = 0.008
_CYCLE = 600 * RATE  # rows in which the mount tilts and comes back
_WEAR = 300 * RATE  # rows in which a wearing fan grows by its healthy shaking


class VirtualFan(VirtualSensor):
    """All its states are equally loud, so only the spectrum tells them apart.

    With drift, the mount tilts by up to 10 degrees and the speed sags by up to 3%.
    """

    channels = ("x", "y", "z")
    states = tuple(_STATES)
    header = b"x,y,z,label\n"
    decimals = 4

    def __init__(self, seed: int = 0, *, drift: float = 1.0, label_all: bool = False) -> None:
        super().__init__(
            seed, drift=drift, labelled_per_state=10_240, mean_run=10 * RATE, label_all=label_all
        )

    def _readings(self, n: np.ndarray, age: np.ndarray, state: np.ndarray) -> np.ndarray:
        speed, harmonic, knocks = np.array(list(_STATES.values()))[state].T
        angle = 2 * np.pi * age / _CYCLE
        # The integral of the sag, so that the stream is the same however it is cut into calls.
        lost = 0.015 * (angle - np.sin(angle)) * _CYCLE / (2 * np.pi * (self._drift or 1))
        wave = _wave(speed * (n - lost) / RATE, speed, harmonic, knocks)
        tilt = np.radians(5) * (1 - np.cos(angle))
        return self._measure(wave / np.sqrt((1 + harmonic**2) / 2 + knocks**2 / 20), tilt)

    def _measure(self, wave: np.ndarray, tilt: np.ndarray) -> np.ndarray:
        gravity = np.c_[np.sin(tilt), np.zeros(len(tilt)), np.cos(tilt)]
        return gravity + np.outer(wave, _SHAKING) + self._noise.normal(0, _NOISE, (len(wave), 3))


class WearingFan(VirtualFan):
    """Labelled `normal`. After that its bearing knocks ever harder."""

    states = ("normal",)

    def _readings(self, n: np.ndarray, age: np.ndarray, state: np.ndarray) -> np.ndarray:
        return self.worn(n, age / _WEAR)

    def worn(self, n: np.ndarray, wear: np.ndarray) -> np.ndarray:
        """Rows `n`. At a `wear` of 1 it has grown by its healthy shaking."""
        speed, harmonic, _ = _STATES["fast"]
        wave = _wave(speed * n / RATE, speed, harmonic, 4 * wear**2)
        return self._measure(wave * np.sqrt(2), np.zeros(len(n)))


def _wave(
    turns: np.ndarray, speed: np.ndarray | float, harmonic: np.ndarray | float, knocks: np.ndarray
) -> np.ndarray:
    since_knock = turns * _KNOCKS_A_TURN % 1 / (speed * _KNOCKS_A_TURN)
    ringing = np.exp(-600 * since_knock) * np.sin(2 * np.pi * _RINGING * since_knock)
    return np.sin(2 * np.pi * turns) + harmonic * np.sin(4 * np.pi * turns) + knocks * ringing
