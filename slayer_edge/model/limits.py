"""How far each feature may move from its baseline before that is wear. See docs/method.md."""

from math import log
from typing import NamedTuple

import numpy as np

from slayer_edge.core import spectrum as S
from slayer_edge.core import wear as W

# A spectrum, whose features are logs
LOUDER = log(1.4)  # for the RMS,
BAND_LOUDER = log(2.0)  # a band, and the knocks
BAND_SPREADS = 2.5
SPILL = log(0.4)  # of a band, into the next, when the speed changes by a few percent
STOPPED = log(0.5)  # for the RMS
OTHER_SPEED = log(0.4)  # for the loudest band
QUIET = log(0.33)  # of the loudest class's RMS, under which one with no tone is at rest
TONE = log(2.0)  # above the bands around it

# Plain channels against their calibration
SHARE = 0.05  # of the level,
SPREADS = 3.5, 10.0  # but within so many spreads
FALLS = 2.0  # times that, for a change towards zero

# Plain channels against the other classes
GROSS = 0.2  # of the level, or of the way to the nearest class
GROSS_SPREADS = 5.0
GROSS_ALONE = 0.3  # of the highest class's level
OFF = 0.15  # of that level, under which a class shows only the sensor's offset

WANDERING = 0.3, 0.7  # slow shares of a plain channel's variance, over which its spread counts
WANDER_ROOM = 8.0  # up to so many times
STEP_SPREADS = 6.0


class Rules(NamedTuple):
    """As they follow THRESHOLD in the kernel's `head`."""

    compared: bool
    slowest: float
    fastest: float
    patience: float
    longest_step: float = W.NEVER


SPECTRUM = Rules(False, 0.04, 0.1, 0.6, 40.0)  # or a motor that broke and stopped would seem well
FIXED = Rules(False, 0.001, 0.3, 0.2)
COMPARED = Rules(True, 0.005, 0.02, 3.0)


def set_limits(places: np.ndarray, cells: np.ndarray, rules: Rules, kinds: int) -> None:
    """Fill in the part of the cells that is not saved. A channel has `kinds` features."""
    cells[..., W.HIGH] = np.maximum(cells[..., W.EXCUSED], 0)
    cells[..., W.LOW] = np.minimum(cells[..., W.EXCUSED], 0)
    cells[..., W.LEAST], cells[..., W.MOST] = -W.NEVER, W.NEVER
    if rules is SPECTRUM:
        _for_spectra(cells.reshape(len(cells), -1, kinds, W.CELL))
    else:
        _for_levels(places, cells, rules.compared)


def _for_spectra(cells: np.ndarray) -> None:
    """Only louder is worse. A channel's mean is left out, as a tilt is no wear."""
    then, spread, high = (cells[..., field] for field in (W.THEN, W.SPREAD, W.HIGH))
    rise = np.maximum(BAND_LOUDER, BAND_SPREADS * spread)
    rise[..., S.RMS_FEATURE] = np.maximum(LOUDER, BAND_SPREADS * spread[..., S.RMS_FEATURE])
    rise[..., S.MEAN_FEATURE] = W.NEVER
    cells[..., W.RISE], cells[..., W.FALL] = rise, W.NEVER
    cells[..., W.JUMP] = np.maximum(rise, STEP_SPREADS * spread)
    tops = (then + high)[..., S.FIRST_BAND :]
    high[..., S.FIRST_BAND :] += np.maximum(_beside(tops, 1) + SPILL - tops, 0)
    cells[..., W.LOW] = -W.NEVER

    # Wear adds to a spectrum. What takes from it is a stop, or another speed.
    bands, falls = then[..., S.FIRST_BAND :], np.full(then.shape, -W.NEVER)
    falls[..., S.FIRST_BAND :][bands == bands.max(axis=2, keepdims=True)] = OTHER_SPEED
    falls[..., S.RMS_FEATURE] = STOPPED
    cells[..., W.LEAST] = then + np.minimum(cells[..., W.EXCUSED], 0) + falls - 2 * spread

    # At rest, a channel shows only the room, which does not wear.
    room = np.broadcast_to(then[..., S.RMS_FEATURE].max(axis=0) + QUIET, then.shape[:2])
    has_tone = (bands - _beside(bands, 2) > TONE).any(axis=2)
    rests = (then[..., S.RMS_FEATURE] < room) & ~has_tone
    cells[rests, :, W.RISE] = W.NEVER
    cells[rests, S.RMS_FEATURE, W.MOST] = room[rests] + LOUDER


def _beside(bands: np.ndarray, steps: int) -> np.ndarray:
    """For each band, the louder of the two that lie so many steps away."""
    padded = np.pad(bands, ((0, 0), (0, 0), (steps, steps)), "reflect")
    return np.maximum(padded[..., 2 * steps :], padded[..., : -2 * steps])


def _for_levels(places: np.ndarray, cells: np.ndarray, compared: bool) -> None:
    then, spread, wander = (cells[..., field] for field in (W.THEN, W.SPREAD, W.WANDER))
    size, watched = np.abs(then), (wander < 1) & (spread > 0)
    room = spread * WANDER_ROOM ** np.interp(wander, WANDERING, (0, 1))
    if compared:
        up = down = _gross(places, then, room)
        tells = watched & (np.ptp(then, axis=0) > GROSS_SPREADS * spread)
        alone = np.maximum(2 * up, GROSS_ALONE * size.max(axis=0))
        cells[..., W.ALONE] = np.where(tells, alone, W.NEVER)
    else:
        limit = np.clip(SHARE * size, *(spreads * room for spreads in SPREADS))
        up, down = (np.where(sign * then < -limit, FALLS * limit, limit) for sign in (1, -1))
    jump = np.maximum(np.minimum(up, down), STEP_SPREADS * spread)
    for field, values in (W.RISE, up), (W.FALL, down), (W.JUMP, jump):
        cells[..., field] = np.where(watched, values, W.NEVER)
    if compared:
        is_off = size + GROSS_SPREADS * spread < OFF * size.max(axis=0)
        cells[is_off, W.RISE] = cells[is_off, W.FALL] = W.NEVER
    # Half the level is a stop. Beside other classes, twice the level is one more state.
    low, high = np.sort([size, np.sign(then) * (then + cells[..., W.EXCUSED])], axis=0)
    near = np.where(low > jump, np.minimum(low / 2, low - jump), -W.NEVER)
    far = np.maximum(2 * high, high + 2 * jump) if np.ptp(places[:, W.OWNER]) else W.NEVER
    cells[..., W.LEAST] = np.where(watched, np.where(then < 0, -far, near), -W.NEVER)
    cells[..., W.MOST] = np.where(watched, np.where(then < 0, -near, far), W.NEVER)


def _gross(places: np.ndarray, then: np.ndarray, spread: np.ndarray) -> np.ndarray:
    owners, known = places[:, W.OWNER], places[:, W.LEARNING] == 0
    gaps, kin = np.abs(then[:, None] - then[known]), (owners[:, None] == owners[known])[..., None]
    span = gaps.max(axis=1, initial=0)
    nearest = np.minimum(np.where(kin, np.inf, gaps).min(axis=1, initial=np.inf), span)
    # A level may count from far below the readings, as that of air pressure does.
    level = np.minimum(np.abs(then), 10 * (span + GROSS_SPREADS * spread))
    gross = np.maximum(GROSS * np.maximum(level, nearest), GROSS_SPREADS * spread)
    return gross + (gaps * kin).max(axis=1, initial=0)  # its other places count for its first
