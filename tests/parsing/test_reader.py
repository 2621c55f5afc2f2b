"""The reader over time: holding lines, reconnects, commands, reports, and any bytes at all."""

import random
import time
import tracemalloc

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from slayer_edge.errors import SlayerError
from slayer_edge.parsing.reader import Reader
from tests.parsing.reading import Result, read
from tests.parsing.test_forms import BOOT, FORMS, TIMED, log
from tests.parsing.test_logs import EXTRAS, SENSORS


def start(live=True, **options):
    result = Result()
    return Reader(live=live, report=result.messages.append, **options), result


@pytest.mark.parametrize(
    ("lead", "line", "options", "held"),
    [
        ("a,b,label\n", "1.5,2,\n", {}, 0),
        ("millis,a\n", "15,2\n", {}, 0),
        ("\n", "1,2\n", {"expect": ["a", "b"]}, 0),
        ("\n", "b:1 a:2\n", {"expect": ["a", "b"]}, 0),
        ("\n", "1.5,2\n", {}, 1),
        ("\n", "a:1.5 b:2\n", {}, 1),
        ("\n", "512\n", {}, 2),
        ("\n", ">a:1\n>b:2\n", {}, 2),
    ],
)
@pytest.mark.parametrize("live", [False, True])
def test_a_slow_sensor_is_held_back_only_until_its_layout_is_plain(lead, line, options, held, live):
    reader, result = start(live, **options)
    reader.feed(lead.encode())
    counts = [len(result.add(reader.feed(line.encode()) + reader.pause()).rows) for _ in range(5)]
    assert counts == [0] * held + list(range(held + 1, 6))


@pytest.mark.parametrize("expect", [None, ["a", "b"]])
@pytest.mark.parametrize("bad", ["12abc", "1.2.3", "error", "", "nan"])
def test_a_bad_first_row_does_not_become_the_layout(bad, expect):
    result = read(f"a,b,label\n1,{bad},\n" + "1,2,\n" * 3, live=True, expect=expect)
    assert (result.rows, result.rejected) == ([(1, 2)] * 3, 1)


def test_the_first_line_of_a_file_is_dropped_only_if_it_is_plainly_cut():
    assert read(".5,2\n21.5,2\n21.5,3\n").rows == [(21.5, 2), (21.5, 3)]
    assert read(".5,2\n.25,2\n1.5,3\n").rows == [(0.5, 2), (0.25, 2), (1.5, 3)]


def test_labels_that_differ_by_a_slip_are_pointed_out_once():
    result = read("a,label\n" + "1,idle\n2,Idle\n3,run\n" * 200, step=50)
    assert result.messages[1:] == ["'Idle' and 'idle' differ, so they are two classes."]


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("line", ["1.5,2\n", "a:1.5 b:2\n", ">a:1.5\n>b:2\n"])
def test_a_count_at_start_up_does_not_become_the_layout(line, live):
    progress = "".join(f"Calibrating: {percent}%\n" for percent in range(0, 101, 10))
    assert read("\n" + progress + line * 20, live=live).rows == [(1.5, 2)] * 20


def test_the_first_line_of_a_port_is_never_a_sample():
    assert read("1.5,2\n21.5,2\n21.5,3\n21.5,", live=True).rows == [(21.5, 2), (21.5, 3)]


def test_a_restart_drops_the_cut_lines_and_the_running_label():
    reader, result = start()
    result.add(reader.feed(b"a,b\n!label idle\n21.5,2\n21."))
    reader.restart()
    result.add(reader.feed(b"1.5,3\n21.5,4\n"))
    assert (result.rows, result.labels) == ([(21.5, 2), (21.5, 4)], ["idle", None])
    assert result.said.count("Reading 2 channels") == 1


@pytest.mark.parametrize(("header", "restart"), [("volts,amps", True), ("temp,amps", False)])
def test_another_sensors_header_stops_the_stream_and_loses_nothing_before_it(header, restart):
    reader, result = start()
    result.add(reader.feed(b"temp,hum\n1,2\n"))
    if restart:
        reader.restart()
    result.add(reader.feed(b"3,4\n" * (not restart) + header.encode() + b"\n5,6\n"))
    with pytest.raises(
        SlayerError, match=f"{header.replace(',', ', ')}, where they were temp, hum"
    ):
        reader.feed(b"7,8\n")
    assert result.rows == [(1, 2)] + [(3, 4)] * (not restart)


def test_a_cut_header_or_a_message_does_not_stop_the_stream():
    reader, result = start()
    reader.feed(b"temp,hum\n1,2\n")
    reader.restart()
    result.add(reader.feed(b"mp,hum\nbrownout, restarting\nerr,err\n3,4\ntimeout,retry\n5,6\n"))
    assert result.rows == [(3, 4), (5, 6)]


def test_a_header_with_no_rows_is_not_a_bad_line():
    assert read("x0,x1,label\n\n").rejected == 0


def test_commands():
    result = read(
        "!label idle\na,label\n1,\n2,own\n!label fan speed 2\n3,\n!label run n=1\n4,\n!label\n5,\n"
        '09:00:00 -> !LABEL "arrêt"\n6,\n!label,\n7,\n'
    )
    assert result.labels == ["idle", "own", "fan speed 2", "fan speed 2", None, "arrêt", None]
    assert (result.late, result.rejected) == ([(3, "run", 1)], 0)


