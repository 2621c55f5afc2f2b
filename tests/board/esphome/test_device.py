"""Four models on one device, as exported but for the platform, on a clock of the tests' own."""

import functools
import shutil
from pathlib import Path

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.runtime.alarms import Alarms
from tests.board.esphome.device import Run, build, needs_esphome, on_platform
from tests.board.models import cli, plain, shaker, washer
from tests.board.parts import needs_gcc

pytestmark = [needs_esphome, needs_gcc]

CHANNELS = ["on", 'flow "l/min" ${x}', "température \\ °C"]
OFF, RUNNING, BLOCKED = CLASSES = ["off", 'läuft "1/2" $x', "blocked %s"]
LEVELS = dict(zip(CLASSES, 100 + 12 * np.eye(3), strict=True)) | {"odd": [400, 0, 0]}
PUMP = [f"pump_made_up_{word}" for word in ("on", "flow_l_min_x", "temp_rature_c")]
BLANK = [f"slayer_made_up_{axis}" for axis in "xyz"]
RATE, WINDOW = 50, 32

DEVICE = """
packages: [!include pump.yaml, !include washer.yaml, !include fan.yaml, !include slayer.yaml]
esphome:
  name: device
  includes: [driver.h]
  on_boot:
    - {priority: -100, then: {lambda: driver::start();}}
    - priority: 199  # after Wi-Fi and the API
      then: {logger.log: {format: Begun %d., args: [id(slayer_model).is_ready()]}}
  on_loop: {lambda: driver::play();}
button:
  - {platform: template, name: Slayer forget all, on_press: [slayer.forget_all]}
  - {platform: template, name: Pump reset, on_press: {slayer_pump.reset: pump_model}}
  - {platform: template, name: Pump forget all, on_press: [slayer_pump.forget_all]}
  - platform: template
    name: Slayer teach briefly
    on_press: {slayer.teach: {name: "off", duration: 3s}}
  - platform: template
    name: Slayer teach on
    on_press: {slayer.teach: {name: "on", duration: until_stopped}}
"""
AUTOMATION = """
  on_state:
    - logger.log: {format: "on_state %s.", args: [x.c_str()]}
    - if:
        condition: {and: [slayer_pump.is_state: "off", not: slayer_pump.is_teaching]}
        then: {logger.log: It is off.}
  state:
"""


def rows(state, count, seed=0):
    return LEVELS[state] + np.random.default_rng(seed).normal(size=(count, 3))


def pump():
    x = np.vstack([rows(state, 100, seed) for seed, state in enumerate(CLASSES, 1)])
    tracker = Tracker(plain("laptop"), channels=CHANNELS).fit(x, np.repeat(CLASSES, 100))
    Alarms(tracker).book.rules.append({"id": "1", "reason": "state", "state": BLOCKED})
    return tracker


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("esphome")
    models = {"pump": pump(), "washer": washer()[0], "fan": shaker(WINDOW)[0]}
    options = {"slayer": ["--blank", "--columns", "x,y,z"]}
    for name, tracker in models.items():
        tracker.save(out / f"{name}.state")
        options[name] = ["--state", out / f"{name}.state", "--name", name]
    options["fan"] += ["--rate", RATE]
    for name, own in options.items():
        result = cli("export", "--target", "esphome", "--out", out, *own)
        assert result.exit_code == 0, result.output
        yaml = on_platform((out / f"{name}.yaml").read_text("utf-8"), "host:")
        if name == "pump":
            yaml = yaml.replace("\n  state:\n", AUTOMATION)
        if name == "fan":
            yaml = yaml.replace("\n  state:\n", "\n  silent_after: never\n  state:\n")
        (out / f"{name}.yaml").write_text(yaml, "utf-8")
    (out / "device.yaml").write_text(DEVICE)
    shutil.copy(Path(__file__).with_name("driver.h"), out)
    return out


@pytest.fixture(scope="module")
def program(folder):
    return build(folder / "device.yaml", "device")


@pytest.fixture
def boot(program, tmp_path):
    return functools.partial(Run, program, tmp_path)


def test_the_examples_make_up_each_class_and_raise_no_false_alarm(boot):
    run = boot(pretends=True).wait(35).play()
    assert run.values("Pump state")[:4] in [["unknown", *np.roll(CLASSES, k)] for k in range(3)]
    assert float(run.values("Fan distance")[-1]) > 0  # so its readings come at the right rate
    assert set(run.values("Pump alarm reason")) == {"No alarm", f"The state is {BLOCKED}"}
    assert run.values("Washer alarm") == run.values("Slayer alarm") == ["0"]
    assert run.values("Slayer state") == ["unknown"]


