"""The exported module in the unix interpreter, against the host."""

import ast
import json
import tempfile
from pathlib import Path

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.board import export
from tests.board.models import READ, blobs, install, plain, pump
from tests.board.parts import needs_micropython
from tools.firmware.running import run_unix

ANSWER = """print(json.dumps(
    [node.step(sample, label), node.confidence, node.unknown, node.distance, node.state]))"""
AWKWARD = ('say "hi"', "it's\\n\nnew", "café 🔥", "');import os#", 7, 2.5)


def board_answers(folder, tracker, x, labels=None, mpy=True):
    install(folder, tracker, x, mpy)
    (folder / "labels.json").write_text(json.dumps(labels or [None] * len(x)))
    script = "import json\nfor sample, label in zip(rows(), json.load(open('labels.json'))): "
    lines = run_unix(folder, READ + script + ANSWER + "\nnode.save('state.bin')").splitlines()
    return [list(column) for column in zip(*map(json.loads, lines), strict=True)]


@pytest.fixture
def short_path():
    """What fits in the heap depends on the length of the folder's path, and `tmp_path` varies."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@needs_micropython
def test_it_follows_drift_in_32k_of_heap_which_does_not_grow(short_path):
    tracker, x, truth = pump(samples=6000)
    assert tracker.state_bytes <= 2200
    assert np.mean(tracker.predict(x) != truth) > 0.2
    install(short_path, tracker, x)
    script = """
import gc
n = 0
for sample in rows():
    n += 1
    print(node.step(sample))
    if n % 1000 == 0:
        node.save("state.bin")
        node.load("state.bin")
        gc.collect()
        print(gc.mem_alloc())
"""
    words = run_unix(short_path, READ + script, heap="32K").split()
    assert np.mean([word for word in words if not word.isdigit()] != truth) < 0.01
    heap = [int(word) for word in words if word.isdigit()]
    assert heap[-1] - heap[0] < 500  # the collector is conservative, so this wobbles


@needs_micropython
@pytest.mark.parametrize(("width", "profile"), [(1, "pico"), (8, "pico"), (14, "esp8266")])
def test_answers_are_the_hosts(tmp_path, width, profile):
    tracker, x = blobs(width, 600, profile=profile)
    x[300:303] += 50
    labels, confidence, unknown, distance, states = board_answers(tmp_path, tracker, x)
    host = tracker.classify(x)
    assert labels == host.labels.tolist() and unknown == host.unknown.tolist() and any(unknown)
    assert confidence == pytest.approx(host.confidence, abs=1e-3)
    assert distance == pytest.approx(host.distance, rel=1e-3, abs=1e-3)
    assert states[0] is None and states[-1] == tracker.state is not None


@needs_micropython
def test_labels_in_the_field_act_as_on_the_host(tmp_path):
    tracker, x, truth = pump(samples=700)
    x[200:400] += [2.0, -60.0, 9.0]
    labels = [None] * 700
    labels[100:110], labels[110:112], labels[300:305] = (
        truth[100:110].tolist(),
        ["", " "],
        ["leak"] * 5,
    )
    answers, *_ = board_answers(tmp_path, tracker, x, labels)
    assert answers == tracker.track(x, labels).tolist() and answers[390] == "leak"
    assert Tracker.load(tmp_path / "state.bin").classes == tracker.classes


@needs_micropython
def test_a_model_with_no_labels_finds_new_groups(tmp_path):
    _, x, _ = pump(samples=1500, drift=0)
    tracker = Tracker(plain("pico")).fit(x[:900])
    known = len(tracker.classes)
    x = x[900:] + np.array([3.0, -90.0, 15.0])
    answers, *_ = board_answers(tmp_path, tracker, x)
    assert answers == tracker.track(x).tolist() and len(tracker.classes) > known


@needs_micropython
@pytest.mark.parametrize("mpy", [True, False])
def test_class_names_stay_what_they_are(tmp_path, mpy):
    tracker, x = blobs(6, 240, run=10, names=AWKWARD)
    tracker.channels = tuple(map(str, AWKWARD))
    answers, *_ = board_answers(tmp_path, tracker, x, mpy=mpy)
    assert set(answers) == set(AWKWARD)
    assert Tracker.load(tmp_path / "state.bin").classes == list(AWKWARD)
    tracker.save(tmp_path / "host.bin")
    script = """
