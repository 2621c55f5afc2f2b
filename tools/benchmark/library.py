"""The Tracker in process: against its peers, and against length, channels and clusters."""

import time
import tracemalloc
from collections.abc import Callable, Iterator

import numba
import numpy as np
from river.cluster import KMeans
from sklearn.cluster import MiniBatchKMeans
from threadpoolctl import threadpool_limits

from tools.benchmark.streams import Stream, Table, per_second, rotating

ROUNDS = 15
BLOCK = 1024
# Each prepares a run, untimed, and returns it with the number of samples that it takes.
Run = tuple[Callable[[], object], int]
Contender = Callable[[Stream], Run]


def track(stream: Stream) -> Run:
    tracker = stream.fit()
    return lambda: tracker.track(stream.x), len(stream.x)


def step(stream: Stream) -> Run:
    tracker, rows = stream.fit(), stream.x[:15_000].tolist()
    return lambda: [tracker.step(row) for row in rows], len(rows)


def river(stream: Stream) -> Run:
    model = KMeans(n_clusters=len(set(stream.y_cal)), seed=0)
    rows = [dict(enumerate(row)) for row in stream.x[:5000].tolist()]
    predict, learn = model.predict_one, model.learn_one
    return lambda: [(predict(row), learn(row)) for row in rows], len(rows)


def scikit_learn(stream: Stream) -> Run:
    model = MiniBatchKMeans(len(set(stream.y_cal)), random_state=0).partial_fit(stream.x_cal)
    blocks = [stream.x[i : i + BLOCK] for i in range(0, len(stream.x), BLOCK)]
    return lambda: [(model.predict(b), model.partial_fit(b)) for b in blocks], len(stream.x)


def frozen(stream: Stream) -> Run:
    centres = np.array([stream.x_cal[stream.y_cal == c].mean(axis=0) for c in set(stream.y_cal)])
    return lambda: _nearest_centroid(stream.x, centres), len(stream.x)


@numba.njit
def _nearest_centroid(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    labels = np.zeros(len(x), np.int16)
    for i in range(len(x)):
        least = np.inf
        for k in range(len(centres)):
            squared = 0.0
            for j in range(x.shape[1]):
                squared += (x[i, j] - centres[k, j]) ** 2
            if squared < least:
                least, labels[i] = squared, k
    return labels


def best_rates(*entries: tuple[Contender, Stream], rounds: int = ROUNDS) -> list[float]:
    """In processor time on one thread. They take turns, so that a busy moment falls on all."""
    best = [0.0] * len(entries)
    with threadpool_limits(1):
        for _ in range(rounds):
            for i, (contender, stream) in enumerate(entries):
                run, samples = contender(stream)
                started = time.thread_time()
                run()
                best[i] = max(best[i], samples / (time.thread_time() - started))
    return best


def rates(streams: list[Stream]) -> Iterator[Table]:
    table = [["Stream", "`track`", "`step`", "River", "scikit-learn", "Frozen centroids"]]
    for stream in streams:
        entries = ((contender, stream) for contender in (track, step, river, scikit_learn, frozen))
        table.append([stream.name, *map(per_second, best_rates(*entries))])
    yield table


def scaling() -> Iterator[Table]:
    table = [["Samples", "Time", "Peak allocation", "State"]]
    for n in 500_000, 5_000_000:
        stream = rotating(2, 4, n)
        tracker = stream.fit()
        tracker.track(stream.x[:1])  # which loads the kernel
        tracemalloc.start()
        started = time.thread_time()
        for i in range(0, n, 10_000):
            tracker.track(stream.x[i : i + 10_000])
        seconds, peak = time.thread_time() - started, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        table.append([f"{n:,}", f"{seconds:.3f} s", f"{peak:,} B", f"{tracker.state_bytes:,} B"])
    yield table
    sizes = [(2, 4), (8, 4), (32, 4), (128, 4), (2, 16), (2, 32)]
    yield [["Channels", "Classes", "Time a sample", "State"], *(_cost(*size) for size in sizes)]


def _cost(width: int, classes: int) -> list[str]:
    stream = rotating(width, classes, 20_000, correlated=True)
    (rate,) = best_rates((track, stream), rounds=5)
    return [str(width), str(classes), f"{1e6 / rate:.2f} µs", f"{stream.fit().state_bytes:,} B"]
