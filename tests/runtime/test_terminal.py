"""The live view and the demo, with standard output on a real terminal and in a pipe."""

import contextlib
import os
import re
import subprocess

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.runtime.outputs.live_view import LiveView
from slayer_edge.runtime.outputs.log import MESSAGES_A_MINUTE, Log
from slayer_edge.runtime.outputs.writer import TextWriter, Writer
from tests.runtime.dummies import Dummy, go_round, model
from tests.runtime.harness import COMMAND, LIGHT, lesson

STYLE_OR_CURSOR = re.compile(r"\x1b\[(?:[0-9;]*m|\?25[hl]|2K|1A)")


def on_a_terminal(*arguments):
    master, slave = os.openpty()
    env = os.environ | {"TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"}
    with subprocess.Popen([COMMAND, *arguments], stdout=slave, stderr=slave, env=env) as process:
        os.close(slave)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux reports that the other end has closed
            while chunk := os.read(master, 65536):
                shown += chunk
    os.close(master)
    text = STYLE_OR_CURSOR.sub("", shown.decode())
    assert process.returncode == 0, text
    assert max(map(len, text.splitlines())) <= 80
    return text


def test_the_live_view_shows_users_text_as_text(tmp_path):
    names = ["[red]a[/b] :smile:", "\x1b]0;x\x07\u202e"]
    rows = [[i % 2 * 10 + i / 99, i % 2 * 10 - i / 77] for i in range(60)]
    Tracker("pi-zero-w", channels=["[b]x", "y"]).fit(rows, names * 30).save(tmp_path / "model")
    (tmp_path / "[bold]log").write_text("[b]x,y\n" + "10.3,9.6\n0.3,-0.4\n" * 20 + "oops,1\n")
    text = on_a_terminal("listen", tmp_path / "[bold]log", "--state", tmp_path / "model")
    assert re.search(r"\[red\]a\[/b\] :smile: \d+% sure.*40 samples.*1 rejected", text)
    assert r"\x1b]0;x\x07\u202e" in text
    assert re.search(r"\[b\]x +[▁█]+ +0\.3", text)
    assert not set(text) & set("\x1b\x07\u202e")


def test_a_fleet_gets_a_row_each(tmp_path):
    (tmp_path / "a").write_bytes(lesson())
    (tmp_path / "b").write_bytes(lesson(busy="open"))
    text = on_a_terminal("listen", *tmp_path.glob("?"), *LIGHT)
    assert re.search(r"busy \d+% sure .* 200 ", text)
    assert re.search(r"open \d+% sure .* 200 ", text)


@pytest.mark.parametrize("terminal", [True, False])
def test_the_demo_stays_right_while_a_frozen_model_decays(terminal, state_folder):
    arguments = ["demo", "--seconds", "0.5"]
    if terminal:
        text = on_a_terminal(*arguments)
    else:
        text = subprocess.run(
            [COMMAND, *arguments], capture_output=True, check=True
        ).stdout.decode()
        assert text.isascii()
        assert "\x1b" not in text
    ours, frozen = re.search(r"23,400 .*edge ([\d.]+)%, frozen model ([\d.]+)%", text).groups()
    assert float(ours) > 98
    assert float(frozen) < 75
    assert not state_folder.exists()


def test_a_flood_of_messages_is_cut_and_counted():
    written = []
    log = Log(written.append)
    for _ in range(MESSAGES_A_MINUTE + 500):
        log.message("again")
    log.close()
    assert written == ["again"] * MESSAGES_A_MINUTE + ["500 more messages were left out."]


@pytest.fixture
def view(tmp_path, monkeypatch):
    """The view, and a function that closes it and gives its last frame."""
    monkeypatch.setenv("LINES", "12")
    monkeypatch.setenv("COLUMNS", "80")
    with open(tmp_path / "screen", "w", encoding="utf-8") as screen:
        view = LiveView(TextWriter(screen, Writer(screen)))
        yield view, lambda: view.close() or (tmp_path / "screen").read_text("utf-8")


def test_a_site_fits_the_terminal_with_trouble_first(view):
    (view, frame), pump = view, model("idle", "busy")
    stations = [Dummy(view, f"pump{i}", pump) for i in range(300)]
    stations[0].answer("busy")
    stations[200].trouble = stations[250].trouble = "silent"
    go_round(view, stations)
    view.remove(stations[250])
    text = frame()
    assert re.findall(r"pump\d+", text) == ["pump200", *(f"pump{i}" for i in range(5))]
    assert "299 sources, 1 in trouble" in text and "and 293 more, none of them" in text
    assert len(text.splitlines()) < 12


def test_a_vibration_is_shown_by_its_bands(view):
    (view, frame), rng = view, np.random.default_rng(0)
    tone = np.sin(np.arange(640) * 2 * np.pi / 4)[:, None] + rng.normal(0, 0.01, (640, 1))
    tracker = Tracker("pi-zero-w", channels=["shake"], window=64)
    station = Dummy(view, "fan", tracker.fit(tone, ["on"] * 640))
    station.answer("on", values=tracker.classify(tone[:64]).features)
    rms, low, high = re.search(
        r"shake +▁+[▂-█]+▁* +([\d.]+) +(\d+)-(\d+)% of the rate", frame()
    ).groups()
    assert float(rms) == pytest.approx(0.71, abs=0.02) and int(low) <= 25 <= int(high)