def test_the_network_has_first_call_on_the_preferences(boot):
    assert "Begun 0." in boot().play().log


def test_a_state_is_published_once_and_a_spike_is_none(boot):
    run = boot()
    for state, count in (OFF, 300), (RUNNING, 2), (OFF, 300), ("odd", 3), (RUNNING, 300):
        run.feed(PUMP, rows(state, count), 0.1)
    run.play()
    assert run.values("Pump state") == ["unknown", OFF, RUNNING]
    assert run.values("Pump alarm") == ["0"]
    assert float(run.values("Pump confidence")[-1]) > 90
    assert float(run.values("Pump distance")[-1]) < 5
    assert len(run.values("Pump distance")) <= 3 + run.now / 10 + 1
    assert run.log.count(f"on_state {RUNNING}.") == run.log.count("It is off.") == 1


def test_a_class_with_a_rule_is_an_alarm(boot):
    run = boot().feed(PUMP, [*rows(OFF, 20), *rows(BLOCKED, 20), *rows(OFF, 20)]).play()
    assert run.values("Pump alarm") == ["0", "1", "0"]
    assert run.values("Pump alarm reason")[1] == f"The state is {BLOCKED}"


def test_an_alarm_for_unknown_readings_does_not_flicker(boot):
    run = boot().feed(PUMP, rows(OFF, 30))
    for seed in range(8):
        run.feed(PUMP, [*rows("odd", 9, seed), *rows(OFF, 2, seed)])
    end = run.now
    run.feed(PUMP, rows(OFF, 30)).play()
    assert run.values("Pump alarm") == ["0", "1", "0"]
    assert 50 <= run.times("Pump alarm")[1] <= 65
    assert run.at(end, "Pump alarm reason") == "The readings fit no state"
    assert run.at(end, "Pump state") == "unknown"
    assert run.values("Pump state")[-1] == OFF


def test_slow_sensors_that_report_apart_make_one_sample_a_round(boot):
    run = boot()
    for row in [*rows(OFF, 12), *rows(RUNNING, 3), *rows(OFF, 3), *rows(RUNNING, 8)]:
        for sensor, value, gap in zip(PUMP, row, (1, 2, 57), strict=True):
            run.feed([sensor], [[value]], gap)
    run.play()
    assert run.values("Pump state") == ["unknown", OFF, RUNNING]
    assert run.times("Pump state")[-1] > 22 * 60
    assert run.values("Pump alarm") == ["0"]


def test_a_reading_holds_until_the_next(boot):
    run = boot().feed(PUMP, [LEVELS[OFF]], 600).feed(PUMP[:2], [LEVELS[RUNNING][:2]], 600).play()
    assert run.values("Pump state") == ["unknown", OFF, RUNNING]
    assert run.times("Pump state")[-1] < 660
    assert run.values("Pump alarm") == ["0"]


def test_a_spike_at_the_end_of_a_burst_is_no_state(boot):
    run = boot().wait(1)
    for seed in range(5):
        run.feed(PUMP, [*rows(OFF, 20, seed), *rows(RUNNING, 1, seed)], 0).wait(2)
    assert run.play().values("Pump state") == ["unknown", OFF]


def test_a_lesson_goes_on_while_a_reading_holds(boot):
    run = boot().feed(BLANK, [[0, 0, 0]]).press("Slayer", "teach", OFF).wait(600).play()
    assert run.values("Slayer lesson")[-1] == "Taught off: enough"


@pytest.mark.parametrize("last", [[], [np.nan], [np.inf]])
def test_a_dead_sensor_leaves_no_stale_state(boot, last):
    run = boot().feed(PUMP, rows(OFF, 30))
    run.feed(PUMP[: 2 + len(last)], [[*row[:2], *last] for row in rows(OFF, 30)])
    run.feed(PUMP, rows(RUNNING, 30)).play()
    assert run.values("Pump state") == ["unknown", OFF, "unknown", RUNNING]
    assert run.values("Pump alarm reason") == [
        "No alarm",
        f"No reading of {CHANNELS[2]}",
        "No alarm",
    ]
    assert run.at(42, "Pump alarm") == "1"
    assert run.at(42, "Pump confidence") == run.at(42, "Pump distance") == "nan"


