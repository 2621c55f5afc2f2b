"""The patience of a saved state's classes, which a host may have renamed, merged or replaced."""

import json
from math import ceil
from typing import Any

from firmware_port.model import META, NAMES, RULES, TICKS, TIMING_AT
from firmware_port.storage import find_section
from slayer_edge.core.patience import RULE_LENGTH


def read_rules(file: Any, names: list[Any]) -> tuple[tuple[int, ...], bytes]:
    """What takes the place of RULES and META.

    A class that is still as it was exported has the export's patience, and any other the state's.
    """
    for c in range(1, len(NAMES)):
        if any(RULES[c * RULE_LENGTH : (c + 1) * RULE_LENGTH]) and names[c : c + 1] != [NAMES[c]]:
            break
    else:
        return RULES, META
    saved = json.loads(file.read(find_section(file, b"meta"))).get("timing", {}).get("habits", {})
    end = b',"classes":'
    timing = json.loads(META[TIMING_AT : -len(end)])
    exported, timing["habits"] = timing["habits"], {}
    rules = list(RULES[:RULE_LENGTH])
    for c in range(1, len(names)):
        habit = (exported if NAMES[c : c + 1] == (names[c],) else saved).get(str(names[c]))
        if habit:
            timing["habits"][str(names[c])] = habit
            rules += ceil(habit["pause"] * TICKS), ceil(habit["least"] * TICKS), habit["rests"]
        else:
            rules += 0, 0, 0
    rules += [0] * (len(RULES) - len(rules))
    return tuple(rules), META[:TIMING_AT] + json.dumps(timing).encode() + end
