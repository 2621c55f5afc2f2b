"""One source, several ways to run it."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest

from slayer_edge.core import layout, step
from slayer_edge.core.kmeans import distance
from slayer_edge.model.stream import arrays
from slayer_edge.profiles import load_profile
from tests import streams

PLAIN = dataclasses.replace(load_profile("laptop"), numba=False)


@pytest.mark.parametrize("options", [{}, {"width": 12, "run": 1}, {"memory": 0.8, "width": 1}])
def test_compiled_and_plain_runs_agree(options):
    stream = streams.make(5000, drift=8, **options)
    compiled, plain = stream.fit().classify(stream.x), stream.fit(PLAIN).classify(stream.x)
    assert np.mean(compiled.labels == plain.labels) >= 0.999
    assert np.median(np.abs(compiled.confidence - plain.confidence)) < 1e-4
    assert stream.error(plain.labels) < 0.02


def test_single_precision_throughout_survives_a_large_offset():
    """Over numpy arrays, the plain core rounds every operation to float32, as a board does."""
    stream = streams.make(3000, drift=6)
    x_cal, x = (101_325 + 8 * part for part in (stream.x_cal, stream.x))
    model = dataclasses.replace(stream, x_cal=x_cal).fit().model
    labels = []
    for reading in x.astype(np.float32):
        step.step(model.ints.data, model.floats, reading, 0, 0)
        labels.append(model.latest[0])
    assert stream.error(np.array(labels)) < 0.005


def test_the_packed_factor_gives_the_mahalanobis_distance():
    stream = streams.make(0, width=4, labelled=2000)
    stream.x_cal = stream.x_cal @ (np.eye(4) + 0.7)
    model = stream.fit().model
    ints, floats = model.ints, model.floats
    row = arrays.table(ints, floats)[1]
    covariance = np.zeros((4, 4))
    covariance[np.tril_indices(4)] = arrays.scatters(ints, row) / row[layout.MASS]
    covariance += np.tril(covariance, -1).T + np.diag(arrays.vector(ints, floats, layout.FLOOR))
    gap = np.array([1.0, -2.0, 0.5, 3.0])
    arrays.vector(ints, floats, layout.SAMPLE)[:] = arrays.centres(ints, row) + gap
    found = distance(ints, floats, layout.row(ints, 1), ints[layout.SAMPLE], False)
    assert found == pytest.approx(gap @ np.linalg.solve(covariance, gap), rel=0.1)


@pytest.mark.parametrize(
    ("hide", "profile"), [("", "pi-zero-w"), ("sys.modules['numba'] = None", "laptop")]
)
def test_it_runs_without_importing_numba(hide, profile):
    script = f"""import sys; {hide}
from slayer_edge import Tracker
tracker = Tracker({profile!r}).fit([i % 7 + 50 * (i > 19) for i in range(40)], [0] * 20 + [1] * 20)
print(tracker.step([52]), sys.modules.get("numba"))"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "1 None\n", done.stderr
