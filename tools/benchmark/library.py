"""The Tracker in process: against its peers, and against length, channels and clusters."""

import time
import tracemalloc
from collections.abc import Callable, Iterator

import numba
import numpy as np
from river.cluster import KMeans
from sklearn.cluster import MiniBatchKMeans

from tools.benchmark.streams import Stream, Table, per_second, rotating

ROUNDS = 7
BLOCK = 1024
# Each prepares a run, untimed, and returns it with the number of samples that it takes.
Run = tuple[Callable[[], object], int]
Contender = Callable[[Stream], Run]


def track(stream: Stream) -> Run:
    tracker = stream.fit()
    return lambda: tracker.track(stream.x), len(stream.x)


def step(stream: Stream) -> Run:
    tracker, rows = stream.fit(), stream.x[:30_000].tolist()
    return lambda: [tracker.step(row) for row in rows], len(rows)


def river(stream: Stream) -> Run:
    model = KMeans(n_clusters=len(set(stream.y_cal)), seed=0)
    rows = [dict(enumerate(row)) for row in stream.x[:10_000].tolist()]
    return lambda: [(model.predict_one(row), model.learn_one(row)) for row in rows], len(rows)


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


def best_rates(stream: Stream, *contenders: Contender, rounds: int = ROUNDS) -> list[float]:
    """They take turns, so that a busy moment does not fall on one of them alone."""
    best = [0.0] * len(contenders)
    for _ in range(rounds):
        for i, contender in enumerate(contenders):
            run, samples = contender(stream)
            started = time.perf_counter()
            run()
            best[i] = max(best[i], samples / (time.perf_counter() - started))
    return best


def rates(streams: list[Stream]) -> Iterator[Table]:
    table = [["Stream", "Work", "Rate", "Beside", "Its rate", "Ratio"]]
    for stream in streams:
        by_block, by_sample, *peers = best_rates(stream, track, step, river, scikit_learn, frozen)
        for work, ours, peer, theirs in [
            ("`track`", by_block, "River", peers[0]),
            ("`track`", by_block, "scikit-learn", peers[1]),
            ("`track`", by_block, "frozen centroids", peers[2]),
            ("`step`", by_sample, "River", peers[0]),
        ]:
            ratio = f"{ours / theirs:.3g}"
            table.append([stream.name, work, per_second(ours), peer, per_second(theirs), ratio])
    yield table


def scaling() -> Iterator[Table]:
    table = [["Samples", "Time", "Peak allocation", "State"]]
    for n in 500_000, 5_000_000:
        stream = rotating(2, 4, n)
        tracker = stream.fit()
        tracemalloc.start()
        started = time.perf_counter()
        for i in range(0, n, 10_000):
            tracker.track(stream.x[i : i + 10_000])
        seconds, peak = time.perf_counter() - started, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        table.append([f"{n:,}", f"{seconds:.3f} s", f"{peak:,} B", f"{tracker.state_bytes:,} B"])
    yield table
    yield [
        ["Channels", "Independent", "State", "Correlated", "State"],
        *(
            [str(width), *_cost(width, 4), *_cost(width, 4, correlated=True)]
            for width in (2, 4, 8, 16, 32, 64, 128)
        ),
    ]
    yield [["Clusters", "Time", "State"], *([str(k), *_cost(2, k)] for k in (2, 4, 8, 16, 32))]


def _cost(width: int, classes: int, correlated: bool = False) -> list[str]:
    stream = rotating(width, classes, 20_000, correlated)
    (rate,) = best_rates(stream, track, rounds=3)
    return [f"{1e6 / rate:.2f} µs", f"{stream.fit().state_bytes:,} B"]
