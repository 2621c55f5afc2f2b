"""Opens a model that was saved in format 2 or 3, which held of each channel only what the view
left over. Its levels and noise by channel are worked out from that.
"""

from typing import Any

import numpy as np

from slayer_edge.compiler.memory import Arrays
from slayer_edge.core import records as R
from slayer_edge.core.defaults import FINEST, LARGEST_VALUE, STEP
from slayer_edge.model.stream import saving

ALARM_LIMIT = 4.0  # noises, which is about where those formats found a lasting step
DROPPED = (
    *("view.allowance", "view.back", "view.noise", "drift.leftover"),
    *("stream.untaught", "stream.trust"),
    *("clusters.rival", "clusters.leeway", "clusters.leftover", "clusters.home_leftover"),
)


def migrate(meta: dict[str, Any], saved: saving.Sections) -> tuple[Arrays, np.ndarray]:
    """The model, with every cluster where it stood, and its late-label ring."""
    sizes, columns = saving.read_columns(meta, saved)
    old = {name: columns.pop(name) for name in DROPPED}
    arrays = saving.filled(sizes, columns)
    m, clusters = arrays.records, arrays.records.clusters
    back = old["view.back"].reshape(m.directions, -1).astype(float)

    clusters.claimant = old["clusters.rival"][:, 0]
    forming = (clusters.owner == R.UNNAMED) & (clusters.part == 0)
    clusters.owner[forming], clusters.votes[forming] = R.FORMING, clusters.samples[forming]
    clusters.usual = clusters.centre @ back + old["clusters.leftover"] + old["drift.leftover"]
    clusters.first = clusters.home @ back + old["clusters.home_leftover"]
    variances = clusters.scatter @ back**2 + old["clusters.leeway"] * old["view.noise"]
    set_noise(m, variances, clusters.shape @ back**2, old["view.allowance"].item())

    k = m.answer.cluster
    m.answer.odd, m.answer.group = m.answer.unknown, R.NOWHERE
    if clusters[k].owner == R.UNNAMED:
        m.answer.group, m.answer.cluster = k, np.argmax(clusters.owner == m.answer.label)
    m.stream.mean = clusters[m.answer.cluster].centre

    ring = saved["ring"].reshape(-1, 1 + m.directions + m.channels).copy()
    ring[:, 1 + m.directions :] += ring[:, 1 : 1 + m.directions] @ back
    return arrays, ring.ravel()


def set_noise(m: Any, variances: np.ndarray, shapes: np.ndarray, allowance: float) -> None:
    """From each cluster's variances by channel, as measured and with its room in the view."""
    still = (m.view.role == R.CONSTANT) | (m.view.gain == 0)
    m.clusters.noise = np.where(still, 1.0, np.sqrt(variances) + FINEST)
    quietest = m.clusters.noise[m.clusters.owner > R.UNNAMED].min(axis=0)
    m.view.least_noise = np.where(still, 1.0, quietest / 2)
    # Where it tracks, a channel keeps the room that it had until samples show where it reads.
    room = np.sqrt(shapes + (m.view.role != R.RELIED_ON) * allowance / STEP**2)
    m.clusters.missed = (m.clusters.noise + room) * ~still * m.stream.follows
    is_alarm = (m.view.role == R.ALIKE) | (m.view.still == R.ONE_CLASS)
    wandering = np.sqrt(allowance) / quietest * (m.view.role > R.ALIKE)
    limit = np.maximum(wandering, np.where(is_alarm, ALARM_LIMIT, STEP))
    m.view.limit = LARGEST_VALUE if m.view.still == R.LEVELS else limit
