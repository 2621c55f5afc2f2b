"""Fixing a model from Python."""

import contextlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slayer_edge import SlayerError, Tracker

PLACES = {"idle": (0, 0, 0), "busy": (9, 5, 0), "blocked": (3, 9, 8)}
STRANGE = {"jammed": (-15, 20, 3), "dry": (25, -20, -9)}
both_methods = pytest.mark.parametrize("method", ["stream", "paper"])


class Machine:
    def __init__(self, seed=0, offset=0.0):
        self.chance, self.offset = np.random.default_rng(seed), offset

    def hold(self, state, count=60):
        noise = self.chance.normal(size=(count, 3))
        return [2, 240, 38] + [0.04, 1.5, 0.2] * ((PLACES | STRANGE)[state] + noise + self.offset)

    def calibrate(self, method="stream"):
        x = np.vstack([self.hold(state, 100) for state in PLACES])
        tracker = Tracker("pi-zero-w", method, channels=["amps", "kpa", "temp"])
        return tracker.fit(x, np.repeat(list(PLACES), 100))

    def reads(self, tracker, state, count=60):
        """What a restarted tracker mostly answers, with None for unknown."""
        answers = Tracker.from_bytes(tracker.to_bytes()).classify(self.hold(state, count))
        said = list(np.where(answers.unknown, None, answers.labels))
        commonest = max(said, key=said.count)
        assert said.count(commonest) > 0.9 * count
        return commonest

    def reads_all(self, tracker):
        return [self.reads(tracker, state) for state in PLACES]


@pytest.fixture
def machine():
    return Machine()


@both_methods
def test_rename(machine, method):
    tracker = machine.calibrate(method)
    tracker.track(machine.hold("busy"))
    tracker.rename_class("busy", "pumping")
    assert (tracker.classes, tracker.state) == (["idle", "pumping", "blocked"], "pumping")
    assert machine.reads_all(tracker) == ["idle", "pumping", "blocked"]


@both_methods
@pytest.mark.parametrize(("gone", "into"), [("idle", "blocked"), ("blocked", "busy")])
def test_merge_keeps_the_state_and_raises_no_change(machine, method, gone, into):
    tracker = machine.calibrate(method)
    tracker.track(machine.hold(gone))
    tracker.merge_classes(gone, into)
    assert (tracker.classes, tracker.state) == ([c for c in PLACES if c != gone], into)
    tracker.track(machine.hold(gone))
    assert "state_changed" not in [event["event"] for event in tracker.events]
    assert machine.reads_all(tracker) == [into if state == gone else state for state in PLACES]


@both_methods
@pytest.mark.parametrize("gone", PLACES)
def test_a_deleted_class_reads_unknown(machine, method, gone):
    tracker = machine.calibrate(method)
    tracker.track(machine.hold(gone))
    tracker.delete_class(gone)
    assert tracker.state is None
    if method == "stream":
        assert machine.reads_all(tracker) == [None if s == gone else s for s in PLACES]
    assert [machine.reads(tracker, state) for state in tracker.classes] == tracker.classes


@both_methods
@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t: t.rename_class("Idle", "x"), "no class 'Idle'.*idle, busy, blocked"),
        (lambda t: t.rename_class("idle", "busy"), "merge"),
        (lambda t: t.rename_class("idle", " "), "needs a name"),
        (lambda t: t.merge_classes("idle", "idle"), "itself"),
        (lambda t: t.merge_classes("idle", "nothing"), "no class"),
        (lambda t: t.label_group("x", 99), "no group 99"),
        (lambda t: t.label_now("x"), "samples"),
        (lambda t: t.replace_sensor("nothing"), "no class"),
    ],
)
def test_a_refused_edit_says_why_and_changes_nothing(machine, method, edit, message):
    tracker = machine.calibrate(method)
    before = tracker.to_bytes()
    with pytest.raises(SlayerError, match=message):
        edit(tracker)
    assert tracker.to_bytes() == before


