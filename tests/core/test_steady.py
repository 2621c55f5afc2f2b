import pytest

from slayer_edge.core import defaults as D
from slayer_edge.core import records as R
from slayer_edge.core import steady
from tests.core.bench import LIMIT, add, near, read

RATE = D.STRIDE / D.USUAL_MEMORY
HELD = D.HOLD * LIMIT


@pytest.mark.parametrize(("missed", "beyond_noise"), [(0.5, 0), (3, 2), (-3, 2)])
def test_an_absent_class_gets_room_for_missed_drift_beyond_its_noise(m, missed, beyond_noise):
    m.clusters[0].missed = missed
    assert steady.room_in(m.clusters[0], 2) == near(D.ROOM * beyond_noise)


def test_a_gap_is_signed_and_in_the_clusters_own_noise(m):
    m.clusters[1].noise = 2
    read(m, 7)
    assert steady.gap_in(m, m.clusters[1], 0) == near(-1.5)


@pytest.mark.parametrize(("z", "gap"), [(1, 0), (-1, 0), (D.ROOM + 2, 2), (-D.ROOM - 2, -2)])
def test_room_comes_off_a_gap_on_either_side(m, z, gap):
    m.clusters[0].missed = 2
    read(m, 0, 0, z)
    assert steady.gap_in(m, m.clusters[0], 2) == near(gap)


@pytest.mark.parametrize(("usual", "z", "gap"), [(20, 2, 1), (20, 15, -5), (3, 1, -2)])
def test_a_channel_far_from_its_usual_level_may_read_as_at_first(m, usual, z, gap):
    m.clusters[0].usual[2], m.clusters[0].first[2] = usual, 1
    read(m, 0, 0, z)
    assert steady.gap_in(m, m.clusters[0], 2) == near(gap)


@pytest.mark.parametrize(("role", "excess"), [(R.ALIKE, 13), (R.WANDERS, 4), (R.TOTAL, 4)])
def test_excess_sums_the_steady_channels_past_their_noise(m, role, excess):
    m.view.role[2] = role
    read(m, 1, HELD + 2, -HELD - 3)
    assert steady.excess(m, m.clusters[0]) == near(excess)


def test_misfit_adds_the_channels_to_the_view(m):
    read(m, 12, 0, HELD + 3)
    assert steady.misfit(m, 1) == near(4 + 9)


@pytest.mark.parametrize(
    ("z", "missed", "role", "apart"),
    [(2.2, 0, R.ALIKE, 1), (-2.2, 0, R.ALIKE, 1), (1.8, 0, R.ALIKE, 0), (2.2, 3, R.ALIKE, 0),
     (9, 0, R.WANDERS, 0)],
)  # fmt: skip
def test_clusters_are_apart_by_a_lasting_step_in_a_steady_channel(m, z, missed, role, apart):
    group, other = m.clusters[add(m, R.UNNAMED, 10, 0, z * HELD)], m.clusters[1]
    other.noise, other.missed, m.view.role[2] = 2, missed, role
    assert steady.is_apart(m, group, other) == apart


@pytest.mark.parametrize(("calm", "follows"), [(True, 1), (False, 1), (True, 0)])
def test_a_steady_channel_is_followed_only_while_calm_and_tracking(m, calm, follows):
    m.stream.follows = follows
    read(m, 12, 0, 1)
    steady.follow_channels(m, m.clusters[1], calm)
    rate = RATE * calm * follows
    assert m.clusters[1].usual == near([10 + 2 * rate, 0, rate])


@pytest.mark.parametrize("side", [1, -1])
def test_a_wandering_channel_is_always_followed_but_a_wild_reading_slowly(m, side):
    m.view.role[2], m.stream.follows, m.clusters[0].noise = R.WANDERS, 0, 2
    read(m, 0, 0, side * 1000)
    steady.follow_channels(m, m.clusters[0], False)
    assert m.clusters[0].usual[2] == near(side * RATE * 2 * (LIMIT + D.ORDINARY))


def test_a_class_that_is_back_gives_up_its_room_before_it_learns_noise(m):
    m.clusters[0].missed = 0, 0, -5
    read(m, 0)
    steady.follow_channels(m, m.clusters[0], True)
    assert m.clusters[0].missed == near([0, 0, -5 * (1 - RATE)])
    assert m.clusters[0].noise[[0, 2]] == near([1 - D.STRIDE / D.NOISE_MEMORY, 1])


@pytest.mark.parametrize(("shown", "passed_on"), [(0.1, False), (D.SHOWN, True)])
def test_drift_that_is_plain_becomes_missed_drift_for_the_others(m, shown, passed_on):
    m.drift.shown[2] = -shown
    read(m, 0, 0, -1)
    steady.follow_channels(m, m.clusters[0], True)
    total = -shown - RATE
    assert m.clusters.missed[:3, 2] == near([0, total * passed_on, total * passed_on])
    assert m.drift.shown[2] == near(0 if passed_on else total)


@pytest.mark.parametrize(("gap", "rate", "noise"), [(-4, 0.5, 3), (0, 1, 0.1)])
def test_noise_follows_the_gaps_down_to_a_floor(m, gap, rate, noise):
    steady.follow_noise(m, m.clusters[0], 0, gap, rate)
    assert m.clusters[0].noise[0] == near(noise)


def test_while_calm_a_class_that_is_back_moves_through_its_room(m):
    m.clusters[0].missed = 5
    read(m, 0, 0, 6)
    steady.follow_channels(m, m.clusters[0], True)
    assert m.clusters[0].usual[2] == near(6 * RATE) and not m.drift.shown.any()


def test_in_a_loud_channel_a_small_gap_is_ordinary_and_small_drift_is_not_passed_on(m):
    m.clusters[0].noise, m.clusters[0].usual[2], m.drift.shown[2] = 10, 20, 1
    read(m, 0)
    steady.follow_channels(m, m.clusters[0], True)
    assert m.drift.shown[2] == near(1 - 20 * RATE)
