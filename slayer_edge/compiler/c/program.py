"""Translates all of the core that some entry points need."""

import ast
import graphlib
import inspect
import re
import sys
from collections.abc import Collection, Sequence
from functools import cache
from types import FunctionType
from typing import Any

from slayer_edge.compiler.c import floats, text
from slayer_edge.compiler.c.expressions import Expressions
from slayer_edge.compiler.c.statements import Statements
from slayer_edge.compiler.c.values import (
    BOOL,
    FLOAT,
    INT,
    LONG,
    VIEW,
    Variable,
    field_variable,
    is_record,
    row_of,
    spell,
)
from slayer_edge.compiler.fixed import Name
from slayer_edge.compiler.lowering import CORE, SOURCES, parse, reachable
from slayer_edge.compiler.optimiser.folding import names
from slayer_edge.compiler.schema import PARTS
from slayer_edge.compiler.trees import rewrite

_PREAMBLE = """\
/* On an AVR, a float operation or an index takes more flash than a call to it. Arduino's linker
 * drops a function that a sketch never reaches only if it has a section to itself. An inlined
 * function's variables stay on the stack through its caller's other calls.
 */
#ifdef __AVR__
#define SHARED static __attribute__((noinline, unused))
#define SHARED_ROW static __attribute__((noinline, unused, const))
#define OWN_SECTION(name) __attribute__((section(".text." #name), unused))
#define OWN_FRAME __attribute__((noinline))
#else
#define SHARED static inline
#define SHARED_ROW static inline
#define OWN_SECTION(name)
#define OWN_FRAME
#endif
"""
_LARGE_FRAMES = ("follow_jump", "judge", "move_cluster")
_HELPERS = {
    "add_to": "SHARED void add_to(float x, float *total) { *total = FADD(*total, x); }",
    "approach": """
SHARED void approach(float to, float rate, float *x)
{
    *x = FADD(*x, FMUL(rate, FSUB(to, *x)));
}""",
    "square_of": "static inline float square_of(float x) { return FSQUARE(x); }",
    "power_of": """
/* x to a whole power that is not negative, by squaring: far quicker than powf. */
static float power_of(float x, long n)
{
    float result = n & 1 ? x : 1.0f;
    while ((n >>= 1) > 0) {
        x = FSQUARE(x);
        if (n & 1) {
            result = FMUL(result, x);
        }
    }
    return result;
}""",
}
_HELPERS |= {
    f"{name}_{c}": f"{how} {c} {name}_{c}({c} a, {c} b) {{ return {test} ? b : a; }}"
    for c, how, tests in (
        (INT, "static inline", ("b < a", "b > a")),
        (LONG, "static inline", ("b < a", "b > a")),
        (FLOAT, "SHARED", ("FLT(b, a)", "FGT(b, a)")),
    )
    for name, test in zip(("min", "max"), tests, strict=True)
}
_HELPERS |= {
    row_of(record): f"SHARED_ROW {c} *{row_of(record)}({c} *rows, int i) {{ return rows + i; }}"
    for record, c in ((part.record, spell(part.record)) for part in PARTS.values() if part.rows)
}


