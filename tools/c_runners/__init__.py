"""Builds and runs the C export, for the tests and the benchmark."""
