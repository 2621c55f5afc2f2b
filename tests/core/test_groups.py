import numpy as np
import pytest

from slayer_edge.core import defaults as D
from slayer_edge.core import groups
from slayer_edge.core import records as R
from tests.core.bench import add, look, model, near, read


def gathered(m, x, times=1):
    for _ in range(times):
        look(m, x)
        groups.gather(m)


def forming(m, votes):
    """A group is forming at -30."""
    gathered(m, -30)
    m.clusters[m.stream.forming].votes = votes
    return m.clusters[m.stream.forming]


@pytest.mark.parametrize(("k", "still_forming"), [(3, R.NOWHERE), (2, 3)])
def test_a_retired_cluster_takes_no_more_part(m, k, still_forming):
    m.stream.forming = add(m, R.FORMING, 50)
    m.clusters.count = m.fits.weight = m.fits.likelihood = 1
    groups.retire(m, k)
    assert groups.count_clusters(m, R.UNUSED) == 1 and m.stream.forming == still_forming
    assert m.clusters[k].count == m.fits[k].weight == m.fits[k].likelihood == 0


def test_an_unused_slot_is_taken_first(m):
    add(m, R.UNNAMED, 50)
    assert groups.spare_slot(m, R.UNNAMED) == 4 and m.stream.top == 5


@pytest.mark.parametrize(
    ("owners", "samples", "wanted_by", "slot"),
    [([1, 2, 0, 0], [1, 1, 90, 50], 0, 3), ([1, 2, 3, 3], [1, 1, 50, 90], 0, R.NOWHERE),
     ([1, 2, 3, 3], [1, 1, 50, 90], 1, 2), ([1, 2, 3, 3], [1, 1, 50, 9], 0, 3),
     ([1, 0, 3, 3], [1, 900, 50, 90], 1, 1)],
)  # fmt: skip
def test_groups_give_up_their_slots_before_clusters_with_kin(owners, samples, wanted_by, slot):
    m = model(slots=4)
    m.stream.top, m.clusters.owner, m.clusters.samples = 4, owners, samples
    assert groups.spare_slot(m, wanted_by) == slot


def test_a_new_cluster_starts_clean_at_the_sample_and_shaped_like_the_likeliest():
    m = model(senses=6)
    new, like = m.clusters[3], m.clusters[1]
    new.velocity = new.residuals = new.slope = new.missed = new.count = 7
    new.coupling = new.velocity_doubt = m.fits[3].distance = 7
    like.shape, like.noise, m.features.vote = 2, 3, 1
    look(m, 40, 0, 5)
    assert groups.found(m, 2) == 3 and (new.owner, new.claimant, new.number) == (R.FORMING, 2, 4)
    assert new.centre == near([40, 0]) and new.usual == near([40, 0, 5])
    assert m.features.mean[::2, 3] == near([40, 0, 5]) and new.noise == near([3] * 3)
    assert new.scatter == near([2, 2]) == 0.5 / new.precision and new.samples == new.votes == 1
    assert not np.r_[new.velocity, new.residuals, new.slope, new.missed].any()
    assert new.coupling == new.velocity_doubt == new.count == m.fits[3].distance == 0


def test_with_no_slot_to_spare_nothing_is_founded():
    m = model(slots=4)
    m.clusters[add(m, 1, -9)].samples = D.GROUP_SAMPLES
    assert groups.found(m, R.UNNAMED) == R.NOWHERE and m.stream.numbered == 4


@pytest.mark.parametrize(("owner", "notice"), [(4, R.NEW_CLASS), (1, 0), (R.UNNAMED, 0)])
def test_an_adopted_group_is_at_home_where_it_stands(m, owner, notice):
    k = m.stream.forming = add(m, R.FORMING, 50)
    group = m.clusters[k]
    group.centre = group.usual = group.own = group.votes = group.moved = 7
    groups.adopt(m, k, owner)
    assert np.r_[group.home, group.proven, group.first] == near([7] * 7)
    assert not (group.own.any() or group.moved) and group.votes == 7 * (not owner)
    assert m.stream.forming == R.NOWHERE
    assert group.owner == owner and group.peak == near(D.NEW_PART) and group.clarity == 1
    assert m.classes[owner].prior == near(1 / 3 if owner == 1 else D.NEW_PRIOR)
    assert (m.notice.kind, m.notice.cluster) == (notice, k if notice else 0)


def test_a_pull_moves_a_cluster_and_uses_up_its_room(m):
    cluster = m.clusters[1]
    cluster.missed = 4
    read(m, 14, 0, 8)
    groups.pull(m, cluster, 0.25)
    assert cluster.centre == near([11, 0]) and cluster.usual == near([11, 0, 2])
    assert cluster.missed == near([3] * 3)


