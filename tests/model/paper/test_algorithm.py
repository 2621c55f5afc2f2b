import numpy as np
import pytest
from sklearn.cluster import KMeans as Reference

from slayer_edge.model.paper import algorithm, kernels, settings
from slayer_edge.model.paper.kmeans import Clustering, KMeans
from slayer_edge.profiles import load_profile

LAPTOP = load_profile("laptop")


def around(centres, rows=300, spread=1.0, seed=0):
    y = np.arange(rows) % len(centres)
    noise = np.random.default_rng(seed).normal(size=(rows, len(centres[0])))
    return np.array(centres, float)[y] + spread * noise, y + 1


def test_kmeans_agrees_with_scikit_learn():
    x, _ = around([[0, 0, 0], [3, 0, 0], [0, 4, 1]])
    found = KMeans(LAPTOP).fit(x, x[:3])
    reference = Reference(3, init=x[:3], n_init=1, tol=0).fit(x)
    assert found.centroids == pytest.approx(reference.cluster_centers_)
    assert found.squared.sum() == pytest.approx(reference.inertia_)


@pytest.mark.parametrize(
    ("centres", "start", "expected"),
    [
        ([[0, 0], [9, 0], [0, 9]], [[0, 4], [9, 0]], 3),
        ([[0, 0], [9, 0]], [[0, 0], [9, 0]], 2),
        ([[0, 0], [9, 0], [0, 9]], [[0, -1], [0, 1], [9, 0], [0, 9]], 3),
    ],
)
def test_the_elbow_adds_keeps_and_drops_clusters(centres, start, expected):
    classes = np.ones(len(start), int)
    found = KMeans(LAPTOP).elbow(around(centres)[0], np.array(start, float), classes, 8)
    assert len(found.centroids) == expected


@pytest.mark.parametrize(("channels", "radius"), [(2, 3.0), (256, 1e3), (256, 1e-3)])
def test_density_is_count_over_radius_to_the_power_of_the_channels(channels, radius):
    squared = np.array([0, 0.5, 0.9, 1]) * radius**2
    found = Clustering(np.zeros((4, channels)), np.zeros((1, channels)), np.zeros(4, int), squared)
    assert found.log_densities == pytest.approx([np.log(4) - channels * np.log(radius)])


@pytest.mark.parametrize(("alpha", "expected"), [(0, 10), (1, 2), (0.25, (15 + 75) / 15)])
def test_equation_2(alpha, expected):
    before = np.zeros(1, algorithm.cluster_type(1, 2))
    before["alpha"], before["count"], before["centroid"] = alpha, 30, 2
    centroids = algorithm.corrected(before, np.array([[10.0]]), np.array([10]))
    assert centroids[0, 0] == pytest.approx(expected)


def test_equation_3_is_inverse_to_each_classs_mean_step():
    alpha = algorithm.forgetting(np.array([1, 2, 1, 3]), np.array([0.1, 0.4, 0.3, 0.0]))
    c = settings.FORGETTING
    assert alpha == pytest.approx([c / 0.2, c / 0.4, c / 0.2, settings.MOST_MEMORY])


def test_the_filter_matches_the_matrix_form():
    f, q = np.array([[1.0, 1], [0, 1]]), np.diag([0.01 / 3, 0.01])
    p, state = np.eye(2), np.zeros((2, 1))
    covariances, position, velocity = np.tile([1.0, 0, 1], 2), np.zeros((2, 1)), np.zeros((2, 1))
    for seen in (1.0, 2.5, 2.9, 4.2):
        state, p = f @ state, f @ p @ f.T + q
        gain = p[:, :1] / (p[0, 0] + 1 / 5)
        state, p = state + gain * (seen - state[0]), p - gain @ p[:1]
        position += velocity
        centroids = np.full((2, 1), seen)
        kernels.filter_centroids(covariances, position, velocity, centroids, [0, 5], 0.01)
    assert [position[1, 0], velocity[1, 0]] == pytest.approx(state.ravel())
    assert covariances[3:] == pytest.approx([p[0, 0], p[0, 1], p[1, 1]])
    assert position[0] == 0  # it won no samples


def test_a_change_of_density_resets_the_forgetting_factors():
    method, centres = algorithm.Algorithm(LAPTOP, 8), [[0, 0], [30, 0]]
    clusters, unlabelled = method.start(*around(centres)), np.zeros(300, int)
    clusters, changed = method.learn(clusters, around(centres, seed=1)[0], unlabelled)
    assert not changed
    assert clusters["alpha"].all()
    clusters, changed = method.learn(clusters, around(centres, spread=3)[0], unlabelled)
    assert changed
    assert not clusters["alpha"].any()


def test_the_forecast_is_where_the_next_batch_will_be():
    method, centres = algorithm.Algorithm(LAPTOP, 8), np.array([[0, 0], [12, 0]])
    x, y = around(centres, rows=6300)
    x[:, 1] += np.arange(6300) / 300  # one spread a batch
    clusters = method.start(x[:300], y[:300])
    for at in range(300, 6000, 300):
        clusters, _ = method.learn(clusters, x[at : at + 300], np.zeros(300, int))
    assert algorithm.forecast(clusters) == pytest.approx(np.add(centres, [0, 20.5]), abs=0.25)
