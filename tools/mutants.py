"""Break the core in small ways, and list the ways that its tests do not notice.

Each mutant lives only in the memory of a forked process, so no file is changed. It is tried against
its own module's tests. Cosmic Ray makes the mutants, except for dropped statements and conditions.
"""

import argparse
import ast
import difflib
import importlib
import inspect
import os
import random
import signal
from collections.abc import Callable, Iterator
from functools import partial
from glob import glob
from types import ModuleType

import pytest
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code
from cosmic_ray.plugins import get_operator

MODULES = "step verdict steady jumps opinion groups labels places density kmeans kalman"
COMPARISONS = "Eq_NotEq", "NotEq_Eq", "Lt_GtE", "LtE_Gt", "Gt_LtE", "GtE_Lt"
SUMS = "Add_Sub", "Sub_Add", "Mul_Div", "Div_Mul"
OPERATORS = {
    "logic": [
        *(f"ReplaceComparisonOperator_{swap}" for swap in COMPARISONS),
        *("ReplaceTrueWithFalse", "ReplaceFalseWithTrue"),
    ],
    "numbers": [*(f"ReplaceBinaryOperator_{swap}" for swap in SUMS), "NumberReplacer"],
}
SECONDS = 10  # after which a mutant counts as noticed

Mutant = Callable[[], str]


def swapped(source: str, kind: str) -> Iterator[Mutant]:
    nodes = list(ast_nodes(get_ast(source)))
    for name in OPERATORS[kind]:
        operator = get_operator(f"core/{name}")()
        places = sum(len(list(operator.mutation_positions(node))) for node in nodes)
        yield from (partial(mutate_code, source, operator, n) for n in range(places))


def dropped(source: str) -> Iterator[Mutant]:
    """Without one statement that has an effect, or with one condition that is always the same."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.If | ast.IfExp):
            yield from (partial(replaced, source, node.test, text) for text in ("True", "False"))
        elif isinstance(node, ast.BoolOp):
            neutral = str(isinstance(node.op, ast.And))
            yield from (partial(replaced, source, value, neutral) for value in node.values)
        elif has_effect(node):
            yield partial(replaced, source, node, "pass")


def has_effect(node: ast.AST) -> bool:
    """Setting a local name does not count, as the next line would only fail without it."""
    if isinstance(node, ast.Assign):
        return not isinstance(node.targets[0], ast.Name)
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Call)
    return isinstance(node, ast.AugAssign) or (isinstance(node, ast.Return) and not node.value)


def replaced(source: str, node: ast.AST, text: str) -> str:
    lines, at = source.splitlines(), vars(node)
    first, last = at["lineno"] - 1, at["end_lineno"] - 1
    line = lines[first][: at["col_offset"]] + text + lines[last][at["end_col_offset"] :]
    return "\n".join([*lines[:first], line, *lines[last + 1 :]])


def passes(module: ModuleType, source: str, tests: list[str]) -> bool:
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        signal.alarm(SECONDS)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        names: dict = {}
        exec(source, names)
        for name, function in inspect.getmembers(module, inspect.isfunction):
            function.__code__ = names[name].__code__  # so that those who imported it have it too
        os._exit(run(tests))
    finally:
        os._exit(1)


def run(tests: list[str]) -> int:
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = "-x --confcutdir=tests/core -p no:cacheprovider -p no:terminal -o addopts="
    return pytest.main([*tests, *options.split()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", default=MODULES.split())
    parser.add_argument("--kind", choices=OPERATORS, default="logic")
    parser.add_argument("--sample", type=int, help="try only so many of each module's mutants")
    args = parser.parse_args()
    for name in args.modules:
        module = importlib.import_module(f"slayer_edge.core.{name}")
        source, tests = inspect.getsource(module), sorted(glob(f"tests/core/test_{name}*.py"))
        if not tests or run(tests) or not passes(module, source, tests):
            raise SystemExit(f"{name} needs tests in tests/core that pass.")
        every = [*swapped(source, args.kind), *(dropped(source) if args.kind == "logic" else ())]
        tried = random.Random(0).sample(every, min(args.sample or len(every), len(every)))
        alive = [text for text in (make() for make in tried) if passes(module, text, tests)]
        for text in alive:
            _, _, where, *lines = difflib.unified_diff(source.splitlines(), text.splitlines(), n=0)
            print(f"{name}.py:{where.split()[1][1:]}: {lines[-1][1:].strip()}")
        print(f"{name}: killed {len(tried) - len(alive)} of {len(tried)}, from {len(every)}")


if __name__ == "__main__":
    main()
