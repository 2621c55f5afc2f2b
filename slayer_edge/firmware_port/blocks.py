"""Does the work on channels for a whole mini-batch at once, in ulab. Exported as slayer_ulab.

Clusters stand still within a mini-batch, so distances can be worked out before it and sums
after it. All else is the core's own code. Export supplies `core_respond` and `core_finish_batch`:
copies of those functions in which a call of `accumulate`, say, goes to the method of that name.
Whatever is out of the ordinary, such as a stuck channel, goes back to the plain functions.
"""

from array import array
from typing import Any

from ulab import numpy as np

from slayer_edge.core.channels import observe
from slayer_edge.core.clusters import gather
from slayer_edge.core.density import longest_axis
from slayer_edge.core.kmeans import accumulate, factorise, measure
from slayer_edge.core.layout import (
    ANSWER,
    BATCH,
    CENTRE,
    COUNT,
    DIAGONAL,
    DISTANCE,
    FACTOR,
    FILL,
    FLOOR,
    FREE,
    GAIN,
    LOG_VOLUME,
    MASS,
    ORIGIN,
    OWNER,
    SAMPLE,
    SCATTER,
    SIZE,
    STEP,
    STUCK,
    SUM,
    TOP,
    VAR_POSITION,
    WIDTH,
    WORK,
    Array,
    row,
)
from slayer_edge.core.settings import LARGEST_READING
from slayer_edge.core.step import step
from slayer_edge.firmware_port.model import CHANNEL_COUNT
from slayer_edge.firmware_port.node import check_sample


def vector(floats: Array, at: int, count: int) -> Any:
    return np.array(floats[at : at + count])


def store(floats: Array, at: int, values: Any) -> None:
    floats[at : at + len(values)] = array("f", values)


