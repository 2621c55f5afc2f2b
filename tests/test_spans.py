import pytest

from slayer_edge import SlayerError
from slayer_edge.spans import how_long, parse_span, parse_time


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("10m", 600), (" 2 H", 7200), ("1.5d", 129_600), ("1h30m", 5400), ("5 min", 300)],
)
def test_spans(text, seconds):
    assert parse_span(text) == seconds


@pytest.mark.parametrize("text", ["", "10", "-5m", "5ms", "1,5h", "2 months", "9" * 400 + "d"])
def test_what_is_no_span_is_refused(text):
    with pytest.raises(SlayerError):
        parse_span(text)


def test_a_time_is_iso_or_a_span_before_now(monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1e9)
    assert parse_time("2h") == 1e9 - 7200
    assert parse_time("2001-09-09 03:46:40+02:00") == parse_time("2001-09-09t01:46:40z") == 1e9


def test_how_long():
    spans = 0.25, 45, 720, 3599, 6120, 273_600
    assert [*map(how_long, spans)] == ["0.2 s", "45 s", "12 min", "1 h", "1 h 42 min", "3 d 4 h"]
