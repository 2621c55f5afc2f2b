"""What the example programs need to know of a model."""

import json
import math
from typing import Any

from slayer_edge.board.blank import example_states
from slayer_edge.board.samples import levels, pretend_answers, pretend_seconds
from slayer_edge.compiler.c import text
from slayer_edge.tracker import Tracker

LESSON_SAMPLES = 100  # that the example for a computer allows for each made-up state


def example_values(tracker: Tracker) -> dict[str, Any]:
    by_class = levels(tracker)
    pairs = [[f"{{{text.number(a)}, {text.number(b)}}}" for a, b in row] for row in by_class]
    keys = [json.dumps(channel) for channel in tracker.channels or ()]
    prints = []
    for j, key in enumerate(keys):
        noise = min(row[j][1] for row in by_class) or 1e-4
        digits = min(max(2 - math.floor(math.log10(noise)), 0), 20)  # to a hundredth of the noise
        start = text.string(f"{', ' if j else '{'}{key}: ")
        prints += [f"  Serial.print(F({start}));", f"  Serial.print(sample[{j}], {digits});"]
    return {
        "pretend": text.join(text.indent([f"{{{', '.join(row)}}}," for row in pairs])),
        "pretend_classes": len(pairs),
        "pretend_run": pretend_answers(tracker) * tracker.window,
        "pretend_seconds": pretend_seconds(tracker),
        "states": ", ".join(map(text.string, example_states(tracker))),
        "lesson_rows": f"{LESSON_SAMPLES * len(pairs) * tracker.window}L",
        "json_keys": text.rows([text.string(key) for key in keys]),
        "serial_prints": "\n".join(prints),
    }
