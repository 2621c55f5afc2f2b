"""Reads a sensor, classifies each sample, and prints lines that `slayer-edge listen` reads.

Set ADC_PINS, or put your own driver in read_sensor() and set PRETEND to None.
"""

import json
import os
import random
import sys
import time

import slayer_node

ADC_PINS = ()  # one for each of slayer_node.CHANNELS, in that order
PERIOD = 0.1  # seconds between samples; keep to the rate of the calibration
SAVE_EVERY = 86_400 if sys.platform == "pyboard" else 3600  # seconds; each save wears the flash
STATE = "state.bin"

# Each class's (level, noise) by channel, to try things out before a sensor is wired.
PRETEND = ()

if ADC_PINS:
    from machine import ADC

    PRETEND = None
    adcs = [ADC(pin) for pin in ADC_PINS]


def read_sensor(n):
    """One value a channel, in the units of the calibration."""
    if PRETEND:
        state = PRETEND[n // 100 % len(PRETEND)]
        return [level + noise * (random.getrandbits(8) - 127.5) / 74 for level, noise in state]
    return [adc.read_u16() for adc in adcs]


def resume(node):
    try:
        node.load(STATE)
    except OSError:
        print("# starting from the exported model")
    except ValueError as error:
        print("# starting from the exported model:", error)
        if STATE in os.listdir():
            os.rename(STATE, STATE + ".unused")


def main():
    node = slayer_node.Tracker()
    names = [json.dumps(name) for name in slayer_node.CHANNELS]
    if not PRETEND:
        resume(node)
    n, shown, saved = 0, (None, False), time.time()
    while True:
        if PRETEND and n % 100 == 0:
            print("# these readings are made up: see read_sensor in main.py")
        n = (n + 1) % 100_000
        try:
            sample = read_sensor(n)
            label = node.step(sample)
            # Names on every line let a listener join at any time.
            print("{" + ", ".join(f"{name}: {sample[i]}" for i, name in enumerate(names)) + "}")
            # A comment, as a listener would take a `label` field for the truth.
            if (label, node.unknown) != shown:
                shown = label, node.unknown
                print("# the node says", "unknown" if node.unknown else json.dumps(label))
            if not PRETEND and abs(time.time() - saved) >= SAVE_EVERY:
                saved = time.time()
                node.save(STATE)
        except (OSError, TypeError, ValueError) as error:  # a bad reading, or a full flash
            print("# error:", error)
        time.sleep(PERIOD)


if __name__ == "__main__":
    main()