class Blocks:
    core_respond: Any
    core_finish_batch: Any

    def __init__(self, ints: Array) -> None:
        width = ints[WIDTH]
        if not ints[DIAGONAL]:
            lower = [i % width <= i // width for i in range(width * width)]
            self.lower = np.array(lower, dtype=np.bool)
        self.inverses: dict[int, Any] = {}  # of each FACTOR, good while LOG_VOLUME is the same
        self.ready = False  # whether the distances worked out in advance still hold

    def track(self, node: Any, rows: Any) -> list[Any]:
        ints, floats, names = node._ints, node._floats, node._names
        for sample in rows:
            if len(sample) != CHANNEL_COUNT or not abs(sum(sample)) <= LARGEST_READING:
                check_sample(sample)
        answers: list[Any] = []
        while len(answers) < len(rows):
            block = rows[len(answers) : len(answers) + ints[BATCH] - ints[FILL]]
            self.block, self.ready = block, False
            steps, distances = self.score(ints, floats) if len(block) > 2 else ((), ())
            for i in range(len(block)):
                self.i = i
                if not self.ready:
                    step(ints, floats, block[i], 0, 0)
                else:
                    for at, squared in distances:
                        floats[at] = squared[i]
                    if steps[i]:
                        floats[STEP] = steps[i]
                    else:
                        self.leave_to_core(ints, floats, i and steps[i - 1])
                    self.core_respond(ints, floats, 0)
                answers.append(names[ints[ANSWER]])
            self.settle(ints, floats)
            node._report(len(block))
        return answers

    def score(self, ints: Array, floats: Array) -> Any:
        """Each sample's STEP, and for each cluster, where its DISTANCE is and each sample's."""
        width = ints[WIDTH]
        x = np.array(self.block) - vector(floats, ints[ORIGIN], width)
        x *= vector(floats, ints[GAIN], width)
        if np.max(abs(x)) > 1e6:  # which the core clamps
            return (), ()
        changes = x[1:] - x[:-1]
        changes *= changes
        # 0 leaves a sample to the core: the first, and those in and after a channel's repeat.
        steps = [0] + np.sum(changes, axis=1).tolist()  # noqa: RUF005
        if np.min(changes) == 0.0:
            least = np.min(changes, axis=1)
            for i in range(len(least)):
                if least[i] == 0.0 or (i and least[i - 1] == 0.0):
                    steps[i + 1] = 0
        self.x, self.sums, distances = x, {}, []
        for k in range(1, ints[TOP]):
            if ints[OWNER + k] != FREE:
                at = row(ints, k)
                z = self.whiten(ints, floats, at, x - vector(floats, at + CENTRE, width))
                squared = np.sum(z * z, axis=1) / (1.0 + floats[at + VAR_POSITION])
                distances.append((at + DISTANCE, squared.tolist()))
        self.ready = True
        return steps, distances

    def unpack(self, ints: Array, floats: Array, at: int) -> Any:
        """The packed lower triangle at `at`, as a matrix."""
        width = ints[WIDTH]
        matrix = np.zeros(width * width)
        matrix[self.lower] = vector(floats, at, width * (width + 1) // 2)
        return matrix.reshape((width, width))

    def whiten(self, ints: Array, floats: Array, at: int, residuals: Any) -> Any:
        if ints[DIAGONAL]:
            return residuals * vector(floats, at + ints[FACTOR], ints[WIDTH])
        if self.inverses.get(at, (None,))[0] != floats[at + LOG_VOLUME]:
            factor = self.unpack(ints, floats, at + ints[FACTOR])
            inverted = np.diag(factor)
            self.invert(floats, at, factor + np.diag(1.0 / inverted - inverted), inverted)
        return np.dot(residuals, self.inverses[at][1])

    def invert(self, floats: Array, at: int, root: Any, inverted: Any) -> None:
        # Scaled to a unit diagonal, which ulab cannot mistake for singular.
        inverse = np.linalg.inv(root.T * inverted).T * inverted
        self.inverses[at] = floats[at + LOG_VOLUME], inverse.T

    def settle(self, ints: Array, floats: Array) -> None:
        """Bring the arrays up to date, and leave the rest of the block to the core."""
        if self.ready:
            self.ready, width = False, ints[WIDTH]
            store(floats, ints[SAMPLE], self.x[self.i])
            for at, (residuals, _, weights) in self.sums.items():
                weighted = residuals.T * np.array(weights)
                total, scatter = at + ints[SUM], at + ints[SCATTER]
                store(floats, total, vector(floats, total, width) + np.sum(weighted, axis=1))
                if ints[DIAGONAL]:
                    products = np.sum(weighted * residuals.T, axis=1)
                else:
                    products = np.dot(weighted, residuals).flatten()[self.lower]
                store(floats, scatter, vector(floats, scatter, len(products)) + products)
                weight = sum(weights)
                floats[at + COUNT] += weight
                floats[at + MASS] += weight

    def leave_to_core(self, ints: Array, floats: Array, skipped_last: Any) -> None:
        """Let the core observe this sample, as it keeps count of repeats."""
        if skipped_last:
            store(floats, ints[SAMPLE], self.x[self.i - 1])
        observe(ints, floats, self.block[self.i], 0)
        if ints[STUCK]:
            self.settle(ints, floats)
            measure(ints, floats)

    def accumulate(self, ints: Array, floats: Array, at: int, weight: float) -> float:
        if not self.ready:
            return accumulate(ints, floats, at, weight)
        if at not in self.sums:
            residuals = self.x - vector(floats, at + CENTRE, ints[WIDTH])
            squared = np.sum(residuals * residuals, axis=1)
            self.sums[at] = residuals, squared.tolist(), [0] * len(squared)
        _, squared, weights = self.sums[at]
        weights[self.i] = weight
        return squared[self.i]

    def gather(self, ints: Array, floats: Array) -> None:
        self.settle(ints, floats)
        gather(ints, floats)

    def finish_batch(self, ints: Array, floats: Array) -> None:
        self.settle(ints, floats)
        self.core_finish_batch(ints, floats)

    def factorise(self, ints: Array, floats: Array, at: int, shrunk: float) -> None:
        if ints[DIAGONAL]:
            return factorise(ints, floats, at, shrunk)
        lower = self.unpack(ints, floats, at + ints[SCATTER])
        scatter = np.diag(lower)
        variances = scatter / floats[at + MASS] + vector(floats, ints[FLOOR], ints[WIDTH])
        try:
            root = np.linalg.cholesky(
                (lower + lower.T) * shrunk + np.diag(variances - scatter * (2.0 * shrunk))
            )
        except ValueError:
            return factorise(ints, floats, at, shrunk)
        diagonal = np.diag(root)
        if np.min(diagonal * diagonal / variances) < 1e-3:  # nearly singular
            return factorise(ints, floats, at, shrunk)
        factor, inverted = root.flatten(), 1.0 / diagonal
        factor[:: ints[WIDTH] + 1] = inverted
        store(floats, at + ints[FACTOR], factor[self.lower])
        floats[at + SIZE] = np.mean(variances)
        floats[at + LOG_VOLUME] = np.sum(np.log(diagonal))
        self.invert(floats, at, root, inverted)

    def longest_axis(self, ints: Array, floats: Array, at: int) -> float:
        if ints[DIAGONAL]:
            return longest_axis(ints, floats, at)
        lower = self.unpack(ints, floats, at + ints[SCATTER])
        variances = np.diag(lower)
        if np.max(variances) < 1e-9:
            return longest_axis(ints, floats, at)
        covariance = (lower + lower.T - np.diag(variances)) / floats[at + MASS]
        axis = np.zeros(ints[WIDTH])
        axis[np.argmax(variances)] = 1.0
        for _ in range(4):
            axis = np.dot(covariance, axis)
            length = np.linalg.norm(axis)
            axis /= length
        store(floats, ints[WORK], axis)
        return length