@pytest.mark.parametrize("line", ["!lable idle", "!labelidle", "!label a n=-1", "!label n=3", "!"])
def test_a_bad_command_is_reported_and_changes_nothing(line):
    result = read(f"a\n!label idle\n1\n{line}\n2\n")
    assert (result.labels, result.late, result.rejected) == (["idle"] * 2, [], 1)
    assert f"Skipped line 4 ({line!r})" in result.said


def test_a_late_label_needs_no_samples_around_it():
    result = read("!label idle n=12\n")
    assert (result.late, result.rejected) == ([(0, "idle", 12)], 0)


def test_bad_lines_are_counted_without_flooding():
    result = read("a,b\n" + "1,2\n1,ovf\n" * 20_000)
    assert (len(result.rows), result.rejected) == (20_000, 20_000)
    assert "Skipped line 3 ('1,ovf'): b is not a number." in result.messages
    assert result.messages[-1] == "Skipped 20,000 lines in all."
    assert len(result.messages) < 12


def test_noise_suggests_the_baud_rate_once_and_booting_does_not():
    for noise in random.Random(0).randbytes(20_000), b"\x80\x00\xf8" * 3000:
        reader, result = start()
        assert reader.feed(noise) == []
        assert result.said.count("--baud") == 1
    seven_bits = bytes(c | (c.bit_count() % 2) << 7 for c in b"ST,GS,+  21.50 kg\r\n" * 50)
    assert "7E1" in read(seven_bits, live=True).said
    assert "baud" not in read(BOOT + log("{},{},{}").encode(), live=True).said


@pytest.mark.parametrize(
    ("line", "why"), [("1," * 1025, "more than 1024 numbers"), ("1" * 4097, "line_bytes")]
)
def test_a_line_past_a_limit_is_skipped_with_that_limit(line, why):
    for lead in "", "1\n2\n2\n":
        result = read(f"{lead}{line}\n")
        assert (result.rejected, why in result.said) == (1, True)


def test_memory_is_bounded_whatever_arrives():
    reader, _ = start()
    reader.feed(b"a,b\n1,2\n")

    def flood(first):
        for i in range(first, first + 20):
            reader.feed(b"7" * 200_000)
            reader.feed(b"".join(b"1,2,x%dx%d\n" % (i, j) for j in range(100)))
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert -flood(0) + flood(20) < 100_000
    finally:
        tracemalloc.stop()


def test_every_number_that_python_prints_is_read_back_exactly():
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(3000, 3)) * 10.0 ** rng.integers(-25, 25, (3000, 3))).tolist()
    for separator in ",; \t":
        text = "".join(separator.join(map(repr, row)) + "\n" for row in rows)
        assert read(text).rows == list(map(tuple, rows))


PIECES = [
    *(piece.encode() for piece in ",;\t |:=\"'{}[]()<>#!-.\n\r\0"),
    *(b"1", b"2.5", b"3,5", b"1e99", b"a", b"label", b"time", b"nan", b"!label ", b" n=", b"\r\n"),
    *(
        b"\xff\xfe",
        b"\xef\xbb\xbf",
        b"\xc2\xb0",
        b"\xed\xa0\x80",
        b"\x1b[0m",
        b"12:00:01",
        b"\\u0041",
    ),
]
noise = st.binary(max_size=20) | st.lists(st.sampled_from(PIECES), max_size=14).map(b"".join)
readings = st.builds(log, st.sampled_from([*FORMS, *TIMED]), st.just(0), st.integers(1, 10))
repeated = st.builds(lambda line, times: (line + b"\n") * times, noise, st.integers(1, 9))
logs = st.sampled_from([*EXTRAS.values(), *(text for text, _ in SENSORS.values())])
cut_logs = st.builds(
    lambda text, at, size: text[at : at + size], logs, st.integers(0, 99), st.integers(0, 999)
)
streams = st.lists(noise | repeated | (readings | cut_logs).map(str.encode), max_size=6).map(
    b"".join
)
options = st.fixed_dictionaries(
    {"live": st.booleans()},
    optional={
        "columns": st.sampled_from([["1"], ["x", "y"], ["_"]]),
        "label_column": st.sampled_from(["last", "a"]),
        "expect": st.sampled_from([["x", "y", "z"], ["x0"]]),
        "label_last": st.just(True),
        "piped": st.just(True),
        "line_bytes": st.just(32),
    },
)


def outcome(data, **options):
    try:
        result = read(data, **options)
    except SlayerError as error:
        return str(error)
    result.messages.sort()
    return result


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(streams, options, st.integers(1, 40))
@example(b"\xad0\n\xad0", {"live": False}, 1)
def test_no_bytes_crash_the_reader_and_how_they_are_cut_changes_nothing(data, options, step):
    whole = outcome(data, **options)
    assert outcome(data, step=step, **options) == whole
    if isinstance(whole, Result):
        assert all(len(row) == len(whole.channels) for row in whole.rows)
        assert all(abs(value) <= 1e30 for row in whole.rows for value in row)
        assert all(message.replace("\t", "").isprintable() for message in whole.messages)


def cost(data, **options):
    began = time.process_time()
    outcome(data, line_bytes=16384, **options)
    return time.process_time() - began


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(noise, noise.filter(len), st.booleans())
@example(b"!label x", b" ", False)
@example(b'{"a":', b"[", False)
@example(b"", b"a/", True)
def test_time_is_linear_in_the_length_of_any_bytes(start, piece, live):
    """Sixteen times the bytes in one line would take 256 times as long if a pattern backtracked."""
    short, long = (
        b"1,2\n" + start + piece * (size // len(piece)) + b"y\n" for size in (1000, 16000)
    )
    assert cost(long, live=live) < 64 * cost(short, live=live) + 0.5
