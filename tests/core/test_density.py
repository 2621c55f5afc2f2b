import numpy as np
import pytest

from slayer_edge.core import defaults as D
from slayer_edge.core import records as R
from slayer_edge.core.density import check_density, is_untaught, split_if_stretched, take_back
from tests.core.bench import add, model, near


def test_agreement_fades_but_claims_do_not(m):
    m.clusters.votes[:2] = -0.5, 0.5
    check_density(m)
    assert m.clusters.votes[:2] == near([-0.5 * D.AGREEMENT_KEPT, 0.5])


def test_long_use_establishes_hearsay_and_nothing_else(m):
    m.classes.standing[1:4] = R.HEARSAY, R.HEARSAY, R.FOUND
    m.clusters.samples[[0, 2]] = D.LONG_MEMORY
    check_density(m)
    assert m.classes.standing[1:4].tolist() == [R.ESTABLISHED, R.HEARSAY, R.FOUND]


def test_the_smaller_twin_joins_the_larger_at_their_weighted_mean(m):
    twin = m.clusters[add(m, 2, 10.4)]
    m.clusters[1].part, twin.part = 0.125, 0.375
    check_density(m)
    assert m.clusters.owner[:4].tolist() == [1, R.UNUSED, 3, 2]
    assert twin.centre == near([10.3, 0]) and (twin.part, twin.samples) == (0.5, 200)


@pytest.mark.parametrize(
    ("owner", "standing", "part", "place", "stays"),
    [(R.UNNAMED, R.VACANT, 1, (2, 0, 0), 0), (R.UNNAMED, R.VACANT, 1, (-4, 0, 0), 1),
     (R.UNNAMED, R.VACANT, 1, (0, 0, 9), 1), (4, R.HEARSAY, 1, (2, 0, 0), 0),
     (4, R.ESTABLISHED, 1, (0.1, 0, 0), 1), (1, R.HEARSAY, 1, (0.8, 0, 0), 1),
     (1, R.ESTABLISHED, D.LEAST_SHARE, (2, 0, 0), 0), (R.FORMING, R.VACANT, 0, (0, 0, 0), 1)],
)  # fmt: skip
def test_a_group_hearsay_or_a_starved_cluster_gives_way_to_a_class(
    m, owner, standing, part, place, stays
):
    cluster = m.clusters[add(m, owner, *place)]
    cluster.part, m.classes.standing[max(owner, 0)] = part, standing
    check_density(m)
    assert m.clusters.owner[:4].tolist() == [1, 2, 3, owner if stays else R.UNUSED]


def test_hearsay_does_not_give_way_to_a_group(m):
    m.classes[1].standing = R.HEARSAY
    add(m, R.UNNAMED, 2)
    check_density(m)
    assert m.clusters.owner[:4].tolist() == [1, 2, 3, R.UNUSED]


@pytest.mark.parametrize(("follows", "centre", "owner"), [(1, 10.5, R.UNUSED), (0, 30, R.UNNAMED)])
def test_a_class_that_was_carried_off_takes_back_the_group_in_its_place(m, follows, centre, owner):
    m.stream.follows, m.clusters[1].centre[0], group = follows, 30, add(m, R.UNNAMED, 10.5)
    check_density(m)
    assert m.clusters[1].centre[0] == centre and m.clusters[group].owner == owner


@pytest.mark.parametrize(("place", "first"), [((12, 0, 0), 0), ((10, 0, 9), 0), ((10, 0, 0), 8)])
def test_no_group_is_taken_back_from_elsewhere_or_from_beside_a_class(m, place, first):
    m.clusters.centre[:2, 0] = first, 30
    take_back(m, m.clusters[add(m, R.UNNAMED, *place)], m.clusters[1])
    assert m.clusters[1].centre[0] == 30


@pytest.mark.parametrize(
    ("follows", "stuck", "on_view", "jumps"),
    [(1, 0, 3, 1), (0, 0, 3, 0), (1, 1, 3, 0), (1, 0, R.NOWHERE, 0)],
)
def test_a_jump_is_followed_from_the_group_on_view_while_tracking(
    m, follows, stuck, on_view, jumps
):
    add(m, R.UNNAMED, 50)
    add(m, R.UNNAMED, 60)
    m.stream.follows, m.stream.stuck, m.answer.group, m.answer.unknown = follows, stuck, on_view, 1
    check_density(m)
    assert m.clusters[0].centre[0] == 50 * jumps


