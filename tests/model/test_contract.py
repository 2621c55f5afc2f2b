"""What every method promises, through the `Model` protocol and the Tracker around it."""

import copy

import numpy as np
import pytest

from slayer_edge import SlayerError, Tracker
from slayer_edge.model.fitting import METHODS
from slayer_edge.model.method import Model
from tests import streams

STREAM = streams.make(4000, gap=10, drift=5, run=20).interleaved()


@pytest.fixture(params=METHODS)
def tracker(request):
    return STREAM.fit(method=request.param)


def columns(*parts):
    names = "labels", "confidence", "unknown", "distance"
    answers = [np.concatenate([getattr(part, name) for part in parts]).tolist() for name in names]
    return answers, [event for part in parts for event in part.events]


def test_it_has_all_of_the_protocol(tracker):
    wanted = [name for name in [*vars(Model), *Model.__annotations__] if not name.startswith("_")]
    assert "run" in wanted and [name for name in wanted if not hasattr(tracker.model, name)] == []


def test_it_follows_drift_in_fixed_memory(tracker):
    size = tracker.state_bytes
    assert STREAM.error(tracker.track(STREAM.x)) < 0.01
    assert tracker.state_bytes == size
    drifted = STREAM.centres + (STREAM.centres[1] - STREAM.centres[0]) / 2
    for summary in tracker.summary():
        c = list(streams.NAMES).index(summary.label)
        assert np.linalg.norm(summary.centres.mean(axis=0) - drifted[c]) < 1.5
        assert np.linalg.norm(summary.homes.mean(axis=0) - STREAM.centres[c]) < 1


def test_a_frozen_model_stays_where_it_was(tracker):
    tracker.freeze = True
    before = [summary.centres.tolist() for summary in tracker.summary()]
    tracker = copy.deepcopy(tracker).partial_fit(STREAM.x)
    assert [summary.centres.tolist() for summary in tracker.summary()] == before
    assert not tracker.follows_drift and "frozen" in tracker.why_still


def test_cutting_and_saving_change_no_answer_and_no_event(tracker):
    whole, parts = copy.deepcopy(tracker).classify(STREAM.x), []
    for block in np.split(STREAM.x, [1, 7, 333, 334, 2999]):
        parts.append(tracker.classify(block))
        tracker = Tracker.from_bytes(tracker.to_bytes())
    assert columns(*parts) == columns(whole)


def test_step_gives_what_classify_gives(tracker):
    whole = copy.deepcopy(tracker).classify(STREAM.x[:400])
    steps, events = [], []
    for row in STREAM.x[:400]:
        steps.append((tracker.step(row), tracker.confidence, tracker.unknown, tracker.distance))
        events += tracker.events
    assert ([list(column) for column in zip(*steps, strict=True)], events) == columns(whole)


def test_predicting_and_bad_input_change_nothing(tracker):
    before = tracker.to_bytes()
    assert tracker.predict(STREAM.centres).tolist() == ["idle", "running", "fault"]
    with pytest.raises(SlayerError):
        tracker.track([[0, 0, 0], [0, np.nan, 0]])
    assert tracker.to_bytes() == before


def test_a_stranger_is_unknown_and_far(tracker):
    answers = tracker.classify([STREAM.centres[0], [500, 500, 500]])
    assert answers.unknown.tolist() == [False, True]
    assert answers.distance[0] < 1 < 50 < answers.distance[1]


def test_the_settled_state_changes_once_for_a_change(tracker):
    rows = np.vstack([streams.blob(centre, 100) for centre in STREAM.centres[:2]])
    changes = [e for e in tracker.classify(rows).events if e["event"] == "state_changed"]
    assert [(e["from"], e["to"]) for e in changes] == [(None, "idle"), ("idle", "running")]
    assert tracker.state == "running" and abs(changes[1]["lasted"] - 100) <= 2


@pytest.mark.parametrize("method", METHODS)
def test_it_says_which_channels_it_does_not_rely_on(method):
    x = np.c_[STREAM.x_cal, np.full(len(STREAM.x_cal), 3.3)]
    uses = Tracker(method=method).fit(x, STREAM.y_cal).uses()
    assert [name for name, use in uses.items() if use.why_not] == ["x3"]
    assert sum(use.weight for use in uses.values()) == pytest.approx(1)
