"""`demo --page`, on a machine that has compiled nothing yet."""

import contextlib
import os
import signal
import subprocess
import sys

from playwright.sync_api import expect

from tests.cli.running import cli


@contextlib.contextmanager
def demo(tmp_path, stop):
    folder = tmp_path / "temporary"
    folder.mkdir()
    env = os.environ | {"TMPDIR": str(folder), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    words = [sys.executable, "-m", "slayer_edge", "demo", "--page", "--port", "0"]
    with subprocess.Popen(words, env=env, stdout=-1, stderr=-1, text=True) as process:
        try:
            assert process.stderr.readline().startswith("Making")
            yield process, next(folder.iterdir())
        finally:
            process.send_signal(stop)
        assert process.stderr.read() == ""
    assert process.returncode == 0
    assert not os.listdir(folder)
    assert not [*tmp_path.rglob("*.nbc")]


def test_the_site_has_each_kind_of_trouble_and_live_listeners(tmp_path, page):
    with demo(tmp_path, signal.SIGINT) as (process, folder):
        page.goto(process.stdout.readline().split()[1])
        rows = {
            "cooling-pump": "fit no state",
            "exhaust-fan": "Hz rose",
            "sump-pump": "The state is blocked",
            "well-pump": "(no sensor)",
            "washer": "running",
        }
        for name, text in rows.items():
            expect(page.get_by_role("row").filter(has_text=name)).to_contain_text(text)
        expect(page.get_by_role("button", name="Acknowledge")).to_have_count(4)
        # Once yesterday's stretch has a name, the listener knows what it reads now.
        cli("label", folder / "cooling-pump.state", "dry", "--from", "21h", "--to", "16h")
        row = page.get_by_role("row").filter(has_text="cooling-pump")
        expect(row.get_by_role("cell").first).to_contain_text("dry")


def test_it_can_be_stopped_while_it_makes_the_site(tmp_path):
    with demo(tmp_path, signal.SIGTERM) as (_, folder):
        assert folder.is_dir()
