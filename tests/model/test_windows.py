import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slayer_edge import Tracker
from slayer_edge.core import spectrum as S
from slayer_edge.core.fourier import fourier_power
from slayer_edge.model.bands import bands_for
from slayer_edge.model.imitation import imitate
from slayer_edge.model.windows import LEVELS, Windows
from slayer_edge.profiles import load_profile

COMPILED = load_profile("laptop")
PLAIN = dataclasses.replace(COMPILED, numba=False)


def features(x, size, profile=COMPILED):
    x = np.ascontiguousarray(np.reshape(x, (len(x), -1)), float)
    return Windows(size).cut(x, None, profile)[0]


def tone(frequency, rows):
    return np.sqrt(2) * np.sin(2 * np.pi * frequency * np.arange(rows) + 1)


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize("size", [16, 17, 50, 99, 200, 256])
def test_the_transform_is_numpys(size):
    bands, x = bands_for(size, 1), noise(size)
    points, work = bands.work_length, np.full(bands.work_length, np.nan)
    S.transform_frame(bands.plan, bands.tables, x, 0, 0.0, work)
    powers = [fourier_power(points, bands.tables, work, k) for k in range(1, points // 2)]
    tapered = x * bands.tables[points : points + size]
    assert powers == pytest.approx(np.abs(np.fft.rfft(tapered, points))[1:-1] ** 2)


@pytest.mark.parametrize("size", [32, 200, 256, 257, 1000, 4096, 10_007])
def test_a_tone_shows_in_its_band_in_the_sensors_units(size):
    windows = Windows(size)
    for band, centre in list(enumerate(windows.bands().centres))[1:-1]:
        found = windows.in_units(features(1e4 + 3 * tone(centre, size), size)[0])
        assert found[S.MEAN_FEATURE] == pytest.approx(1e4, abs=1)
        assert found[S.RMS_FEATURE] == pytest.approx(3, rel=0.05)
        assert found[S.FIRST_BAND :].argmax() == band
        assert np.linalg.norm(found[S.FIRST_BAND :]) == pytest.approx(3, rel=0.25)


@pytest.mark.parametrize(("rate", "size"), [(1600, 256), (3200, 256), (12_000, 2048)])
def test_25_hz_differs_from_40_hz(rate, size):
    slow, fast = (features(tone(hz / rate, size), size) for hz in (25, 40))
    assert np.abs(slow - fast).max() > 0.8


def test_knocks_show_under_a_louder_tone():
    smooth = tone(0.02, 1024) + 0.02 * noise(1024)
    knocked = smooth + 0.8 * (np.arange(1024) % 300 == 0)
    change = (features(knocked, 1024) - features(smooth, 1024))[0]
    assert change[S.KNOCKS_FEATURE] > 0.7 and abs(change[S.RMS_FEATURE]) < 0.01


def test_memory_stops_growing_with_the_window():
    assert Windows(1_000_000).sums_length(1) < 560
    found = Windows(1_000_000).in_units(features(5 + tone(0.1, 1_000_000), 1_000_000))
    assert found[0, :2] == pytest.approx([5, 1], rel=1e-3)


@pytest.mark.parametrize("x", [np.zeros(600), np.full(600, 1e30), 1e30 * np.sign(noise(600))])
def test_silence_and_the_largest_readings_give_finite_features(x):
    assert np.abs(features(x, 600, PLAIN)[0, 1:]).max() < 40


@settings(deadline=None, derandomize=True, max_examples=25)
@given(size=st.sampled_from([5, 16, 100, 515, 777]), cuts=st.lists(st.integers(0, 1700)))
def test_cutting_resuming_and_compiling_change_nothing(size, cuts):
    x, windows, pieces = noise(1700, 2), Windows(size), []
    for piece in np.split(x, sorted(cuts)):
        pieces.append(windows.cut(piece, None, PLAIN)[0])
        sums, windows = windows.sums, windows.fresh()
        windows.restore(sums, [], 2)
    assert np.array_equal(np.vstack(pieces), features(x, size))


def test_a_window_that_spans_two_labels_has_none():
    windows = Windows(3)
    first = windows.cut(noise(7, 1), ["a", None, "a", "a", "b", "a", "b"], PLAIN)[1]
    assert [*first, *windows.cut(noise(5, 1), None, PLAIN)[1]] == ["a", None, "b", None]


def mean_spreads(*channels):
    windows = Windows(128)
    return windows.least_spreads(features(np.c_[channels], 128))[:: len(windows.kinds)]


@pytest.mark.parametrize("frequency", [0.02, 0.1, 0.4])
def test_gravity_may_tilt_but_a_temperature_beside_it_may_not(frequency):
    x, y, z, heat = 0.01 * noise(4, 5120)
    spreads = mean_spreads(x + 0.1 * tone(frequency, 5120), y, 1 + z, 36 + 5 * heat)
    assert spreads[:3].min() > 0.1 and spreads[3] == 0


def test_a_mean_that_is_the_signal_gets_no_allowance():
    level, hiss = np.repeat([2.0, 3.0], 2560), noise(5120)
    assert mean_spreads(level + 0.1 * tone(0.1, 5120)) == 0  # a current with ripple
    assert mean_spreads(level + 3 * hiss) == 0  # a noisy sensor that the window averages
    assert mean_spreads(hiss.cumsum()) == 0


def test_a_saved_model_keeps_its_features():
    x, y = noise(3200, 1) * np.repeat([1, 4], 1600)[:, None], np.repeat(["a", "b"], 1600)
    older = Tracker(window=32)
    older.windows = Windows(32, LEVELS)
    older.track(x, y)
    older.track(x[:50])
    loaded = Tracker.from_bytes(older.to_bytes())
    assert loaded.features == ("x0.mean", "x0.rms", "x0.peak_to_peak")
    assert loaded.predict(x[1568:1632]).tolist() == ["a", "b"]
    assert loaded.track(x).tolist() == older.track(x).tolist()
    assert "x0.band1" in loaded.fit(x, y).features


def test_an_imitation_has_the_features_asked_for():
    wanted = features(7 + tone(0.1, 256) + 0.3 * noise(256), 256)[0]
    made = features(imitate(Windows(256), wanted), 256)[0]
    assert made[:2] == pytest.approx(wanted[:2]) and np.abs(made - wanted).mean() < 0.3