@pytest.mark.parametrize(
    ("slots", "unknown", "owner"), [(6, 1, 4), (6, 0, R.UNNAMED), (4, 1, R.UNNAMED)]
)
def test_until_a_label_comes_an_unknown_group_becomes_a_class(slots, unknown, owner):
    m = model(slots=slots)
    m.classes.standing[1:4], m.answer.unknown = R.FOUND, unknown
    m.answer.group = add(m, R.UNNAMED, 50)
    check_density(m)
    assert m.clusters[3].owner == owner
    assert m.classes[owner].standing == (R.FOUND if owner else R.VACANT)


def test_one_name_ends_the_naming_of_groups(m):
    m.classes.standing[1:4] = R.FOUND, R.HEARSAY, R.FOUND
    assert not is_untaught(m)


@pytest.mark.parametrize(
    ("freedom", "follows", "scatter", "splits"),
    [(1, 1, 2.2, 1), (1, 1, 1.8, 0), (0, 1, 9, 0), (1, 0, 9, 0)],
)
def test_only_a_free_cluster_that_has_stretched_splits(m, freedom, follows, scatter, splits):
    m.clusters[add(m, R.UNNAMED, 50)].scatter = 9
    m.stream.freedom, m.stream.follows, m.clusters[0].scatter[1] = freedom, follows, scatter
    check_density(m)
    assert m.stream.top == 4 + splits


@pytest.mark.parametrize(
    ("scatter", "slope", "way", "gained"),
    [
        ([1, 7], 0, [0, 1], 7 * 3 / 4),
        ([3.6, 4.4], 0, [1, 0], 3.6 * 3 / 4),
        ([2, 1], 2, [1, 2], 2 * 9 / 11),
    ],
)
def test_twins_start_apart_along_the_longest_direction(m, scatter, slope, way, gained):
    cluster, twin = m.clusters[1], m.clusters[3]
    cluster.scatter, cluster.slope[1] = scatter, slope
    split_if_stretched(m, 1)
    offset = D.TWIN_OFFSET * gained**0.5 * np.array(way)
    assert twin.centre - [10, 0] == near(offset) == [10, 0] - cluster.centre
    assert twin.slope[1] == pytest.approx(D.TWIN_SLOPE * slope, rel=0.02) == cluster.slope[1]


def test_twins_share_all_but_their_places(m):
    cluster = m.clusters[1]
    cluster.scatter, cluster.shape, cluster.velocity, cluster.noise, cluster.part = 20, 2, 3, 4, 0.8
    split_if_stretched(m, 1)
    for field in "owner", "shape", "velocity", "noise", "usual", "home":
        assert getattr(m.clusters[3], field) == near(getattr(cluster, field))
    assert m.clusters.scatter[[1, 3], 0] == near([2, 2])
    assert m.clusters.part[[1, 3]] == near([0.4] * 2)
    assert m.clusters.doubt[[1, 3]] == near([D.TWIN_DOUBT] * 2)


@pytest.mark.parametrize(
    ("slots", "owners", "splits"), [(5, [2], 0), (5, [R.UNUSED], 1), (9, [1] * (D.MOST_KIN - 1), 0)]
)
def test_splitting_leaves_a_slot_for_a_group_and_stops_at_a_few_kin(slots, owners, splits):
    m = model(slots=slots)
    for owner in owners:
        add(m, owner, 50)
    m.clusters[0].scatter = 9
    split_if_stretched(m, 0)
    assert (m.clusters[0].part < 1) == splits


def test_a_group_takes_back_no_other_group(m):
    m.clusters[1].centre[0] = 30
    add(m, R.UNNAMED, 50)
    m.clusters[add(m, R.UNNAMED, 90)].usual = 50, 0, 0
    check_density(m)
    assert m.clusters.centre[:5, 0] == near([0, 30, 0, 50, 90])


def test_the_larger_twin_keeps_its_slot_though_it_comes_first(m):
    m.clusters[add(m, 2, 10.4)].part = 0.25
    check_density(m)
    assert m.clusters.owner[:4].tolist() == [1, 2, 3, R.UNUSED]
