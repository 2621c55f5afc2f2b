import math

import pytest

from slayer_edge import SlayerError
from slayer_edge.parsing.dates import Dates
from slayer_edge.spans import when
from tests.appliances import moment
from tests.parsing.reading import read


@pytest.mark.parametrize(
    ("texts", "first"),
    [
        (["03/04/2026 10:00", "13/04/2026 10:00"], "2026-04-03 10:00:00"),
        (["03/04/2026 10:00", "03/05/2026 10:00"], "2026-03-04 10:00:00"),
        (["03/04/26 1:00:05 PM"], "2026-03-04 13:00:05"),
        (["03.04.2026 10:00"], "2026-04-03 10:00:00"),
        (["Mar 4, 2026 10:00:00"], "2026-03-04 10:00:00"),
        (["26-03-13 10:00:00", "26-03-14 10:00:00"], "2026-03-13 10:00:00"),
        (["26-03-31 10:00:00", "26-04-01 10:00:00"], "2026-03-31 10:00:00"),
        (["01/13/26 10:00", "01/01/00 00:00", "01/14/26 10:00"], "2026-01-13 10:00:00"),
        (["01/05/26 10:00", "01/01/70 00:00", "01/06/26 10:00"], "2026-01-05 10:00:00"),
        (["01/05/26 10:00", "01/01/01 00:00", "01/06/26 10:00"], "2026-01-05 10:00:00"),
        (["20260304100000"], "2026-03-04 10:00:00"),
    ],
)
def test_the_files_dates_say_which_part_is_the_day(texts, first):
    dates = Dates(texts[0], whole=lambda: ["\n".join(["time", *texts, ""]).encode()])
    assert dates.is_dated and when(dates.read(texts)[0]) == first


@pytest.mark.parametrize(
    "text", ["2026/03/13 10:00:00 +0900", "13/03/2026 10:00 +09:00", "13/Mar/2026:10:00:00 +0900"]
)
def test_a_zone_counts_however_the_date_is_written(text):
    assert Dates(text).read([text]) == [moment("2026-03-13T01:00Z")]


def test_a_date_that_reads_both_ways_gives_only_the_time_between_rows():
    said, texts = [], ["03/04/2026 23:59", "04/04/2026 00:01"]
    dates = Dates(texts[0], report=said.append)
    before, after = dates.read(texts)
    assert (dates.is_dated, after - before) == (False, 120) and "day or its month" in said[0]


@pytest.mark.parametrize("title", ["time", "seq", "n", ""])
def test_a_number_with_no_unit_is_no_clock(title):
    assert not Dates("1250", title).is_clock


def test_a_damaged_time_is_not_a_number():
    texts = ["2026-03-04T10:00:00Z", "2026-03-0", "0206-03-04T10:00:00Z"]
    assert [*map(math.isnan, Dates(texts[0]).read(texts))] == [False, True, True]


def test_an_unavailable_sensor_is_told_among_its_samples():
    rows = [
        f"sensor.p,{value},2026-03-04T10:00:0{i}Z\n"
        for i, value in enumerate([1, 2, "unavailable", 3])
    ]
    result = read("entity_id,state,last_changed\n" + "".join(rows))
    assert (result.rows, result.absences) == ([(1,), (2,), (3,)], [(2, "2026-03-04T10:00:02Z")])


@pytest.mark.parametrize(
    ("model", "header", "options"),
    [
        ("sensor.washer_current_power", "current,power", {}),
        ("sensor.plug_power_2", "voltage,power", {}),
        ("state", "time,watts", {}),
        ("sensor.washer", "volts,watts", {"columns": ["watts"]}),
    ],
)
def test_a_models_only_channel_is_found_under_another_name(model, header, options):
    result = read(
        header + "\n" + "".join(f"{i},7.5\n" for i in range(9)), expect=[model], **options
    )
    assert result.channels == (model,) and set(result.rows) == {(7.5,)}


@pytest.mark.parametrize("entity", ["switch_0_power", "leistung", "current_consumption"])
@pytest.mark.parametrize("key", ["power", "apower"])
def test_a_plugs_power_is_found_whatever_its_entity_calls_it(entity, key):
    lines = (f'{{"current": 2.{i}, "{key}": 50{i}, "voltage": 23{i}}}\n' for i in (3, 1, 2))
    assert read("".join(lines), expect=[f"sensor.washer_{entity}"]).rows == [(503,), (501,), (502,)]


@pytest.mark.parametrize("zone", ["Z", "+00:00", ".000+01:00"])
def test_unavailable_beside_a_time_is_no_header(zone):
    rows = (f"2026-03-04T10:00:0{i}{zone},{v}\n" for i, v in enumerate([5, 2, "unavailable", 3]))
    result = read("time,power\n" + "".join(rows))
    assert (len(result.rows), len(result.absences)) == (3, 1)


@pytest.mark.parametrize(("mark", "line"), [(" ", "MQTT offline"), (",", "wifi,offline")])
def test_a_log_line_that_says_offline_is_no_reading(mark, line):
    rows = "".join(f"2{i}.5{mark}4{i}.1\n" for i in range(9))
    result = read(f"{rows}{line}\n{rows}")
    assert (len(result.rows), result.absences) == (18, [])


@pytest.mark.parametrize("cells", ["unavailable,unknown", "offline,nan", ",unavailable"])
def test_one_unavailable_channel_is_enough_where_no_other_has_a_reading(cells):
    rows = (f"2026-03-04T10:00:0{i}Z,{cells if i == 5 else f'{i % 3},2.{i}'}\n" for i in range(9))
    assert len(read("time,power,current\n" + "".join(rows)).absences) == 1


def test_but_another_reading_is_not_taken_for_it():
    with pytest.raises(SlayerError, match="name it in --columns"):
        read("time,temperature\n" + "2026-03-04T10:00:00Z,21.5\n" * 9, expect=["power"])


@pytest.mark.parametrize("cell", ["NaN", "", "n/a", "unavailable", "#DIV/0!"])
def test_a_labelled_row_with_no_reading_is_no_header(cell):
    rows = [f"2026-03-04T10:00:0{i}Z,{cell if i == 5 else i % 3},off\n" for i in range(9)]
    assert len(read("time,power,label\n" + "".join(rows)).rows) == 8
