"""An Arduino Nano's 30,720 B of flash and 2 KB of RAM, with Wire and a fourth class."""

import dataclasses
import json
import re

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.board.blank import blank_tracker
from slayer_edge.board.c import footprint
from slayer_edge.board.c.avr import stack_bytes
from slayer_edge.errors import SlayerError
from tests.board.models import blobs, cli, plain, pump
from tests.board.parts import needs_avr
from tools.c_runners import avr

FLASH = 30_720
SPARE_RAM = 32  # for an interrupt that comes at a worse moment than any did
SKETCH_STACK = 50  # for loop()'s own frame, and an interrupt
FOUR = ("idle", "running", "blocked", "dry")

# Teaches a state of its own, stores, loses its RAM, restores, sees that state again, and then
# forgets it and gives it a lesson.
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
  slayer_forget(&node, "dry");
  do {
    read_sensor(sample);
    sample[1] -= 60;
    slayer_teach(&node, sample, "wet");
    show_state();
  } while (slayer_lesson(&node) == SLAYER_NEEDS_MORE);
  Serial.println(slayer_alike(&node) ? F("error") : F("# enough"));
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
def test_a_fourth_class_is_taught_outlasts_a_reset_and_is_forgotten(tmp_path):
    def edit(source):
        source = re.sub(r"SAVE_EVERY = \d+", "SAVE_EVERY = 0", avr.with_wire(source))
        source = source.replace("is_made_up = true", "is_made_up = false")
        return source.replace("void loop()", TEACHING)

    sketch = avr.run_example(tmp_path, pump("nano")[0], 1, "nano", edit)
    assert sketch.flash_bytes <= FLASH and sketch.spare_bytes >= SPARE_RAM
    assert said(sketch) == ["dry", "wet"] and not any("error" in line for line in sketch.lines)


def eventful():
    """Drift, a new state, a wrong label and a jump, classes that interleave, and a lesson."""
    tracker, x, truth = pump("nano", 900)
    taught = np.where(np.arange(len(x)) % 40 == 0, truth, None)
    x[150:300, 1] -= 30
    taught[150:300] = None
    taught[240:260], taught[330:340] = "dry", "blocked"
    x[400:, 2] += 3
    x[820:, 0] += 9
    taught[820], taught[821:890] = "-dry", "flood"
    order = np.r_[:700, 700 + np.random.default_rng(0).permutation(120), 820:900]
    return tracker, x[order], taught[order]


def check_bytecode(folder, tracker, x, taught):
    found = avr.replay(folder, tracker, x, taught)
    in_c = avr.replay(folder, tracker, x, taught, "-DSLAYER_NO_BYTECODE")
    assert (found.labels, found.state) == (in_c.labels, in_c.state)
    assert 150 < found.stack_bytes <= stack_bytes(tracker) - SKETCH_STACK
    return found, in_c


@needs_avr
def test_bytecode_gives_the_state_that_the_c_does_to_the_bit(tmp_path):
    found, in_c = check_bytecode(tmp_path, *eventful())
    assert {"dry", "flood"} < set(found.labels)
    assert 1 < sum(found.cycles[:820]) / sum(in_c.cycles[:820]) < 1.7  # before the lesson


@needs_avr
def test_a_blank_nodes_lessons_are_the_same_in_bytecode_and_keep_within_its_stack(tmp_path):
    names = np.repeat(list("abcabc"), [70, 70, 70, 20, 20, 20])
    x = 9 * (names[:, None] == list("abc")) + np.random.default_rng(0).normal(size=(270, 3))
    taught = [*names[:9], "-", *names[10:210], *[None] * 60]
    labels = check_bytecode(tmp_path, blank_tracker(plain("nano"), "xyz"), x, taught)[0].labels
    assert labels[9] == "None" and labels[10:] == list(names[10:])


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
