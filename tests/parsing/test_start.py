"""How soon a port's first readings come out."""

from slayer_edge.parsing.reader import Reader


def test_a_long_start_up_log_does_not_hold_back_a_slow_sensor():
    reader = Reader(live=True, report=print)
    reader.feed(b"Waiting for WiFi\n" * 129)
    (samples,) = reader.feed(b"amps=2.01 bar=1.03\namps=2.11 bar=1.13\n")
    assert len(samples.values) == 2
