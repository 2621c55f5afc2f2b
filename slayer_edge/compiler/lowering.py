"""Rewrites the core's functions from records to positions in `ints` and `floats`.

That is the form which numba, plain Python and MicroPython all run quickly and in fixed memory:
`cluster.centre[i]` becomes `floats[cluster * 40 + 85 + i]`. A record in a table becomes its row's
number, an array its first position, and constants their values.
"""

import ast
import inspect
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType
from typing import Any, cast

from slayer_edge.compiler.schema import PARTS, Field, Lengths, Part, Sizes, field_from, start_of
from slayer_edge.core.records import Memory

CORE = "slayer_edge.core."
# Read as the core is imported, since an upgrade may replace the files while this runs.
SOURCES = {
    path.stem: path.read_bytes() for path in Path(inspect.getfile(Memory)).parent.glob("*.py")
}


@dataclass
class Place:
    """What an expression of the core stands for, if that is not a plain number."""

    kind: Part | Field | type[Memory]
    at: ast.expr | None = None  # a record's row, or an array's first position
    field: tuple[str, ...] = ()  # the names of its part and of itself, where they are certain


def reachable(root: Any) -> list[FunctionType]:
    """`root`, and every function of the core or of its own module that it may call."""
    found = [root]
    for function in found:
        called = (function.__globals__.get(name) for name in function.__code__.co_names)
        found += [f for f in called if _is_beside(f, root) and f not in found]
    return found


def lower(function: FunctionType, sizes: Sizes | None) -> ast.FunctionDef:
    """With no `sizes`, they are parameters, so that one compiled form serves every model."""
    return ast.fix_missing_locations(_Lowerer(function, sizes).visit(parse(function)))


def parse(function: FunctionType) -> ast.FunctionDef:
    source = SOURCES.get(function.__module__.removeprefix(CORE))
    lines = (source or Path(inspect.getfile(function)).read_bytes()).decode().splitlines()
    start = function.__code__.co_firstlineno - 1
    ends = (i for i in range(start + 1, len(lines)) if lines[i][:1] not in ("", " ", ")"))
    tree = ast.parse("\n" * start + "\n".join(lines[start : next(ends, None)]))
    return cast(ast.FunctionDef, tree.body[0])


def uses_records(function: FunctionType) -> bool:
    return any(_place_of(name, hint) for name, hint in function.__annotations__.items())


def context(sizes: Sizes | None) -> list[str]:
    """The parameters that a lowered function has in place of the model."""
    return ["ints", "floats", *([] if sizes else [f"_{name}" for name in Sizes._fields])]


def parameters(function: FunctionType, sizes: Sizes | None) -> list[str]:
    """Those of the lowered function."""
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    places = [_place_of(name, function.__annotations__.get(name)) for name in names]
    passed = [name for name, place in zip(names, places, strict=True) if not place or place.at]
    return context(sizes) + passed if any(places) else passed


def define(tree: ast.FunctionDef, like: FunctionType, namespace: dict[str, Any]) -> FunctionType:
    """Make a lowered function. A traceback still shows the lines that it was written as."""
    for name in like.__code__.co_names:
        if inspect.isbuiltin(like.__globals__.get(name)):
            namespace[name] = like.__globals__[name]
    exec(compile(ast.Module([tree], []), like.__code__.co_filename, "exec"), namespace)
    return namespace[tree.name]


def _is_beside(value: object, root: FunctionType) -> bool:
    return _is_in_core(value) or (inspect.isfunction(value) and value.__module__ == root.__module__)


def _is_in_core(value: object) -> bool:
    return inspect.isfunction(value) and value.__module__.startswith(CORE)


def _place_of(name: str, hint: object) -> Place | None:
    """For a parameter or a local variable of this type."""
    if hint is Memory:
        return Place(Memory)
    if hasattr(hint, "__metadata__"):
        return Place(field_from(name, hint), ast.Name(name, ast.Load()))
    for part in PARTS.values():
        if part.record is hint:
            return Place(part, ast.Name(name, ast.Load()) if part.rows else None)
    return None


