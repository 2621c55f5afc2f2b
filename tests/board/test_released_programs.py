"""What was written to the manuals of 0.5.0, or exported by it, still works."""

import subprocess
from pathlib import Path

from slayer_edge.board.marks import VERSION
from tests.board.models import READ, cli, install, pump
from tests.board.parts import needs_gcc, needs_micropython
from tools.c_runners.machines import STRICT, run, write
from tools.firmware.running import run_unix

IN_PYTHON = """
samples = list(rows())
try:
    node.load("state.bin")
except OSError:
    print(slayer_node.CHANNELS[0], node.blocks, node.classes)
for n, sample in enumerate(samples, 1):
    label = node.step(sample)
    if node.wait(0.1):
        print(n, node.state)
    if n == 20:
        node.save("state.bin")
        node = slayer_node.Tracker()
        node.load("state.bin")
print(node.track(samples[:2], [label, None]), node.step(sample, label=label), node.label)
print(node.confidence > 0.9, node.distance < 4, node.unknown)
"""
AS_EXPORTED = {
    "slayer_node.py": "# Written by `slayer-edge export`. To change it, export again.\nold\n",
    "slayer_node.h": "/* Written by `slayer-edge export`. To change it, export again. */\nold\n",
    "library.properties": "# Written by `slayer-edge export`. "
    "Once you edit it, an export keeps it. (4423acaf)\nversion=1.0.0\n",
}


def idle():
    tracker, x, truth = pump(samples=600, drift=0)
    return tracker, x[truth == "idle"][:40]


@needs_gcc
def test_in_c_and_the_state_is_announced_after_each_load(tmp_path):
    tracker, x = idle()
    program = Path(__file__).with_name("released") / "program.c"
    run(
        write(tmp_path, tracker), "gcc", "-std=c99", *STRICT, "-I.", program, "slayer_node.c", "-lm"
    )
    output = subprocess.check_output(tmp_path / "a.out", input=x.astype("<f4").tobytes())
    assert output.decode().splitlines() == [
        "current_a 1",
        *("sample 5: idle", "wait 5: idle"),
        *("loaded 1", "sample 21: idle", "wait 21: idle"),
        *("read 1", "sample 31: idle", "wait 31: idle"),
        *("idle 1 1 0 1", "bad label", *tracker.classes),
    ]


@needs_micropython
def test_in_micropython_and_the_state_is_announced_after_a_load(tmp_path):
    tracker, x = idle()
    install(tmp_path, tracker, x, mpy=False)
    assert run_unix(tmp_path, READ + IN_PYTHON).splitlines() == [
        f"current_a None {tracker.classes}",
        *("5 idle", "21 idle"),
        *("['idle', 'idle'] idle idle", "True True False"),
    ]


def test_its_exports_are_replaced_and_each_new_file_has_the_version(tmp_path):
    pump()[0].save(tmp_path / "model")
    (out := tmp_path / "out").mkdir()
    for name, text in AS_EXPORTED.items():
        (out / name).write_text(text)
    for target in "c", "micropython":
        result = cli("export", "--state", tmp_path / "model", "--out", out, "--target", target)
        assert result.exit_code == 0 and "Kept" not in result.stderr
    texts = [path for path in out.rglob("*") if path.is_file() and path.suffix != ".export"]
    assert len(texts) > 15
    assert [path.name for path in texts if VERSION not in path.read_text()[:300]] == []
