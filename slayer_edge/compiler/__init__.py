"""Turns the core into machine code, plain Python, MicroPython and C."""
