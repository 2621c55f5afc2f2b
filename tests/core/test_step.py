from math import log

import pytest

from slayer_edge.core import defaults as D
from slayer_edge.core import records as R
from slayer_edge.core.labels import NEW_NAME
from slayer_edge.core.settle import SETTLE_UNKNOWN
from slayer_edge.core.step import finish_batch, step
from tests.core.bench import BATCH, add, model, near


def stepped(m, x, y=0, z=0, label=0, times=1):
    return [step(m, [99, x, y, z], 1, label) for _ in range(times)][-1]


def learned(m):
    """Whether the first cluster's view, its channels, and the places took note of a sample."""
    return m.clusters[0].count > 0, m.clusters[0].usual[2] > 0, m.drift.misfit > 0


def test_a_sample_that_fits_is_answered_and_learned(m):
    assert stepped(m, 1, 0, 1) == 0 and m.answer.label == 1 and learned(m) == (True, True, True)
    assert m.stream.fill == 1 and m.stream.forming == R.NOWHERE


def test_with_no_label_the_places_are_scored_by_the_nearest_class(m):
    stepped(m, 10)
    assert m.drift.misfit == near(log(D.TAILS) * D.STRIDE / D.SHORT_MEMORY)


def test_nothing_is_learned_while_a_channel_is_stuck(m):
    m.view.patience[1] = m.stream.repeats[1] = 1
    stepped(m, 1, 0, 1)
    assert learned(m) == (False, False, False)


def test_the_slower_checks_skip_samples(m):
    m.stream.fill = 1
    stepped(m, 1, 0, 1)
    assert learned(m) == (True, False, False)


def test_a_step_is_gathered_and_not_learned(m):
    m.stream.deviation[2] = 5
    stepped(m, 0, 0, 5)
    assert learned(m)[:2] == (False, False) and m.stream.forming == 3


def test_channels_are_not_followed_just_after_odd_samples(m):
    m.stream.alarm = 2 * D.CALM
    stepped(m, 1, 0, 1)
    assert learned(m) == (True, False, True)


def test_a_frozen_model_keeps_no_sums_for_when_it_thaws(m):
    m.stream.follows = 0
    for _ in range(m.batch):
        stepped(m, 1)
    assert not m.clusters.residuals.any()


@pytest.mark.parametrize(("freedom", "grouped", "pulls"), [(1, 0, 1), (1, 1, 0), (0, 0, 0)])
def test_an_odd_sample_pulls_only_among_free_classes_and_in_no_group(m, freedom, grouped, pulls):
    m.stream.freedom = freedom
    add(m, R.UNNAMED, -6 if grouped else -90)
    stepped(m, -6)
    assert m.answer.unknown and (m.clusters[0].count > 0) == pulls


@pytest.mark.parametrize(("label", "followed"), [(1, True), (2, False)])
def test_channels_are_followed_only_under_a_label_that_agrees(m, label, followed):
    m.classes.unlabelled = 0
    assert stepped(m, 0, 0, 1, label) == label == m.stream.held
    assert learned(m) == (followed, followed, False)


def test_a_new_name_is_held_as_the_class_that_took_it(m):
    assert stepped(m, 90, label=NEW_NAME) == 4 == m.stream.held


@pytest.mark.parametrize(
    ("follows", "x", "grouped", "louder"),
    [(1, -3, 0, 1), (0, -3, 0, 0), (1, -6, 0, 0), (1, -3, 1, 0)],
)
def test_loudness_is_learned_from_known_samples_while_tracking(m, follows, x, grouped, louder):
    add(m, R.UNNAMED, -3 if grouped else -90)
    m.stream.follows, m.stream.alarm = follows, grouped
    stepped(m, x)
    assert (m.drift.loudness > 1) == louder


def test_the_second_opinion_is_consulted():
    m = model(senses=6)
    stepped(m, 0)
    assert m.answer.confidence == near(1 - D.UNCLEAR * 2 / 3)


