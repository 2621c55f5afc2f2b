"""Rewrites the core's functions in a linked module, as MicroPython's compiler does not optimise.

The results stay the same, but for the last bit of a power or a quotient in the fast form.
"""

import ast
import functools

from slayer_edge.compiler.optimiser.folding import is_core
from slayer_edge.compiler.optimiser.inlining import drop_unused, inline_calls
from slayer_edge.compiler.optimiser.rewriting import (
    POWER,
    cheapen,
    hoist_columns,
    hoist_rows,
    look_rows_up,
    name_negatives,
    shorten_offsets,
    unroll,
)
from slayer_edge.compiler.optimiser.values import Propagator, Sharer
from slayer_edge.compiler.optimiser.variables import allocate
from slayer_edge.compiler.schema import Sizes


@functools.lru_cache(16)  # each form of a model has the same lessons
def optimise(source: str, sizes: Sizes, hot: frozenset[str] = frozenset()) -> str:
    """For size, but the `hot` functions for speed. With any of those, `floats` must be a list."""
    module = ast.parse(source)
    for function in filter(is_core, module.body):
        if function.name in hot:
            unroll(function)
    inline_calls(module, hot)
    for i, line in enumerate(module.body):
        if is_core(line):
            text = _improved(ast.unparse(line), sizes, line.name in hot, is_fast=bool(hot))
            module.body[i] = ast.parse(text).body[0]
    drop_unused(module)
    module.body += name_negatives([f for f in filter(is_core, module.body) if f.name in hot])
    module.body += ast.parse(POWER).body if hot else []
    return ast.unparse(module)


@functools.lru_cache(1024)  # a small board's source and .mpy have the same functions
def _improved(source: str, sizes: Sizes, is_hot: bool, is_fast: bool) -> str:
    (function,) = filter(is_core, ast.parse(source).body)
    Propagator().run(function)
    hoist_rows(function)
    Sharer(sizes, floats_are_exact=is_fast).run(function)
    if is_hot:
        cheapen(function)
        look_rows_up(function, max(sizes))
    else:
        shorten_offsets(function)
    hoist_columns(function)
    allocate(function)
    return ast.unparse(function)
