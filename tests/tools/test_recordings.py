import json

import numpy as np
import pytest
from click.testing import CliRunner

from tests.evaluation.streams import blobs, write
from tools import recordings


def run(*arguments):
    return CliRunner().invoke(recordings.main, list(map(str, arguments)), catch_exceptions=False)


def figures(*arguments):
    lines = [line.strip("| ").split(" | ") for line in run(*arguments).stdout.splitlines()]
    return {row[0]: dict(zip(lines[0], row, strict=True)) for row in lines[2:]}


def folder(path, x, y, **listed):
    write(path / "pump.csv", x, y)
    (path / "index.json").write_text(json.dumps([{"name": "pump", **listed}]))
    return path


def test_a_drift_that_the_tracker_follows_defeats_the_discriminant(tmp_path):
    listed = figures(folder(tmp_path, *blobs(drift=12), calibration_rows=200))["pump"]
    assert float(listed["Ours"]) < 1 and float(listed["Frozen"]) > 25
    assert float(listed["Sure and wrong"]) < 1 and float(listed["Sure and right"]) > 90
    assert figures(tmp_path / "pump.csv")["pump"] == listed  # 200 rows are its first 5%


def test_both_models_tell_two_tones_of_one_strength_apart(tmp_path):
    fast = np.arange(200).repeat(32) // 25 % 2
    x = np.sin(np.arange(6400) * (0.5 + 2 * fast)) + np.random.default_rng(0).normal(0, 0.2, 6400)
    y = np.array(["slow", "fast"])[fast]
    listed = figures(folder(tmp_path, x[:, None], y, calibration_rows=1600, window=32))["pump"]
    assert float(listed["Frozen"]) < 2 and float(listed["Ours"]) < 2
    assert figures(tmp_path, "--table=requests")["pump"]["Requests answered"] == listed["Ours"]


def test_a_forest_parts_classes_that_no_line_can(tmp_path):
    x = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    y = np.where(x[:, 0] * x[:, 1] > 0, "alike", "opposite")
    listed = figures(folder(tmp_path, x, y, calibration_rows=400))["pump"]
    assert float(listed["Forest"]) < 10 and float(listed["Frozen"]) > 35


def test_a_recording_is_also_tried_with_a_longer_calibration_and_backwards():
    y, x = np.array([*"ab" * 15, *"a" * 10, *"b" * 20, *"a" * 40]), np.arange(200).reshape(-1, 2, 1)
    _, longer, backwards = recordings.trials(recordings.Case(None, x, y, known=24))
    assert longer.known == 48
    assert backwards.known == 50  # to its tenth b
    assert backwards.x[0].ravel().tolist() == [198, 199]  # each window still plays forwards


def test_a_trial_that_leaves_too_little_to_score_is_left_out():
    case = recordings.Case(None, np.zeros((100, 1, 1)), np.array([*"ab" * 15, *"a" * 70]), known=30)
    assert len(recordings.trials(case)) == 1


def test_a_rare_class_counts_as_much_as_a_common_one():
    case = recordings.Case(None, None, np.array(["b", *"aaaaaaaaab"]), known=1)
    assert case.error(np.full(10, "a")) == 50


def test_too_much_confidence_does_not_cancel_too_little():
    confidence, right = np.array([1, 1, 0.5, 0.5]), np.array([True, False, True, True])
    assert recordings.confidence_gap(confidence, right) == 50


def test_a_calibration_that_misses_a_class_or_takes_every_row_is_left_out(tmp_path):
    y = np.tile(["idle", "running"], 2).repeat(50)
    x = np.random.default_rng(0).normal(size=(200, 2)) + 8 * (y == "idle")[:, None]
    found = figures(folder(tmp_path, x, y, calibration_rows=100), "--table=lengths")
    mean = found["**Mean**"]
    assert mean["Ours, 0.5x"] == mean["Ours, 2x"] == "-" and float(mean["Ours, 1.5x"]) < 5


def test_answered_requests_teach_a_new_class(tmp_path):
    x, y = blobs(2000)
    x[1000:], y[1000:] = np.random.default_rng(1).normal(-30, 1, (1000, 2)), "jammed"
    found = figures(folder(tmp_path, x, y, calibration_rows=200), "--table=requests")["pump"]
    assert 5 <= int(found["Labels spent"]) <= 50
    assert float(found["Requests answered"]) < 15 and float(found["No labels"]) > 33


@pytest.mark.parametrize(
    ("listed", "cause"), [({}, "calibration_rows"), ({"calibration_rows": 100}, "no rows to score")]
)
def test_a_bad_index_is_explained(tmp_path, listed, cause):
    result = run(folder(tmp_path, *blobs(100), **listed))
    assert result.exit_code == 1 and cause in result.stderr
