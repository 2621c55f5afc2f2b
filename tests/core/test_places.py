from math import log

import numpy as np
import pytest

from slayer_edge.core import defaults as D
from slayer_edge.core import places
from slayer_edge.core import records as R
from tests.core.bench import BATCH, GATE, add, near, read


def misfits(m):
    return [m.drift.misfit, m.drift.proven_misfit, m.drift.home_misfit]


def fitting(m, now, proven, home):
    """Set the misfits from squared distances."""
    scores = np.log(D.TAILS + np.array([now, proven, home]))
    m.drift.misfit, m.drift.proven_misfit, m.drift.home_misfit = scores


@pytest.fixture
def m(m):
    fitting(m, 2, 2, 2)
    return m


def test_each_set_of_places_is_scored_by_its_nearest_class(m):
    m.clusters[0].centre, m.clusters[0].proven, before = (2, 0), (1, 0), m.drift.misfit
    add(m, R.UNNAMED, 3)
    read(m, 3)
    places.compare_places(m, 0)
    scores = np.log(D.TAILS + np.array([1, 4, 9]))
    assert misfits(m) == near(before + (scores - before) * D.STRIDE / D.SHORT_MEMORY)


@pytest.mark.parametrize(("since", "worth"), [(2, 2 + 3), (1000, D.LABEL_WORTH)])
def test_a_label_scores_its_own_class_for_the_samples_since_the_last(m, since, worth):
    m.classes[2].unlabelled, m.stream.fill, before = since, 3, m.drift.misfit
    read(m, 0)
    places.compare_places(m, 2)
    score = log(D.TAILS + D.FAR * GATE)
    assert misfits(m) == near([before + (score - before) * worth / D.SHORT_MEMORY] * 3)


@pytest.mark.parametrize(
    ("centre", "count", "residual", "moved"),
    [(2, 10, 0, 1), (2, 1, 0, 0), (2, 10, -2, 0), (1, 10, 0, 0), (1.2, 10, 0.4, 1), (0, 10, 3, 0)],
)
def test_a_cluster_has_moved_only_if_enough_of_its_samples_went_too(
    m, centre, count, residual, moved
):
    cluster = m.clusters[0]
    cluster.centre[0], cluster.count, cluster.residuals[0] = centre, count, count * residual
    places.note_witnesses(m)
    assert cluster.moved == moved


@pytest.mark.parametrize(
    ("scores", "place"),
    [((9, 9, 2), 0), ((9, 2, 9), 1), ((3, 2, 2), 2), ((60, 30, 30), 2), ((9, 3, 2), 0)],
)
def test_it_goes_back_to_the_places_that_fit_well_and_clearly_better(m, scores, place):
    m.clusters[0].proven, m.clusters[0].centre = 1, 2
    fitting(m, *scores)
    places.review_places(m)
    assert m.clusters[0].centre == near([place, place])


@pytest.mark.parametrize("home", [True, False])
def test_going_back_forgets_the_motion_and_leaves_groups(m, home):
    group, cluster = m.clusters[add(m, R.UNNAMED, 50)], m.clusters[0]
    group.centre = 60
    cluster.own = cluster.velocity = cluster.slope = cluster.moved = 1
    places.go_back(m, home)
    assert not np.any([cluster.own, cluster.velocity, cluster.slope]) and not cluster.moved
    assert group.centre == near([60, 60])


@pytest.mark.parametrize(("home", "after", "proven"), [(True, [3, 2, 3], 1), (False, [2, 1, 3], 2)])
def test_going_to_the_proven_places_keeps_the_present_ones_for_a_while(m, home, after, proven):
    m.clusters[0].proven, m.clusters[0].centre = 1, 2
    m.drift.misfit, m.drift.proven_misfit, m.drift.home_misfit = 1, 2, 3
    places.go_back(m, home)
    assert misfits(m) == after and m.clusters[0].proven[0] == proven
    assert (m.drift.swapped, m.drift.drifting) == ((0, 0) if home else (1, D.PROOF_MEMORY))


@pytest.mark.parametrize(("left", "swapped"), [(BATCH + 1, 1), (BATCH - 1, 0)])
def test_a_swap_becomes_final_when_its_time_is_up(m, left, swapped):
    m.drift.swapped, m.drift.drifting = 1, left
    places.review_places(m)
    assert m.drift.swapped == m.drift.drifting == swapped


