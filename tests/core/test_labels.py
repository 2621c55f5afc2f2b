import pytest

from slayer_edge.core import defaults as D
from slayer_edge.core import labels
from slayer_edge.core import records as R
from slayer_edge.core.labels import NEW_NAME, teach
from tests.core.bench import add, look, model, near, read


def taught(m, label, *reading, times=1):
    for _ in range(times):
        look(m, *reading)
        taken = teach(m, label)
    return taken


def full():
    """Every slot for a class, and for a cluster, is taken."""
    m = model(slots=4)
    add(m, 1, -50)
    return m


def test_a_new_name_takes_a_vacant_slot_as_hearsay(m):
    m.classes[3].standing, m.classes[4].share, m.classes[4].belief = R.HEARSAY, 1, 1
    assert labels.open_class(m) == 4 and m.stream.class_top == 5
    assert m.classes[4].standing == R.HEARSAY and labels.label_weight(m, 4) == 1
    assert m.classes[4].share == m.classes[4].belief == 0 and m.clusters[2].owner == 3


@pytest.mark.parametrize(
    ("owners", "unlabelled", "slot"),
    [([2, 3], [5, 90], 3), ([2, 3], [90, 5], 2), ([2, 2], [90, 5], 3)],
)
def test_hearsay_with_least_behind_it_gives_up_its_slot_clusters_and_claims(
    owners, unlabelled, slot
):
    m = full()
    m.classes.standing[2:], m.classes.unlabelled[2:] = R.HEARSAY, unlabelled
    m.clusters.owner[1:3], m.clusters.claimant[[0, 3]] = owners, (slot, 5 - slot)
    assert labels.open_class(m) == slot and slot not in m.clusters.owner
    assert m.clusters.claimant[[0, 3]].tolist() == [R.UNNAMED, 5 - slot]


def test_a_new_name_is_refused_when_every_class_is_established():
    m = full()
    assert taught(m, NEW_NAME, 90) == 0 and m.clusters.owner.tolist() == [1, 2, 3, 1]
    assert not m.classes[0].standing


def test_a_new_name_renames_a_class_that_was_found_without_labels(m):
    m.classes[2].standing = R.FOUND
    assert taught(m, NEW_NAME, 10) == 2 and m.classes[2].standing == R.ESTABLISHED
    assert (m.notice.kind, m.notice.cluster) == (R.NEW_CLASS, 1)


def test_a_new_name_far_from_all_gets_a_cluster_at_once(m):
    m.classes[2].standing = R.FOUND
    assert taught(m, NEW_NAME, 90) == 4 and look(m, 90).label == 4


@pytest.mark.parametrize(("label", "owner"), [(NEW_NAME, 4), (2, 2)])
def test_one_label_names_a_group(m, label, owner):
    group = add(m, R.UNNAMED, -30)
    assert taught(m, label, -30) == owner == m.clusters[group].owner and m.stream.top == 4
    assert m.clusters[1].centre == near([10, 0]) and m.fits[group].weight == 1


def test_a_sample_that_its_class_explains_names_no_group(m):
    group, m.stream.alarm = add(m, R.UNNAMED, -1), 1
    taught(m, 1, -1)
    assert m.answer.group == group and m.clusters[group].owner == R.UNNAMED


def test_a_label_that_is_left_on_a_moment_too_long_changes_nothing(m):
    m.stream.held = 1
    taught(m, 1, 0, times=3)
    assert taught(m, 1, 10, times=3) == 1 and m.clusters[1].votes == m.stream.streak == 0
    taught(m, 1, 10)
    assert m.clusters[1].votes == near(1 / D.LONG_HOLD)


def test_a_streak_is_bounded_and_ends_with_its_label(m):
    m.stream.held, m.stream.streak = 1, 2 * D.LONG_HOLD
    taught(m, 1, 0)
    assert m.stream.streak == 2 * D.LONG_HOLD
    taught(m, 2, 0)
    assert m.stream.streak == 0 and m.clusters[0].claimant == 2


def test_a_label_does_not_move_a_range_of_a_level(m):
    m.view.still = R.LEVELS
    assert taught(m, 1, -3) == 1 and m.clusters[0].centre[0] == 0
    assert taught(m, NEW_NAME, 90) == 4 == m.clusters[3].owner


@pytest.mark.parametrize(
    ("label", "x", "weights"), [(1, 1, [1, 0]), (2, 1, [0, 0]), (1, -5, [0, 0])]
)
def test_a_labelled_sample_is_learned_only_by_its_class_and_if_it_fits(m, label, x, weights):
    taught(m, label, x)
    assert m.fits.weight[:2].tolist() == weights


def test_a_label_counts_by_the_samples_since_its_classs_last(m):
    m.stream.fill = 5
    taught(m, 1, 0)
    m.stream.fill += 3
    assert labels.label_weight(m, 1) == near(3 / D.LABEL_GAP)


@pytest.mark.parametrize(
    ("x", "freedom", "since", "part"),
    [(-3, 0, 99, D.LABEL_PULL * 7 / 9), (-3, 1, 99, D.LABEL_PULL_FREE * 7 / 9), (-1, 0, 99, 0),
     (-3, 0, D.LABEL_GAP / 2, D.LABEL_PULL * 7 / 18), (-5, 0, 99, D.LABEL_PULL * 23 / 25)],
)  # fmt: skip
def test_a_label_pulls_its_class_by_what_noise_does_not_explain(x, freedom, since, part):
    m = model(senses=6)
    m.stream.freedom, m.classes[1].unlabelled, m.features.vote = freedom, since, 1
    taught(m, 1, x)
    assert m.clusters[0].centre[0] == near(part * x) and m.stream.top == 3
    assert m.features[0].mean[0] == near(D.OPINION_PULL * part * x)
    assert m.drift.misfit > 0 == m.drift.drifting


