"""Bytecode for an AVR, where it takes a quarter of the flash of the C that it stands in for.

`functions.py` compiles a function, `instructions.py` drops what is needless, and `linking.py`
chooses the functions and writes their tables. board/c/templates/interpreter.c runs them.
"""
