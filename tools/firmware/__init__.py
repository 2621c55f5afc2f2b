"""Builds real MicroPython, and runs it for the tests and the board benchmark."""
