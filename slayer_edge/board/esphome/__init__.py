"""`export --target esphome`: the C library, wrapped as an external component."""
