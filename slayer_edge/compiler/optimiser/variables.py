"""Drops the variables that are never read, and lets the others share a few names.

The first sixteen variables of a function take one byte to reach, and each takes time to clear.
"""

import ast
import functools
import itertools
from collections import Counter, defaultdict

from slayer_edge.compiler.optimiser.folding import fold, has_effect, names, parameters
from slayer_edge.compiler.trees import rewrite, walk


def allocate(function: ast.FunctionDef) -> None:
    liveness = _Liveness()
    liveness.before(function.body, set(), final=True)
    given = parameters(function)
    slots = {name: i for i, name in enumerate(given)}
    written = set(names([function], ast.Store))
    for name, _ in Counter(names([function], ast.expr_context)).most_common():
        if name in written and name not in slots:
            taken = {slots.get(other) for other in liveness.clashes[name]}
            slots[name] = next(i for i in itertools.count(len(given)) if i not in taken)

    def rule(node: ast.AST) -> ast.AST | None:
        match node:
            case ast.Assign([ast.Name(target)], ast.Name(source)) if target == source:
                return None
        if isinstance(node, ast.Name) and node.id in slots and node.id not in given:
            node.id = f"v{slots[node.id]}"
        return node

    fold(rewrite(function, rule))


class _Liveness:
    def __init__(self) -> None:
        self._loops: list[tuple[set[str], set[str]]] = []  # live at a `continue`, and at a `break`
        self._uses = functools.cache(_uses)  # a loop is walked until nothing changes
        self.clashes: dict[str, set[str]] = defaultdict(set)

    def before(self, lines: list[ast.stmt], live: set[str], final: bool) -> set[str]:
        """The names that may yet be read, given those after `lines`. A `final` walk also prunes."""
        for line in lines[::-1]:
            if isinstance(line, ast.If):
                live = self.before(line.body, live, final) | self.before(line.orelse, live, final)
                live = self._through(line.test, live)
            elif isinstance(line, ast.For | ast.While):
                live = self._before_loop(line, live, final)
            elif isinstance(line, ast.Break | ast.Continue):
                live = self._loops[-1][isinstance(line, ast.Break)]
            elif _is_needless(line, live):
                if final:
                    lines.remove(line)
            else:
                live = self._through(line, set() if isinstance(line, ast.Return) else live)
            if final and getattr(line, "body", None) == []:
                line.body = [ast.Pass()]  # type: ignore[attr-defined]
        return live

    def _before_loop(self, loop: ast.For | ast.While, after: set[str], final: bool) -> set[str]:
        head = loop.target if isinstance(loop, ast.For) else loop.test

        def before_turn(live: set[str], final: bool) -> set[str]:
            self._loops.append((live, after))
            live = self.before(loop.body, live, final)
            self._loops.pop()
            return live

        live = after | set(names([head]))
        while not (more := self._through(head, before_turn(live, False))) <= live:
            live = live | more
        self._through(head, live | before_turn(live, final))
        return self._through(loop.iter, live) if isinstance(loop, ast.For) else live

    def _through(self, node: ast.AST, live: set[str]) -> set[str]:
        written, read, inner = self._uses(node)
        for name in written:
            for other in (live | written | (read if name in inner else set())) - {name}:
                self.clashes[name].add(other)
                self.clashes[other].add(name)
        # The passes write a name with := only where that comes before each of its reads.
        return (live - written) | (read - inner)


def _uses(node: ast.AST) -> tuple[set[str], set[str], set[str]]:
    """The names that it writes, that it reads, and that it writes with `:=`."""
    inner = {n.target.id for n in walk(node) if isinstance(n, ast.NamedExpr)}
    return set(names([node], ast.Store)), set(names([node])), inner


def _is_needless(line: ast.stmt, live: set[str]) -> bool:
    match line:
        case ast.Assign(targets, value) if all(isinstance(t, ast.Name) for t in targets):
            return not (has_effect(value) or live & set(names(targets, ast.Store)))
    return False
