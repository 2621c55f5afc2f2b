import numpy as np
import pytest

from slayer_edge.core import defaults as D
from slayer_edge.core import records as R
from slayer_edge.core.kalman import forecast, move, move_cluster, share_motion
from tests.core.bench import BATCH, add, near


@pytest.mark.parametrize("seed", range(3))
def test_a_free_clusters_filter_matches_the_textbook_form(m, seed):
    cluster = m.clusters[0]
    m.stream.freedom, m.view.colour, cluster.doubt = 1, 2, 0.1
    state, P = np.zeros(2), np.diag([0.1, 0])
    for count, residual in np.random.default_rng(seed).uniform([0.5, -1], [20, 1], (30, 2)):
        unseen = 1 / (1 + D.SEEN * count / BATCH)
        F = np.array([[1, 1], [0, 1 - unseen * BATCH / D.MOMENTUM]])
        Q = [D.OWN_DRIFT_FREE**2, (1 - unseen) * (D.ACCELERATION * BATCH) ** 2]
        K = P[0] / (P[0, 0] + 2 / count)
        state = F @ (state + K * residual)
        P = F @ (P - np.outer(K, P[0])) @ F.T + BATCH * np.diag(Q)

        cluster.count, cluster.residuals = count, [count * residual, 0]
        move_cluster(m, cluster, 1.0)
        np.testing.assert_allclose([cluster.centre[0], cluster.velocity[0]], state, 1e-3, 1e-6)
        np.testing.assert_allclose([cluster.doubt, cluster.coupling], P[0], 1e-3, 1e-8)
    assert not cluster.own.any()


def test_the_shared_shift_is_a_kalman_update_on_the_mean_residual(m):
    m.drift.doubt, m.scratch.work, cluster = 0.1, 9, m.clusters[0]
    cluster.count, cluster.residuals, cluster.doubt, cluster.size = 10, (20, 0), 0.05, 4
    doubt = 0.1 + BATCH * D.SHARED_DRIFT**2
    gain = doubt / (doubt + 1 / 10 + 0.05)
    assert share_motion(m) == near(4) and m.scratch.work == near([2 * gain, 0])
    assert m.drift.doubt == near((1 - gain) * doubt)


def test_a_quiet_cluster_has_more_say_in_the_shared_shift(m):
    m.clusters.count[:2], m.clusters.residuals[:2, 0], m.clusters[1].size = 10, (10, -40), 4
    share_motion(m)
    assert m.scratch.work == near([0, 0])


def test_with_no_samples_nothing_moves_and_doubt_is_bounded(m):
    m.drift.doubt = m.clusters.doubt = 1
    move(m)
    assert m.clusters.centre == near(m.clusters.home) and m.drift.doubt == m.clusters[0].doubt == 1


def test_the_class_on_view_carries_the_absent_ones_but_no_group(m):
    add(m, R.UNNAMED, 50)
    m.drift.doubt, m.clusters.doubt = 0.05, 0.01
    m.clusters[0].count, m.clusters[0].residuals = 20, (20, 0)
    move(m)
    seen, absent, other, group = (m.clusters.centre - m.clusters.home)[:4, 0]
    assert group == 0 < absent == near(other) and seen == near(absent + (1 - absent) / 6)
    assert m.clusters[1].doubt == near(0.01 + BATCH * D.OWN_DRIFT**2 + D.UNSEEN_DOUBT * absent**2)


@pytest.mark.parametrize(("count", "carried"), [(0, D.CARRIED / 100), (2, 1)])
def test_a_loud_class_carries_a_quiet_one_only_a_little_while_that_is_absent(m, count, carried):
    m.clusters.count[:2], m.clusters.residuals[0], m.clusters.size[:2] = (
        (20, count),
        20,
        (100, 0.01),
    )
    m.clusters[1].residuals = count
    move(m)
    assert m.clusters[1].centre[1] == near(carried * m.clusters[0].centre[1])


@pytest.mark.parametrize(("count", "strain", "samples"), [(20, 0, 20), (0, 0, 0), (0, 0.5, BATCH)])
def test_in_runs_a_cluster_gives_up_its_own_drift_when_seen_or_strained(m, count, strain, samples):
    cluster = m.clusters[0]
    cluster.own, cluster.count, m.stream.strain = (2, 0), count, strain
    move_cluster(m, cluster, 1)
    back = 2 * samples / D.TETHER
    assert cluster.centre == near([-back, 0]) and cluster.own == near([2 - back, 0])


def test_in_runs_a_cluster_keeps_no_velocity(m):
    m.clusters[0].velocity = 1
    move_cluster(m, m.clusters[0], 1)
    assert not m.clusters[0].velocity.any()


@pytest.mark.parametrize(("chances", "believed"), [(0, 1), (1, 0.5), (9, 0.1)])
def test_a_forecast_goes_one_sample_on_by_the_sure_part_of_the_velocity(m, chances, believed):
    cluster = m.clusters[0]
    cluster.velocity, cluster.size = (3, -4), 5
    cluster.velocity_doubt = chances * 25 / (D.CHANCE_SPEED * 2 * 5)
    forecast(m)
    assert cluster.centre * BATCH == near([3 * believed, -4 * believed])
    assert m.clusters[1].centre == near([10, 0])


def test_the_doubt_of_a_carried_cluster_grows_in_its_own_spreads(m):
    m.scratch.work, m.clusters[0].size = (2, 0), 4
    move_cluster(m, m.clusters[0], 1)
    assert m.clusters[0].doubt == near(BATCH * D.OWN_DRIFT**2 + D.UNSEEN_DOUBT)
