"""Made appliances behind a plug that looks every five seconds, and reports a change."""

from datetime import UTC, datetime

import numpy as np

START = datetime(2026, 3, 1, tzinfo=UTC).timestamp()
LOOK = 5


def wash(rng):
    tumbles = [phase for _ in range(30) for phase in ((rng.uniform(60, 220), 30), (3, 10))]
    soak = (3, rng.uniform(200, 300))
    return [(25, 90), (2050, rng.uniform(300, 900)), *tumbles, soak, *tumbles, (480, 300)]


def iron(rng):
    pulses = [((1800, 25), (0, rng.uniform(50, 90))) for _ in range(rng.integers(5, 20))]
    return [(1800, 90), (0, 60), *(phase for pulse in pulses for phase in pulse), (1800, 25)]


def hours(rng, least, most):
    return 3600 * rng.uniform(least, most)


# For each: a run, and the rest after it, as (watts, seconds).
KINDS = {
    "washer": (wash, lambda rng: [(3, 900), (0, hours(rng, 3, 30)), (40, 15), (0, 3600)]),
    "kettle": (lambda rng: [(2200, rng.uniform(50, 200))], lambda rng: [(0, hours(rng, 0.1, 12))]),
    "fridge": (
        lambda rng: [(900, 5), (92, 300), (80, rng.uniform(600, 1500))],
        lambda rng: [(0, 1200), (24, rng.uniform(10, 60)), (0, rng.uniform(600, 2000))],
    ),
    "iron": (iron, lambda rng: [(0, hours(rng, 2, 40))]),
    "television": (
        lambda rng: [(rng.uniform(90, 130), 200) for _ in range(rng.integers(5, 60))],
        lambda rng: [(16, hours(rng, 1, 20))],
    ),
    "dryer": (
        lambda rng: [(2400, 1500), *[(210, 120), (2400, 240)] * rng.integers(3, 9), (200, 600)],
        lambda rng: [(2, 1800), (0.4, hours(rng, 5, 50))],
    ),
}


def history(kind, runs, seed=0, heartbeat=None):
    """Times, watts, and the start and end of each run."""
    rng, (run, rest) = np.random.default_rng(seed), KINDS[kind]
    phases, spans = list(rest(rng)), []
    for _ in range(runs):
        before = len(phases)
        phases += run(rng)
        spans.append((before, len(phases)))
        phases += rest(rng)
    watts, seconds = np.array([*phases, (phases[-1][0], LOOK)]).T
    edges = START + np.r_[0, np.cumsum(np.round(seconds / LOOK) * LOOK)]
    times = edges[:-1]
    if heartbeat:
        times = np.union1d(times, np.arange(START, times[-1], heartbeat))
    readings = watts[np.searchsorted(edges, times, "right") - 1]
    return times, (readings * rng.normal(1, 0.01, len(times))).round(1), edges[np.array(spans)]


def labels(times, runs):
    return np.where(np.searchsorted(runs.ravel(), times, "right") % 2, "running", "off")


def stamp(time):
    return datetime.fromtimestamp(time, UTC).isoformat().replace("+00:00", "Z")


def moment(text):
    return datetime.fromisoformat(text).timestamp()


def csv(times, watts, names=None):
    columns = [map(stamp, times), map(str, watts), *([] if names is None else [names])]
    header = "time,power" + ",label" * (names is not None)
    return "\n".join([header, *map(",".join, zip(*columns, strict=True)), ""])
