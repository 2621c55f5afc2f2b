"""Checks and measurements for the project itself. They are not installed."""
