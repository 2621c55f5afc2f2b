import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from slayer_edge.sklearn import TrackerClassifier
from tests import streams


@pytest.mark.parametrize("method", ["stream", "paper"])
def test_it_passes_every_check_of_scikit_learn(method):
    results = check_estimator(TrackerClassifier(method=method), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_it_works_in_a_pipeline_and_a_search():
    stream = streams.make(0)
    pipeline = make_pipeline(StandardScaler(), TrackerClassifier())
    assert cross_val_score(pipeline, stream.x_cal, stream.y_cal).min() > 0.95
    search = GridSearchCV(TrackerClassifier(), {"method": ["stream", "paper"]}, cv=2)
    search.set_params(scoring="neg_log_loss", error_score="raise").fit(stream.x_cal, stream.y_cal)
    assert search.cv_results_["mean_test_score"].min() > -0.1


@pytest.mark.parametrize("names", [["z", "a", "m"], [7, -1, 0], [2.0, 1.0, 0.0]])
def test_columns_follow_the_sorted_classes(names):
    stream = streams.make(0)
    model = TrackerClassifier().fit(stream.x_cal, np.repeat(names, 200))
    assert model.classes_.tolist() == sorted(names)
    assert model.predict(stream.centres).tolist() == names
    assert model.track(stream.centres.repeat(5, axis=0))[4::5].tolist() == names


def test_it_follows_drift_without_labels_unless_it_is_frozen():
    stream = streams.make(drift=8, run=1)
    errors = []
    for freeze in False, True:
        model = TrackerClassifier(freeze=freeze).fit(stream.x_cal, stream.y_cal)
        model.partial_fit(stream.x[:-500])
        errors.append(1 - model.score(stream.x[-500:], stream.y[-500:]))
    assert errors[0] < 0.03 and errors[1] > 0.2


def test_small_batches_calibrate_it_and_may_bring_a_class():
    stream, model = streams.make(0), TrackerClassifier()
    frame = pd.DataFrame(stream.x_cal, columns=["amps", "volts", "heat"])
    model.partial_fit(frame[:5], stream.y_cal[:5], classes=["idle", "never"])
    with pytest.raises(NotFittedError, match="20 rows"):
        model.predict(frame)
    for at in range(5, 600, 5):
        model.partial_fit(frame[at : at + 5], stream.y_cal[at : at + 5])
    assert model.classes_.tolist() == ["fault", "idle", "never", "running"]
    assert model.score(frame, stream.y_cal) > 0.95
    assert not model.predict_proba(frame)[:, 2].any()
    assert model.tracker_.channels == ("amps", "volts", "heat")


def test_a_stranger_never_becomes_a_class_of_its_own():
    stream = streams.make(0)
    model = TrackerClassifier().fit(stream.x_cal, stream.y_cal)
    stranger = streams.blob([40, 40, 40], 2000)
    assert set(model.track(stranger)) <= set(model.classes_)
    assert model.predict_proba(stranger).sum(axis=1) == pytest.approx(1)