class Program:
    """`in_flash` names the entry points' parameters that are constant tables.

    The `fixed` fields are read from constants, which `structs.constants` defines for a model.
    With any of those the view is a constant too.
    The conditions in `never` are false for the model, so what needs one of them is left out.
    """

    def __init__(
        self,
        entries: Sequence[Any],
        in_flash: Sequence[str] = (),
        fixed: Sequence[Name] = (),
        never: Sequence[str] = (),
    ) -> None:
        self.fixed: dict[tuple[object, str], str] = {
            (PARTS[part].record, name): f"{part}_{name}" for part, name in fixed
        }
        self.fixed_in_use: set[str] = set()
        self.constant_part = VIEW if fixed else None
        trees = _needed(entries, never)
        in_order = sorted(trees, key=lambda f: (f.__module__, f.__code__.co_firstlineno))
        self.trees = {function: trees[function] for function in in_order}
        self.entries = list(entries)
        self.calls = {function: _called(function, tree) for function, tree in self.trees.items()}
        self.fields: dict[tuple[object, str], Variable] = {
            (part.record, name): field_variable(part, field, part is self.constant_part)
            for part in PARTS.values()
            for name, field in part.fields.items()
        }
        self._variables: dict[FunctionType, dict[str, Variable]] = {f: {} for f in in_order}
        self._constants: dict[str, tuple[str, str | None]] = {}
        self._helpers: set[str] = set()
        self._is_settled = False
        self._translators = [Statements(self, function) for function in in_order]
        for translator in self._translators:
            self._read_signature(translator, in_flash if translator.function in entries else ())
        self._refuse_recursion()
        self._settle()

    def variables(self, function: FunctionType) -> dict[str, Variable]:
        return self._variables[function]

    def helper(self, name: str) -> str:
        self._helpers.add(name)
        return name

    def constant(self, name: str, user: Any) -> str:
        """The macro for a constant that this function or module can see."""
        module = user if inspect.ismodule(user) else sys.modules[user.__module__]
        value = text.number(getattr(module, name))
        home, note = _definition(name, module.__name__)
        if self._constants.get(name, (value,))[0] != value:  # two modules have one name
            name = f"{home.rpartition('.')[2].upper()}_{name}"
        self._constants.setdefault(name, (value, note))
        return name

    def require(self, user: Expressions, node: ast.expr, holds: bool, why: str) -> None:
        """For what can only be judged once every type is known."""
        if self._is_settled and not holds:
            user.refuse(node, why)

    def head(self, function: FunctionType) -> str:
        return Statements(self, function).head()

    def source(self, replaced: Collection[FunctionType] = ()) -> str:
        """The `replaced` functions are defined elsewhere under USES_BYTECODE."""
        self._helpers.clear()
        functions, module = [], None
        for translator in self._translators:
            if module != (module := translator.function.__module__):
                about = inspect.getdoc(sys.modules[module]) or ""
                path = module.removeprefix("slayer_edge.").replace(".", "/")
                functions += ["", *text.comment(f"---- {path}.py ----\n{about}")]
            definition = translator.definition()
            if translator.function in replaced:
                definition = ["#ifndef USES_BYTECODE", *definition, "#endif"]
            functions += ["", *definition]
        lines = [*floats.PLAIN, "", *_PREAMBLE.split("\n")]
        for name, (value, note) in sorted(self._constants.items()):
            lines += text.remark(
                f"#define {name} {f'({value})' if '-' in value[0] else value}", note
            )
        helpers = [code for name, code in sorted(_HELPERS.items()) if name in self._helpers]
        lines += ["", *"\n".join(sorted(helpers, key=lambda code: "\n" in code)).splitlines(), ""]
        for translator in self._translators:
            name = translator.function.__name__
            frame = " OWN_FRAME" * (name in _LARGE_FRAMES)
            lines.append(f"OWN_SECTION({name}){frame} {translator.head()};")
        return text.join(lines + functions)

    def _settle(self) -> None:
        """A type depends on code in any function, so translate until none changes."""
        known = None
        while known != (known := repr((self.fields, self._variables))):
            for translator in self._translators:
                translator.definition()
        self._is_settled = True

    def _read_signature(self, translator: Statements, in_flash: Sequence[str]) -> None:
        tree, hints = self.trees[translator.function], translator.function.__annotations__
        written = [(a.arg, a.annotation, a) for a in tree.args.args]
        if hints.get("return", tree) is not None:
            written.append(("return", tree.returns, tree))  # type: ignore[arg-type]
        for name, annotation, node in written:
            variable = _variable(hints.get(name), getattr(annotation, "id", ""))
            if not variable or (name == "return" and not variable.is_number):
                translator.refuse(node, "has no type that C knows")
            variable.in_flash |= name in in_flash
            translator.names[name] = variable

    def _refuse_recursion(self) -> None:
        try:
            graphlib.TopologicalSorter(self.calls).prepare()
        except graphlib.CycleError as error:
            function = error.args[1][0]
            Expressions(self, function).refuse(self.trees[function], "is recursive")


def _needed(entries: Sequence[Any], never: Sequence[str]) -> dict[FunctionType, ast.FunctionDef]:
    def rule(node: ast.AST) -> ast.AST | list[ast.stmt]:
        match node:
            case ast.If(ast.BoolOp(ast.And(), terms), _, otherwise):
                return otherwise if any(ast.unparse(term) in never for term in terms) else node
            case ast.If(test, _, otherwise) if ast.unparse(test) in never:
                return otherwise
            case ast.Subscript() if ast.unparse(node) in never:
                return ast.copy_location(ast.Constant(0), node)
        return node

    found, trees = list(entries), {}
    for function in found:
        trees[function] = rewrite(parse(function), rule)
        found += [f for f in _called(function, trees[function]) if f not in found]
    return trees


def _called(function: FunctionType, tree: ast.FunctionDef) -> list[FunctionType]:
    named = [function.__globals__.get(name) for name in names([tree])]
    return [f for f in reachable(function) if f in named]


def _variable(hint: Any, written: str) -> Variable | None:
    element = {"Floats": float, "Ints": int}.get(written, getattr(hint, "__metadata__", [None])[0])
    if element in (int, float):
        return Variable(FLOAT if element is float else LONG, is_array=True)
    if is_record(hint):
        return Variable(hint)
    kind = {bool: BOOL, int: INT, float: FLOAT}.get(hint)
    return Variable(kind, widest=FLOAT if hint is float else LONG) if kind else None


@cache
def _definition(name: str, module: str) -> tuple[str, str | None]:
    """The module that a constant comes from, and its comment there."""
    value = getattr(sys.modules[module], name)
    for home in (module, *(CORE + stem for stem in sorted(SOURCES))):
        source = SOURCES.get(home.removeprefix(CORE), b"").decode()
        line = re.search(rf"^{name} = [^#\n]*(?:# (.*))?", source, re.MULTILINE)
        if line and getattr(sys.modules.get(home), name, None) == value:
            return home, line[1] and line[1].strip()
    return module, None
