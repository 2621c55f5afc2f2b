"""The C on this machine, under sanitizers, beside the host."""

import re

import numpy as np
import pytest

from slayer_edge import Tracker
from tests.board.models import blobs, plain, pump, shaker
from tests.board.parts import needs_gcc
from tools.c_runners import machines as M
from tools.c_runners.machines import Node, names, run, steps, write

pytestmark = needs_gcc
AWKWARD = ('say "??/hi" \\', "*/ $x\n@end\nslayer_x", "Lüfter 🌀")


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    return Node(tmp_path_factory.mktemp("pump"), pump()[0])


def test_it_answers_as_the_host_does_on_a_drifting_stream(node):
    tracker, x, truth = pump(samples=3000)
    x[1000:1040] += [3, -50, 9]  # a stranger
    replies, host = node.track(x), tracker.classify(x)
    assert names(replies.label) == [host.names[c] for c in host.codes]
    assert np.mean(truth == names(replies.label)) > 0.95
    assert replies.unknown.tolist() == host.unknown.tolist() and replies.unknown[1000:1040].all()
    assert replies.confidence == pytest.approx(host.confidence, abs=0.01)
    assert replies.distance == pytest.approx(host.distance, rel=0.01, abs=0.01)
    changes = [(e["n"], e["to"]) for e in host.events if e["event"] == "state_changed"]
    assert [(n, names(replies.state)[n]) for n in np.flatnonzero(replies.changed)] == changes
    assert len(changes) > 5


def test_labels_do_what_they_do_on_the_host(node):
    tracker, x, truth = pump(samples=1500)
    x[600:800] += [3, -50, 9]
    labels = [str(truth[i]) if i % 40 == 0 else None for i in range(len(x))]
    labels[600:800] = [None] * 100 + ["blocked", "  "] * 5 + [None] * 90
    labels[100], labels[900] = "slip", "slip 2"
    replies = node.run(*steps(x, labels), *(("c", c) for c in range(-1, 20)))
    assert names(replies.label[: len(x)]) == tracker.track(x, labels).tolist()
    assert names(replies.label)[799] == "blocked"
    assert list(filter(None, names(replies.label[len(x) :]))) == tracker.classes


