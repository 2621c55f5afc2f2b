"""Compiles the core to machine code for a Cortex-M, with the LLVM that comes with numba."""
