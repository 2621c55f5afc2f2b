"""How well a calibration tells its classes apart, on stretches that it did not see."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from slayer_edge.model.stream.directions import FOLDS, folds
from slayer_edge.tracker import Tracker

WELL_SEPARATED = "The classes are well separated."
_CHECKED = 600  # the latest samples of each class; older ones may have drifted
_CONFUSED = 0.05  # of either class, taken for the other


class Recognition:
    """Each quarter of a class's samples is classified by a model made without that quarter."""

    def __init__(self, fresh: Callable[[], Tracker], x: np.ndarray, labels: Sequence[str]) -> None:
        window = fresh().window
        samples, y = x.reshape(-1, window, x.shape[1]), np.array(labels[::window], object)
        self._taken_for: dict[str, Counter[str]] = {name: Counter() for name in y}
        latest = np.sort(np.concatenate([np.flatnonzero(y == c)[-_CHECKED:] for c in set(y)]))
        samples, y = samples[latest], y[latest]
        fold = folds(y)
        for out in (fold == f for f in range(FOLDS) if np.any(fold == f)):
            tracker = fresh().fit(np.vstack(samples[~out]), np.repeat(y[~out], window))
            for name, answer in zip(y[out], tracker.predict(np.vstack(samples[out])), strict=True):
                self._taken_for[name][str(answer)] += 1

    def share(self, name: str, taken_for: str) -> float:
        return self._taken_for[name][taken_for] / max(self._taken_for[name].total(), 1)

    def figure(self, name: str) -> str:
        return f"{self.share(name, name):.0%}" if self._taken_for[name] else "-"

    def verdict(self, window: int) -> list[str]:
        share, names = self.share, [name for name in self._taken_for if self._taken_for[name]]
        pairs = {(a, b): max(share(a, b), share(b, a)) for a, b in combinations(names, 2)}
        confused = sorted((p for p in pairs if pairs[p] >= _CONFUSED), key=lambda p: -pairs[p])
        lines = [
            f"{a} and {b} will be confused: {share(a, b):.0%} of {a} reads as {b}, "
            f"and {share(b, a):.0%} the other way."
            for a, b in confused
        ]
        if confused:
            hint = ", try --window for a vibration" * (window == 1)
            return [*lines, f"Add a channel that tells them apart{hint}, or give them one name."]
        if len(self._taken_for) == 1:
            return ["There is only one class, so anything else can only be flagged as unknown."]
        if not pairs:
            return []
        if min(share(name, name) for name in names) >= 1 - _CONFUSED:
            return [WELL_SEPARATED]
        return ["The classes overlap a little, but no pair stands out."]