def test_one_failed_reading_is_excused_but_a_sensor_that_never_reports_is_not(boot):
    run = boot().feed(PUMP, [*rows(OFF, 12), [100, np.nan, 100], *rows(OFF, 3)], 60).play()
    assert run.values("Pump state") == ["unknown", OFF]
    assert run.values("Slayer alarm reason") == ["No alarm", "No reading of x"]


def test_a_wash_is_one_run_through_its_pauses(boot):
    tracker, watts, held = washer(runs=1)
    run = boot()
    for row, seconds in zip(watts, held, strict=True):
        if run.now < 7200:
            run.feed(["washer_made_up_x0"], [row], seconds)
    run.play()
    assert run.values("Washer state") == ["unknown", "running", "off"]
    stopped = np.cumsum(held)[watts[:, 0] > 100][-1]
    pause = tracker.timing.habit("running").pause
    assert run.times("Washer state")[-1] == pytest.approx(stopped + pause, abs=1)
    assert run.values("Washer alarm") == ["0"]
    assert "Saved" not in run.log  # it has learned nothing, and each save is a risk


def test_a_spectrum_at_the_wrong_rate_gives_no_state(boot):
    x = shaker(WINDOW, windows=60)[1].reshape(-1, 2, WINDOW, 2)[:, 0].reshape(-1, 2)
    sensors, run = ["fan_made_up_x0", "fan_made_up_x1"], boot()
    run.feed(sensors, x, 1 / RATE).feed(sensors, x, 2 / RATE).feed(sensors, x, 1 / RATE)
    run.wait(60).play()  # and its `silent_after` is never
    assert run.values("Fan state") == ["unknown", "slow", "unknown", "slow"]
    assert run.values("Fan alarm reason")[1:] == ["The readings come at the wrong rate", "No alarm"]
    assert "25.0 readings come a second, and the model is for 50.0" in run.log


def teach(run, state, name=None):
    run.feed(BLANK, rows("odd", 3)).feed(BLANK, rows(state, 1))  # while the machine changes state
    return run.press("Slayer", "teach", name or state).feed(BLANK, rows(state, 200, len(state)))


def show(run, *states):
    for state in states:
        run.feed(BLANK, rows(state, 30, 9))
    return run


def test_lessons_outlast_a_power_cut_and_so_does_forgetting(boot):
    run = boot()
    for state in CLASSES:
        teach(run, state, f"{state} ")
    show(run, *CLASSES).play(cut_power=True)
    lessons = [(f"Teaching {name}: needs more", f"Taught {name}: enough") for name in CLASSES]
    assert run.values("Slayer lesson")[-6:] == [text for pair in lessons for text in pair]
    assert run.values("Slayer state")[-3:] == CLASSES

    run = show(boot(), *CLASSES).press("Slayer", "forget", OFF).play(cut_power=True)
    assert run.values("Slayer state")[:4] == ["unknown", *CLASSES]
    assert run.values("Slayer lesson")[-1] == f"Forgot {OFF}"

    run = show(boot(), RUNNING, OFF).press("Slayer", "forget all").play(cut_power=True)
    assert run.values("Slayer state") == ["unknown", RUNNING, "unknown"]
    assert show(boot(), RUNNING).play().values("Slayer state") == ["unknown"]


def test_one_class_makes_an_alarm(boot):
    run = show(teach(boot(), RUNNING), RUNNING, BLOCKED, RUNNING).play()
    assert run.values("Slayer alarm") == ["0", "1", "0"]
    assert run.values("Slayer state")[-3:] == [RUNNING, "unknown", RUNNING]


def test_a_lesson_names_the_class_that_it_cannot_be_told_from(boot):
    run = teach(teach(boot(), OFF), OFF, "idle").play()
    assert run.values("Slayer lesson")[-1] == "Taught idle: cannot be told from off"


def test_a_lesson_lasts_its_duration_or_until_it_is_stopped(boot):
    run = boot().press("Slayer", "teach briefly").feed(BLANK, rows(OFF, 10))
    run.press("Slayer", "teach on").feed(BLANK, rows(RUNNING, 300))
    run.press("Slayer", "stop teaching").play()
    assert run.at(2, "Slayer lesson") == "Teaching off: needs more"
    assert run.at(4, "Slayer lesson") == "Taught off: needs more"
    assert run.values("Slayer lesson")[-2:] == ["Teaching on: enough", "Taught on: enough"]


