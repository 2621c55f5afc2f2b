import pytest

from slayer_edge.runtime.clock import Clock


@pytest.fixture
def wait(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])

    def wait(seconds):
        now[0] += seconds
        return now[0]

    return wait


def test_a_sensors_time_is_shared_among_its_rows_and_outages_are_left_out(wait):
    clock, passed = Clock(live=True, piped=False), []
    for seconds, outage in (50, False), (8, False), (3600, True), (4, False):
        if outage:
            clock.interrupt()
        wait(seconds)
        clock.arrive(4, ["2001-01-01T00:00:00"] * 4)  # a board's own clock is not trusted
        passed += [clock.pass_rows(1), clock.pass_rows(4)]
    assert passed == pytest.approx([0, 0, 2, 6, 0, 0, 1, 3], abs=1e-3)


def test_a_recording_with_a_counter_has_no_hours(wait):
    clock = Clock(live=False, piped=False)
    for counter in "20240101", "20240109":
        wait(5)
        clock.arrive(1, [counter])
        assert (clock.pass_rows(1), clock.is_exact) == (0, False)


def test_a_date_that_steps_back_or_is_damaged_takes_no_time_away():
    clock = Clock(live=False, piped=False)
    clock.arrive(
        5, ["2024-01-01 10:00", "2024-01-01 10:01", "x:", "2024-01-01 09:00", "2024-01-01 09:02"]
    )
    assert [clock.pass_rows(row) for row in range(1, 6)] == [0, 60, 0, 0, 120]


def test_a_slow_sensor_is_overdue_later(wait):
    clock = Clock(live=True, piped=False)
    assert not clock.is_overdue(wait(29))
    assert clock.is_overdue(wait(31))
    clock.arrive(1, None)
    assert not clock.is_overdue(wait(170))
    assert clock.is_overdue(wait(20))
