"""The list of alarms outlives a model, and must agree with the next."""

import json
from functools import partial

import numpy as np
import pytest

from slayer_edge import Tracker
from slayer_edge.runtime.alarms import Alarms
from tests.cli.running import cli
from tests.model.test_wear import Pump
from tests.runtime.harness import LIGHT

STATES = "idle", "running", "blocked"


def watts(level):
    return partial(np.random.default_rng(0).normal, level, 20)


def standing(run):
    return [a["reason"] for a in Alarms(run.station.tracker).book.listed if a["cleared"] is None]


def calibrate_again(state, header, rows):
    file = state.with_name("again.csv")
    file.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    done = cli("calibrate", file, "--state", state, "--force", *LIGHT)
    assert done.exit_code == 0, done.output


def test_a_new_calibration_clears_unknown_and_the_next_jam_is_told(bench, meter):
    before = bench(meter)
    before.report(watts(2000), 60, every=1)
    before.report(watts(3000), 100, every=1)
    assert standing(before) == ["unknown"]
    before.close()
    levels = {"off": watts(0), "running": watts(3000)}
    calibrate_again(meter, "power,label", [(w(), s) for s, w in levels.items() for _ in range(99)])
    run = bench(meter)
    run.report(watts(3000), 200, every=1)
    assert not standing(run)
    run.report(watts(9000), 120, every=1)
    assert run.alarms == [("unknown", 220, 200)]


def test_a_deleted_class_leaves_no_alarm_and_keeps_its_hours(bench, meter):
    run = bench(meter)
    run.add_rule("state", "running")
    run.report(watts(2000), 360, every=1)
    assert standing(run) == ["state"]
    run.station.command({"edit": "delete", "name": "running"})
    run.report(0, 60, every=1)
    assert not standing(run)
    run.close()
    hours = json.loads(cli("report", meter, "--json").stdout)["total_hours"]
    assert hours["running"] == pytest.approx(0.1, abs=0.001)


class Worn:
    def __init__(self, bench, state):
        self.pump, self.state = Pump(*STATES), state
        self.pump.tracker.save(state)
        self.start = partial(bench, state, header=b"\namps,kpa,temp\n", silent_after=600)
        self.run = self.start()
        self.work([0, 0, 0, *np.linspace(0, 0.7, 40)])
        assert standing(self.run) == ["wear"]

    def work(self, changes):
        for change in changes:
            rows = np.r_[self.pump.rows("idle", 150), self.pump.rows("running", 250, change)]
            for block in np.split(rows, 8):
                self.run.put("".join(",".join(map(str, r)) + "\n" for r in block.tolist()).encode())
                self.run.wait(50)


@pytest.fixture
def worn(bench, tmp_path):
    return Worn(bench, tmp_path / "pump.state")


def test_a_new_calibration_clears_wear(worn):
    worn.run.close()
    rows = [(*row, state) for state in STATES for row in worn.pump.rows(state, 200).tolist()]
    calibrate_again(worn.state, "amps,kpa,temp,label", rows)
    worn.run = worn.start()
    worn.work([0])
    assert not standing(worn.run)


def test_wear_is_back_when_accepting_it_is_undone(worn):
    undo = worn.run.station.command({"edit": "accept"})["undo"]
    worn.work([0.7])
    assert not standing(worn.run)
    worn.run.station.command({"edit": "rollback", "to": undo})
    worn.work([0.7])
    assert standing(worn.run) == ["wear"]


def test_wear_is_back_when_its_rule_is(worn):
    worn.run.station.command({"alarms": "remove", "id": "wear"})
    assert not standing(worn.run)
    worn.run.add_rule("state", "wear")
    worn.work([0.7])
    assert standing(worn.run) == ["wear"]


def test_a_new_model_that_is_copied_in_takes_over_the_rules(bench, meter, tmp_path):
    other = Tracker.load(meter)
    Alarms(other)  # as `calibrate` leaves it
    run = bench(meter)
    run.add_rule("too_long", "running", 60)
    meter.write_bytes(other.to_bytes())
    run.report(watts(2000), 100, every=1)
    assert f"rollback {meter} --to" in run.events("state_replaced")[0]["message"]
    assert standing(run) == ["too_long"]
