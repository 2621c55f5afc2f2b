import pytest

from slayer_edge.core import defaults as D
from slayer_edge.core import records as R
from slayer_edge.core.verdict import find_group, find_step, has_left, is_settling, lies_between
from tests.core.bench import GATE, LIMIT, add, look, model, near, read


def test_a_sample_at_a_centre_is_sure(m):
    answer = look(m, 10, 1)
    assert (answer.label, answer.cluster, answer.odd, answer.unknown) == (2, 1, 0, 0)
    assert answer.confidence > 0.999 and answer.distance == near(1)


def test_the_distance_is_from_the_nearest_cluster_of_the_answers_class():
    m = model((0, 0), (3, 0))
    add(m, 1, -3)
    m.classes.belief[1:3] = 1, 0
    assert look(m, 2).label == 1 and m.answer.distance == near(2)


def test_outside_the_gate_it_is_unknown_and_less_sure_the_farther(m):
    m.view.limit = 100
    answer = look(m, -8)
    assert answer.odd and answer.unknown and m.stream.strain == near(1 / D.LONG_MEMORY)
    assert answer.confidence == pytest.approx(D.UNSURE * GATE / 64, rel=0.02)


@pytest.mark.parametrize(("z", "odd", "unknown"), [(3, 0, 0), (5, 1, 0), (7, 1, 1), (-7, 1, 1)])
def test_a_lasting_step_outside_the_view_is_odd_and_a_large_one_unknown(m, z, odd, unknown):
    answer = look(m, 0, 0, z, times=20)
    assert (answer.odd, answer.unknown, answer.confidence <= D.UNSURE) == (odd, unknown, odd)


def test_with_one_class_every_step_is_unknown():
    m = model((0, 0))
    m.view.still = R.ONE_CLASS
    assert not look(m, 0).unknown and look(m, 0, 0, 5, times=20).unknown


def test_a_step_counts_in_the_distance_and_a_little_in_the_strain(m):
    assert look(m, 0, 0, 9).distance == near(9 - D.HOLD * LIMIT)
    assert m.stream.strain == near(D.ODD_STRAIN / D.LONG_MEMORY)
    assert m.stream.alarm == near(1 / D.ALARM_MEMORY)


def test_a_step_ends_only_once_it_has_clearly_ended(m):
    look(m, 0, 0, 5, times=20)
    assert look(m, 0, 0, 3.5, times=30).odd and not look(m, 0, 0, 2, times=30).odd


@pytest.mark.parametrize(("alarm", "odd"), [(0.5, 0), (1, 1)])
def test_after_many_odd_samples_one_that_fits_is_not_believed(m, alarm, odd):
    group, m.stream.alarm = add(m, R.UNNAMED, -2), alarm
    assert look(m, 0).odd == odd and not m.answer.unknown
    assert m.answer.group == (group if odd else R.NOWHERE)


@pytest.mark.parametrize(("x", "centre", "inside"), [(-3.5, -4, 1), (-3.5, -6, 0), (-2.5, -3, 0)])
def test_a_group_takes_a_sample_inside_the_gate_only_if_it_fits_far_better(m, x, centre, inside):
    group = add(m, R.UNNAMED, centre)
    answer = look(m, x)
    assert (answer.group == group, answer.odd, answer.unknown) == (inside, inside, inside)


@pytest.mark.parametrize(
    ("grouped", "strain", "grows"), [(1, 0.1, True), (1, 0.5, False), (0, 0.5, True)]
)
def test_a_group_bounds_the_strain_that_its_samples_cause(m, grouped, strain, grows):
    add(m, R.UNNAMED, -30 if grouped else -90)
    m.stream.strain = strain
    look(m, -30)
    assert (m.stream.strain > strain + 1e-6) == grows


def test_strain_caps_the_confidence_and_fades(m):
    m.stream.strain = 0.3
    assert look(m, 0).confidence == near(1 - 0.3 * (1 - 1 / D.LONG_MEMORY))


@pytest.mark.parametrize("freedom", [0, 1])
def test_in_runs_a_cluster_is_no_surer_than_its_samples_are_alone(freedom):
    m = model((0, 0), (0, 0))
    m.classes.belief[1:3], m.clusters.clarity, m.stream.freedom = (1, 0), 0.7, freedom
    confidence = look(m, 0).confidence
    clarity = 0.7 + (0.5 - 0.7) / D.SHORT_MEMORY
    assert m.clusters[0].clarity == near(clarity)
    assert confidence == near(0.995 if freedom else 1 - D.UNCLEAR * (1 - clarity))


@pytest.mark.parametrize(("disputed", "stuck"), [(1, 0), (0, 1)])
def test_disputed_drift_or_a_stuck_channel_is_never_sure(m, disputed, stuck):
    m.drift.disputed, m.view.patience, m.stream.repeats = disputed, stuck, stuck
    assert look(m, 0).confidence == near(D.UNSURE)


@pytest.mark.parametrize(
    ("state", "doubted", "settling"), [(2, 0, 1), (1, 0, 0), (0, 0, 0), (2, D.SETTLING_TIME, 0)]
)
def test_a_machine_settles_for_a_while_after_it_leaves_a_known_state(m, state, doubted, settling):
    m.answer.label, m.settled.state, m.settled.doubted = 1, state, doubted
    m.answer.distance, m.stream.distance = 10, 12
    assert is_settling(m) == settling


