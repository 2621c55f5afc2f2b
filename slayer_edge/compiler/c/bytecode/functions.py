"""The core's functions as bytecode, statement by statement."""

import ast

from slayer_edge.compiler.c.bytecode.expressions import ExpressionCompiler, size_of
from slayer_edge.compiler.c.bytecode.instructions import CELL, Code, Instruction, tidied
from slayer_edge.compiler.c.statements import names_in
from slayer_edge.compiler.c.values import FLOAT

LARGEST_FRAME = 127  # an operand's byte has a sign


class FunctionCompiler(ExpressionCompiler):
    def compiled(self) -> Code:
        tree = self.program.trees[self.function]
        self._loops: list[tuple[Instruction, Instruction]] = []  # where each goes on, and ends
        body = tree.body[bool(ast.get_docstring(tree)) :]
        for i, statement in enumerate(body):
            self._make_room(statement, body[i:])
            self._statement(statement)
        self.emit("RETURN")
        if self.frame_bytes > LARGEST_FRAME:
            self.refuse(tree, "has too many variables for the interpreter")
        return tidied(self.code)

    def _make_room(self, statement: ast.stmt, rest: list[ast.stmt]) -> None:
        """A variable takes the lowest place that none needs in the rest of the function."""
        needed = {name for later in rest for name in names_in(later)}
        self.places = {name: at for name, at in self.places.items() if name in needed}
        taken = {at + i for n, at in self.places.items() for i in range(size_of(self.names[n]))}
        counters = [ast.unparse(n.target) for n in ast.walk(statement) if isinstance(n, ast.For)]
        for name in names_in(statement, ast.Store):
            if name not in self.places and name not in counters:
                size, at = size_of(self.names[name]), 0
                while taken & set(range(at, at + size)):
                    at += 2
                self.places[name] = at
                taken |= set(range(at, at + size))
        self.top = 0
        self.reserve(max(taken, default=-1) + 1)

    def _block(self, block: list[ast.stmt]) -> None:
        for statement in block:
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        top = self.top
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(sources)):
                for target, source in zip(targets, sources, strict=True):
                    self._assign(target, source)
            case ast.Assign([first, *others], source):
                self._assign(first, source)
                for target in others:
                    self._assign(target, source if isinstance(source, ast.Constant) else first)
            case ast.AugAssign(target, ast.Add(), source) if self.is_float(target):
                place = self.place(target)
                self.load(source, as_float=True)
                self.emit("ADD_TO", place)
            case ast.AugAssign(target, sign, source):
                self._assign(target, ast.copy_location(ast.BinOp(target, sign, source), node))
            case ast.If(test, body, otherwise):
                other, end = Instruction(""), Instruction("")
                self.branch(test, False, other)
                self._block(body)
                self.emit("JUMP", target=end)
                self.code.append(other)
                self._block(otherwise)
                self.code.append(end)
            case ast.For(ast.Name(name), ast.Call(_, [*start, stop]), body) if len(start) < 2:
                self._count(node, name, start, stop, body)
            case ast.While(test, body):
                again, end = self._loop(body)
                self.branch(test, True, again)
                self.code.append(end)
            case ast.Return(result):
                if result:
                    self.load(result, self.names["return"].type == FLOAT)
                self.emit("RETURN")
            case ast.Expr(call):
                self.load(call)
            case ast.Break() | ast.Continue():
                self.emit("JUMP", target=self._loops[-1][isinstance(node, ast.Break)])
            case _:
                self.refuse(node, "has no bytecode")
        self.top = top

    def _assign(self, target: ast.expr, source: ast.expr) -> None:
        if isinstance(target, ast.Name) and target.id not in self.places:
            self.refuse(target, "also counts a loop")
        self.give(self.value(target).of, source, self.place(target))

    def _count(
        self, node: ast.For, name: str, start: list[ast.expr], stop: ast.expr, body: list[ast.stmt]
    ) -> None:
        """The counter and its end share a cell."""
        if size_of(self.names[name]) == CELL or name in self.places:
            self.refuse(node, "needs a short counter of its own")
        at = self.reserve(CELL)
        counter = self.local(at, 2)
        self.load(stop)
        self.emit("FOR", counter)
        if start:
            self.load(ast.BinOp(start[0], ast.Sub(), ast.Constant(1)))
            self.emit("STORE", counter)
        self.places[name] = at
        again, end = self._loop(body)
        del self.places[name]
        self.emit("NEXT", counter)
        self.jump_if(again, "LESS")
        self.code.append(end)

    def _loop(self, body: list[ast.stmt]) -> tuple[Instruction, Instruction]:
        """Up to its test, which comes last. Returns the labels of its start and its end."""
        again, test, end = Instruction(""), Instruction(""), Instruction("")
        self.emit("JUMP", target=test)
        self.code.append(again)
        self._loops.append((test, end))
        self._block(body)
        self._loops.pop()
        self.code.append(test)
        return again, end
