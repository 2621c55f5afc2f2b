import pytest

from slayer_edge.core import defaults as D
from slayer_edge.core import labels
from slayer_edge.core import records as R
from slayer_edge.core.labels import teach
from tests.core.bench import add, look, near


def test_a_name_that_stays_too_near_a_class_gets_no_cluster(m):
    m.stream.forming = add(m, R.FORMING, -2)
    m.clusters[3].claimant = 4
    look(m, -2)
    assert not labels.try_apart(m, 4) and m.clusters[3].owner == R.FORMING


def voted(m, label, times=1):
    """On the first cluster, for a class that has none."""
    for _ in range(times):
        labels.vote(m, 0, label, R.NOWHERE)
    return m.clusters[0]


def test_three_labels_hand_a_cluster_over(m):
    m.clusters[0].owner = 2
    assert voted(m, 4, 2).owner == 2 and not m.notice.kind
    m.notice.cluster = 9
    assert voted(m, 4).owner == 4 and m.clusters[0].votes == 0 and m.classes[4].prior == near(1 / 3)
    assert (m.notice.kind, m.notice.cluster, m.notice.other) == (R.RELABELLED, 0, 2)


def test_another_claimant_starts_the_count_anew(m):
    voted(m, 4, 2)
    assert voted(m, 5).votes == 1


def test_labels_that_agree_store_up_a_bounded_defence(m):
    voted(m, 1, 30)
    assert voted(m, 4).votes == 1 - D.MOST_AGREEMENT


@pytest.mark.parametrize(
    ("samples", "standing"), [(5, R.HEARSAY), (D.GROUP_SAMPLES, R.ESTABLISHED)]
)
def test_a_label_that_agrees_establishes_a_name_with_enough_samples(m, samples, standing):
    m.classes[1].standing, m.clusters[0].samples = R.HEARSAY, samples
    look(m, 0)
    teach(m, 1)
    assert m.classes[1].standing == standing


@pytest.mark.parametrize(("distance", "odds", "votes"), [(4, 0.5, 0), (12, 2, 0), (12, 0.5, 1)])
def test_a_label_that_is_no_surprise_casts_no_vote(m, distance, odds, votes):
    m.fits[1].distance, m.fits.likelihood[:2] = distance, (10, 10 * odds * D.SURPRISE)
    labels.vote(m, 0, 2, 1)
    assert m.clusters[0].votes == votes
