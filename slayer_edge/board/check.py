"""The test that `flash` runs on a board, and `profile` in an interpreter."""

import re
from collections import defaultdict

import numpy as np

from slayer_edge.board import export
from slayer_edge.board.blank import REHEARSAL, made_up_lessons, rehearsed
from slayer_edge.board.samples import check_rows, host_answers
from slayer_edge.tracker import Tracker

Findings = dict[str, list[int]]


class Check:
    """A blank node is first taught made-up states."""

    def __init__(self, tracker: Tracker, mpy: bool) -> None:
        taught = rehearsed(tracker)
        rows, lessons = check_rows(taught), {} if tracker.classes else made_up_lessons(tracker)
        self.modules = export.modules(tracker, mpy)
        self.files = self.modules | export.probe(mpy, lessons, REHEARSAL * tracker.window)
        for name, table in (lessons | {"check.bin": rows}).items():
            self.files[name] = table.astype("<f4").tobytes()
        self.teaches = bool(lessons)
        self.expected = np.array(host_answers(taught, rows))

    def script(self, folder: str) -> str:
        """Runs the probe on the files in `folder`, and leaves its tracker as `node`."""
        return (
            f"import sys\nsys.path.insert(0, {folder!r})\n"
            f"for m in {export.MODULES}: sys.modules.pop(m, 0)\n"
            f"import {export.PROBE}\nnode = {export.PROBE}.run({folder!r})\n"
        )

    def agreement(self, findings: Findings, call: str) -> float:
        """The share of the answers to `step` or `track` that are the host's."""
        same_length = len(findings[call]) == len(self.expected)
        return float(np.mean(self.expected == findings[call])) if same_length else 0.0

    def microseconds(self, findings: Findings, call: str) -> float:
        return sum(findings[f"{call}_us"]) / len(self.expected)


def parse(output: bytes) -> Findings:
    """What firmware_port/probe.py printed."""
    findings: Findings = defaultdict(list)
    for name, number in re.findall(rb"^(\w+) (-?\d+)\r*$", output, re.MULTILINE):
        findings[name.decode()].append(int(number))
    return findings
