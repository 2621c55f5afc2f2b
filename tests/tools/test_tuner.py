import json

import click
import pytest
from click.testing import CliRunner

from tests.evaluation.streams import blobs, write
from tools import tuner


def run(*arguments):
    return CliRunner().invoke(tuner.main, list(map(str, arguments)), catch_exceptions=False)


def folder(path, **credits):
    for name in credits:
        write(path / f"{name}.csv", *blobs(drift=12, gap=4))
    index = [{"name": n, "credit": c, "calibration_rows": 200} for n, c in credits.items()]
    (path / "index.json").write_text(json.dumps(index))
    return path


def test_a_setting_that_wins_through_one_source_is_not_credited_with_it():
    errors = {"a": 10, "b": 10, "c": 40}, {"a": 11, "b": 11, "c": 0}
    tried = [{source: {"Ours": error} for source, error in each.items()} for each in errors]
    assert tuner.best(tried) == 1
    assert [row["Ours"] for row in tuner.left_out(tried).values()] == [11, 11, 40]


def test_every_combination_is_tried():
    assert tuner.settings(("a.B=1,2", "c.D=(3, 4),0.5")) == [
        {"a.B": b, "c.D": d} for b in ("1", "2") for d in ("(3, 4)", "0.5")
    ]


def test_a_constant_is_changed_in_the_source_and_stays_a_float(tmp_path):
    (tmp_path / "limits.py").write_text("TAILS = 10.0  # degrees\nTAILS_FREE = 70.0\n")
    tuner.rewrite(tmp_path, "limits.TAILS", "5")
    assert (tmp_path / "limits.py").read_text() == "TAILS = 5.0\nTAILS_FREE = 70.0\n"
    with pytest.raises(click.ClickException, match="not a constant"):
        tuner.rewrite(tmp_path, "limits.HEADS", "5")


def test_each_setting_is_scored_afresh_and_a_source_is_left_out_whole(tmp_path):
    constant = "model.stream.seeds.HOPELESS_OVERLAP"
    path = folder(tmp_path, valve="rig", rotor="rig", fan="attic")
    result = run(path, "model.stream.seeds.SLIDING=0", f"{constant}=0,0.5")
    errors = [float(line.split()[-1]) for line in result.stderr.splitlines() if constant in line]
    assert errors[0] > 25 and errors[1] < 5
    assert "| valve, rotor |" in result.stdout and "| fan |" in result.stdout
    assert f"{constant}=0.5\nIt stays the best for 2 of" in result.stdout


@pytest.mark.parametrize(
    ("other", "choice", "cause"),
    [
        ("rig", "core.defaults.TAILS=5", "two sources"),
        ("attic", "core.defaults.TAILS", "MODULE.NAME=VALUE"),
        ("attic", "core.defaults.TAILS=five", "MODULE.NAME=VALUE"),
        ("attic", "core.nowhere.TAILS=5", "not a constant"),
    ],
)
def test_bad_arguments_are_explained(tmp_path, other, choice, cause):
    result = run(folder(tmp_path, valve="rig", fan=other), choice)
    assert result.exit_code == 1 and cause in result.stderr