def test_the_last_class_cannot_be_deleted_and_numbers_can_be_spelled():
    tracker = Tracker("pi-zero-w").fit(
        [i % 7 + 50 * (i > 19) for i in range(40)], [0] * 20 + [1] * 20
    )
    tracker.delete_class("0")
    with pytest.raises(SlayerError, match="only class"):
        tracker.delete_class(1)


@pytest.mark.parametrize("held", [12, 300])
def test_naming_what_it_shows_now(machine, held):
    tracker = machine.calibrate()
    tracker.track(np.vstack([machine.hold("idle"), machine.hold("jammed", held)]))
    tracker.label_now("jammed")
    assert machine.reads(tracker, "jammed") == "jammed"
    assert machine.reads_all(tracker) == list(PLACES)
    assert not tracker.groups()


def test_a_known_name_for_something_new_keeps_the_old_meaning_too(machine):
    tracker = machine.calibrate()
    tracker.track(machine.hold("jammed"))
    tracker.label_now("blocked")
    assert [machine.reads(tracker, state) for state in ("jammed", "blocked")] == ["blocked"] * 2


@pytest.mark.parametrize("name", ["busy", "jammed"])
def test_a_name_that_contradicts_the_calibration_is_refused(machine, name):
    tracker = machine.calibrate()
    tracker.track(machine.hold("idle", 200))
    with pytest.raises(SlayerError, match="just as idle"):
        tracker.label_now(name)


def test_a_state_that_has_only_just_begun_is_not_mixed_with_the_one_before(machine):
    tracker = machine.calibrate()
    tracker.track(np.vstack([machine.hold("idle"), machine.hold("jammed", 3)]))
    with pytest.raises(SlayerError, match="Hold"):
        tracker.label_now("jammed")


def test_a_group_found_without_labels_takes_the_name(machine):
    rows = np.vstack([machine.hold(state, 100) for state in PLACES])
    tracker = Tracker("pi-zero-w").fit(rows)
    tracker.track(machine.hold("busy"))
    tracker.label_now("busy")
    assert (len(tracker.classes), machine.reads(tracker, "busy")) == (3, "busy")


def test_groups_keep_their_ids_and_readings_and_can_be_named_much_later(machine):
    tracker = machine.calibrate()
    for state in ["jammed", "idle", "dry", *list(PLACES) * 10]:
        tracker.track(machine.hold(state, 200))
    tracker = Tracker.from_bytes(tracker.to_bytes())
    jammed, dry = tracker.groups()
    assert jammed.samples == pytest.approx(200, abs=10)
    assert jammed.centre == pytest.approx([1.4, 270, 38.6], rel=0.01)
    tracker.label_group("jammed", jammed.id)
    assert [group.id for group in tracker.groups()] == [dry.id]
    assert [machine.reads(tracker, state) for state in STRANGE] == ["jammed", None]


@pytest.mark.parametrize("seed", range(10))
def test_one_short_hold_fits_a_copy_to_a_like_sensor(seed):
    tracker = Machine().calibrate()
    twin = Machine(seed + 1, offset=np.random.default_rng(seed).normal(size=3) * 5)
    for state in ["idle", "busy", "blocked"] * (seed % 3):  # it ran unfitted for a while first
        tracker.track(twin.hold(state, 150))
    tracker.track(twin.hold(held := list(PLACES)[seed % 3], 40))
    tracker.replace_sensor(held)
    assert twin.reads_all(tracker) == list(PLACES)
    assert not tracker.groups()


@both_methods
def test_the_hold_may_be_given_as_rows(method):
    tracker, twin = Machine().calibrate(method), Machine(1, offset=np.array([9, 5, 0]))
    tracker.replace_sensor("idle", twin.hold("idle", 30))
    assert twin.reads_all(tracker) == list(PLACES)


