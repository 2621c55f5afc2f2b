"""Reads a sensor and classifies it. It prints each sample, for `slayer-edge listen` to read, or
with a window each answer.

Set ADC_PINS, or put your own driver in read_sensor() and set PRETEND to None.
# @if blank

It starts with no classes. Put the machine in each of STATES in turn, and hold the button until it
says that it is teaching. Hold the button down at power-up to forget them all.
# @end
"""

import gc
import json
import os
import random
import sys
import time
from array import array

import slayer_node

ADC_PINS = ()  # one for each of slayer_node.CHANNELS, as in (26, 27); CircuitPython: ("A0", "A1")
# @if blank
BUTTON_PIN = None  # of a button to ground, as in 15; CircuitPython: "GP15"
STATES = ()  # type: tuple[str, ...]
# @end
# @if window
# @if blank
RATE = slayer_node.RATE  # rows a second: choose any steady rate. If you change it, teach again.
# @else
RATE = slayer_node.RATE  # rows a second, as calibrated; set it here if the model does not know it
# @end
WINDOW = 1  # rows for each answer, as exported
# @else
# @if blank
RATE = slayer_node.RATE or 10  # rows a second: your choice
# @else
RATE = slayer_node.RATE or 10  # rows a second: your choice, and best near that of the calibration
# @end
# @end
SAVE_EVERY = 86_400 if sys.platform == "pyboard" else 3600  # seconds; each save wears the flash
STATE = "state.bin"

# Each class's (level, noise) by channel, to try things out before a sensor is wired.
PRETEND = ()
PRETEND_ROWS = 100  # of each class in turn
# @if patient
PRETEND_SECONDS = 1  # that each made-up answer stands for, so that a run is soon told
# @end

