"""Writes a lowered function of the core, and all that it calls, as LLVM functions for numba.

numba could do this itself, but it takes ten times as long, and it cannot be told that two fields
of a record never overlap, which is what lets LLVM keep them in registers and use vectors.

The core may use int, float and bool variables, flat arrays, `if`, `while`, `for ... in range`,
arithmetic, comparisons, its own functions, and those in `Arithmetic.call`.
"""
