"""The Tracker as a River classifier. Needs River."""

from typing import Any

from river import base

from slayer_edge.tracker import ProfileLike, Tracker


class TrackerClassifier(base.Classifier):
    """Calibrates on the first labelled samples, then follows drift with or without labels.

    Until it has had 20 labelled samples, it predicts None. The `Tracker` itself is `tracker`.

    Parameters
    ----------
    profile
        A profile's name, or the path of a TOML file.
    method
        "stream", or "paper" for the published algorithm.
    batch_size
        For the paper's method.
    freeze
        Follow no drift.

    """

    def __init__(
        self,
        profile: ProfileLike = "laptop",
        method: str = "stream",
        batch_size: int | None = None,
        freeze: bool = False,
    ) -> None:
        self.profile = profile
        self.method = method
        self.batch_size = batch_size
        self.freeze = freeze
        self.tracker = Tracker(profile, method, batch_size=batch_size, freeze=freeze)

    def learn_one(self, x: dict[Any, Any], y: Any = None) -> None:
        """Learn from the stream's next sample. `y` may be None."""
        self.tracker.step(_by_name(x), y)

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """As the stream's next sample, so the state before it counts too. Learns nothing."""
        if not self.tracker.calibrated:
            return {}
        (row,) = self.tracker.predict_proba([_by_name(x)], in_order=True).tolist()
        return dict(zip(self.tracker.classes, row, strict=True))

    @property
    def _multiclass(self) -> bool:
        return True

    def _unit_test_skips(self) -> set[str]:
        return {
            # A sensor's channels are fixed at calibration, so a sample with others is refused.
            "check_emerging_features",
            "check_disappearing_features",
            "check_radically_disappearing_features",
            # It wants probabilities from the first sample on, which could only be a guess.
            "check_predict_proba_one",
        }


def _by_name(x: dict[Any, Any]) -> dict[str, Any]:
    """River's keys may be numbers, and their order means nothing."""
    return {str(key): x[key] for key in sorted(x, key=str)}
