import numpy as np
import pytest

from slayer_edge.core import defaults as D
from slayer_edge.core import records as R
from slayer_edge.core.jumps import count_matches, find_origin, follow_jump, has_moved
from tests.core.bench import LIMIT, add, model, near


def shown(m, jump, *clusters):
    """Add a group where each of the clusters would be after the jump. Returns the first."""
    slots = [add(m, R.UNNAMED, *(m.clusters[k].usual + jump)) for k in clusters]
    return m.clusters[slots[0]]


def test_a_jump_that_two_classes_show_moves_them_all(m):
    jump, before = np.array([50, 7, 120]), m.clusters.usual[:3].copy()
    m.stream.alarm = m.stream.deviation = m.answer.unknown = 1
    group = shown(m, jump, 1, 0)
    follow_jump(m, group)
    assert m.clusters.usual[:3] == near(before + jump)
    assert m.clusters.centre[:3] == near((before + jump)[:, :2])
    assert group.centre == near([60, 7]) and group.usual == near([60, 7, 120])
    assert m.notice.kind == R.JUMPED and not m.stream.alarm and not m.stream.deviation.any()
    assert (m.clusters[2].noise - 1) * LIMIT == near(
        D.UNEVEN * jump
    ) and not m.clusters.missed.any()


def test_a_step_that_one_class_shows_moves_nothing(m):
    follow_jump(m, shown(m, [50, 7, 0], 1))
    assert not m.notice.kind and m.clusters.centre[:3] == near(m.clusters.home[:3])


@pytest.mark.parametrize(("jump", "strain"), [([0, 0, 50], 0), ([50, 0, 0], 0.5)])
def test_doubt_ends_at_once_only_after_a_jump_outside_the_view(m, jump, strain):
    m.stream.strain = 0.5
    follow_jump(m, shown(m, jump, 0, 1))
    assert m.stream.strain == strain and m.clusters[2].usual == near(np.add([0, 20, 0], jump))
    assert not m.notice.kind  # as no sample was unknown


@pytest.mark.parametrize(("part", "moved"), [(0.95, False), (1.05, True)])
def test_a_group_has_moved_once_it_is_out_of_the_same_place(m, part, moved):
    assert has_moved(m, m.clusters[1], shown(m, [part * D.SAME_PLACE, 0, 50], 1)) == moved


@pytest.mark.parametrize(("seen", "origin"), [((0, 1), R.NOWHERE), ((0, 1, 2), 0), ((2, 0, 1), 2)])
def test_evenly_spaced_classes_must_show_enough_to_leave_one_origin(seen, origin):
    m = model((0, 0), (10, 0), (20, 0))
    assert find_origin(m, shown(m, [0, 50, 0], *seen)) == origin


@pytest.mark.parametrize(
    ("jump", "seen", "origin"),
    [([90, 0, 0], (1, 0), R.NOWHERE), ([90, 0, 0], (1, 0, 2), 1), ([0, 0, 90], (1, 0), 1)],
)
def test_among_many_classes_a_jump_in_the_view_takes_a_third_witness(jump, seen, origin):
    m = model((0, 0), (10, 0), (0, 20), (33, 47), slots=8)
    assert find_origin(m, shown(m, jump, *seen)) == origin


@pytest.mark.parametrize(
    ("off", "matches"), [([1, 0, 0], 1), ([2, 0, 0], 0), ([0, 0, 13], 1), ([0, 0, -15], 0)]
)
def test_a_second_group_must_match_in_the_view_and_roughly_by_channel(m, off, matches):
    group = shown(m, [50, 0, 40], 0)
    shown(m, np.add([50, 0, 40], off), 1)
    assert count_matches(m, group, m.clusters[0]) == matches


@pytest.mark.parametrize("k", [0, 1])
@pytest.mark.parametrize("field", ["missed", "noise"])
def test_either_classs_noise_or_missed_drift_widens_the_match(m, k, field):
    group = shown(m, [50, 0, 0], 0)
    shown(m, [50, 0, 9], 1)
    setattr(m.clusters[k], field, 3)
    assert count_matches(m, group, m.clusters[0]) == 1


def test_two_clusters_of_one_class_are_one_witness(m):
    group = shown(m, [50, 0, 0], 0, add(m, 1, -7, -7))
    assert count_matches(m, group, m.clusters[0]) == 0


def test_only_groups_are_witnesses_and_only_of_classes(m):
    group = shown(m, [50, 0, 0], 0)
    add(m, 3, 60)
    add(m, R.UNNAMED, 100)
    assert count_matches(m, group, m.clusters[0]) == 0


def test_a_retired_cluster_is_no_origin(m):
    group = shown(m, [50, 0, 0], 0, 1)
    m.clusters[0].owner = R.UNUSED
    assert find_origin(m, group) == R.NOWHERE


def test_a_group_is_not_its_own_witness():
    m = model((0, 0), (1, 0), (0, 20))
    assert count_matches(m, shown(m, [50, 0, 0], 0), m.clusters[0]) == 0


def test_one_group_beside_twin_clusters_is_one_witness(m):
    add(m, 2, 10.5)
    assert count_matches(m, shown(m, [50, 0, 0], 0, 1), m.clusters[0]) == 1


@pytest.mark.parametrize(
    ("k", "field", "value"), [(4, "votes", 0), (3, "noise", 5), (4, "noise", 5)]
)
def test_a_group_that_is_old_or_louder_than_its_class_is_no_witness(m, k, field, value):
    group = shown(m, [50, 0, 0], 0, 1)
    setattr(m.clusters[k], field, value)
    assert count_matches(m, group, m.clusters[0]) == 0
