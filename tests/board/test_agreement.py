"""The second opinion, and the steps, jumps and labels that a drifting stream never shows."""

import json

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.board import export
from slayer_edge.board.c.sources import sources
from tests.board.models import READ, cli, install, pump, rattler
from tests.board.parts import needs_arm, needs_firmware, needs_gcc, needs_micropython
from tools.c_runners.machines import M0, STRICT, Node, names, run, steps, write
from tools.firmware.running import run_firmware, run_unix

ANSWERS = """
import json
with open("labels.json") as file:  # one that is left open can crash littlefs once it is collected
    labels, restart = json.load(file)
for n, sample in enumerate(rows()):
    if n == restart:
        node.save("state.bin")
        node = None
        node = slayer_node.Tracker()
        node.load("state.bin")
    print(json.dumps([node.step(sample, labels.get(str(n))), node.unknown, node.confidence]))
node.save("state.bin")
with open("state.bin", "rb") as file:
    while data := file.read(100):
        print(data.hex(), end="")
"""
RUNTIMES = [
    pytest.param("gcc", marks=needs_gcc),
    pytest.param("m0", marks=needs_arm),
    pytest.param("unix", marks=needs_micropython),
    pytest.param("pico", marks=needs_firmware),
]


def on_board(runtime, folder, tracker, x, labels, restart):
    """Labels, unknowns and confidences, and the last state. It saves and restarts on the way."""
    if runtime in ("gcc", "m0"):
        node, orders = Node(folder, tracker, M0 if runtime == "m0" else None), steps(x, labels)
        orders[restart:restart] = ("w", "state"), ("i", ""), ("r", "state")
        replies = np.delete(node.run(*orders, ("w", "state"))[:-1], restart + np.arange(3))
        answers = names(replies["label"]), replies["unknown"], replies["confidence"]
        return *map(list, answers), Tracker.load(folder / "state")
    install(folder, tracker, x)
    given = {n: label for n, label in enumerate(labels) if label}
    (folder / "labels.json").write_text(json.dumps([given, restart]))
    *lines, state = (run_unix if runtime == "unix" else run_firmware)(folder, READ + ANSWERS).split(
        "\n", len(x)
    )
    answers = zip(*map(json.loads, lines), strict=True)
    return *map(list, answers), Tracker.from_bytes(bytes.fromhex(state))


def check_agreement(runtime, folder, tracker, x, labels):
    """Returns the host's answers and the board's last state."""
    board = on_board(runtime, folder, tracker, x, labels, len(x) // 2 + 7)
    host = tracker.classify(x, labels)
    assert board[:2] == (host.labels.tolist(), host.unknown.tolist())
    assert board[2] == pytest.approx(host.confidence, abs=0.01)
    assert board[3].classes == tracker.classes
    return host, board[3]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_second_opinion_is_the_hosts_and_is_saved(tmp_path, runtime):
    tracker, x, truth = rattler(samples=400)
    x[250:330] += [20, -20, 0]
    labels = [str(name) if n % 60 == 50 else None for n, name in enumerate(truth)]
    labels[290:310] = ["loose"] * 20
    assert tracker.model.records.senses == 6
    _, saved = check_agreement(runtime, tmp_path, tracker, x, labels)
    for field in "value", "mean", "slope":
        board, host = (getattr(t.model.records.features, field) for t in (saved, tracker))
        assert board == pytest.approx(host, abs=0.01)


@pytest.mark.parametrize("runtime", [RUNTIMES[0], *RUNTIMES[2:]])
def test_a_step_a_held_label_and_a_jump_go_as_on_the_host(tmp_path, runtime):
    tracker, x, truth = pump("pico", 2400, drift=0)
    x[1200:] += [1.5, -40, 6]
    x = np.insert(x, 300, x[truth == truth[0]][:200] + np.array([0, 0, -5]), axis=0)
    labels = [None] * 400 + ["cold"] * 60 + [None] * (len(x) - 460)
    host, _ = check_agreement(runtime, tmp_path, tracker, x, labels)
    assert host.unknown[300:400].all() and set(host.labels[460:500]) == {"cold"}
    assert "jump" in [event.get("reason") for event in host.events]
    assert np.mean(host.labels[-300:] == truth[-300:]) > 0.98 > np.mean(host.unknown[-300:])


@needs_gcc
def test_a_second_opinion_is_valid_cpp(tmp_path):
    write(tmp_path, rattler()[0])
    run(tmp_path, "g++", "-x", "c++", *STRICT, "-fsyntax-only", "slayer_node.c")


def test_a_model_with_no_second_opinion_carries_none_of_it():
    for tracker, has_it in (rattler()[0], True), (pump("pico")[0], False):
        c = sources(tracker)
        assert ("slayer_feature_t" in c["slayer_node.h"]) == has_it
        assert ("consult" in c["slayer_node.c"]) == has_it
        assert ("exp(" in export.sources(tracker, mpy=False)[export.NODE]) == has_it


def test_a_refit_that_drops_the_second_opinion_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")  # so that `profile` measures nothing
    rattler()[0].save(tmp_path / "model")
    for profile, drops in ("uno", True), ("cortex-m4f", False):
        options = "--state", tmp_path / "model", "--profile", profile, "--target", "c"
        for result in cli("export", *options, "--out", tmp_path / "out"), cli("profile", *options):
            assert result.exit_code == 0 and ("second opinion is left" in result.output) == drops
