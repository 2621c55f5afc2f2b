"""What runs only on a board. `slayer-edge export` joins it to the core."""
