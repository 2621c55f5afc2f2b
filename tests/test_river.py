import pytest
from river import checks, evaluate, metrics
from river.stream import iter_array

from slayer_edge import SlayerError, Tracker
from slayer_edge.river import TrackerClassifier
from tests import streams


def test_it_passes_the_checks_of_river():
    model = TrackerClassifier()
    slow = {"check_bounded_memory_growth"}
    for check in checks.yield_checks(model):
        if check.__name__ not in model._unit_test_skips() | slow:
            check(model.clone())


@pytest.mark.parametrize("delay", [None, 50])
def test_it_runs_in_progressive_validation(delay):
    stream, scores = streams.make(1500, drift=1, run=1), metrics.Accuracy() + metrics.CrossEntropy()
    samples = iter_array(stream.x, stream.y)
    evaluate.progressive_val_score(samples, TrackerClassifier(), scores, delay=delay)
    assert scores[0].get() > 0.93 and scores[1].get() < 0.5


def test_it_predicts_what_step_would_and_follows_drift_without_labels():
    stream, model, tracker = streams.make(4000, drift=4), TrackerClassifier(), Tracker()
    assert model.predict_one({0: 1.0}) is None and model.predict_proba_one({0: 1.0}) == {}
    found, wanted = [], []
    for row, label in zip(*stream.whole(), strict=True):
        sample = dict(reversed([*enumerate(row)]))
        found.append(model.predict_one(sample))
        model.learn_one(sample, label)
        wanted.append(tracker.step(row, label))
    assert found[-3990:] == wanted[-3990:]
    assert stream.error(found[-4000:]) < 0.02
    with pytest.raises(SlayerError, match="channels are"):
        model.learn_one({0: 1.0})
