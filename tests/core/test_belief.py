import numpy as np
import pytest

from slayer_edge.core import defaults as D
from tests.core.bench import add, look, model, near


def test_a_fresh_draw_is_weighed_by_students_density_and_the_priors(m):
    m.stream.leave, m.classes.prior[1:4] = 1, [0.2, 0.7, 0.1]
    look(m, 4.5, 1)
    squares = np.sum((m.clusters.centre[:3] - [4.5, 1]) ** 2, axis=1)
    expected = m.classes.prior[1:4] * (1 + squares / 10) ** -6
    assert m.classes.belief[1:4] == near(expected / expected.sum())


def test_midway_the_class_of_the_sample_before_wins():
    m = model((0, 0), (4, 0))
    m.classes.belief[1:3] = 0, 1
    assert look(m, 2).label == 2 and m.classes[2].belief == near(0.995)


def test_a_later_cluster_is_told_apart_by_a_channel_outside_the_view(m):
    late = add(m, 2, 0.5, 0, 8)
    assert look(m, 0, 0, 8).cluster == late and look(m, 0.5, 0, 0, times=3).cluster == 0


@pytest.mark.parametrize(("places", "leave"), [((0, 10), D.MOST_LEAVE), ((0, 0), 0.002)])
def test_the_chance_of_a_fresh_draw_follows_how_often_the_class_changes(m, places, leave):
    m.stream.leave = before = 0.9 * leave + 0.0005
    for x in places * 20:
        look(m, x)
    assert abs(m.stream.leave - leave) < abs(before - leave)
