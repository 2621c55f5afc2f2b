import numpy as np
import pytest

from slayer_edge import Tracker
from tests.board.models import READ, blobs, install, plain, pump
from tests.board.parts import needs_micropython
from tools.firmware.running import run_unix

pytestmark = needs_micropython

NO_CRC32 = "import sys\nsys.modules['binascii'] = sys\n"
TRY_LOAD = """
try:
    node.load("state.bin")
    print("loaded", node._samples[0])
except (OSError, ValueError) as error:
    print(type(error).__name__, error)
"""

# Cuts the power at each write and each half of a rename, which on FAT first removes its target.
POWER_CUTS = """
import os
class Cut(BaseException): pass
def tick():
    global left
    left -= 1
    if left < 0: raise Cut
class File:
    def __init__(self, *how): self.file = open(*how)
    def __getattr__(self, name): return getattr(self.file, name)
    def __enter__(self): return self
    def __exit__(self, *error): self.file.close()
    def write(self, data):
        tick()
        return self.file.write(data)
class Fat:
    stat = staticmethod(os.stat)
    def rename(self, old, new):
        tick()
        if new in os.listdir(): os.remove(new)
        tick()
        os.rename(old, new)
slayer_node.open, slayer_node.os = File, Fat()
def save(ticks):
    global left, node
    before, left = node._samples[0], ticks
    node.step((1.8, 240, 38))
    try:
        node.save("state.bin")
    except Cut:
        pass
    finished, left = left >= 0, 999
    node = slayer_node.Tracker()
    node.load("state.bin")
    print(node._samples[0] - before, int(finished))
left = 999
node.save("state.bin")
node.save("state.bin")
most = (999 - left) // 2 + 2
for first in range(most - 8, most):
    for second in range(most):
        for ticks in 999, first, second: save(ticks)
"""


@pytest.mark.parametrize("firmware", ["", NO_CRC32])
def test_the_host_opens_a_boards_state_and_goes_on_as_it_would(tmp_path, firmware):
    tracker, x, _ = pump(samples=1000)
    install(tmp_path, tracker, x[:510])
    script = "for sample in rows(): node.step(sample)\nnode.save('state.bin')"
    assert "loaded 510" in run_unix(tmp_path, firmware + READ + script + TRY_LOAD)
    saved = Tracker.load(tmp_path / "state.bin")
    assert (saved.samples, saved.channels) == (510, tracker.channels)
    assert np.array_equal(saved.track(x[510:]), tracker.track(x)[510:])
    assert saved.summary()[0].centres == pytest.approx(tracker.summary()[0].centres, rel=1e-4)


def test_a_board_resumes_exactly(tmp_path):
    tracker, x, _ = pump(samples=300)
    install(tmp_path, tracker, x)
    script = """
x = list(rows())
node.track(x[:133]); node.save("half"); node.track(x[133:]); node.save("straight")
node = slayer_node.Tracker()
node.load("half"); node.track(x[133:]); node.save("resumed")
"""
    run_unix(tmp_path, READ + script)
    assert (tmp_path / "straight").read_bytes() == (tmp_path / "resumed").read_bytes()


def test_two_power_cuts_in_a_row_at_any_moments_lose_nothing_that_was_saved(tmp_path):
    install(tmp_path, pump()[0])
    outcomes = set(run_unix(tmp_path, READ + POWER_CUTS).splitlines())
    assert outcomes == {"0 0", "1 0", "1 1"}  # (samples gained, whether the save finished)


def test_a_damaged_state_falls_back_to_the_one_before_or_is_refused(tmp_path):
    install(tmp_path, pump()[0])
    assert run_unix(tmp_path, READ + TRY_LOAD).startswith("OSError")
    run_unix(tmp_path, READ + "for _ in range(2): node.step((1, 2, 3)); node.save('state.bin')")
    state = tmp_path / "state.bin"
    good = state.read_bytes()
    damaged = [b"", good[:900], good + b"\0", good[:900] + bytes([good[900] ^ 1]) + good[901:]]
    for expected in "loaded 1", "ValueError the state is damaged":
        for data in damaged:
            state.write_bytes(data)
            assert run_unix(tmp_path, READ + TRY_LOAD).strip() == expected
        (tmp_path / "state.bin.previous").unlink(missing_ok=True)


def test_deleting_the_state_starts_afresh(tmp_path):
    install(tmp_path, pump()[0])
    script = "import os\nnode.save('state.bin'); node.save('state.bin'); os.remove('state.bin')"
    assert run_unix(tmp_path, READ + script + TRY_LOAD).startswith("OSError")


def test_another_models_state_is_refused(tmp_path):
    install(tmp_path, pump()[0])
    _, x, y = pump(samples=1000)
    again = Tracker(plain("esp8266"), channels=pump()[0].channels).fit(x, y)
    for other in blobs(3, 1, profile="esp8266")[0], pump("pico")[0], Tracker(), again:
        other.save(tmp_path / "state.bin")
        assert "ValueError the state is for another model" in run_unix(tmp_path, READ + TRY_LOAD)


def test_a_state_is_refused_once_its_rows_are_calibrated_under_other_names(tmp_path):
    install(tmp_path, blobs(3, 1, profile="esp8266")[0])
    run_unix(tmp_path, READ + "node.save('state.bin')")
    install(tmp_path, blobs(3, 1, profile="esp8266", names=("fault", "running", "idle"))[0])
    assert "ValueError the state is for another model" in run_unix(tmp_path, READ + TRY_LOAD)


def test_a_state_that_was_renamed_on_the_host_goes_on_loading_with_its_settled_state(tmp_path):
    tracker, x = blobs(3, 50, profile="esp8266")
    install(tmp_path, tracker)
    renamed = blobs(3, 50, profile="esp8266", names="abc")[0].partial_fit(x)
    renamed.save(tmp_path / "state.bin")
    script = READ + "node.load('state.bin'); node.save('state.bin'); print(node.state)"
    assert [run_unix(tmp_path, script).strip() for _ in range(2)] == [renamed.state] * 2