def _code(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


class _Lowerer(ast.NodeTransformer):
    def __init__(self, function: FunctionType, sizes: Sizes | None) -> None:
        self._function, self._sizes = function, sizes
        hints = function.__annotations__.items()
        self._places = {name: place for name, hint in hints if (place := _place_of(name, hint))}

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        names = parameters(self._function, self._sizes)
        node.args.args, node.returns = [ast.arg(name) for name in names], None
        node.body = node.body[1:] if ast.get_docstring(node) else node.body
        self.generic_visit(node)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        match node.targets, self._place(node.value):
            case [ast.Name(name)], Place(kind, at) if not self._is_number(node.value):
                self._places[name] = Place(kind, at and ast.Name(name, ast.Load()))
                return at and ast.copy_location(ast.Assign(node.targets, at), node)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        called = self._function.__globals__.get(getattr(node.func, "id", ""))
        arguments = [_code(n) for n in context(self._sizes) if self._takes_records(called)]
        for argument in node.args:
            place = None if self._is_number(argument) else self._place(argument)
            if not place or place.at:
                arguments.append(place.at if place and place.at else self.visit(argument))
        node.args = arguments
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        value = self._function.__globals__.get(node.id)
        return self._constant(node.id, value) if isinstance(value, int | float) else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        owner = self._place(node.value)
        if not owner:
            return self.generic_visit(node)
        if owner.kind is Memory and node.attr in Sizes._fields:
            return _code(self._sum([(node.attr,)]))
        return self._access(self._place(node), node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        match self._place(node.value):
            case Place(Field() as field, ast.expr() as at, names):
                at = ast.BinOp(at, ast.Add(), self.visit(node.slice))
                return self._access(Place(field, at, names), node)
        return self.generic_visit(node)

    def _constant(self, name: str, value: float) -> ast.expr:
        return _code(repr(value))

    def _access(self, place: Place | None, node: ast.Attribute | ast.Subscript) -> ast.AST:
        if not (place and isinstance(place.kind, Field) and place.at):
            where = f"{self._function.__code__.co_filename}:{node.lineno}"
            raise TypeError(f"{where}: {ast.unparse(node)} is no field of a record")
        for inner in ast.walk(place.at):
            ast.copy_location(inner, node)
        array = ast.Name(place.kind.array, ast.Load())
        element: Any = ast.copy_location(ast.Subscript(array, place.at, node.ctx), node)
        element.field = place.field
        return element

    def _is_number(self, node: ast.expr) -> bool:
        place = self._place(node)
        return not place or (isinstance(place.kind, Field) and not place.kind.lengths)

    def _takes_records(self, called: Any) -> bool:
        return _is_in_core(called) and uses_records(called)

    def _place(self, node: ast.expr) -> Place | None:
        match node:
            case ast.Name(name):
                return self._places.get(name)
            case ast.Subscript(table, row) if place := self._place(table):
                if isinstance(place.kind, Part):
                    return Place(place.kind, self.visit(_code(ast.unparse(row))))
            case ast.Attribute(owner, name) if place := self._place(owner):
                if isinstance(place.kind, Part):
                    return self._field(place.kind, place.kind.fields[name], place.at)
                return Place(PARTS[name]) if name in PARTS else None
        return None

    def _field(self, part: Part, field: Field, row: ast.expr | None) -> Place:
        fields = part.row(field.array)
        before = [other.lengths for other in fields[: fields.index(field)]]
        position = _code(self._sum(start_of(part, field.array) + before))
        if row:
            stride = _code(self._sum([other.lengths for other in fields]))
            position = ast.BinOp(ast.BinOp(row, ast.Mult(), stride), ast.Add(), position)
        return Place(field, position, (part.name, field.name))

    def _sum(self, terms: list[Lengths]) -> str:
        if self._sizes:
            return str(sum(map(self._sizes.times, terms)))
        counts = Counter(tuple(sorted(term)) for term in terms)
        products = ([str(n), *(f"_{name}" for name in term)] for term, n in counts.items())
        return " + ".join(" * ".join(product) for product in products) or "0"
