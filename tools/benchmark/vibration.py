"""Raw rows of three axes, in windows: in a program, and through `listen`."""

from collections.abc import Callable, Iterator

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from slayer_edge.sources.virtual_fan import VirtualFan
from tools.benchmark import command, library
from tools.benchmark.streams import Stream, Table, per_second

WINDOW = 256
BANDS = 16
SENSOR_RATE = 3200  # rows a second, the most that an ADXL345 gives


def _plainly(x: np.ndarray) -> np.ndarray:
    """Log power in bands, and log RMS, as one would first write it."""
    windows = x.reshape(-1, WINDOW, x.shape[1])
    windows = windows - windows.mean(axis=1, keepdims=True)
    power = np.abs(np.fft.rfft(windows * np.hanning(WINDOW)[:, None], axis=1)[:, 1:]) ** 2
    bands = power.reshape(len(windows), BANDS, -1, x.shape[1]).sum(axis=2)
    return np.log(np.c_[bands.reshape(len(windows), -1), windows.std(axis=1)])


def _tuned(x: np.ndarray) -> np.ndarray:
    """The bands alone, from contiguous blocks that fit the processor's cache."""
    bands = []
    for block in np.split(x, len(x) // (40 * WINDOW)):
        windows = np.ascontiguousarray(block.reshape(-1, WINDOW, x.shape[1]).transpose(0, 2, 1))
        windows -= windows.mean(axis=2, keepdims=True)
        bins = np.fft.rfft(windows * np.hanning(WINDOW))[..., 1:]
        power = bins.real**2 + bins.imag**2
        bands.append(power.reshape(len(windows), x.shape[1] * BANDS, -1).sum(axis=2))
    return np.log(np.vstack(bands))


def _pipeline(features: Callable[[np.ndarray], np.ndarray]) -> library.Contender:
    def prepare(stream: Stream) -> library.Run:
        model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.05)
        model.fit(features(stream.x_cal), stream.y_cal[::WINDOW])
        return lambda: model.predict(features(stream.x)), len(stream.x)

    return prepare


def rates() -> Iterator[Table]:
    fan = VirtualFan()
    x_cal, y_cal = fan.take(fan.labelled)
    stream = Stream("fan", x_cal, y_cal, fan.take(2000 * WINDOW)[0], WINDOW)
    contenders = library.track, _pipeline(_plainly), _pipeline(_tuned)
    ours, plain, tuned = library.best_rates(*((each, stream) for each in contenders), rounds=7)
    rows = [("`track`", ours, "plain numpy", plain), ("`track`", ours, "tuned numpy", tuned)]
    lines = stream.lines()
    for profile in "laptop", "pi-zero-w":
        with command.listening(stream, profile) as listener:
            rate = command.listen_rate(listener, lines)
        rows.append((f"`listen`, `{profile}`", rate, "the sensor", SENSOR_RATE))
    yield [
        ["Work", "Rows", "Beside", "Its rows", "Ratio"],
        *([work, per_second(a), peer, per_second(b), f"{a / b:.3g}"] for work, a, peer, b in rows),
    ]