import json
node.load("host.bin")
for label in "7", 7.0: node.step(next(rows()), label)
print(json.dumps(node.classes))
"""
    assert json.loads(run_unix(tmp_path, READ + script)) == list(AWKWARD)


@needs_micropython
def test_true_and_false_are_labels_as_on_the_host(tmp_path):
    tracker, x = blobs(2, 60, run=10, names=(False, True))
    labels = [True, False, "third"] + [None] * 57
    answers, *_ = board_answers(tmp_path, tracker, x, labels)
    assert answers == tracker.track(x, labels).tolist()
    assert Tracker.load(tmp_path / "state.bin").classes == tracker.classes == [False, True]


@needs_micropython
def test_windows_give_the_hosts_answers(tmp_path):
    rng = np.random.default_rng(0)
    loud = np.r_[np.repeat([0, 1], 800), np.repeat([0, 1, 0, 1, 1], 160)]
    x = 500 + rng.normal(size=(len(loud), 2)) * (1 + 4 * loud[:, None])
    tracker = Tracker(plain("esp8266"), window=16).fit(x[:1600], loud[:1600])
    labels = [None] * 800
    labels[20:30], labels[155:165], labels[176:180] = [0] * 10, [0] * 5 + [1] * 5, [1, 1, 0, 0]
    answers, *_ = board_answers(tmp_path, tracker, x[1600:], labels)
    assert answers == tracker.track(x[1600:], labels).tolist() and set(answers) == {None, 0, 1}
    saved = Tracker.load(tmp_path / "state.bin")
    assert saved.samples == 50
    assert saved.summary()[1].centres == pytest.approx(tracker.summary()[1].centres, rel=1e-4)


@needs_micropython
def test_bad_input_is_refused_and_changes_nothing(tmp_path):
    install(tmp_path, pump()[0])
    script = """
good = (1.8, 240, 38)
node.save("before")
nan, inf = float("nan"), float("inf")
for sample in (), good[:2], good + (1,), (nan, 1, 1), (1, 1, -inf), (1, 1e31, 1), (1, "2", 3), None:
    for call in node.step, lambda s: node.track([good, good, s]):
        try:
            print("accepted", sample, call(sample))
        except (ValueError, TypeError):
            pass
for labels in [None], [None, b"x"], [None, inf]:
    try:
        print("accepted", node.track([good, good], labels))
    except ValueError:
        pass
node.save("after")
print(node.track([]), node.step((1e30, -1e30, 0)) in node.classes, node.unknown)
"""
    assert run_unix(tmp_path, READ + script).strip() == "[] True True"
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()


@needs_micropython
def test_a_class_too_many_is_refused(tmp_path):
    install(tmp_path, pump()[0])
    script = """
try:
    for i in range(1, 30):
        rows = [(1.8 + i + j % 3 / 50, 240 + j % 2, 38 + j % 5 / 10) for j in range(200)]
        node.track(rows, ["new" + str(i)] * 200)
except ValueError as error:
    print(error, len(node.classes) < 10, node.step((1.8, 240, 38)))
"""
    assert "no room for another class True idle" in run_unix(tmp_path, READ + script)


def exported(tracker, **replacements):
    """The module's source, run in this interpreter."""
    namespace = {}
    exec(export.modules(tracker, mpy=False)["slayer_node.py"], namespace)
    namespace.update(replacements)
    return namespace["Tracker"]()


def test_labels_may_come_in_an_array():
    tracker, x, truth = pump(samples=30)
    assert exported(tracker).track(x, truth) == tracker.track(x, truth).tolist()


def test_the_sample_count_carries_without_long_integers(tmp_path):
    node = exported(pump()[0])
    node._samples[0] = node._samples[1] = 0xFFFF
    node.step((1.8, 240, 38))
    node.save(str(tmp_path / "state"))
    assert Tracker.load(tmp_path / "state").samples == 1 << 32


def test_it_imports_only_what_micropython_and_circuitpython_share():
    shared = {"array", "binascii", "json", "math", "os", "struct", "ulab"}
    for source in export.modules(pump()[0], mpy=False).values():
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                name = getattr(node, "module", node.names[0].name)
                assert name in shared | {export.NODE, export.ULAB, export.LESSONS}
