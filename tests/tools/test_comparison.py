import json

import numpy as np
import pytest
from click.testing import CliRunner

from tests.evaluation.streams import blobs, write
from tools.comparison import peers


def error(method, drift):
    x, y = blobs(3100, drift=drift, gap=7)
    y = (y == "running").astype(int)
    found = np.concatenate(list(method(x[:100], y[:100], np.split(x[100:], 30))))
    return np.mean(found != y[100:])


@pytest.mark.parametrize("name", peers.PEERS)
def test_every_method_is_right_on_a_still_stream(name):
    assert error(peers.PEERS[name], drift=0) < 0.01


@pytest.mark.parametrize("name", sorted(set(peers.PEERS) - {"STATIC", "INCR"}))
def test_the_adaptive_methods_follow_a_drift_that_defeats_the_static_one(name):
    assert error(peers.PEERS[name], drift=12) < 0.02 < 0.25 < error(peers.static, drift=12)


def test_an_alpha_shapes_core_is_the_inside_of_a_ring_not_its_middle():
    rng = np.random.default_rng(0)
    angle, radius = rng.uniform(0, 2 * np.pi, 3000), rng.uniform(8, 12, 3000)
    core = peers.alpha_core(radius[:, None] * np.c_[np.cos(angle), np.sin(angle)])
    assert 300 < len(core) <= 900
    assert np.abs(np.linalg.norm(core, axis=1) - 10).max() < 1.6


def test_the_command_fills_a_page_and_reuses_finished_results(tmp_path, monkeypatch):
    from tools.comparison.__main__ import main

    for name in set(peers.PEERS) - {"STATIC", "SCARGC"}:  # these take a second each
        monkeypatch.setitem(peers.PEERS, name, peers.static)
    monkeypatch.setattr("tools.comparison.significance.PAIRS", [("stream, batch", "STATIC")])
    streams, page, out = tmp_path / "streams", tmp_path / "page.md", tmp_path / "out"
    streams.mkdir()
    for seed, name in enumerate(["2CDT.txt", "mine.csv"]):
        write(streams / name, *blobs(2200, drift=12, seed=seed), header=bool(seed))
    marked = "<!-- error of peers -->\nstale\n<!-- end -->\n"
    page.write_text(f"Before\n{marked}{marked.replace('error', 'mean error')}After\n")

    def compare():
        arguments = [str(streams), "--out", str(out), "--page", str(page)]
        return CliRunner().invoke(main, arguments, catch_exceptions=False).stdout

    signed_rank = compare().splitlines()[-2].split("|")
    assert float(signed_rank[3]) > 0.9 > 0.1 > float(signed_rank[5])
    assert (tmp_path / "images" / "critical-distance.png").read_bytes().startswith(b"\x89PNG")
    for name in ("2CDT", "mine"):
        saved = json.loads((out / f"{name}.json").read_text())
        saved["results"]["STATIC"]["error"] = 99.9
        (out / f"{name}.json").write_text(json.dumps(saved))
    write(streams / "mine.csv", *blobs(2200, gap=20))
    compare()
    text = page.read_text()
    assert "| 2CDT | 99.9 (46.3) |" in text
    assert text.count("| mine | 0.0 |") == 1 and text.count("| **Mean** | 50.0 |") == 2
    assert text.startswith("Before\n") and text.endswith("After\n") and "stale" not in text
