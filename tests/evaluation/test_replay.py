"""The order of answers and labels, seen through a tracker that only writes down its calls."""

import io

import numpy as np
import pytest

from slayer_edge.evaluation import recording as recording_module
from slayer_edge.evaluation.recording import Recording
from slayer_edge.evaluation.replay import Replay
from slayer_edge.evaluation.schedule import Schedule
from slayer_edge.model.method import Answers

ROWS, FIRST = 1000, 50


class Spy:
    """A sample's value is its number. The answer is "b" once any label has come, else "a"."""

    def __init__(self):
        self.answered = FIRST - 1
        self.learnt = []
        self.labels = {}  # by sample: its label, and the last sample answered when that came

    def predict(self, x):
        self.answered = max(self.answered, int(x.max()))
        return ["b" if self.labels else "a"] * len(x)

    def classify(self, x, labels):
        answers = Answers(0, len(x))
        answers.names = ["a", "b"]
        for i, n in enumerate(x[:, 0].astype(int)):
            answers.codes[i] = bool(self.labels)
            self.answered = n
            self.learnt.append(n)
            if labels is not None and labels[i]:
                self.label(labels[i], n)
        return answers

    def partial_fit(self, x, labels):
        self.learnt.append(int(x[0, 0]))
        self.label(labels[0], int(x[0, 0]))

    def label(self, label, n):
        self.labels[n] = label, self.answered

    def summary(self):
        return []


def truth(n):
    return "a" if n < FIRST else "b" if n % 7 else None


def replayed(keep=0.0, delay=0, unlabelled=True, seed=0):
    recording = Recording("spy", io.BytesIO())
    recording.channels = ("n",)
    recording.append(np.arange(ROWS, dtype=float)[:, None], [truth(n) for n in range(ROWS)])
    run = Replay(Spy(), recording, Schedule(0.05, keep, delay), unlabelled=unlabelled, seed=seed)
    run.run(batch_ahead=False, advance=lambda rows: None)
    return run


def test_by_default_no_later_label_reaches_the_tracker():
    run = replayed()
    assert run.tracker.labels == {}
    assert run.tracker.learnt == list(range(FIRST, ROWS))
    assert run.scores.scored == sum(truth(n) is not None for n in range(FIRST, ROWS))


@pytest.mark.parametrize("unlabelled", [True, False])
@pytest.mark.parametrize("delay", [0, 1, 37])
def test_each_label_comes_exactly_its_delay_after_its_answer(delay, unlabelled):
    run = replayed(1.0, delay, unlabelled)
    expected = {n: ("b", n + delay) for n in range(FIRST, ROWS - delay) if truth(n)}
    assert run.tracker.labels == expected
    assert run.labels_used == len(expected)
    assert run.tracker.learnt == list(range(FIRST, ROWS) if unlabelled else expected)


def test_late_labels_are_scored_on_arrival_meanwhile_and_at_the_end():
    run = replayed(1.0, delay=40)
    wrong = {kind: scores.window_wrong.sum() for kind, scores in run.delayed.items()}
    # The spy is wrong until the first label, sample 50's, arrives after sample 90.
    waiting = sum(truth(n) is not None for n in range(FIRST, 91))
    assert wrong == {"initial": waiting, "periodic": waiting - 1, "final": 1}
    assert run.delayed["initial"].scored == run.delayed["final"].scored == run.labels_used


def test_a_seed_fixes_the_labels_for_every_model_and_block_size(monkeypatch):
    kept = replayed(0.3).tracker.labels
    assert len(kept) == pytest.approx(0.3 * 950 * 6 / 7, abs=45)
    assert replayed(0.3, seed=1).tracker.labels != kept
    monkeypatch.setattr(recording_module, "BLOCK_ROWS", 3)
    assert replayed(0.3, unlabelled=False).tracker.labels == kept


@pytest.mark.parametrize(("initial", "rows"), [(0.05, 5), (0.29, 29), (40, 40), (500, 100)])
def test_initial_is_a_share_or_a_count(initial, rows):
    assert Schedule(initial).initial_rows(100) == rows


def test_the_papers_protocol_has_a_hundred_batches():
    windows = Schedule().windows(55_283)
    assert len(windows) == 100
    assert [n for rows in windows for n in rows] == list(range(2764, 55_283))
