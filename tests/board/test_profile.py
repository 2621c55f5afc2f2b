import json

import pytest

from slayer_edge.profiles import builtin_profiles
from tests.board.models import cli, pump
from tests.board.parts import needs_micropython
from tools.firmware.running import MICROPYTHON

SMALL = """kind = "{kind}"
state_bytes = 4096
clusters = 8
channels = 16
heap_bytes = {heap}
numba = false
"""


def small_profile(folder, kind, heap):
    (folder / "small.toml").write_text(SMALL.format(kind=kind, heap=heap))
    return folder / "small.toml"


def test_with_no_name_it_lists_the_profiles():
    names = [profile.name for profile in builtin_profiles()]
    assert sorted(line.split()[0] for line in cli("profile").stdout.splitlines()[1:]) == names
    assert [p["name"] for p in json.loads(cli("profile", "--json").stdout)] == names


@needs_micropython
def test_a_saved_model_is_measured(tmp_path):
    tracker = pump()[0]
    tracker.save(tmp_path / "model")
    result = cli("profile", "--state", tmp_path / "model", "--micropython", MICROPYTHON, "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == 0 and report["fits"] is True
    computed, measured = report["computed"], report["measured"]
    assert sum(computed["parts"].values()) == computed["state_bytes"] == tracker.state_bytes
    sizes = [
        measured[f"{key}_bytes"] for key in ("heap_after_import", "peak_heap", "smallest_heap")
    ]
    assert computed["module_bytes"]["slayer_node.mpy"] < sizes[0] < sizes[1] < sizes[2]
    assert measured["agreement"] == 1 and measured["garbage_bytes_per_sample"] > 0


@needs_micropython
def test_too_little_heap_does_not_fit(tmp_path):
    profile = small_profile(tmp_path, "board", 16_000)
    result = cli("profile", "--profile", profile, "--micropython", MICROPYTHON)
    assert result.exit_code == 1 and "It does not fit. It needs" in result.stdout
    assert "smallest heap that works" in result.stdout and "overstates" in result.stdout


def test_too_much_state_does_not_fit_and_shows_its_parts():
    result = cli("profile", "--profile", "esp8266", "--channels", 16, "--classes", 8)
    assert result.exit_code == 1 and "view of the channels" in result.stdout
    assert "bytes of state, but profile 'esp8266' allows" in result.stdout


def test_with_no_interpreter_it_estimates_and_says_how_to_get_one(monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = cli("profile", "--profile", "esp8266", "--channels", 8, "--classes", 3, "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == 0 and report["fits"] is True and report["measured"] is None
    assert (report["channels"], report["classes"]) == (8, 3)
    assert 50 < report["estimated"]["rows_per_second"] < 300
    assert "conda-forge micropython" in report["notes"][-1]


@pytest.mark.parametrize("program", ["true", "no-such-program"])
def test_a_wrong_interpreter_is_named(program):
    result = cli("profile", "--profile", "pico", "--micropython", program)
    assert result.exit_code == 1 and program in result.stderr


def test_a_gateway_is_judged_by_a_real_listeners_memory(tmp_path):
    result = cli("profile", "--profile", small_profile(tmp_path, "gateway", 10**7), "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == 1 and report["fits"] is False
    assert 10**7 < report["measured"]["peak_memory_bytes"] < 10**8


def test_sizes_need_a_profile_and_no_saved_model(tmp_path):
    pump()[0].save(tmp_path / "model")
    alone = cli("profile", "--channels", 4)
    assert alone.exit_code == 2 and "Name the device with --profile" in alone.stderr
    both = cli("profile", "--channels", 4, "--state", tmp_path / "model")
    assert both.exit_code == 2 and "has its own channels and classes" in both.stderr


def test_one_channel_is_singular():
    result = cli("profile", "--profile", "esp8266", "--channels", 1, "--classes", 99)
    assert result.stdout.startswith("esp8266: 1 channel, 99 classes")
