import pytest

from slayer_edge.core import defaults as D
from slayer_edge.core.kmeans import absorb, follow_loudness, refresh_priors, refresh_shape, trust
from tests.core.bench import BATCH, GATE, add, look, model, near


def test_a_sample_pulls_its_cluster_less_the_farther_it_lies(m):
    look(m, 8, 2)
    m.fits.weight[:3] = D.LEAST_WEIGHT / 2, 0.9, 0
    absorb(m)
    weight = 0.9 * (10 + 2) / (10 + 8)
    assert m.clusters.count[:3] == near([0, weight, 0])
    assert m.clusters[1].residuals == near([-2 * weight, 2 * weight])


@pytest.mark.parametrize(("follows", "freedom"), [(1, 0.5), (1, 0), (0, 1)])
def test_scatter_is_learned_while_tracking_and_slope_only_when_free(follows, freedom):
    m = model((0, 0))
    m.stream.follows, m.stream.freedom, m.clusters[0].slope[1] = follows, freedom, 0.5
    look(m, 2, 3)
    absorb(m)
    rate = follows / D.SHAPE_MEMORY
    assert m.clusters[0].scatter == near([1 + 3 * rate, 1 + 3 * rate])
    assert m.clusters[0].slope == near([0, 0.5 + 8 * rate * freedom])


def test_an_unknown_sample_pulls_little_and_leaves_the_shape_alone():
    m = model((0, 0))
    look(m, 8)
    absorb(m)
    assert m.clusters[0].count == near(12 / 74 * D.STRAY_PULL * GATE / 64)
    assert m.clusters[0].scatter == near([1, 1])


@pytest.mark.parametrize(
    ("before", "distance", "after"),
    [(2, 2, 2), (2, 6, 2 + 8 * D.STRIDE / D.LONG_MEMORY), (1, 0, 1), (D.LOUDEST, 9, D.LOUDEST)],
)
def test_loudness_follows_the_distances_within_bounds(m, before, distance, after):
    m.drift.loudness, m.fits[0].distance, m.stream.mean = before, distance, (1, 0)
    follow_loudness(m)
    assert m.drift.loudness == near(after)


def test_odd_samples_that_lie_to_one_side_are_no_louder_for_that(m):
    m.drift.loudness, m.fits[0].distance, m.stream.mean, m.answer.odd = 2, 9 + 2, (3, 0), 1
    follow_loudness(m)
    assert m.drift.loudness == near(2)


@pytest.mark.parametrize(("freedom", "variances"), [(0, [4, 4]), (1, [9, 2 * D.THINNEST])])
def test_only_a_free_cluster_takes_the_shape_and_slope_of_its_samples(m, freedom, variances):
    cluster, (a, b) = m.clusters[0], variances
    m.stream.freedom, m.drift.loudness = freedom, 2
    cluster.shape, cluster.scatter, cluster.slope = 2, (9, 0), 1
    cluster.doubt = cluster.part = 0.5
    refresh_shape(m, cluster)
    assert 1 / cluster.precision == near([1.5 * a, 1.5 * b]) and cluster.size == near((a + b) / 2)
    assert cluster.peak == near(0.5 / 1.5 / (a * b) ** 0.5)
    assert cluster.slope[1] == near(1 if freedom else 1 - 1 / D.SLOPE_MEMORY)


@pytest.mark.parametrize(("strain", "trusted"), [(0, 1), (0.25, 0.75), (2, 0)])
def test_trust_falls_with_strain(m, strain, trusted):
    m.stream.strain = strain * D.MOST_STRAIN
    assert trust(m) == near(trusted)


@pytest.mark.parametrize(
    ("leave", "strain", "freedom"),
    [(0.01, 0, 0), ((D.FREE_FROM + D.FREE_AT) / 2, 0, 0.5), (0.9, 0, 1), (0.9, 0.5, 0)],
)
def test_freedom_takes_interleaved_classes_that_fit_and_shortens_tails(m, leave, strain, freedom):
    m.stream.leave, m.stream.strain, m.stream.power = leave, strain, 0
    refresh_priors(m)
    assert m.stream.freedom == near(freedom)
    assert 2 * m.stream.power - 2 == D.TAILS + freedom * (D.TAILS_FREE - D.TAILS)


@pytest.mark.parametrize(("leave", "kept"), [(0.01, 0), (0.9, 2)])
def test_in_runs_a_class_with_few_samples_is_absent(m, leave, kept):
    m.stream.leave, m.clusters.count[:2], m.clusters.residuals[:2] = leave, (18, 2), 2
    refresh_priors(m)
    assert m.clusters.count[:2] == near([18, kept])
    assert m.clusters.residuals[:2, 1] == near([2, kept])


@pytest.mark.parametrize(
    ("leave", "follows", "towards"), [(0.9, 1, 1), (0.01, 1, 1 / 3), (0.9, 0, 0.6)]
)
def test_priors_follow_the_counts_when_free_and_even_out_in_runs(m, leave, follows, towards):
    m.stream.leave, m.stream.follows = leave, follows
    m.classes.prior[1:3], m.clusters[0].count = (0.6, 0), BATCH
    refresh_priors(m)
    assert m.classes[1].prior == near(0.6 + (towards - 0.6) * BATCH / D.SHARE_MEMORY)
    assert m.classes[2].prior == near(D.LEAST_SHARE) and m.classes[1].unlabelled == 1000 + BATCH


@pytest.mark.parametrize(("leave", "gain"), [(0.01, 0), (0.9, 2 * BATCH / D.SHARE_MEMORY)])
def test_the_parts_of_a_class_add_up_to_one_and_shift_only_when_free(m, leave, gain):
    twin = add(m, 1, -5)
    m.stream.leave, m.clusters[twin].count = leave, BATCH
    refresh_priors(m)
    assert m.clusters.part[:4] == near([1 / (2 + gain), 1, 1, (1 + gain) / (2 + gain)])
