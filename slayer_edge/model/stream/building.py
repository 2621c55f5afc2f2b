"""Fill a model: from seeds, or from a model with another number of slots."""

import numpy as np

from slayer_edge.compiler.memory import Arrays
from slayer_edge.compiler.schema import Sizes
from slayer_edge.core import records as R
from slayer_edge.core.defaults import FIRST_DOUBT, LABEL_GAP
from slayer_edge.core.kmeans import refresh_priors, refresh_shape
from slayer_edge.model.stream.seeds import Seeds


def from_seeds(seeds: Seeds, sizes: Sizes, standing: int) -> Arrays:
    arrays = Arrays.empty(sizes)
    m = arrays.records
    for name, value in seeds.view.items():
        setattr(m.view, name, value)
    for name, value in seeds.features.items() if sizes.senses else ():
        getattr(m.features, name)[tuple(map(slice, value.shape))] = value
    m.clusters.owner = R.UNUSED
    rows = np.bincount([s.owner for s in seeds.clusters], [s.rows for s in seeds.clusters])
    for k, seed in enumerate(seeds.clusters):
        cluster = m.clusters[k]
        cluster.owner, cluster.number = seed.owner, k + 1
        cluster.samples, cluster.part = seed.rows, seed.rows / rows[seed.owner]
        cluster.centre = cluster.proven = cluster.home = seed.centre
        cluster.usual = cluster.first = seed.usual
        cluster.shape, cluster.scatter = seed.shape, seed.scatter
        cluster.noise, cluster.clarity = seed.noise, seed.clarity
        cluster.slope, cluster.doubt = seed.slope, FIRST_DOUBT
        m.told[k].number = k + 1
    m.stream.top = m.stream.numbered = m.view.seeded = len(seeds.clusters)
    m.stream.class_top, m.stream.forming = len(rows), R.NOWHERE
    m.stream.leave = seeds.leave
    m.stream.follows = not m.view.still
    m.drift.doubt, m.drift.loudness = FIRST_DOUBT, 1.0
    refresh_priors(m)
    # People hold each state for about as long, whether or not the machine runs that way.
    shares = m.stream.freedom * seeds.shares + (1 - m.stream.freedom) / (len(rows) - 1)
    for c in range(1, len(rows)):
        known = m.classes[c]
        known.standing, known.unlabelled = standing, LABEL_GAP
        known.prior = known.belief = known.share = shares[c - 1]
    m.answer.group, m.stream.mean = R.NOWHERE, seeds.clusters[0].centre
    for k in range(m.stream.top):
        refresh_shape(m, m.clusters[k])
    return arrays


def repack(old: Arrays, sizes: Sizes) -> Arrays:
    """The same model with room for so many clusters. Unnamed groups go first if they must."""
    new, slots = Arrays.empty(sizes), sizes.slots
    clusters = old.records.clusters
    used = np.flatnonzero(clusters.owner >= R.UNNAMED)
    kept = np.sort(used[np.argsort(clusters.owner[used] == R.UNNAMED, kind="stable")][:slots])
    m = new.records
    m.clusters.owner = R.UNUSED
    for part in sizes.parts():
        name = part.name
        rows = kept if name in ("clusters", "told") else slice(sizes.times(part.rows))
        for field, column in old.columns(part).items():
            values = column[rows]
            if "slots" in part.fields[field].lengths:
                values = values[:, kept]
            new.columns(part)[field][tuple(map(slice, values.shape))] = values
    m.stream.top, m.stream.forming, m.stream.fill = (
        len(kept),
        R.NOWHERE,
        m.stream.fill % sizes.batch,
    )
    m.answer.cluster = int(np.argmax(kept == old.records.answer.cluster))
    m.answer.group = R.NOWHERE
    m.notice.kind = m.notice.cluster = 0
    return new
