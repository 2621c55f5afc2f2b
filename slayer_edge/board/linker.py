"""Joins a file of firmware_port/ and the parts of the core that it calls into one small module."""

import ast
import copy
import importlib
import importlib.util
from collections.abc import Iterable, Mapping
from typing import Any

PACKAGE = "slayer_edge."
MODEL = "slayer_edge.firmware_port.model"
Functions = dict[str, ast.FunctionDef]


class Linker:
    """`model` holds the values of firmware_port/model.py, and `sizes` the `ints` that are fixed."""

    def __init__(self, model: Mapping[str, Any], sizes: Mapping[int, int]) -> None:
        self._model, self._sizes = model, sizes
        self._statements: list[ast.stmt] = []
        self._seen = {MODEL}
        self._linked: set[str] = set()

    def link(self, root: str, library: str = "") -> str:
        """The source of `root`. What an earlier call has linked, it imports from `library`."""
        body = self._read(root)
        self._statements += body
        functions = _functions(self._statements)
        for line in body:
            _Folder(self._sizes).visit(_Inliner(functions).visit(line))
        kept = [line for line in body if not _is_optional(line)]
        used = _names(kept)
        while more := sorted(used & functions.keys() - self._linked - _functions(kept).keys()):
            kept += [functions[name] for name in more]
            used |= _names(kept[-len(more) :])

        imports = _imports(self._statements, used)
        if shared := sorted(used & self._linked):
            imports.append(f"from {library} import {', '.join(shared)}")
        self._linked |= _functions(kept).keys()
        data = [f"{name} = {value!r}" for name, value in self._model.items() if name in used]
        code = [ast.unparse(ast.fix_missing_locations(line)) for line in kept]
        return "\n\n".join(["\n".join(imports), *data, *code]) + "\n"

    def _read(self, name: str) -> list[ast.stmt]:
        """A module's statements, after those of the modules that it is the first to import."""
        self._seen.add(name)
        constants = dict(_constants(name))
        before, body = [], []
        for line in ast.parse(source_of(name)).body:
            other = getattr(line, "module", None) or ""
            if isinstance(line, ast.ImportFrom) and other.startswith(PACKAGE):
                values = self._model if other == MODEL else _constants(other)
                constants |= {n.name: values[n.name] for n in line.names if n.name in values}
                before += [] if other in self._seen else self._read(other)
            elif not (_is_text(line) or isinstance(line, ast.Assign | ast.AnnAssign)):
                body.append(line)
        numbers = {key: value for key, value in constants.items() if isinstance(value, int | float)}
        return before + [_Stripper(numbers).visit(line) for line in body]


def source_of(module: str) -> str:
    """Read, not imported: firmware_port/ needs modules that only a board has."""
    spec: Any = importlib.util.find_spec(module)
    return spec.loader.get_source(module)


def _constants(module: str) -> dict[str, Any]:
    return vars(importlib.import_module(module)) if module.startswith(PACKAGE + "core.") else {}


def _is_text(line: ast.AST) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def _is_optional(line: ast.AST) -> bool:
    return isinstance(line, ast.FunctionDef | ast.Import | ast.ImportFrom)


def _functions(body: Iterable[ast.stmt]) -> Functions:
    functions: Functions = {}
    for line in body:
        if isinstance(line, ast.FunctionDef) and functions.setdefault(line.name, line) != line:
            raise RuntimeError(f"two functions are called {line.name}")
    return functions


def _names(body: Iterable[ast.AST]) -> set[str]:
    return {node.id for line in body for node in ast.walk(line) if isinstance(node, ast.Name)}


def _imports(body: list[ast.stmt], used: set[str]) -> list[str]:
    lines = set()
    for line in body:
        if isinstance(line, ast.Import | ast.ImportFrom):
            start = f"from {line.module} " if isinstance(line, ast.ImportFrom) else ""
            wanted = (name for name in line.names if (name.asname or name.name) in used)
            lines |= {f"{start}import {ast.unparse(name)}" for name in wanted}
    return sorted(lines)


class _Stripper(ast.NodeTransformer):
    """Drops annotations and docstrings, and puts values in place of the given names."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        value = self._values.get(node.id, node)
        if isinstance(value, ast.expr):
            return copy.deepcopy(value)
        return ast.parse(repr(value), mode="eval").body

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if _is_text(node) else self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and self.generic_visit(ast.Assign([node.target], node.value))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)


class _Inliner(ast.NodeTransformer):
    """Replaces calls of the layout's one-line functions, as a call costs a board dearly."""

    def __init__(self, functions: Functions) -> None:
        layout = _constants(PACKAGE + "core.layout")
        self._functions = {name: line for name, line in functions.items() if name in layout}

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match self._functions.get(getattr(node.func, "id", "")):
            case ast.FunctionDef(args=parameters, body=[ast.Return(value=ast.expr() as value)]):
                given = dict(zip((p.arg for p in parameters.args), node.args, strict=True))
                return _Stripper(given).visit(copy.deepcopy(value))
        return node


class _Folder(ast.NodeTransformer):
    """Puts the model's sizes in place of `ints[...]`, and drops the branches that this decides."""

    def __init__(self, sizes: Mapping[int, int]) -> None:
        self._sizes = sizes

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        match self.generic_visit(node):
            case ast.Subscript(ast.Name("ints"), ast.Constant(int(i))) if i in self._sizes:
                return ast.Constant(self._sizes[i])
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        """A float is an object on the heap. Small integers are not, and 0 and 1 are used most."""
        value = node.value
        if isinstance(value, float) and value.is_integer() and 1 < abs(value) < 1 << 29:
            return ast.Constant(int(value))
        return node

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        match node.test:
            case ast.Compare(ast.Constant(int(a)), [ast.Gt()], [ast.Constant(int(b))]):
                return node.body if a > b else node.orelse
        return node
