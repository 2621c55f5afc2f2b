"""The default method on a host: calibrates the core, and drives it."""
