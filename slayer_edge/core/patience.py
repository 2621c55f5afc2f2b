"""Settles the state by the clock: a pause does not end a run, and a burst does not begin one.

`rules` has a row for each class, from class 0, which is no known state. All zeros is no patience.
`watch` starts as zeros. Times are in seconds.
"""

from slayer_edge.core.window import Floats

PAUSE = 0  # of rest, that ends a run of this class
LEAST = 1  # of this class, that makes a run
RESTS = 2  # 1 if this class is what a pause looks like
RULE_LENGTH = 3
SPARSEST = 12.5  # a run's age over the time for which it has shown; exact in a board's floats

STATE = 0
RIVAL = 1  # the class that may be the next state; the state itself while there is none
AGE = 2  # since the rival first showed, which after a change is since the state began
SEEN = 3  # the part of that in which it did show
LULL = 4  # since it last showed
WATCH_LENGTH = 5


def hold(rules: Floats, watch: Floats, shown: int, seconds: float) -> float:
    """Class `shown` held for so long. Returns how long ago that changed the state, or under 0."""
    state = int(watch[STATE])
    rival = int(watch[RIVAL])
    rests = rules[shown * RULE_LENGTH + RESTS]
    is_like_rival = rests == rules[rival * RULE_LENGTH + RESTS]
    if rests and not is_like_rival and rules[state * RULE_LENGTH + RESTS]:
        # A run may pause before it has lasted long enough to count, but blips never add up to one.
        is_brief = watch[LULL] + seconds < rules[rival * RULE_LENGTH + PAUSE]
        if is_brief and watch[AGE] + seconds < SPARSEST * watch[SEEN]:
            watch[LULL] += seconds
            watch[AGE] += seconds
            return -1.0
        watch[AGE] = watch[LULL]
        watch[SEEN] = watch[LULL]
    elif rival == state or not is_like_rival:
        watch[AGE] = 0.0
        watch[SEEN] = 0.0
    watch[RIVAL] = float(shown)
    watch[LULL] = 0.0
    if shown == state:
        return -1.0
    needed = rules[state * RULE_LENGTH + PAUSE] if rests else rules[shown * RULE_LENGTH + LEAST]
    ago = seconds - max(needed - watch[SEEN], 0.0)
    watch[AGE] += seconds
    watch[SEEN] += seconds
    if ago >= 0.0:
        watch[STATE] = float(shown)
    return ago
