"""Go on from a board's record, in which each field that was left out is 0."""

from slayer_edge.core.kmeans import refresh_shape
from slayer_edge.core.records import NOWHERE, UNUSED, Memory
from slayer_edge.core.view import project


def resume(m: Memory) -> None:
    m.answer.group = NOWHERE
    for k in range(m.stream.top):
        cluster = m.clusters[k]
        if cluster.owner != UNUSED:
            if not cluster.home[0]:
                project(m, cluster.first, cluster.home)
            for i in range(m.directions):
                if not cluster.scatter[i]:
                    cluster.scatter[i] = cluster.shape[i]
                if k == m.answer.cluster and not m.stream.mean[i]:
                    m.stream.mean[i] = cluster.centre[i]
            refresh_shape(m, cluster)
