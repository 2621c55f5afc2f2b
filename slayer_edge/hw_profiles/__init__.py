"""Limits for each device, one TOML file apiece."""
