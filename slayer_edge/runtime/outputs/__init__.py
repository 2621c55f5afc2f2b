"""Where answers and events go. `base.py` is what every output is told."""