if not hasattr(time, "ticks_us"):  # CircuitPython
    from time import monotonic_ns, sleep

    class time:  # type: ignore[no-redef]
        """As much of MicroPython's as this file uses. Floats would grow coarse within hours."""

        sleep = sleep
        time = staticmethod(lambda: monotonic_ns() // 1_000_000_000)
        ticks_ms = staticmethod(lambda: monotonic_ns() // 1_000_000)
        ticks_diff = staticmethod(lambda a, b: a - b)
        # @if window
        ticks_us = staticmethod(lambda: monotonic_ns() // 1000)
        ticks_add = staticmethod(lambda a, b: a + b)

        @staticmethod
        def sleep_us(us: int) -> None:
            end = monotonic_ns() + 1000 * us
            while monotonic_ns() < end:  # `sleep` takes whole milliseconds
                pass

        # @end


def open_adc(pin):  # type: ignore[no-untyped-def]
    """Returns a function that reads it."""
    try:
        from machine import ADC
    except ImportError:  # CircuitPython
        import analogio
        import board

        adc = analogio.AnalogIn(getattr(board, str(pin)))
        return lambda: adc.value
    return ADC(pin).read_u16


if ADC_PINS:
    PRETEND = None
    adcs = [open_adc(pin) for pin in ADC_PINS]


def read_sensor(n: int) -> list:
    """One value a channel, in the units in which the node was calibrated or taught."""
    if PRETEND:
        # @if blank
        n = STATES.index(lesson) * PRETEND_ROWS if lesson else n
        # @end
        state = PRETEND[n // PRETEND_ROWS % len(PRETEND)]
        return [level + noise * (random.getrandbits(8) - 127.5) / 74 for level, noise in state]
    return [read() for read in adcs]  # type: ignore[has-type]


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
            try:
                os.rename(STATE, aside)
                print("# kept the old state as", aside)
            except OSError as error:  # a read-only drive, where no save can replace it either
                print("# error:", error)


def save(node: slayer_node.Tracker) -> None:
    try:
        if not PRETEND:
            node.save(STATE)
    except OSError as error:  # a full flash, or a read-only drive
        print("# error:", error)


def save_if_due(node: slayer_node.Tracker, saved: float) -> float:
    """Returns the time of the last save."""
    # @if blank
    if lesson:  # half a lesson would come back as a class
        return saved
    # @end
    if abs(time.time() - saved) < SAVE_EVERY:
        return saved
    save(node)
    return time.time()


# @if blank
def open_button(pin):  # type: ignore[no-untyped-def]
    """Returns a function that tells whether it is down."""
    if pin is None:
        return lambda: False
    try:
        from machine import Pin
    except ImportError:  # CircuitPython
        import board
        import digitalio

        button = digitalio.DigitalInOut(getattr(board, str(pin)))
        button.pull = digitalio.Pull.UP
        return lambda: not button.value
    button = Pin(pin, Pin.IN, Pin.PULL_UP)
    return lambda: not button.value()


is_down, was_down = open_button(BUTTON_PIN), True
lesson = None  # the state that is being taught


def is_pressed() -> bool:
    """Once for each press, so that a button which is still held starts no second lesson."""
    global was_down
    before, was_down = was_down, is_down()
    if before and not was_down:
        time.sleep(0.05)  # its contacts bounce
    return was_down and not before


def next_state(node: slayer_node.Tracker):  # type: ignore[no-untyped-def]
    untaught = [name for name in STATES if name not in node.classes]
    return untaught[0] if untaught else None


def ask_for_next(node: slayer_node.Tracker) -> None:
    global lesson
    lesson = None
    if name := next_state(node):
        if BUTTON_PIN is None and not PRETEND:
            print("# error: set BUTTON_PIN, to teach", json.dumps(name))
        else:
            print("# press the button while the machine is", json.dumps(name))


def follow_lessons(node: slayer_node.Tracker) -> None:
    """Call it after each answer. The button must be down at that moment."""
    global lesson
    starts = is_pressed() or PRETEND
    if not lesson:
        if starts and (lesson := next_state(node)):
            print("# teaching", json.dumps(lesson))
    elif node.lesson == "alike":
        print("# error: cannot tell", json.dumps(lesson), "from", json.dumps(node.alike))
        node.forget(lesson)
        ask_for_next(node)
    elif node.lesson != "needs_more":
        print("# taught", json.dumps(lesson))
        save(node)
        ask_for_next(node)


def drop_refused_lesson(node: slayer_node.Tracker) -> None:
    """After an error. One that has begun goes on, but there may be no room for it to begin."""
    if lesson and node.lesson != "needs_more":
        ask_for_next(node)


# @end
# @if patient
def show_state(node: slayer_node.Tracker, since: int) -> int:
    """Give the node the time from `since` until now, which it returns."""
    now = time.ticks_ms()  # type: ignore[attr-defined]
    passed = time.ticks_diff(now, since) / 1000  # type: ignore[attr-defined]
    if node.wait(PRETEND_SECONDS if PRETEND else passed):
        print("# the node says", "unknown" if node.state is None else json.dumps(node.state))
    return now


# @end
# @if rows
def watch_samples(node: slayer_node.Tracker) -> None:
    names = [json.dumps(name) for name in slayer_node.CHANNELS]
    n, saved = 0, time.time()
    # @if patient
    since = time.ticks_ms()  # type: ignore[attr-defined]
    # @else
    shown = None
    # @end
    while True:
        if PRETEND and n % 100 == 0:
            print("# these readings are made up: see read_sensor in main.py")
        n = (n + 1) % 100_000
        try:
            sample = read_sensor(n)
            # @if blank
            node.step(sample, lesson)
            # @else
            node.step(sample)
            # @end
            # Names on every line let a listener join at any time.
            print("{" + ", ".join(f"{name}: {sample[i]}" for i, name in enumerate(names)) + "}")
            # A comment, as a listener would take a `label` field for the truth.
            # @if patient
            since = show_state(node, since)
            # @else
            if node.state != shown:
                shown = node.state
                print("# the node says", "unknown" if shown is None else json.dumps(shown))
            # @end
            # @if blank
            follow_lessons(node)
            # @end
            saved = save_if_due(node, saved)
        except (OSError, TypeError, ValueError) as error:  # a bad reading
            print("# error:", error)
            # @if blank
            drop_refused_lesson(node)
            # @end
            # @if patient
            # Time with no reading counts for no state.
            since = time.ticks_ms()  # type: ignore[attr-defined]
            # @end
        time.sleep(1 / RATE)


# @else
def read_steadily(readings: memoryview, n: int, count: int) -> None:
    """Take rows by the clock, with no other work between them."""
    gc.collect()
    due, owed, at = time.ticks_us(), 0.0, 0  # type: ignore[attr-defined]
    for i in range(count):
        for value in read_sensor(n + i):
            readings[at] = value
            at += 1
        if not RATE:  # so the readings are made up, and any pace will do
            time.sleep_us(1000)  # type: ignore[attr-defined]
            continue
        whole, owed = divmod(owed + 1e6 / RATE, 1)
        due = time.ticks_add(due, int(whole))  # type: ignore[attr-defined]
        late = time.ticks_diff(time.ticks_us(), due)  # type: ignore[attr-defined]
        if late < 0:
            time.sleep_us(-late)  # type: ignore[attr-defined]
    # Late rows would shift the spectrum, and give a sure but wrong answer.
    if not PRETEND and late > 0.02e6 * count / RATE:
        raise ValueError("read_sensor is too slow for RATE")


def watch_windows(node: slayer_node.Tracker) -> None:
    if not (RATE or PRETEND):  # at another rate every band moves, and the answers are wrong
        # @if blank
        print("# error: choose a rate. Any steady one will do. Export with --rate, or set RATE.")
        # @else
        print("# error: the calibration's rate is not known. Export with --rate, or set RATE.")
        # @end
        return
    width, burst = len(slayer_node.CHANNELS), min(WINDOW, 4096)
    readings = memoryview(array("f", range(burst * width)))
    print("#", RATE or "an unknown number of", "rows a second, in windows of", WINDOW)
    n, saved = 0, time.time()
    # @if patient
    since = time.ticks_ms()  # type: ignore[attr-defined]
    # @end
    while True:
        if PRETEND and n % PRETEND_ROWS == 0:
            print("# these readings are made up: see read_sensor in main.py")
        try:
            count = min(burst, WINDOW - n % WINDOW)
            read_steadily(readings, n, count)
            for at in range(0, count * width, width):
                # @if blank
                node.step(readings[at : at + width], lesson)
                # @else
                node.step(readings[at : at + width])
                # @end
                n = (n + 1) % (1000 * WINDOW)
            if n % WINDOW == 0:
                # @if patient
                since = show_state(node, since)
                # @end
                answer = {"state": node.state, "label": node.label, "unknown": node.unknown}
                # @if blank
                if node.label is not None and not lesson:
                    print(json.dumps(dict(answer, confidence=node.confidence)))
                follow_lessons(node)
                # @else
                print(json.dumps(dict(answer, confidence=node.confidence)))
                # @end
                saved = save_if_due(node, saved)
        except (OSError, TypeError, ValueError) as error:  # a bad reading
            print("# error:", error)
            # @if blank
            drop_refused_lesson(node)
            # @end
            node.discard_window()  # the next row will not follow on from those before
            n -= n % WINDOW
            time.sleep(1)
            # @if patient
            since = time.ticks_ms()  # type: ignore[attr-defined]
            # @end


# @end
def main() -> None:
    node = slayer_node.Tracker()
    if not PRETEND:
        resume(node)
    # @if blank
    time.sleep(0.05)  # for the pull-up to charge a long wire
    if is_down():
        node.forget()
        print("# forgot every state")
        save(node)
    ask_for_next(node)
    # @end
    # @if rows
    watch_samples(node)
    # @else
    watch_windows(node)
    # @end


if __name__ == "__main__":
    main()