def test_a_class_named_after_some_drift_moves_with_the_rest_to_a_new_sensor():
    old = Machine()
    tracker = old.calibrate()
    for offset in np.linspace(0, 8, 60):
        old.offset = np.array([offset, 0, -offset])
        tracker.track(np.vstack([old.hold(state, 30) for state in PLACES]))
    tracker.track(old.hold("jammed"))
    tracker.label_now("jammed")
    new = Machine(1, offset=np.array([-3, 4, 2]))
    tracker.replace_sensor("busy", new.hold("busy", 30))
    assert [new.reads(tracker, state) for state in [*PLACES, "jammed"]] == [*PLACES, "jammed"]


def test_a_state_that_was_taken_for_drift_can_still_be_named(machine):
    tracker = machine.calibrate()
    for offset in np.linspace(0, -7, 40):
        tracker.track(Machine(int(-offset * 9), np.array([offset, 0, 0])).hold("idle", 50))
    worn = Machine(1, np.array([-7, 0, 0]))
    assert worn.reads(tracker, "idle") == "idle"
    tracker.label_now("worn")
    assert (worn.reads(tracker, "idle"), machine.reads_all(tracker)) == ("worn", list(PLACES))


@pytest.mark.parametrize("wear", [4, 20])
def test_with_one_class_a_label_accepts_the_present_as_normal(machine, wear):
    tracker = Tracker("pi-zero-w").fit(machine.hold("idle", 200), ["normal"] * 200)
    machine.offset = np.array([wear, 0, 0])
    tracker.track(machine.hold("idle", 100))
    tracker.label_now("normal")
    assert np.median(tracker.classify(machine.hold("idle")).distance) < 2.5


def test_a_boards_profile_keeps_no_samples_but_can_name_the_group_on_view(machine):
    tracker = Tracker.from_bytes(machine.calibrate().to_bytes(), "esp32")
    tracker.track(machine.hold("jammed", 100))
    tracker.label_now("jammed")
    assert machine.reads(tracker, "jammed") == "jammed"


def test_a_new_vibration_can_be_named():
    def hum(hertz, windows):
        t = np.arange(windows * 128) / 1000
        return np.sin(2 * np.pi * hertz * t) + 0.2 * np.random.default_rng(windows).normal(
            size=len(t)
        )

    x, y = np.r_[hum(40, 40), hum(120, 40)], np.repeat(["slow", "fast"], 40 * 128)
    tracker = Tracker(window=128).fit(x, y)
    tracker.track(np.r_[hum(40, 20), hum(300, 12)])
    tracker.label_now("whine")
    assert [tracker.track(hum(hertz, 9))[-1] for hertz in (40, 300, 120)] == [
        "slow",
        "whine",
        "fast",
    ]


def test_a_model_of_the_first_format_can_be_edited():
    tracker = Tracker.load(Path(__file__).parents[1] / "states" / "1-tracking.state")
    first, second, *rest = tracker.classes
    tracker.merge_classes(first, second)
    assert Tracker.from_bytes(tracker.to_bytes()).classes == [second, *rest]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 4), st.integers(0, 4)), max_size=10))
@settings(max_examples=15)
def test_no_run_of_edits_leaves_a_model_that_cannot_be_loaded(steps):
    machine, names = Machine(), list(PLACES | STRANGE)
    tracker = Tracker.from_bytes(machine.calibrate().to_bytes(), "laptop")
    for kind, a, b in steps:
        tracker.track(machine.hold(names[b], 60))
        edits = [
            (tracker.rename_class, names[a], names[b]),
            (tracker.merge_classes, names[a], names[b]),
            (tracker.delete_class, names[a]),
            (tracker.label_now, names[a]),
            (tracker.replace_sensor, names[a]),
            (tracker.label_group, names[a], next((g.id for g in tracker.groups()), 0)),
        ]
        with contextlib.suppress(SlayerError):
            edits[kind][0](*edits[kind][1:])
        tracker = Tracker.from_bytes(tracker.to_bytes())
        assert len(set(tracker.classes)) == len(tracker.classes) > 0
        assert tracker.state in [None, *tracker.classes]
