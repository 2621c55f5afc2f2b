"""What a Tracker hands to a program: probabilities, data frames and its repr."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from slayer_edge import SlayerError, Tracker
from tests import streams


@pytest.mark.parametrize(
    "options", [("laptop", "stream"), ("pi-zero-w", "stream"), ("laptop", "paper")]
)
def test_probabilities_are_near_the_true_ones_and_change_nothing(options):
    stream = streams.make(1000, gap=4, run=1)
    tracker = stream.fit(*options)
    before, found = tracker.to_bytes(), tracker.predict_proba(stream.x)
    truth = softmax(-((stream.x[:, None] - stream.centres) ** 2).sum(axis=2) / 2, axis=1)
    assert np.abs(found - truth).mean() < 0.05
    assert found.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(np.array(tracker.classes)[found.argmax(1)], tracker.predict(stream.x))
    assert np.array_equal(tracker.predict_proba(stream.x[::-1]), found[::-1])
    assert tracker.predict_proba(stream.x[:0]).shape == (0, 3)
    assert tracker.to_bytes() == before


def test_in_order_the_state_before_settles_a_doubtful_sample():
    stream = streams.make(0)
    tracker, between = stream.fit(), [stream.centres[:2].mean(axis=0)]
    tracker.track(streams.blob(stream.centres[1], 300))
    assert 0.2 < tracker.predict_proba(between)[0, 1] < 0.8
    assert tracker.predict_proba(between, in_order=True)[0, 1] > 0.9
    with pytest.raises(SlayerError, match="no model"):
        Tracker().predict_proba(between)


def test_answers_go_straight_into_a_data_frame():
    stream = streams.make(50)
    tracker = stream.fit()
    tracker.track(stream.x[:10])
    answers = tracker.classify(stream.x[10:])
    frame = pd.DataFrame(answers)
    assert list(frame) == ["n", "label", "confidence", "unknown", "distance"]
    assert frame.n.tolist() == list(range(10, 50))
    assert frame.label.tolist() == answers.labels.tolist()
    assert frame.distance.tolist() == answers.distance.tolist() and frame.unknown.dtype == bool
    pd.testing.assert_frame_equal(frame, pd.DataFrame(answers.to_dict()), check_dtype=False)
    assert "40 samples" in repr(answers)


def test_repr_says_what_it_knows():
    assert repr(Tracker()) == "<Tracker('laptop', 'stream'): not calibrated, 0 samples>"
    stream = streams.make(0)
    tracker = stream.fit(freeze=True, channels=["a", "b", "c"])
    tracker.track(streams.blob(stream.centres[1], 1200))
    assert repr(tracker) == (
        "<Tracker('laptop', 'stream', freeze=True): channels=['a', 'b', 'c'], "
        "classes=['idle', 'running', 'fault'], state='running', follows no drift, 1,200 samples>"
    )


def test_neither_library_is_needed():
    script = """import sys; sys.modules.update(sklearn=None, river=None, pandas=None)
from slayer_edge import Tracker
tracker = Tracker("pi-zero-w").fit([i % 7 + 50 * (i > 19) for i in range(40)], [0] * 20 + [1] * 20)
print(tracker.predict_proba([52]).round().tolist(), [a.label for a in tracker.classify([52])])"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "[[0.0, 1.0]] [1]\n", done.stderr
