"""The patience of a saved state's classes, which a host may have renamed, merged or replaced."""

import json
from typing import Any

from firmware_port.model import NAMES, RULES, TICKS, TIMING
from firmware_port.storage import find_section
from slayer_edge.core.patience import RULE_LENGTH


def read_rules(file: Any, names: list[Any]) -> tuple[list[int], bytes]:
    """What takes the place of RULES and TIMING.

    A class that is still as it was exported has the export's patience, and any other the state's.
    """
    rules = list(RULES)
    for at in range(RULE_LENGTH, len(names) * RULE_LENGTH):
        if rules[at] and names[at // RULE_LENGTH] != NAMES[at // RULE_LENGTH]:
            break
    else:  # which spares the heap
        return rules, TIMING
    timing = json.loads(TIMING)
    saved = json.loads(file.read(find_section(file, b"meta"))).get("timing", timing)["habits"]
    exported, timing["habits"] = timing["habits"], {}
    for c in range(1, len(names)):
        is_same, name = NAMES[c : c + 1] == (names[c],), str(names[c])
        if habit := (exported if is_same else saved).get(name):
            timing["habits"][name] = habit
        if not is_same:
            rule = (habit["pause"] * TICKS, habit["least"] * TICKS, habit["rests"]) if habit else ()
            rules[c * RULE_LENGTH : (c + 1) * RULE_LENGTH] = rule or (0, 0, 0)
    return rules, json.dumps(timing).encode()
