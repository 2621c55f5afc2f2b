import json

import numpy as np
import pytest

from slayer_edge import Tracker
from tests.board.models import cli, plain, pump
from tests.board.parts import needs_arm

SKETCH = "examples/Classify/Classify.ino"


@pytest.fixture
def model(tmp_path):
    pump("pico")[0].save(tmp_path / "model")
    return tmp_path / "model"


def export(model, *options):
    return cli("export", "--state", model, "--out", model.parent / "out", "--target", "c", *options)


def test_a_second_export_renews_its_own_files_and_keeps_edited_ones(model):
    out = model.parent / "out"
    assert export(model).exit_code == 0
    top = sorted(path.name for path in out.glob("*.*"))
    manifests = ["CMakeLists.txt", "idf_component.yml", "library.json", "library.properties"]
    assert top == [*manifests, "slayer_node.c", "slayer_node.h"]
    mine = (out / SKETCH).read_text() + "// my driver\n"
    (out / SKETCH).write_text(mine)
    example = out / "examples/cmake/main.c"
    example.write_bytes(example.read_bytes().replace(b"\n", b"\r\n"))  # as git does on Windows
    Tracker(plain("pico"), channels=["volts"]).fit(np.arange(40.0) % 7, ["on"] * 40).save(model)
    assert f"Kept the {SKETCH}" in export(model).stderr
    assert (out / SKETCH).read_text() == mine
    assert "volts" in example.read_text() and "volts" in (out / "slayer_node.h").read_text()


def test_a_second_model_leaves_the_first_ones_files(model):
    export(model)
    before = {path: path.read_bytes() for path in model.parent.glob("out/**/*.*")}
    assert export(model, "--name", "fan").exit_code == 0
    assert all(path.read_bytes() == data for path, data in before.items())
    assert "fan_step(fan_node_t" in (model.parent / "out/fan_node.h").read_text()


def test_a_users_own_source_stops_the_export(model):
    (model.parent / "out").mkdir()
    (model.parent / "out/slayer_node.c").write_text("mine")
    assert "nothing was changed" in export(model).stderr
    assert [path.read_text() for path in model.parent.glob("out/*")] == ["mine"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--name", "../x"], "cannot start a name"),
        (["--name", ""], "cannot start a name"),
        (["--name", "change"], "already has a `change_state`"),
        (["--mpy"], "for MicroPython"),
        (["--profile", "laptop"], "not a board"),
        (["--profile", "uno", "--target", "micropython"], "cannot run MicroPython"),
        (["--name", "fan", "--target", "micropython"], "for --target c"),
    ],
)
def test_options_that_cannot_work_are_refused(model, options, reason):
    result = export(model, *options)
    assert result.exit_code and reason in result.stderr
    assert not (model.parent / "out").exists()


def test_a_channel_that_single_precision_cannot_hold_is_refused(model):
    x = 1e7 + np.repeat([0, 1], 50) + np.random.default_rng(0).normal(0, 0.1, 100)
    Tracker(plain("pico"), channels=["hertz"]).fit(x, np.repeat(["a", "b"], 50)).save(model)
    assert "'hertz' reads about" in export(model).stderr


@needs_arm
def test_profile_measures_flash_ram_and_stack(model):
    report = json.loads(cli("profile", "--state", model, "--target", "c", "--json").stdout)
    measured = report["measured"]
    assert report["fits"] and 10_000 < measured["flash_bytes"] < 40_000
    assert 0 <= measured["ram_bytes"] - report["computed"]["node_bytes"] < 200


def test_profile_with_no_compiler_says_so_and_still_judges_ram(model, monkeypatch):
    monkeypatch.setenv("PATH", "")
    shown = cli("profile", "--profile", "uno").stdout
    assert "no `avr-gcc` on PATH" in shown and "RAM" in shown and "The state fits." in shown
    tight = model.with_name("tight.toml")
    tight.write_text('kind="board"\nstate_bytes=9000\nclusters=16\nchannels=3\nheap_bytes=2000')
    result = cli("profile", "--state", model, "--profile", tight, "--target", "c")
    assert result.exit_code == 1 and "B of RAM, and 'tight' has 2,000 B" in result.stdout
    assert "bytes of RAM" in export(model, "--profile", tight).stderr
