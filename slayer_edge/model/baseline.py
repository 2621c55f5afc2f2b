"""How each class read when it was healthy, and how it reads now: all that wear remembers."""

import base64
import zlib
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from slayer_edge.core import wear as W
from slayer_edge.model import limits
from slayer_edge.model.inputs import label_key
from slayer_edge.model.method import CalibrationRows, Label, Model
from slayer_edge.model.stream import channels
from slayer_edge.model.windows import SPECTRUM, Windows

LEARNED_FROM = 60  # samples, for a class that calibration did not show
MOST_PLACES = 8  # of a class
FEWEST_ROWS = 5  # to measure a place by
STRETCHES = 6  # of a place's rows, whose means show whether a feature wanders


class Baseline:
    """The tables of core/wear.py, and the class of each place."""

    def __init__(self, width: int) -> None:
        self.labels: list[str] = []
        self.head = np.zeros(W.HEAD)
        self.places = np.zeros((0, W.PLACE))
        self.cells = np.zeros((0, width, W.CELL))
        self.told = False  # whether the last finding was of wear
        self.several = False  # False for one class, where drift cannot be told from wear
        self.rules: limits.Rules | None = None  # that the limits are for; None once they are stale

    @classmethod
    def of(cls, model: Model, rows: CalibrationRows | None = None) -> Self:
        """Measured on the calibration's rows. A state saved without it has only its clusters."""
        self = cls(model.width)
        self.several = len(model.classes) > 1 or not model.why_still
        untrusted = np.array([not use.lasts for use in model.uses()], float)
        for known in model.summary():
            ends = known.centres if rows else known.homes
            for k in np.unique(ends, axis=0, return_index=True)[1]:
                self.add(known.label, ends[k], known.spreads[k], untrusted)
                self.cells[-1, :, W.NOW] = known.centres[k]
        if rows:
            self._measure(rows)
        return self

    def add(self, label: Label, then: Any, spread: Any, wander: Any) -> None:
        self.labels.append(label_key(label))
        self.places = np.pad(self.places, ((0, 1), (0, 0)))
        self.cells = np.pad(self.cells, ((0, 1), (0, 0), (0, 0)))
        cells = self.cells[-1]
        cells[:, W.THEN] = cells[:, W.NOW] = then
        cells[:, W.SPREAD], cells[:, W.WANDER] = spread, wander
        self.rules = None

    def expect(self, label: Label) -> None:
        """Add a place that calibration did not show, for the stream to show."""
        if len(own := self.places_of(label)) >= MOST_PLACES:
            self._keep(np.arange(len(self.labels)) != own[-1])
        self.add(label, 0, self.cells[..., W.SPREAD].min(0), self.cells[..., W.WANDER].max(0))
        self.places[-1, W.LEARNING] = LEARNED_FROM

    def prepare(self, frozen: bool, windows: Windows) -> None:
        """Work out the limits, if anything that they depend on has changed."""
        rules = limits.COMPARED if self.several and not frozen else limits.FIXED
        rules = limits.SPECTRUM if windows.feature_set == SPECTRUM else rules
        if rules is not self.rules:
            self.head[W.WIDTH], self.head[W.COMPARED :] = self.cells.shape[1], rules
            self.places[:, W.OWNER] = [self.labels.index(label) for label in self.labels]
            limits.set_limits(self.places, self.cells, rules, len(windows.kinds))
            self.rules = rules

    @property
    def tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.head, self.places.ravel(), self.cells.ravel()

    def places_of(self, label: Label) -> np.ndarray:
        return np.flatnonzero(np.array(self.labels, object) == label_key(label))

    def follow(self, source: Label, target: Label | None) -> None:
        """A class was renamed or merged, or with no target deleted."""
        if target is None:
            self._keep(np.array(self.labels, object) != label_key(source))
        else:
            for p in self.places_of(source):
                self.labels[p] = label_key(target)
        self.rules = None

    def shift(self, offset: np.ndarray) -> None:
        """Another sensor reads so much higher. What the last one showed no longer counts."""
        self.cells[..., W.NOW] = self.cells[..., W.THEN] = self.cells[..., W.THEN] + offset
        self.cells[..., [W.EXCUSED, W.PEAK]] = 0
        self.places[:, W.SEEN : W.PLACE_SAVED] = self.head[W.LEVEL] = 0
        self.rules = None

    def excuse(self, p: int) -> None:
        """From now on, the place is healthy anywhere from its calibration to where it reads."""
        places, cells = self.places, self.cells
        changes, healthy = (
            cells[..., W.NOW] - cells[..., W.THEN],
            places[:, W.OWN_LEVEL] < W.CALM / 2,
        )
        others = np.flatnonzero(healthy & (places[:, W.OWNER] != places[p, W.OWNER]))
        if not self.head[W.COMPARED]:
            cells[p, :, W.EXCUSED] = changes[p]
        elif not healthy[p]:  # less the drift, as the last healthy class showed it
            drifts = (changes - cells[..., W.EXCUSED])[others[np.argsort(places[others, W.LAST])]]
            cells[p, :, W.EXCUSED] = changes[p] - (drifts[-1] if len(drifts) else 0)
        if not healthy[p]:
            cells[p, :, W.SPREAD] = np.maximum(cells[p, :, W.SPREAD], cells[p, :, W.NOW + 1] ** 0.5)
        places[p, [W.STRANGE, W.OWN_LEVEL, W.EVIDENCE, W.WORN, W.HELD, W.HELD_SECONDS]] = 0
        self.head[W.LEVEL], self.rules = places[:, W.OWN_LEVEL].max(), None

    def teach(self, label: Label, mean: np.ndarray, variance: np.ndarray, accept: bool) -> None:
        """A person has named such readings. With `accept`, that also makes their class healthy."""
        own = self.places_of(label)
        if not len(own := own[self.places[own, W.LEARNING] == 0]):
            return
        p = self.nearest(mean, own)
        kind = W.kind_of(self.head, self.cells.ravel(), p, mean, 0, 1)
        excused = own[self.places[own, W.WORN] > 0].tolist() if accept else []
        if kind == W.STEPPED or (accept and kind == W.FITS):
            self.cells[p, :, W.NOW], self.cells[p, :, W.NOW + 1] = mean, variance
            self.places[p, W.OWN_LEVEL] = 1
            excused.append(p)
        for q in set(excused):
            self.excuse(q)
        if kind == W.ELSEWHERE:
            self.expect(label)
            self.cells[-1, :, W.NOW], self.cells[-1, :, W.NOW + 1] = mean, variance
            self.places[-1, [W.LEARNING, W.OWNER]] = 1, self.labels.index(label_key(label))
            W.learn(*self.tables, len(self.labels) - 1)

    def carry_on(self, before: "Baseline") -> None:
        """The model was made anew. What was seen of each class still stands."""
        self.head[: W.HEAD_SAVED], self.told = before.head[: W.HEAD_SAVED], before.told
        self.places[:, W.SEEN : W.PLACE_SAVED] = self.head[W.RUN] = 0
        self.cells[..., W.NOW] = self.cells[..., W.THEN]
        for q in np.lexsort(before.places[:, [W.OWN_LEVEL, W.WORN]].T):  # the worst comes last
            if before.places[q, W.SEEN] and len(own := self.places_of(before.labels[q])):
                p = self.nearest(before.cells[q, :, W.THEN], own)
                self.places[p, : W.PLACE_SAVED] = before.places[q, : W.PLACE_SAVED]
                self.cells[p, :, W.NOW : W.PEAK] = before.cells[q, :, W.NOW : W.PEAK]
        self.head[W.LEVEL] = self.places[:, W.OWN_LEVEL].max()

    def nearest(self, sample: np.ndarray, among: np.ndarray) -> int:
        return int(among[self._gaps(sample[None], among).argmin()])

    def save(self) -> dict[str, Any]:
        tables = b"".join(table.astype("<f8").tobytes() for table in self._saved())
        text = base64.b64encode(zlib.compress(tables, 1)).decode()
        return {"labels": self.labels, "told": self.told, "several": self.several, "tables": text}

    @classmethod
    def restore(cls, saved: dict[str, Any], width: int) -> Self:
        self = cls(width)
        for label in saved["labels"]:
            self.add(str(label), 0, 0, 0)
        try:
            values = np.frombuffer(zlib.decompress(base64.b64decode(saved["tables"])), "<f8")
        except zlib.error as error:
            raise ValueError("the baseline cannot be read") from error
        ends = np.cumsum([table.size for table in self._saved()])
        for table, part in zip(self._saved(), np.split(values, ends[:-1]), strict=True):
            table[:] = part.reshape(table.shape)
        features = self.places[:, W.FEATURE]
        if not (np.isfinite(values).all() and 0 <= features.min() <= features.max() < width):
            raise ValueError("the baseline is out of range")
        self.told, self.several = bool(saved["told"]), bool(saved["several"])
        return self

    def keep_only(self, classes: Sequence[Label]) -> None:
        self._keep(np.isin(np.array(self.labels, object), list(map(label_key, classes))))

    def _saved(self) -> list[np.ndarray]:
        places, cells = self.places[:, : W.PLACE_SAVED], self.cells[..., : W.CELL_SAVED]
        return [self.head[: W.HEAD_SAVED], places, cells.transpose(2, 0, 1)]

    def _keep(self, kept: np.ndarray) -> None:
        self.places[~kept, W.SEEN : W.PLACE_SAVED] = 0
        self.head[W.LEVEL] = self.places[:, W.OWN_LEVEL].max()
        if kept.any() and not kept.all():  # the last ones stay, for a new place to be modelled on
            self.labels = [label for label, keep in zip(self.labels, kept, strict=True) if keep]
            self.places, self.cells, self.rules = self.places[kept], self.cells[kept], None

    def _gaps(self, x: np.ndarray, among: np.ndarray) -> np.ndarray:
        cells = self.cells[among]
        spread = cells[..., W.SPREAD].mean(axis=0)
        gain = (cells[0, :, W.WANDER] < 1) / np.where(spread > 0, spread, np.inf)
        return np.array([(((x - then) * gain) ** 2).sum(axis=1) for then in cells[..., W.THEN]])

    def _measure(self, rows: CalibrationRows) -> None:
        """This also puts the commonest place of each class first."""
        keys = np.array([label if label is None else label_key(label) for label in rows.labels])
        nearest = np.full(len(keys), -1)
        for key in set(keys.tolist()):
            among = np.arange(len(self.labels)) if key is None else self.places_of(key)
            if len(among):
                nearest[keys == key] = among[self._gaps(rows.x[keys == key], among).argmin(axis=0)]
        found, y = np.unique(nearest[nearest >= 0], return_inverse=True)
        x = rows.x[nearest >= 0]
        quantum = channels.least_spread(channels.split(x, y))
        by_place = channels.split(channels.without_spikes(x, y, quantum), y)
        for p, own in zip(found, by_place, strict=True):
            if len(own) >= FEWEST_ROWS:
                cells = self.cells[p]
                cells[:, W.THEN] = cells[:, W.NOW] = own.mean(axis=0)
                cells[:, W.SPREAD] = np.hypot(own.std(axis=0, ddof=1), quantum)
                cells[:, W.WANDER] = np.maximum(cells[:, W.WANDER], _slow_share(own))
        order = np.argsort(-np.bincount(found[y], minlength=len(self.labels)), kind="stable")
        self.labels, self.cells = [self.labels[p] for p in order], self.cells[order]


def _slow_share(x: np.ndarray) -> np.ndarray:
    """Of each feature's variance, the part between stretches of rows, less that by chance."""
    parts = np.array_split(x, min(STRETCHES, len(x) // 2))
    within = np.mean([part.var(axis=0, ddof=1) for part in parts], axis=0)
    return np.clip(1 - (within + 1e-300) / (x.var(axis=0, ddof=1) + 1e-300), 0, 0.999)