def test_a_lesson_ends_when_the_machine_goes_back_to_a_known_state(boot):
    run = teach(boot(), OFF).feed(BLANK, 3 * rows(RUNNING, 1)).press("Slayer", "teach", "boiling")
    run.feed(BLANK, [*3 * rows(RUNNING, 30), *rows(OFF, 200, 1)])
    ended = run.now
    show(run.feed(BLANK, 3 * rows(RUNNING, 30, 2)), OFF).play()
    assert run.values("Slayer lesson")[-1] == "Taught boiling: needs more, but the state became off"
    assert run.at(ended - 180, "Slayer state") == OFF
    assert run.values("Slayer state")[-4:] == ["boiling", OFF, "boiling", OFF]


def test_a_lesson_ends_when_its_sensor_dies(boot):
    run = boot().feed(BLANK, rows(OFF, 20)).press("Slayer", "teach on").wait(20).play()
    assert run.values("Slayer lesson")[-1] == "Stopped teaching on. No reading of x"


@pytest.mark.parametrize(
    ("button", "name", "answer"),
    [
        ("teach", " ", "Give a name to teach"),
        ("teach", "unknown", "Home Assistant keeps that name"),
        ("teach", "a\x07b", "Cannot teach a name that is not plain text"),
        ("forget", "", "Give a name to forget"),
        ("forget", "of", "There is no class of"),
    ],
)
def test_a_bad_name_is_explained_and_loses_nothing(boot, button, name, answer):
    run = boot().press("Pump", button, name).feed(PUMP, rows(OFF, 20)).play()
    assert run.values("Pump lesson")[-1].startswith(answer)
    assert run.values("Pump state") == ["unknown", OFF]


@pytest.mark.parametrize(("state", "name"), [("odd", "new"), (OFF, OFF)])
def test_an_exported_model_takes_a_new_class_or_a_correction(boot, state, name):
    run = boot().feed(PUMP, rows(RUNNING, 20)).press("Pump", "teach", name)
    run.feed(PUMP, [*rows(state, 100), *rows(RUNNING, 20), *rows(state, 20, 1)]).play()
    assert run.at(70, "Pump lesson") == f"Teaching {name}: needs more"
    assert run.values("Pump lesson")[-1] == f"Taught {name}: enough"
    assert run.values("Pump state")[-2:] == [RUNNING, name]


def test_reset_brings_the_exported_model_back(boot):
    run = boot().press("Pump", "forget all").feed(PUMP, rows(OFF, 20))
    run.press("Pump", "reset").feed(PUMP, rows(RUNNING, 20)).play()
    assert run.values("Pump state") == ["unknown", RUNNING]


def logged_model(run, folder, tmp_path):
    (tmp_path / "log.txt").write_text(run.press("Pump", "log record").wait(15).play(True).log)
    state = tmp_path / "unpacked.state"
    state.unlink(missing_ok=True)
    result = cli("unpack", tmp_path / "log.txt", "--export", folder, "--out", state)
    assert result.exit_code == 0, result.output
    return Tracker.load(state)


def test_it_saves_hourly_and_at_shutdown_and_the_host_opens_its_record(boot, folder, tmp_path):
    exported = pump().samples
    run = boot().feed(PUMP, rows(OFF, 100), 50).play(cut_power=True)
    assert run.log.count("Saved") == 1
    hourly = logged_model(boot(), folder, tmp_path)
    assert hourly.classes == CLASSES
    assert 70 <= hourly.samples - exported < 90
    boot().feed(PUMP, rows(OFF, 25)).play()
    assert logged_model(boot(), folder, tmp_path).samples == hourly.samples + 25
    assert "Saved" not in boot().wait(5).play().log


def test_a_damaged_record_is_not_loaded(boot, tmp_path):
    boot().press("Pump", "forget all").play()
    assert boot().feed(PUMP, rows(OFF, 20)).play().values("Pump state") == ["unknown"]
    flash = tmp_path / ".esphome/prefs/device.prefs"
    data = bytearray(flash.read_bytes())
    data[data.index(b"SLY") + 40] ^= 1
    flash.write_bytes(data)
    assert boot().feed(PUMP, rows(OFF, 20)).play().values("Pump state") == ["unknown", OFF]
