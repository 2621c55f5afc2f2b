"""The Tracker as a scikit-learn classifier. Needs scikit-learn 1.6 or later."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from slayer_edge.tracker import ProfileLike, Tracker


class TrackerClassifier(ClassifierMixin, BaseEstimator):
    """The parameters are those of `Tracker`. Once it is fitted, that is `tracker_`.

    `predict` takes each row on its own and learns nothing, as scikit-learn expects. To follow
    drift, give the stream's rows in order to `track`, or to `partial_fit` with no `y`.
    """

    def __init__(
        self,
        profile: ProfileLike = "laptop",
        method: str = "stream",
        *,
        batch_size: int | None = None,
        freeze: bool = False,
    ) -> None:
        self.profile = profile
        self.method = method
        self.batch_size = batch_size
        self.freeze = freeze

    def fit(self, X: Any, y: Any) -> Self:
        """Calibrate from scratch."""
        X, y = validate_data(self, X, y, ensure_min_samples=2)
        check_classification_targets(y)
        self.tracker_ = self._new_tracker().fit(X, y)
        self.classes_ = np.unique(y)
        return self

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None) -> Self:
        """Learn from the stream's next rows. Labels are needed only until it is fitted."""
        if y is None:
            self.track(X)
            return self
        is_first = not hasattr(self, "tracker_")
        X, y = validate_data(self, X, y, reset=is_first)
        check_classification_targets(y)
        known = [] if is_first else [self.classes_]
        self.classes_ = unique_labels(y, *known, *([] if classes is None else [classes]))
        if is_first:
            self.tracker_ = self._new_tracker()
        self.tracker_.partial_fit(X, y)
        return self

    def track(self, X: Any) -> np.ndarray:
        """The class of each of the stream's next rows, which it then learns from."""
        X = self._checked(X)
        return self.tracker_.track(X).astype(self.classes_.dtype)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`."""
        X = self._checked(X)
        tracker = self.tracker_
        if tracker.calibrating:  # so its model may not yet rest on the latest labelled rows
            tracker = copy.deepcopy(tracker)
            tracker.finish_calibration()
        probabilities = np.zeros((len(X), len(self.classes_)))
        probabilities[:, np.searchsorted(self.classes_, tracker.classes)] = tracker.predict_proba(X)
        return probabilities

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tracker_") and self.tracker_.calibrated

    def _new_tracker(self) -> Tracker:
        return Tracker(**self.get_params(), channels=getattr(self, "feature_names_in_", None))

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self, msg="%(name)s is not fitted yet. Give it about 20 rows a class.")
        return validate_data(self, X, reset=False)
