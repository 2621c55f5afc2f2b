"""Reads a sensor and classifies it. It prints each sample, for `slayer-edge listen` to read, or
with a window each answer.

Set ADC_PINS, or put your own driver in read_sensor() and set PRETEND to None.
"""

import gc
import json
import os
import random
import sys
import time
from array import array

import slayer_node

ADC_PINS = ()  # one for each of slayer_node.CHANNELS, in that order
RATE = 10  # rows a second; keep to the rate of the calibration
WINDOW = 1  # rows for each answer, as calibrated
SAVE_EVERY = 86_400 if sys.platform == "pyboard" else 3600  # seconds; each save wears the flash
STATE = "state.bin"

# Each class's (level, noise) by channel, to try things out before a sensor is wired.
PRETEND = ()
# @if patient
PRETEND_SECONDS = 1  # that each made-up answer stands for, so that a run is soon told
# @end

if ADC_PINS:
    from machine import ADC

    PRETEND = None
    adcs = [ADC(pin) for pin in ADC_PINS]


def read_sensor(n: int) -> list:
    """One value a channel, in the units of the calibration."""
    if PRETEND:
        state = PRETEND[n // (100 if WINDOW == 1 else 10 * WINDOW) % len(PRETEND)]
        return [level + noise * (random.getrandbits(8) - 127.5) / 74 for level, noise in state]
    return [adc.read_u16() for adc in adcs]  # type: ignore[has-type]


def resume(node: slayer_node.Tracker) -> None:
    try:
        node.load(STATE)
    except OSError:
        print("# starting from the exported model")
    except (MemoryError, ValueError) as error:
        print("# starting from the exported model:", error)
        if STATE in os.listdir():
            aside, n = STATE + ".unused", 1
            while aside in os.listdir():
                n += 1
                aside = STATE + ".unused" + str(n)
            os.rename(STATE, aside)
            print("# kept the old state as", aside)


def save_if_due(node: slayer_node.Tracker, saved: float) -> float:
    """Returns the time of the last save."""
    if PRETEND or abs(time.time() - saved) < SAVE_EVERY:
        return saved
    try:
        node.save(STATE)
    except OSError as error:  # a full flash
        print("# error:", error)
    return time.time()


# @if patient
def show_state(node: slayer_node.Tracker, since: int) -> int:
    """Give the node the time from `since` until now, which it returns."""
    now = time.ticks_ms()  # type: ignore[attr-defined]
    passed = time.ticks_diff(now, since) / 1000  # type: ignore[attr-defined]
    if node.wait(PRETEND_SECONDS if PRETEND else passed):
        print("# the node says", "unknown" if node.state is None else json.dumps(node.state))
    return now


# @end
def watch_samples(node: slayer_node.Tracker) -> None:
    names = [json.dumps(name) for name in slayer_node.CHANNELS]
    n, saved = 0, time.time()
    # @if patient
    since = time.ticks_ms()  # type: ignore[attr-defined]
    # @else
    shown = None, False
    # @end
    while True:
        if PRETEND and n % 100 == 0:
            print("# these readings are made up: see read_sensor in main.py")
        n = (n + 1) % 100_000
        try:
            sample = read_sensor(n)
            node.step(sample)
            # Names on every line let a listener join at any time.
            print("{" + ", ".join(f"{name}: {sample[i]}" for i, name in enumerate(names)) + "}")
            # A comment, as a listener would take a `label` field for the truth.
            # @if patient
            since = show_state(node, since)
            # @else
            if (node.label, node.unknown) != shown:
                shown = node.label, node.unknown
                print("# the node says", "unknown" if node.unknown else json.dumps(node.label))
            # @end
            saved = save_if_due(node, saved)
        except (OSError, TypeError, ValueError) as error:  # a bad reading
            print("# error:", error)
            # @if patient
            # Time with no reading counts for no state.
            since = time.ticks_ms()  # type: ignore[attr-defined]
            # @end
        time.sleep(1 / RATE)


def read_steadily(readings: memoryview, n: int, count: int) -> None:
    """Take rows by the clock, with no other work between them."""
    gc.collect()
    due, owed, at = time.ticks_us(), 0.0, 0  # type: ignore[attr-defined]
    for i in range(count):
        for value in read_sensor(n + i):
            readings[at] = value
            at += 1
        whole, owed = divmod(owed + 1e6 / RATE, 1)
        due = time.ticks_add(due, int(whole))  # type: ignore[attr-defined]
        late = time.ticks_diff(time.ticks_us(), due)  # type: ignore[attr-defined]
        if late < 0:
            time.sleep_us(-late)  # type: ignore[attr-defined]
    # Late rows would shift the spectrum, and give a sure but wrong answer.
    if late > 0.02e6 * count / RATE and not PRETEND:
        raise ValueError("read_sensor is too slow for RATE")


def watch_windows(node: slayer_node.Tracker) -> None:
    width, burst = len(slayer_node.CHANNELS), min(WINDOW, 4096)
    readings = memoryview(array("f", range(burst * width)))
    print("#", RATE, "rows a second, in windows of", WINDOW)
    n, saved = 0, time.time()
    # @if patient
    since = time.ticks_ms()  # type: ignore[attr-defined]
    # @end
    while True:
        if PRETEND and n % (10 * WINDOW) == 0:
            print("# these readings are made up: see read_sensor in main.py")
        try:
            count = min(burst, WINDOW - n % WINDOW)
            read_steadily(readings, n, count)
            for at in range(0, count * width, width):
                node.step(readings[at : at + width])
                n = (n + 1) % (1000 * WINDOW)
            if n % WINDOW == 0:
                answer = {"state": node.label, "confidence": node.confidence}
                print(json.dumps(dict(answer, unknown=node.unknown)))
                # @if patient
                since = show_state(node, since)
                # @end
                saved = save_if_due(node, saved)
        except (OSError, TypeError, ValueError) as error:  # a bad reading
            print("# error:", error)
            time.sleep(1)
            # @if patient
            since = time.ticks_ms()  # type: ignore[attr-defined]
            # @end


def main() -> None:
    node = slayer_node.Tracker()
    if not PRETEND:
        resume(node)
    (watch_windows if WINDOW > 1 else watch_samples)(node)


if __name__ == "__main__":
    main()
