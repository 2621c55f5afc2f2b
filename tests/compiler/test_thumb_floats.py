"""The float routines of a board's machine code, run as Python, against numpy."""

import operator

import numpy as np
import pytest

from slayer_edge.compiler.thumb import floats


def numbers(seed, count=2000):
    """Of all sizes that products stay normal for, some close together and some with few digits."""
    rng = np.random.default_rng(seed)
    wide = rng.normal(size=count) * 10.0 ** rng.integers(-12, 12, count)
    close = rng.choice([-1, 1], count) * (1 + rng.integers(-9, 9, count) * 2.0**-23)
    short = rng.integers(-5000, 5000, count) * 2.0 ** rng.integers(-26, 3, count)
    return np.r_[wide, close, short, rng.normal(size=count), 0, 1].astype(np.float32)


def apply(routine, *arguments):
    bits = (np.asarray(a, np.float32).view(np.int32).tolist() for a in arguments)
    return np.array(list(map(routine, *bits)), np.int32)


def value(routine, *arguments):
    return apply(routine, *arguments).view(np.float32)


@pytest.mark.parametrize(
    ("routine", "exact"),
    [
        (floats.add, operator.add),
        (floats.subtract, operator.sub),
        (floats.multiply, operator.mul),
        (floats.divide, operator.truediv),
    ],
)
def test_arithmetic_is_rounded_as_ieee_754_has_it(routine, exact):
    a, b = numbers(0), numbers(1)
    b[b == 0] = 3
    assert np.array_equal(value(routine, a, b), exact(a, b))


def test_comparisons_roots_and_conversions_are_exact():
    a, b = np.r_[numbers(0), -0.0], np.r_[numbers(1), 0.0]
    assert np.array_equal(apply(floats.is_less, a, b), a < b)
    assert np.array_equal(apply(floats.is_greater, a, b), a > b)
    assert np.array_equal(apply(floats.is_equal, a, b), a == b)
    assert np.array_equal(apply(floats.is_at_most, a, b), a <= b)
    assert np.array_equal(apply(floats.is_at_least, a, b), a >= b)
    assert np.array_equal(value(floats.square_root, abs(a)), np.sqrt(abs(a), dtype=np.float32))
    whole = a[abs(a) < 2**31].astype(np.int32)
    assert np.array_equal(apply(floats.to_int, a[abs(a) < 2**31]), whole)
    assert np.array_equal(value(floats.from_int, whole.view(np.float32)), whole.astype(np.float32))


def test_logarithms_and_exponentials_are_close():
    a = numbers(0).astype(float)
    positive, small = a[a > 0], a[abs(a) < 80]
    assert value(floats.logarithm, positive) == pytest.approx(np.log(positive), 2e-7, 2e-7)
    error = abs(value(floats.exponential, small) / np.exp(small) - 1)
    assert (error < 3e-7 * (1 + abs(small))).all()


def test_a_result_out_of_range_is_zero_or_the_largest_float():
    most = np.finfo(np.float32).max
    assert value(floats.multiply, [1e30, -1e30, 1e-30], [1e30, 1e30, 1e-30]).tolist() == [
        most,
        -most,
        0,
    ]
    assert value(floats.divide, [1, 0, 1e-30], [0, 0, 1e30]).tolist() == [most, 0, 0]
    assert value(floats.add, [most, 1e-40], [most, 1]).tolist() == [most, 1]
    assert value(floats.exponential, [-1e30, -88, 1e30]).tolist() == [0, 0, most]
