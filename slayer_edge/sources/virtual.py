"""A virtual pump whose sensors drift, and a port that it prints to."""

import select
import threading
import time
from typing import Self

import numpy as np

from slayer_edge.sources.virtual_lines import open_line

CHANNELS = ("current_a", "pressure_kpa", "temp_c")
STATES = ("idle", "pumping", "blocked")

_LEVEL = np.array([1.8, 240.0, 38.0])
_NOISE = np.array([0.04, 1.5, 0.2])
# The rest is in deviations of the noise. The states are about 7 apart.
_CENTRES = np.array([[0.0, 0.0, 0.0], [6.0, 3.6, 0.0], [2.0, 5.0, 5.5]])
# The offset goes round a circle, so readings stay plausible however long it runs.
# It sets off from idle towards pumping, which is the worst case for a frozen model.
_SETS_OFF = np.array([0.857, 0.514, 0.0])
_TURNS_TO = np.array([0.22, -0.367, -0.904])
_RADIUS = 14.0
_CYCLE = 110_000  # samples


class VirtualSensor:
    """An endless, repeatable stream: each state in turn, labelled, then unlabelled runs.

    `drift` scales the speed of the drift; at 1 a frozen model fails within 10,000 samples.
    """

    channels: tuple[str, ...] = CHANNELS
    states: tuple[str, ...] = STATES
    header = ",".join([*CHANNELS, "label"]).encode() + b"\n"
    decimals = 3
    burst = 1  # rows that it sends together

    def __init__(
        self,
        seed: int = 0,
        *,
        drift: float = 1.0,
        labelled_per_state: int = 200,
        mean_run: int = 250,
        label_all: bool = False,
    ) -> None:
        self.labelled = labelled_per_state * len(self.states)
        self.samples = 0
        self._drift, self._mean_run, self._label_all = drift, mean_run, label_all
        self._per_state = max(labelled_per_state, 1)
        # A generator each, so that the stream is the same however it is cut into calls.
        self._noise, self._switches = (np.random.default_rng([seed, i]) for i in range(2))
        self._state = len(self.states) - 1

    def take(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the next `count` readings and their true states."""
        n = self.samples + np.arange(count)
        self.samples += count
        calibrating = n < self.labelled
        chance, choice = self._switches.random((count, 2)).T
        switches = (chance < 1 / self._mean_run) & ~calibrating
        steps = switches * (1 + (choice * (len(self.states) - 1)).astype(int))
        running = (self._state + np.cumsum(steps)) % len(self.states)
        self._state += int(steps.sum())
        state = np.where(calibrating, n // self._per_state, running)
        readings = self._readings(n, self._drift * np.maximum(n - self.labelled, 0), state)
        return np.round(readings, self.decimals), np.array(self.states)[state]

    def _readings(self, n: np.ndarray, age: np.ndarray, state: np.ndarray) -> np.ndarray:
        angle = 2 * np.pi * age[:, None] / _CYCLE
        offset = _RADIUS * (np.sin(angle) * _SETS_OFF + (1 - np.cos(angle)) * _TURNS_TO)
        deviations = _CENTRES[state] + offset + self._noise.normal(size=(len(n), len(CHANNELS)))
        return _LEVEL + _NOISE * deviations

    def lines(self, count: int) -> bytes:
        """Return the next `count` readings as CSV rows."""
        labelled = count if self._label_all else self.labelled - self.samples
        values, truth = self.take(count)
        line = f"%.{self.decimals}f," * len(self.channels) + "%s\n"
        return "".join(
            line % (*row, state if i < labelled else "")
            for i, (row, state) in enumerate(zip(values.tolist(), truth.tolist(), strict=True))
        ).encode()


class VirtualPort:
    """Prints a sensor to the port `path`, from a thread, while a program has it open.

    `rate` is in samples a second; 0 is as fast as they are read. Each program that opens the
    port gets the header, then the stream from where it had got to. After `samples` readings
    `sent` is set and the port stays open, as closing it would lose what is still unread.
    """

    _TICK = 0.02
    _SETTLE = 0.3  # pyserial empties a port just after it opens it
    _BLOCK = 512

    def __init__(
        self, sensor: VirtualSensor, rate: float = 100, samples: int | None = None
    ) -> None:
        self._sensor, self._rate, self._samples = sensor, rate, samples
        self._line = open_line()
        self.path = self._line.path
        self.sent = threading.Event()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self._thread.join()
        self._line.close()

    @property
    def in_use(self) -> bool:
        """Whether a program has the port open."""
        return self._line.in_use()

    def _serve(self) -> None:
        while not self.sent.is_set() and not self._stop.wait(self._TICK):
            if self.in_use and not self._stop.wait(self._SETTLE):
                self._stream()

    def _stream(self) -> None:
        sensor, data = self._sensor, b"\n" + self._sensor.header
        started, first = time.monotonic(), sensor.samples
        while self._write(data):
            if sensor.samples == self._samples:
                self.sent.set()
                return
            count = self._BLOCK
            if self._rate:
                due = first + 1 + int((time.monotonic() - started) * self._rate)
                count = min(count, due - sensor.samples) // sensor.burst * sensor.burst
            if self._samples is not None:
                count = min(count, self._samples - sensor.samples)
            data = sensor.lines(count)
            if not count:
                self._stop.wait(min(self._TICK, max(sensor.burst / self._rate, 0.002)))

    def _write(self, data: bytes) -> bool:
        """Write all of `data`; False if the reader left or the port is closing."""
        while self.in_use and not self._stop.is_set():
            try:
                data = data[self._line.send(data) :]
                if not data:
                    return True
            except BlockingIOError:
                select.select([], [self._line], [], self._TICK)
            except OSError:
                break
        return False