def test_a_class_with_no_room_is_refused_and_the_sample_still_answered(node):
    tracker, x, _ = pump(samples=4000)
    x += 100 * (np.arange(len(x)) // 200)[:, None] * [1, -1, 1] * np.sign(np.sin(x[:1]))
    labels = [f"new {i // 200}" for i in range(len(x))]
    replies = node.track(x, labels)
    refused = [e["n"] for e in tracker.classify(x, labels).events if e["event"] == "label_refused"]
    assert np.flatnonzero(replies.status == M.NO_ROOM).tolist() == refused != []
    assert all(replies.label)


@pytest.mark.parametrize("window", [8, 50, 600])
def test_windows_of_levels_and_of_a_spectrum(tmp_path, window):
    tracker, x = shaker(window, windows=8)
    labels = [None] * len(x)
    x[5 * window :] *= [1, 40]
    labels[5 * window : 5 * window + 2] = "two", "labels"
    labels[6 * window + 1] = "loud"
    replies = Node(tmp_path, tracker).run(*steps(x, labels), ("w", "state"))[:-1]
    twin = Tracker.from_bytes(tracker.to_bytes())
    assert names(replies.label) == tracker.track(x, labels).tolist()
    ends = replies[window - 1 :: window]
    assert ends.distance == pytest.approx(twin.classify(x, labels).distance, rel=0.01, abs=0.01)
    assert (ends.status == M.OK).all() and np.sum(replies.status == M.WAITING) == len(x) - 8
    saved = Tracker.load(tmp_path / "state")
    assert (saved.classes, saved.window, saved.samples) == (["slow", "fast", "loud"], window, 8)


@pytest.mark.parametrize("flags", [[], ["-O1", "-ffast-math", "-fno-sanitize=all"]])
def test_a_bad_reading_or_label_is_refused_and_changes_nothing(node, tmp_path, flags):
    tracker, x, _ = pump(samples=50)
    node = Node(tmp_path, tracker, flags=flags) if flags else node
    readings = steps([[x[0, 0], x[0, 1], bad] for bad in (np.nan, np.inf, -np.inf, -2e30)])
    texts = ["x" * 32, "a\nb", b"caf\xe9", b"\xc0\x80", b"\xe0\x80\x80", b"\xf4\x90\x80\x80"]
    orders = [("w", "before"), *readings, *steps([x[0]] * 6, texts), ("w", "after")]
    replies = node.run(*steps(x), *orders)[51:-1]
    assert replies.status.tolist() == [M.BAD_READING] * 4 + [M.BAD_LABEL] * 6
    assert not any(replies.label) and not any(replies.changed)
    assert (node.folder / "before").read_bytes() == (node.folder / "after").read_bytes()


def test_wild_readings_and_labels_leave_a_state_that_the_host_opens(node):
    rng, (_, x, truth) = np.random.default_rng(0), pump(samples=6000)
    for start in range(0, len(x), 150):
        x[start : start + rng.integers(1, 120)] *= rng.choice([0, 1.1, -1, 1e9, 1e26, 1e-40], 3)
    labels = [
        rng.choice([*truth[:1], *"abcdefghijklmnop"]) if i % 7 == 0 else None
        for i in x[:, 0].argsort()
    ]
    replies = node.run(*steps(x, labels), ("w", "wild"))
    assert np.all((replies.confidence >= 0) & (replies.confidence <= 1))
    assert Tracker.load(node.folder / "wild").samples == len(x)


def test_a_saved_state_resumes_exactly_here_and_goes_on_at_the_host(node):
    _, x, _ = pump(samples=1500)
    x[500:600] += [3, -50, 9]
    labels = [None] * 550 + ['a "new\\" é'] * 10 + [None] * 940
    orders = steps(x, labels)
    straight = node.run(*orders)[1013:]
    resumed = node.run(*orders[:1013], ("w", "state"), ("i", ""), ("r", "state"), *orders[1013:])
    assert resumed.changed[1016] and not straight.changed[0]  # the state is announced again
    resumed.changed[1016] = 0
    assert resumed.status[1015] == M.OK and resumed[1016:].tobytes() == straight.tobytes()
    host = Tracker.load(node.folder / "state")
    assert host.samples == 1013 and host.classes[-1] == labels[550]
    assert host.track(x[1013:]).tolist() == names(straight.label)


def test_a_damaged_state_or_one_from_another_export_is_refused(node, tmp_path):
    tracker, x, _ = pump(samples=100)
    node.run(*steps(x), ("w", "good"))
    good = (node.folder / "good").read_bytes()
    damaged = [b"", good[:11], good[:-1], b"\xff" * len(good), bytes(len(good))]
    damaged += [good[:i] + bytes([good[i] ^ 4]) + good[i + 1 :] for i in range(0, len(good), 9)]
    tracker.track(x)  # the same calibration, exported again later
    Node(tmp_path, tracker).run(("w", "later"))
    others = [(tmp_path / "later").read_bytes(), blobs(1)[0].to_bytes(), blobs(9)[0].to_bytes()]
    for i, data in enumerate([*damaged, *others, good + b"\xff" * 99]):
        (node.folder / f"{i}").write_bytes(data)
    loads = [("r", i) for i in range(len(damaged) + len(others) + 1)]
    replies = node.run(("w", "before"), *loads[:-1], ("w", "after"), loads[-1])
    assert replies.status[1:-2].tolist() == [M.NO_STATE] * len(damaged) + [M.OTHER_MODEL] * 3
    assert (node.folder / "before").read_bytes() == (node.folder / "after").read_bytes()
    assert replies.status[-1] == M.OK  # a flash page is longer than the state in it


@pytest.mark.parametrize("classes", [AWKWARD, (0, 1, 2.5)])
def test_names_stay_text(tmp_path, classes):
    x = blobs(3, samples=1)[1] + np.random.default_rng(0).normal(size=(90, 3))
    x += 9 * np.repeat(np.eye(3), 30, axis=0)
    labels = np.repeat(np.array(classes, object), 30)
    tracker = Tracker(plain("pico"), channels=AWKWARD).fit(x, labels)
    orders = steps(x, list(map(str, labels)))
    replies = Node(tmp_path, tracker).run(*orders, ("w", "state"))
    assert names(replies.label[29::30]) == list(map(str, classes))
    saved = Tracker.load(tmp_path / "state")
    assert (saved.classes, saved.channels) == (list(classes), AWKWARD)


def test_two_models_live_in_one_program_as_c_or_cpp_with_no_heap_or_globals(tmp_path):
    (tracker, x, truth), (vibration, _) = pump(), shaker(64)
    write(tmp_path, tracker, "pump"), write(tmp_path, vibration, "fan")
    (tmp_path / "main.cpp").write_text(f"""
        #include <stdio.h>
        #include "pump_node.h"
        #include "fan_node.h"
        static pump_node_t pump;
        static fan_node_t fan;
        int main() {{
            const float sample[] = {{{", ".join(f"{value}f" for value in x[0])}}};
            pump_init(&pump);
            fan_init(&fan);
            for (int i = 0; i < FAN_WINDOW; i++) fan_step(&fan, sample);
            printf("%s %d", pump_step(&pump, sample), fan_status(&fan) == FAN_OK);
        }}""")
    run(tmp_path, "gcc", "-std=c99", "-O2", *M.STRICT, "-c", "fan_node.c")
    run(tmp_path, "g++", "-x", "c++", "-O1", *M.STRICT, "-c", "pump_node.c")
    run(tmp_path, "g++", "-x", "c++", *M.STRICT, "-fsyntax-only", "fan_node.c")
    run(tmp_path, "g++", *M.STRICT, "main.cpp", "pump_node.o", "fan_node.o")
    assert run(tmp_path, "./a.out") == f"{truth[0]} 1"
    symbols = re.findall(r" (\w) (\S+)\n", run(tmp_path, "nm", "fan_node.o"))
    assert {kind for kind, _ in symbols} <= set("TtrU")
    needed = {name for kind, name in symbols if kind == "U"}
    assert all(re.fullmatch(r"(mem|str)\w+|(sqrt|log|exp)f|_.*", name) for name in needed), needed
    source = (tmp_path / "fan_node.c").read_text() + (tmp_path / "fan_node.h").read_text()
    assert set(re.findall("#include <(.*)>", source)) == {
        f"{h}.h" for h in ("math", "stddef", "stdint", "string")
    }
