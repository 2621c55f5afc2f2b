"""Ports, files, MQTT and the virtual sensor: where bytes come from."""
