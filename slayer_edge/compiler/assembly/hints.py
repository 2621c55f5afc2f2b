"""What LLVM cannot work out for itself. None of it changes what a function means."""

import ast
import functools

from llvmlite import ir


def region(module: ir.Module, *path: str) -> ir.MDValue:
    """Two regions of memory overlap only if the path of one begins with that of the other."""
    node, zero = module.add_metadata(["regions"]), ir.IntType(64)(0)
    for name in path:
        node = module.add_metadata([name, node, zero])
    return module.add_metadata([node, node, zero])


def loop(module: ir.Module, is_long: bool) -> ir.MDValue:
    """Vectors pay only in a long loop, and unrolling would only lengthen the compile."""
    one = ir.IntType(32)(1)
    hints = [["llvm.loop.unroll.runtime.disable"], ["llvm.loop.interleave.count", one]]
    hints += [] if is_long else [["llvm.loop.vectorize.width", one]]
    node = module.add_metadata([f"loop {len(module.metadata)}"])  # so that no other shares it
    node.operands = (node, *map(module.add_metadata, hints))
    return node


def strides(index: ast.expr) -> list[ast.expr]:
    """A sum's terms, grouped from those that change least. Fields then share an address."""
    terms = _terms(index)
    groups = ([term for term in terms if _rank(term) == rank] for rank in range(4))
    return [functools.reduce(_add, group) for group in groups if group]


def _add(left: ast.expr, right: ast.expr) -> ast.expr:
    return ast.BinOp(left, ast.Add(), right)


def _terms(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return _terms(left) + _terms(right)
    return [node]


def _rank(term: ast.expr) -> int:
    """Sizes, a row, an index, and last a constant, which an instruction carries for free."""
    names = [node.id for node in ast.walk(term) if isinstance(node, ast.Name)]
    if all(name.startswith("_") for name in names):
        return 0 if names else 3
    return 1 if isinstance(term, ast.BinOp) else 2
