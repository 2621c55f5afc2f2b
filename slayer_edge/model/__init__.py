"""The host's side of a model: calibration, the two methods, compiling and the state file."""
