"""The numbers that an export can take as constants, and so leave out what its model never runs."""

import ast
from functools import cache

from slayer_edge.compiler.lowering import lower, reachable
from slayer_edge.compiler.memory import Arrays
from slayer_edge.compiler.schema import PARTS
from slayer_edge.core.step import step

Name = tuple[str, str]  # of a part, and of its field


@cache
def fixed_fields() -> tuple[Name, ...]:
    """The single numbers that a step reads and never writes, such as those of the view."""
    nodes = [node for function in reachable(step) for node in ast.walk(lower(function, None))]
    uses = {(getattr(n, "field", ()), type(n.ctx)) for n in nodes if isinstance(n, ast.Subscript)}
    return tuple(
        key
        for part in PARTS.values()
        for field in part.fields.values()
        if not part.rows + field.lengths
        and (key := (part.name, field.name), ast.Load) in uses
        and (key, ast.Store) not in uses
    )


def fixed_values(arrays: Arrays) -> dict[Name, float]:
    return {
        (part, field): arrays.columns(PARTS[part])[field].item() for part, field in fixed_fields()
    }
