"""Translates functions of the core into C."""