@pytest.mark.parametrize(("z", "gap"), [(0, 1), (9, 1 + D.APART**2)])
def test_a_gap_is_in_the_others_spreads_and_a_step_sets_them_apart(m, z, gap):
    m.clusters[0].precision = 0.25
    assert groups.gap_between(m, m.clusters[add(m, R.UNNAMED, 2, 0, z)], m.clusters[0]) == near(gap)


def test_enough_odd_samples_in_one_place_make_a_group_which_takes_the_next(m):
    gathered(m, -30, int(D.GROUP_SAMPLES) - 1)
    assert m.clusters[3].owner == R.FORMING
    gathered(m, -30)
    assert m.clusters[3].owner == R.UNNAMED and m.stream.forming == R.NOWHERE
    gathered(m, -30)
    assert m.clusters[3].samples == D.GROUP_SAMPLES + 1 and m.stream.top == 4


@pytest.mark.parametrize(
    ("leave", "alarm", "strain", "votes", "grouped", "joins"),
    [(0.01, 1, 0, 2, 0, 1), (0.01, 0, 0, 2, 0, 0), (0.01, 1, 0, D.FIRST_FEW, 0, 0),
     (0.5, 1, 0, 2, 0, 0), (0.5, 1, 0.9, 2, 0, 1), (0.5, 1, 0.9, 2, 1, 0)],
)  # fmt: skip
def test_the_first_odd_samples_in_a_row_join_wherever_they_lie(
    m, leave, alarm, strain, votes, grouped, joins
):
    group = forming(m, votes)
    add(m, R.UNNAMED if grouped else R.UNUSED, 500)
    read(m, -60)
    m.stream.leave, m.stream.alarm, m.stream.strain = leave, alarm, strain
    groups.gather(m)
    assert group.samples == 1 + joins
    assert group.votes == near(votes + 1 if joins else votes - 1 + D.STRAY_EXCUSE * leave)


@pytest.mark.parametrize(("x", "samples"), [(-34, 2), (-35, 1)])
def test_where_classes_interleave_a_group_takes_only_near_samples_and_cannot_swell(m, x, samples):
    group, m.stream.leave = forming(m, 2), 0.5
    gathered(m, x)
    assert group.samples == samples and group.shape == near([1, 1])


@pytest.mark.parametrize(("votes", "owner"), [(0.5, R.UNUSED), (1.5, R.FORMING)])
def test_strays_end_a_forming_group(m, votes, owner):
    group = forming(m, votes)
    m.stream.alarm = 0
    gathered(m, -60)
    assert group.owner == owner


def test_a_names_trial_takes_no_unlabelled_samples(m):
    trial = forming(m, 5)
    trial.claimant = 4
    gathered(m, -30)
    assert trial.samples == 1 and trial.votes < 5


@pytest.mark.parametrize(("x", "owner"), [(-29, R.FORMING), (-31, R.UNNAMED)])
def test_samples_on_their_way_to_a_class_make_no_group(m, x, owner):
    group = forming(m, D.GROUP_SAMPLES)
    gathered(m, x)
    assert group.owner == owner


@pytest.mark.parametrize(("role", "on_its_way"), [(R.ALIKE, True), (R.WANDERS, False)])
def test_only_steady_channels_show_a_machine_on_its_way(m, role, on_its_way):
    m.view.role[2], group = role, m.clusters[add(m, R.FORMING, 0, 0, 30)]
    read(m, 0, 0, 29)
    assert groups.is_on_its_way(m, group) == on_its_way


@pytest.mark.parametrize(("samples", "rate"), [(3, 0.25), (5000, 1 / D.USUAL_MEMORY)])
def test_a_group_is_the_running_mean_of_its_samples(samples, rate):
    m = model(senses=6)
    group = m.clusters[add(m, R.UNNAMED, 50)]
    group.samples, m.features.vote = samples, 1
    read(m, 50, 0, 8)
    groups.take_in(m, 3, False)
    assert group.usual[2] == near(8 * rate) == m.features[4].mean[3] and group.noise[2] == 1
    assert 1 / group.precision == near([1 + rate] * 2)


def test_a_groups_shape_widens_at_once_and_narrows_slowly(m):
    group = m.clusters[add(m, R.UNNAMED, 50)]
    group.samples = 1
    read(m, 54)
    groups.take_in(m, 3, True)
    assert group.shape == near([4.5, 1 - D.SHRINK / 2])
    assert group.noise[0] == near(1 + D.FASTEST_NOISE * (4 * D.NOISE_OVER_GAP - 1))


def test_adopting_one_group_leaves_another_forming(m):
    m.stream.forming = add(m, R.FORMING, 50)
    groups.adopt(m, add(m, R.UNNAMED, 90), 1)
    assert m.stream.forming == 3
