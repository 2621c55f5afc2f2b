"""Each part of the core on its own, run as it is written over records that check every index."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_t

from slayer_edge import Tracker
from slayer_edge.core import defaults
from slayer_edge.core import records as R
from slayer_edge.core.belief import measure, squared_distance, weigh
from slayer_edge.core.density import check_density
from slayer_edge.core.groups import gather
from slayer_edge.core.kalman import move, move_cluster
from slayer_edge.core.kmeans import absorb, refresh_priors, refresh_shape
from slayer_edge.core.labels import NEW_NAME, open_class, teach
from slayer_edge.core.places import compare_places, note_witnesses, review_places
from slayer_edge.core.view import observe, project
from tests import streams

STREAM = streams.make(0, gap=8)
SAVED = STREAM.fit("pico").to_bytes()


@pytest.fixture
def m():
    return Tracker.from_bytes(SAVED).model.records


def look(m, reading):
    observe(m, reading, 0)
    project(m)
    measure(m)
    weigh(m)


def test_the_point_and_the_leftover_add_up_to_the_values(m):
    look(m, [1.0, -2.0, 3.0])
    back = m.view.back.reshape(m.directions, -1)
    np.testing.assert_allclose(m.scratch.point @ back + m.scratch.leftover, m.stream.values, 1e-5)
    np.testing.assert_allclose(m.view.axes.reshape(back.shape) @ m.scratch.leftover, 0, atol=1e-5)


def test_in_two_directions_the_slope_gives_the_mahalanobis_distance(m):
    covariance, gap, cluster = np.array([[2, 1.2], [1.2, 1.5]]), np.array([1, -2]), m.clusters[0]
    cluster.slope, cluster.precision = [0, 0.6], [1 / 2, 1 / (1.5 - 0.6 * 1.2)]
    expected = gap @ np.linalg.solve(covariance, gap)
    assert squared_distance(m, cluster, gap, np.zeros(2)) == pytest.approx(expected, rel=1e-5)


def test_a_fresh_draw_is_weighed_by_students_density(m):
    m.stream.leave = 1.0
    look(m, 0.45 * STREAM.centres[0] + 0.55 * STREAM.centres[1])
    tails = 2 * m.stream.power - m.directions
    densities = [
        multivariate_t(m.clusters[k].centre, np.diag(1 / m.clusters[k].precision), tails)
        for k in range(3)
    ]
    expected = np.array([density.pdf(m.scratch.point) for density in densities])
    np.testing.assert_allclose(m.classes.belief[1:4], expected / expected.sum(), 1e-3)


def test_an_unknown_sample_pulls_little_and_leaves_the_shapes_alone(m):
    scatter = m.clusters.scatter.copy()
    look(m, 20 * STREAM.centres[0] - 19 * STREAM.centres[1])
    absorb(m)
    assert m.answer.unknown and np.abs(m.clusters.residuals).max() < 0.01
    assert np.array_equal(m.clusters.scatter, scatter)


@given(st.lists(st.tuples(st.floats(0.5, 20), st.floats(-1, 1)), min_size=1, max_size=20))
def test_a_free_clusters_filter_matches_the_textbook_form(batches):
    m = Tracker.from_bytes(SAVED).model.records
    m.stream.freedom, cluster = 1.0, m.clusters[0]
    state, P = np.array([cluster.centre[0], 0.0]), np.diag([cluster.doubt, 0.0])
    for count, residual in batches:
        unseen = 1 / (1 + 30 * count / m.batch)
        F = np.array([[1, 1], [0, 1 - unseen * m.batch / defaults.MOMENTUM]])
        Q = [defaults.OWN_DRIFT_FREE**2, (1 - unseen) * (defaults.ACCELERATION * m.batch) ** 2]
        K = P[0] / (P[0, 0] + m.view.colour / count)
        state = F @ (state + K * residual)
        P = F @ (P - np.outer(K, P[0])) @ F.T + m.batch * np.diag(Q)

        cluster.count, cluster.residuals = count, [count * residual, 0]
        move_cluster(m, cluster, 1.0)
        np.testing.assert_allclose([cluster.centre[0], cluster.velocity[0]], state, 1e-3, 1e-5)
        np.testing.assert_allclose([cluster.doubt, cluster.coupling], P[0], 1e-3, 1e-8)


def test_the_class_on_view_carries_the_absent_ones_and_leaves_them_in_doubt(m):
    m.clusters[0].count, m.clusters[0].residuals = 20, [20, 0]
    move(m)
    moved = (m.clusters.centre - m.clusters.home)[:3, 0]
    assert 0 < moved[1] == pytest.approx(moved[2]) and moved[1] < moved[0] < 1
    assert m.clusters[1].doubt > 0.02 > m.clusters[0].doubt


@pytest.mark.parametrize(("leave", "strain", "freedom"), [(0.01, 0, 0), (0.9, 0, 1), (0.9, 0.5, 0)])
def test_freedom_takes_interleaved_classes_that_fit(m, leave, strain, freedom):
    m.stream.leave, m.stream.strain = leave, strain
    m.clusters[0].scatter = 4 * m.clusters[0].shape
    refresh_priors(m)
    refresh_shape(m, m.clusters[0])
    assert m.stream.freedom == freedom
    assert m.clusters[0].size == pytest.approx(m.clusters[0].shape.mean() * (1 + 3 * freedom))


def test_it_goes_home_when_that_fits_clearly_better(m):
    m.clusters.centre += 5
    m.clusters.proven += 5
    for _ in range(30):
        look(m, STREAM.centres[0])
        compare_places(m, 0)
    review_places(m)
    assert np.array_equal(m.clusters.centre[:3], m.clusters.home[:3])


@pytest.mark.parametrize(("seen", "proved"), [([0], False), ([0, 1], True)])
def test_it_takes_two_classes_to_prove_drift(m, seen, proved):
    m.clusters.centre += 1.5
    m.clusters.count[seen] = 10
    note_witnesses(m)
    review_places(m)
    assert np.array_equal(m.clusters.proven[:3], m.clusters.centre[:3]) == proved


def test_a_class_that_arrives_alone_where_another_stood_is_put_back(m):
    m.clusters.centre += m.clusters[1].home - m.clusters[0].home
    m.clusters[0].count = 20
    review_places(m)
    np.testing.assert_allclose(m.clusters.centre[:3], m.clusters.home[:3], atol=1e-5)


def test_enough_unknown_samples_in_one_place_make_a_group(m):
    formed = []
    for reading in streams.blob([40, 0, 0], 40):
        look(m, reading)
        gather(m)
        formed.append(bool(m.clusters.part[m.clusters.owner == R.UNNAMED].any()))
    assert formed.index(True) == defaults.GROUP_SAMPLES - 1


def test_a_stretched_free_cluster_splits_along_its_length_and_twins_merge(m):
    m.stream.freedom = 1.0
    m.clusters[0].scatter = m.clusters[0].shape * [1, 6]
    check_density(m)
    twins = np.flatnonzero(m.clusters.owner == 1)
    across, along = np.ptp(m.clusters.centre[twins], axis=0)
    assert len(twins) == 2 and across == 0 and along > 2
    m.clusters.centre[twins] = m.clusters[0].home
    check_density(m)
    assert m.clusters.part[m.clusters.owner == 1].tolist() == [1]


def test_a_name_with_no_cluster_is_the_first_to_give_up_its_slot(m):
    look(m, [90, 0, 0])
    real = teach(m, NEW_NAME)
    for _ in range(3 * m.slots):
        look(m, STREAM.centres[0])
        assert teach(m, NEW_NAME) not in (0, 1, 2, 3, real)
    m.classes.standing[1:] = R.ESTABLISHED
    assert open_class(m) == 0