@pytest.mark.parametrize(("x", "z", "gathered"), [(0, 5, False), (-30, 0, True)])
def test_a_machine_that_is_settling_forms_no_group_unless_it_is_unknown(m, x, z, gathered):
    m.settled.state, m.stream.deviation[2] = 2, z
    stepped(m, x, 0, z)
    assert m.answer.odd and (m.stream.forming != R.NOWHERE) == gathered


@pytest.mark.parametrize(("z", "state", "slow"), [(9.5, 2, True), (8.5, 2, False), (9.5, 0, False)])
def test_a_sample_far_from_the_state_that_it_nears_hardly_settles_it(m, z, state, slow):
    m.view.role[2], m.settled.state = R.RELIED_ON, state
    stepped(m, 0, 0, z)
    assert m.answer.odd and not m.answer.unknown and m.settled.rival == 1
    assert m.settled.doubt == near(SETTLE_UNKNOWN if slow else (1 + m.answer.confidence) / 2)


def test_an_unknown_sample_counts_for_no_class_and_little_against_the_state(m):
    m.settled.state = 1
    stepped(m, -30)
    assert m.settled.rival == 0 and m.settled.doubt == near(SETTLE_UNKNOWN)


@pytest.mark.parametrize(("state", "alarm", "kept"), [(2, 0, D.RELIEF), (0, 0, 1), (2, 1, 1)])
def test_a_change_between_known_states_relieves_the_strain(m, state, alarm, kept):
    m.settled.state, m.settled.rival, m.settled.doubt, m.settled.votes = state, 1, 9, 9
    m.stream.strain, m.stream.alarm = 0.5, alarm
    stepped(m, 0)
    assert m.answer.changed
    stepped(m, 0)
    assert not m.answer.changed and m.stream.strain == pytest.approx(0.5 * kept, rel=0.01)


def test_clusters_move_only_when_the_mini_batch_is_full(m):
    stepped(m, 1, times=BATCH - 1)
    assert m.clusters[0].centre[0] == 0
    stepped(m, 1)
    assert m.clusters[0].centre[0] > 0 == m.stream.fill


def test_a_batch_is_counted_and_the_shapes_and_priors_are_refreshed(m):
    m.clusters[0].count, m.drift.loudness, m.stream.follows = 15, 2, 0
    m.classes.share[1], m.classes.belief[1] = 0.25, 1
    finish_batch(m)
    assert (m.clusters[0].samples, m.clusters[0].count, m.clusters[0].size) == (115, 0, 2)
    assert m.classes[1].share == near(0.25 + 0.75 * BATCH / D.SHARE_MEMORY)
    assert m.classes[1].unlabelled == 1000 + BATCH


@pytest.mark.parametrize("follows", [1, 0])
def test_two_classes_that_have_moved_prove_it_only_while_tracking(m, follows):
    m.clusters.centre += 2
    m.clusters.count[:2], m.stream.follows = 10, follows
    finish_batch(m)
    assert m.clusters[0].proven[0] == 2 * follows


@pytest.mark.parametrize(("still", "fades"), [(R.OVERLAP, True), (R.ONE_CLASS, False)])
def test_labels_fade_only_where_classes_overlap(m, still, fades):
    m.stream.follows, m.view.still, m.clusters[0].centre = 0, still, 1
    finish_batch(m)
    assert (m.clusters[0].centre[0] < 1) == fades


@pytest.mark.parametrize(
    ("claimant", "spare", "owner"), [(0, 1.5, R.FORMING), (0, 0.5, R.UNUSED), (4, -1.5, R.FORMING)]
)
def test_a_forming_group_must_keep_up_a_share_of_the_stream(m, claimant, spare, owner):
    m.stream.forming = add(m, R.FORMING, 50)
    m.clusters[3].claimant, m.clusters[3].votes = claimant, D.GROUP_SHARE * BATCH + spare
    finish_batch(m)
    assert m.clusters[3].owner == owner


def test_density_is_checked_every_few_batches(m):
    checked = []
    for _ in range(2 * D.CHECK_EVERY):
        m.clusters[0].votes = -1
        finish_batch(m)
        checked.append(m.clusters[0].votes > -1)
    assert checked == ([False] * (D.CHECK_EVERY - 1) + [True]) * 2