@pytest.mark.parametrize(
    ("doubted", "before", "settling", "left"),
    [(D.SETTLING_START - 1, 10, True, False), (20, 10, False, True), (20, 8, False, False)],
)
def test_samples_that_rest_have_left_the_state_and_do_not_settle(
    m, doubted, before, settling, left
):
    m.answer.label, m.settled.state, m.settled.doubted = 1, 2, doubted
    m.answer.distance, m.stream.distance = 10, before
    assert (is_settling(m), has_left(m)) == (settling, left)


@pytest.mark.parametrize(("past", "step"), [(-0.1, 0), (1, (LIMIT + 1) ** 2)])
def test_one_sample_must_be_far_out_to_be_a_step(m, past, step):
    read(m, 0, 0, LIMIT + D.SPIKE + past)
    assert find_step(m, m.clusters[0], 1) == near(step)


@pytest.mark.parametrize(("z", "kept"), [(2, 2), (5, 5), (-1000, -LIMIT - D.STEP)])
def test_the_deviation_is_a_running_mean_in_which_a_spike_is_clipped(m, z, kept):
    m.stream.deviation = 1
    read(m, 0, 0, z)
    find_step(m, m.clusters[0], 1)
    assert m.stream.deviation[2] == near(1 + (kept - 1) / D.DEVIATION_MEMORY)


def test_where_classes_interleave_small_gaps_do_not_add_up(m):
    m.stream.freedom = 1
    assert not look(m, 0, 0, 7, times=20).odd


@pytest.mark.parametrize(
    ("role", "level", "step"),
    [(R.ALIKE, 400, D.SLIGHT**2), (R.ALIKE, 300, 100), (R.RELIED_ON, 400, 100)],
)
def test_a_slight_step_hardly_counts_in_a_channel_that_tells_no_state(m, role, level, step):
    m.view.role[2], m.view.origin[2] = role, level
    read(m, 0, 0, level + 10 + D.SPIKE)
    assert find_step(m, m.clusters[0], 1) == pytest.approx(step)


def held_at(m, x, strictness=1.0):
    m.stream.mean = x, 0
    read(m, x)
    return lies_between(m, 0, strictness)


@pytest.mark.parametrize(("x", "between"), [(3.5, True), (-3.5, False), (2.5, False)])
def test_samples_lie_between_if_they_lean_far_towards_another_class(m, x, between):
    add(m, 1, 4)
    add(m, R.UNNAMED, -4)
    assert held_at(m, x) == between


@pytest.mark.parametrize(
    ("colour", "strictness", "between"), [(1, 1, True), (4, 1, False), (4, D.HOLD, True)]
)
def test_slow_noise_may_lean_further_unless_the_alarm_is_on(colour, strictness, between):
    m = model((0, 0), (5, 0))
    m.view.colour = colour
    assert held_at(m, 2, strictness) == between


def test_nothing_lies_between_ranges_of_a_level(m):
    m.view.still = R.LEVELS
    assert not held_at(m, 3.5)


@pytest.mark.parametrize(("channel", "between"), [(0, False), (2, True)])
def test_a_centre_may_lag_the_drift_that_it_missed_in_the_view(m, channel, between):
    m.clusters[0].missed[channel] = -20
    assert held_at(m, 3.5) == between


def test_a_change_of_cluster_keeps_the_mean_as_near_as_it_was(m):
    m.stream.mean = 1, 0
    read(m, 9)
    assert not lies_between(m, 1, 1) and m.stream.mean == near([9, 0])


@pytest.mark.parametrize(("x", "pull"), [(-2, -2), (-40, -40 * GATE / 1600)])
def test_a_sample_outside_the_gate_hardly_moves_the_mean(m, x, pull):
    read(m, x)
    lies_between(m, 0, 1)
    assert m.stream.mean == near([pull / D.DEVIATION_MEMORY, 0])


@pytest.mark.parametrize(
    ("freedom", "group", "state", "odd", "unknown"),
    [(0, 0, 0, 1, 0), (0, 1, 0, 1, 1), (0, 1, 2, 1, 0), (1, 0, 0, 0, 0)],
)
def test_in_runs_between_is_odd_and_unknown_once_it_is_a_group(freedom, group, state, odd, unknown):
    m = model((0, 0), (7, 0))
    add(m, R.UNNAMED if group else R.UNUSED, 2.8)
    m.stream.freedom, m.settled.state, m.stream.mean = freedom, state, (2.8, 0)
    assert (look(m, 2.8).odd, m.answer.unknown) == (odd, unknown)


@pytest.mark.parametrize(("least", "group"), [(GATE, 4), (0.5, R.NOWHERE)])
def test_the_nearest_group_within_reach_is_found(m, least, group):
    for owner, x in (R.UNNAMED, 3), (R.UNNAMED, 1), (R.UNNAMED, 2):
        add(m, owner, x)
    read(m, 0)
    find_group(m, least)
    assert m.answer.group == group


def test_the_group_of_the_sample_before_is_forgotten(m):
    m.answer.group = add(m, R.UNNAMED, -30)
    assert look(m, 0).group == R.NOWHERE and not m.answer.odd


def test_a_step_while_the_machine_settles_is_odd_but_not_unknown(m):
    m.view.role[2], m.settled.state = R.RELIED_ON, 2
    assert look(m, 0, 0, 50).odd and not m.answer.unknown


@pytest.mark.parametrize(("part", "between"), [(0.98, False), (1.02, True)])
def test_the_mean_may_lean_as_far_as_chance_takes_a_running_mean(part, between):
    chance = 1 / (2 * D.DEVIATION_MEMORY - 1)
    assert held_at(model((0, 0), (5, 0)), part * (D.ASIDE**2 + GATE * chance) ** 0.5) == between
