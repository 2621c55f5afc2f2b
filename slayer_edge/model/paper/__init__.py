"""Algorithm 1 of Arostegi, Lobo and Del Ser, "SLAYER", 2021: `--method paper`. For hosts only."""