@pytest.mark.parametrize(
    ("moved", "strain", "proved"),
    [([0, 1], 0, 1), ([0], 0, 0), ([0, 3], 0, 0), ([0, 4], 0, 0), ([0, 1], 0.6 * D.MOST_STRAIN, 0)],
)
def test_it_takes_two_classes_that_fit_to_prove_drift(m, moved, strain, proved):
    add(m, 1, -9)
    add(m, R.UNNAMED, 50)
    m.clusters[0].centre, m.clusters.moved[moved], m.stream.strain = 2, 1, strain
    places.review_places(m)
    assert m.clusters[0].proven[0] == 2 * proved and m.drift.drifting == D.PROOF_MEMORY * proved


def test_a_proof_starts_the_evidence_anew(m):
    m.clusters.moved = m.drift.swapped = m.drift.disputed = m.drift.misfit = 1
    places.prove(m)
    assert not (m.clusters.moved[:3].any() or m.drift.swapped or m.drift.disputed)
    assert m.drift.proven_misfit == 1


def on_view(m, x, count=BATCH):
    m.clusters[0].centre, m.clusters[0].count = (x, 0), count
    places.review_places(m)
    return m.drift.disputed


@pytest.mark.parametrize(("past", "disputed"), [(0.1, 1), (-0.1, 0)])
@pytest.mark.parametrize("since", [100, 2000])
def test_a_class_that_outruns_drift_is_disputed_and_proves_nothing(m, since, past, disputed):
    m.drift.drifting, m.clusters.moved = D.PROOF_MEMORY - since + BATCH, 1
    assert on_view(m, -(D.APART + D.FASTEST_DRIFT * since + past)) == disputed
    assert (m.clusters[0].proven[0] == 0) == disputed


@pytest.mark.parametrize(
    ("drifting", "swapped", "freedom", "count"),
    [(0, 0, 0, BATCH), (3999, 1, 0, BATCH), (3999, 0, 1, BATCH), (3999, 0, 0, 5)],
)
def test_speed_is_judged_only_in_runs_on_view_and_after_proof(m, drifting, swapped, freedom, count):
    m.drift.drifting, m.drift.swapped, m.stream.freedom = drifting, swapped, freedom
    m.drift.disputed = 1
    assert not on_view(m, -50, count)


def test_a_class_that_arrives_alone_where_another_stood_is_put_back(m):
    m.clusters[2].centre[0], m.drift.proven_misfit = 9, 9
    assert on_view(m, 9) and m.drift.misfit == near(log(D.TAILS + 2))
    assert m.clusters.centre[:3, 0] == near([0, 9, 0])


@pytest.mark.parametrize(("x", "drifting", "disputed"), [(7, 0, 1), (5.5, 0, 0), (9, 100, 1)])
def test_near_anothers_place_or_during_drift_it_is_only_disputed(m, x, drifting, disputed):
    m.drift.drifting = drifting
    assert on_view(m, x) == disputed and m.clusters[0].centre[0] == x


@pytest.mark.parametrize(
    ("moved", "swapped", "freedom", "owner"),
    [(1, 0, 0, 2), (0, 1, 0, 2), (0, 0, 1, 2), (0, 0, 0, 1), (0, 0, 0, R.UNNAMED)],
)
def test_proved_swapped_free_or_at_its_kin_a_class_has_not_worn(m, moved, swapped, freedom, owner):
    m.clusters.moved, m.stream.freedom, m.clusters[1].owner = moved, freedom, owner
    m.drift.swapped, m.drift.drifting = swapped, 100 * swapped
    assert not on_view(m, 9) and m.clusters[0].centre[0] == 9


def test_the_pull_of_a_label_fades_from_classes_and_not_from_groups(m):
    add(m, R.UNNAMED, 10)
    m.clusters.centre = m.clusters.usual = 12
    places.let_labels_fade(m)
    faded = [12 - 2 * BATCH / D.LONG_MEMORY, 12]
    assert m.clusters.centre[[1, 3], 0] == near(faded) == m.clusters.usual[[1, 3], 0]


def test_a_label_that_fits_its_class_speaks_for_the_present_places(m):
    m.clusters[1].centre = 30, 0
    read(m, 30)
    places.compare_places(m, 2)
    assert m.drift.misfit < log(D.TAILS + 2) < m.drift.home_misfit


def test_only_a_class_that_was_put_back_counts_as_worn(m):
    m.clusters[0].centre = 9, 0
    assert places.take_as_worn(m, m.clusters[0], 81)
    assert not places.take_as_worn(m, m.clusters[2], 0)
