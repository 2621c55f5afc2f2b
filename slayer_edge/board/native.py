"""The functions that each sample runs, as a module for MicroPython to compile to Arm code."""

import ast
from collections.abc import Collection

from slayer_edge.compiler.optimiser.folding import code, names

ARCHITECTURE = "armv6m"  # every Cortex-M runs it
BESIDE_THE_CORE = ("check_sample", "report", "power")


def native_source(node: str, library: str, hot: Collection[str], stamp: int) -> str:
    """On import, it puts its functions in place of those of `library`, whose source is `node`."""
    module = ast.parse(node)
    functions = {line.name: line for line in module.body if isinstance(line, ast.FunctionDef)}
    chosen = {name: f for name, f in functions.items() if name in (*hot, *BESIDE_THE_CORE)}
    for function in chosen.values():
        function.decorator_list = [code("micropython.native")]
    wanted = sorted(set(names(chosen.values())) & _globals(module) - chosen.keys())
    return "\n".join(
        [
            f"import {library}",
            f"from {library} import {', '.join(wanted)}",
            *map(ast.unparse, chosen.values()),
            f"STAMP = {stamp}",
            f"if {library}.STAMP == STAMP:",
            *(f"    {library}.{name} = {name}" for name in chosen),
        ]
    )


def _globals(module: ast.Module) -> set[str]:
    found: set[str] = set()
    for line in module.body:
        match line:
            case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]):
                found.add(name)
            case ast.ImportFrom(_, aliases):
                found |= {alias.name for alias in aliases}
    return found