def test_a_label_against_the_answer_sets_the_belief_and_allows_for_drift():
    m = model((0, 0), (5, 0))
    taught(m, 2, 2)
    assert m.classes.belief[1:3].tolist() == [0, 1] and m.drift.drifting == D.PROOF_MEMORY / 2
    assert m.clusters[1].centre[0] == near(5 - 3 * D.LABEL_PULL * 7 / 9)


@pytest.mark.parametrize(("held", "centre"), [(0, 4), (2, 10)])
def test_a_label_in_anothers_place_pulls_only_to_the_edge_of_the_gate(m, held, centre):
    m.stream.held = held
    taught(m, 2, 0)
    assert m.clusters[1].centre[0] == near(centre) and m.classes[1].belief > 0.99


@pytest.mark.parametrize(
    ("held", "seeded", "samples", "taken"),
    [(1, 0, 9, 1), (0, 0, 9, 0), (1, 3, 9, 0), (1, 0, D.YOUNG, 0)],
)
def test_a_held_label_shapes_the_young_cluster_that_it_made(m, held, seeded, samples, taken):
    m.stream.held, m.view.seeded, m.clusters[0].samples = held, seeded, samples
    taught(m, 1, -3)
    assert (m.clusters[0].samples - samples, m.clusters[0].shape[0] > 1) == (taken, taken)


@pytest.mark.parametrize(
    ("reading", "far"), [((-5, 0, 0), False), ((-6, -6, 0), True), ((0, 0, 9), True)]
)
def test_a_sample_is_far_in_the_view_or_by_channel(m, reading, far):
    m.view.limit = 100, 100, 4
    read(m, *reading)
    assert labels.is_far(m, 0) == far and labels.is_far(m, R.NOWHERE)


@pytest.mark.parametrize(("since", "alarm", "starts"), [(99, 0, 1), (1, 0, 0), (1, 1, 1)])
def test_a_far_label_starts_a_cluster_unless_it_is_a_spike_amid_labels(m, since, alarm, starts):
    m.classes[1].unlabelled, m.stream.alarm = since, alarm
    assert taught(m, 1, -30) == 1 and m.clusters[0].centre[0] == 0
    assert (m.clusters[3].owner == 1) == starts


@pytest.mark.parametrize(
    ("centre", "x", "after", "clusters"), [(-30, 1, 1, 3), (-30, 5, -30, 4), (-2, 1, -2, 3)]
)
def test_a_label_at_its_proven_place_fetches_a_cluster_that_was_pulled_away(
    m, centre, x, after, clusters
):
    m.clusters[0].centre[0] = centre
    look(m, x)
    labels.follow_far_label(m, 1, 0)
    assert m.clusters[0].centre[0] == near(after) and m.stream.top == clusters


@pytest.mark.parametrize("colour", [1, 2])
def test_a_new_name_beside_a_class_gets_a_cluster_after_a_trial(m, colour):
    m.view.colour, label = colour, labels.open_class(m)
    taught(m, label, -3.5, times=int(colour * D.TRIAL_SAMPLES) - 1)
    assert m.clusters[3].owner == R.FORMING
    taught(m, label, -3.5)
    assert m.clusters.owner[:4].tolist() == [1, 2, 3, label]


def test_a_new_name_on_a_class_takes_it_over_by_votes_and_gets_no_cluster(m):
    label = labels.open_class(m)
    m.view.colour = 0.1
    taught(m, label, 0, times=3)
    assert m.clusters.owner[:4].tolist() == [label, 2, 3, R.FORMING]


def test_a_trial_takes_the_place_of_the_group_that_was_forming(m):
    m.stream.forming = add(m, R.FORMING, 50)
    look(m, 1)
    assert not labels.try_apart(m, 4) and m.stream.forming == 3
    assert m.clusters[3].claimant == 4 and m.clusters[3].centre[0] == 1


@pytest.mark.parametrize(("x", "own"), [(-1, 3), (-500, 3), (500, 0)])
def test_a_classs_cluster_for_a_sample_is_the_likeliest_or_else_the_nearest(m, x, own):
    m.clusters[add(m, 1, -3)].peak = 100
    add(m, 2, x)
    read(m, x)
    assert labels.nearest_own(m, 1) == own and labels.nearest_own(m, 4) == R.NOWHERE


def test_an_odd_sample_neither_builds_a_streak_nor_is_ignored_for_one(m):
    m.stream.held, m.stream.streak = 1, 5
    taught(m, 1, -5)
    assert m.stream.streak == 5 and m.clusters[0].centre[0] < 0


def test_a_known_name_takes_a_found_classs_cluster_only_for_a_sample_that_fits(m):
    m.classes[2].standing = R.FOUND
    assert taught(m, 1, 90) == 1 and m.clusters[1].owner == 2
    assert taught(m, 1, 10) == 1 == m.clusters[1].owner


def test_a_name_with_no_cluster_is_no_spike_however_soon_it_comes(m):
    m.classes[3].unlabelled, m.clusters[2].owner = 0, R.UNUSED
    assert taught(m, 3, 90) == 3 == m.clusters[2].owner


def test_an_odd_sample_with_a_new_name_casts_no_vote(m):
    taught(m, NEW_NAME, -5)
    assert m.clusters[0].votes == 0 and m.stream.forming == 3
