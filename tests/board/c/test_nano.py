"""An Arduino Nano's 30,720 B of flash and 2 KB of RAM, with Wire and a fourth class."""

import dataclasses
import json
import re

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.board.c import footprint
from slayer_edge.errors import SlayerError
from tests.board.models import blobs, cli, plain, pump
from tests.board.parts import needs_avr
from tools.c_runners import avr

FLASH = 30_720
SPARE_RAM = 32  # for an interrupt that comes at a worse moment than any did
FOUR = ("idle", "running", "blocked", "dry")

# Teaches a state of its own, stores, loses its RAM, restores, and then sees that state again.
TEACHING = """
void loop() {
  float sample[SLAYER_CHANNELS];
  for (int n = 0; n < 100; n++) {
    read_sensor(sample);
    sample[1] -= 30;
    slayer_teach(&node, sample, n < 80 ? "dry" : NULL);
    if (n == 80) {
      save_if_due();
      slayer_init(&node);
      restore();
    } else if (n > 80) {
      show_state();
    }
  }
}
void unused()"""


def said(sketch):
    return re.findall(r'# the node says "(\w+)', "\n".join(sketch.lines))


@needs_avr
def test_four_classes_from_a_laptop_fit_with_wire_and_4_kb_to_spare(tmp_path):
    blobs(3, profile="laptop", names=FOUR)[0].save(tmp_path / "model")
    done = cli(
        "export", "--state", tmp_path / "model", "--profile", "nano", "--out", tmp_path / "c"
    )
    assert done.exit_code == 0 and "one direction fewer" in done.stderr
    assert "Wire" not in done.stderr and "EEPROM" not in done.stderr
    tracker = Tracker.load(tmp_path / "model", plain("nano"))
    sketch = avr.run_example(tmp_path, tracker, 320, "nano", avr.with_wire)
    assert sketch.flash_bytes <= FLASH - 4096 and sketch.spare_bytes >= SPARE_RAM
    assert said(sketch) == list(FOUR)


@needs_avr
def test_a_fourth_class_is_taught_on_the_board_and_outlasts_a_reset(tmp_path):
    def edit(source):
        source = re.sub(r"SAVE_EVERY = \d+", "SAVE_EVERY = 0", avr.with_wire(source))
        return source.replace("void loop()", TEACHING)

    sketch = avr.run_example(tmp_path, pump("nano")[0], 1, "nano", edit)
    assert sketch.flash_bytes <= FLASH and sketch.spare_bytes >= SPARE_RAM
    assert said(sketch) == ["dry"] and not any("error" in line for line in sketch.lines)


def eventful():
    """Drift, a new state, a wrong label and a jump, then classes that interleave."""
    tracker, x, truth = pump("nano", 900)
    taught = np.where(np.arange(len(x)) % 40 == 0, truth, None)
    x[150:300, 1] -= 30
    taught[150:300] = None
    taught[240:260], taught[330:340] = "dry", "blocked"
    x[400:, 2] += 3
    order = np.r_[:700, 700 + np.random.default_rng(0).permutation(200)]
    return tracker, x[order], taught[order]


@needs_avr
def test_bytecode_gives_the_state_that_the_c_does_to_the_bit(tmp_path):
    tracker, x, taught = eventful()
    labels, cycles, state = avr.replay(tmp_path, tracker, x, taught)
    in_c = avr.replay(tmp_path, tracker, x, taught, "-DSLAYER_NO_BYTECODE")
    assert (labels, state) == (in_c[0], in_c[2]) and "dry" in labels
    assert sum(in_c[1]) < sum(cycles) < 1.3 * sum(in_c[1])


@needs_avr
def test_profile_judges_a_nanos_flash_and_knows_its_ram(tmp_path):
    tracker = pump("nano")[0]
    tracker.save(tmp_path / "model")
    report = json.loads(cli("profile", "--state", tmp_path / "model", "--json").stdout)
    assert report["fits"] and report["budget"]["flash_bytes"] == FLASH and not report["notes"]
    assert 0 <= footprint.node_bytes(tracker) - report["measured"]["ram_bytes"] < 16


def test_export_warns_where_wire_would_not_fit_and_refuses_where_the_stack_would_not(tmp_path):
    def export(name_length):
        names = [letter * name_length for letter in "abc"]
        blobs(3, profile="nano", names=names)[0].save(tmp_path / "model")
        return cli("export", "--state", tmp_path / "model", "--out", tmp_path / "out")

    tight, over = export(40), export(100)
    assert tight.exit_code == 0 and "Wire takes 220 B" in tight.stderr
    assert over.exit_code == 1 and "bytes of RAM" in over.stderr


def test_a_direction_is_given_up_only_if_the_classes_stay_apart():
    roomy = dataclasses.replace(plain("nano"), state_bytes=9000)
    corners = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / 8**0.5
    y = np.tile(np.repeat(np.arange(4), 100), 2)

    def rows(apart):
        return apart * corners[y] + np.random.default_rng(0).normal(size=(len(y), 3))

    tracker = Tracker(plain("nano")).fit(rows(12)[:400], y[:400])
    assert tracker.model.records.directions == 2
    assert np.mean(tracker.track(rows(12)[400:]) == y[400:]) > 0.99
    assert Tracker(roomy).fit(rows(5)[:400], y[:400]).model.records.directions == 3
    with pytest.raises(SlayerError, match="bytes of state"):
        Tracker(plain("nano")).fit(rows(5)[:400], y[:400])
