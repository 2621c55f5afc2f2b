import numpy as np

from slayer_edge.core import defaults as D
from slayer_edge.core.view import observe, project, squared_distance
from tests.core.bench import near


def test_a_reading_is_shifted_scaled_and_projected(m):
    m.view.origin, m.view.gain, m.view.axes = 1, 2, [1, 1, 0, 0, 1, -1]
    observe(m, [99, 2, 3, 5], 1)
    project(m, m.stream.values, m.scratch.point)
    assert m.stream.values == near([2, 4, 8]) and m.scratch.point == near([6, -4])


def test_a_wild_reading_is_clipped(m):
    observe(m, [1e20, -1e20, 0], 0)
    assert m.stream.values == near([D.LARGEST_VALUE, -D.LARGEST_VALUE, 0])


def test_a_channel_is_stuck_from_the_end_of_its_patience_until_it_moves(m):
    m.view.patience, stuck = [2, 0, 0], []
    for x in 1, 1, 1, 1, 2, 2:
        observe(m, [x, 0, 0], 0)
        stuck.append(m.stream.stuck)
    assert stuck == [0, 0, 0, 1, 0, 0]


def test_in_two_directions_the_slope_gives_the_mahalanobis_distance(m):
    covariance, gap, cluster = np.array([[2, 1.2], [1.2, 1.5]]), np.array([1, -2]), m.clusters[0]
    cluster.slope, cluster.precision = [0, 0.6], [1 / 2, 1 / (1.5 - 0.6 * 1.2)]
    expected = gap @ np.linalg.solve(covariance, gap)
    assert squared_distance(m, cluster, gap + 1, np.ones(2)) == near(expected)
