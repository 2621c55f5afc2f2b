"""A tracker for a recording, whose windows have been cut already."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from slayer_edge.model import inputs
from slayer_edge.model.method import Labels
from slayer_edge.tracker import Tracker


class FeatureTracker(Tracker):
    """It takes a row of features for each window, and is otherwise the tracker of `listen`."""

    def _features_of(self, block: Any) -> np.ndarray:
        return inputs.as_block(block, self.features)

    def _accept(self, block: Any, labels: Any) -> tuple[np.ndarray, Labels | None, Sequence[int]]:
        x = self._features_of(block)
        return x, inputs.as_labels(labels, len(x)), range(len(x))
