"""Ports, files and the virtual sensor: where bytes come from."""
