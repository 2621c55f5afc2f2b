"""The patience of a saved state's classes, which a host may have renamed, merged or replaced."""

import json
from typing import Any

from firmware_port.model import NAMES, RULES, TICKS, TIMING
from slayer_edge.core.patience import RULE_LENGTH


def rules_for(names: list[Any], meta: dict[str, Any]) -> tuple[list[int], bytes]:
    """What takes the place of RULES and TIMING.

    A class that is still as it was exported has the export's patience, and any other the state's.
    """
    rules = list(RULES)
    if names[: len(NAMES)] == list(NAMES):
        return rules, TIMING
    timing = json.loads(TIMING)
    exported, saved = timing["habits"], meta.get("timing", timing)["habits"]
    habits = timing["habits"] = {}
    for c in range(1, len(names)):
        is_same, name = NAMES[c : c + 1] == (names[c],), str(names[c])
        if habit := (exported if is_same else saved).get(name):
            habits[name] = habit
        if not is_same:
            rule = (habit["pause"] * TICKS, habit["least"] * TICKS, habit["rests"]) if habit else ()
            rules[c * RULE_LENGTH : (c + 1) * RULE_LENGTH] = rule or (0, 0, 0)
    return rules, json.dumps(timing).encode()
