"""The core's functions in C, statement by statement, with their comments."""

import ast
import re
from functools import cache

from slayer_edge.compiler.c import text
from slayer_edge.compiler.c import values as V
from slayer_edge.compiler.c.expressions import Expressions
from slayer_edge.compiler.c.values import FLOAT, INT, LONG, Value, Variable

Block = list[ast.stmt]


class Statements(Expressions):
    def definition(self) -> list[str]:
        tree = self.program.trees[self.function]
        docstring, parameters = ast.get_docstring(tree), [a.arg for a in tree.args.args]
        self._comments = dict(text.comments_in(self.function.__module__))
        self._line = tree.body[0].end_lineno or 0 if docstring else tree.lineno
        body = self._block(tree.body[bool(docstring) :], set(parameters))
        code = re.sub(r"/\*.*?\*/", "", " ".join(body))
        names = map(text.identifier, parameters)
        unused = [f"(void){name};" for name in names if not re.search(rf"\b{name}\b", code)]
        return [*text.comment(docstring or ""), self.head(), "{", *text.indent(unused), *body, "}"]

    def head(self) -> str:
        names = [a.arg for a in self.program.trees[self.function].args.args]
        parameters = ", ".join(self.names[n].declare(text.identifier(n)) for n in names)
        result = self.names.get("return")
        call = f"{self.function.__name__}({parameters or 'void'})"
        return f"static {result.declare(call) if result else f'void {call}'}"

    def _block(self, block: Block, declared: set[str]) -> list[str]:
        """A variable is declared in the innermost block that keeps Python's meaning."""
        lines: list[str] = []
        declared = set(declared)
        for i, statement in enumerate(block):
            above = range(self._line + 1, statement.lineno)
            notes = [self._comments.pop(n) for n in above if n in self._comments]
            lines += [""] * (i > 0 and len(above) > len(notes))
            lines += text.comment("\n".join(notes))
            early = [
                name
                for name in names_in(statement, ast.Store)
                if name not in declared
                and not _sets(statement, name)
                and not _is_private(block[i:], name)
            ]
            declared.update(early)
            note, self._line = self._comments.pop(statement.lineno, None), statement.lineno
            code = self._statement(statement, declared)
            lines += [f"{self.names[n].declare(text.identifier(n))} = 0;" for n in early]
            lines += [*text.remark(code[0], note), *code[1:]]
            self._line = statement.end_lineno or 0
        return text.indent(lines)

    def _statement(self, node: ast.stmt, declared: set[str]) -> list[str]:
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(sources)):
                return self._assign_each(node, targets, sources, declared)
            case ast.Assign([first, *others], source):
                again = source if isinstance(source, ast.Constant) else first
                lines = [self._assign(first, source, declared)]
                return lines + [self._assign(other, again, declared) for other in others]
            case ast.AugAssign(
                target, ast.Add(), ast.BinOp(rate, ast.Mult(), ast.BinOp(to, ast.Sub(), start))
            ) if (
                ast.unparse(start) == ast.unparse(target) and self._target(target).of.type == FLOAT
            ):
                given = ", ".join(self._float(self.number(n)).text for n in (to, rate))
                return [
                    f"{self.program.helper('approach')}({given}, &{self._target(target).text});"
                ]
            case ast.AugAssign(target, operator, source):
                return [self._update(node, self._target(target), operator, self.number(source))]
            case ast.If(test, body, otherwise):
                lines = [f"if ({self.condition(test).text}) {{", *self._block(body, declared)]
                if len(otherwise) == 1 and isinstance(otherwise[0], ast.If):
                    note = self._comments.pop(otherwise[0].lineno, None)
                    head, *rest = self._statement(otherwise[0], declared)
                    return [*lines, f"}} else {head}" + f" /* {note} */" * bool(note), *rest]
                if otherwise:
                    lines += ["} else {", *self._block(otherwise, declared)]
                return [*lines, "}"]
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), bounds, []), body, []):
                if name in declared or any(name in names_in(s, ast.Store) for s in body):
                    self.refuse(node, f"shares `{name}` with other code")
                head = self._loop(node, name, bounds)
                return [head, *self._block(body, declared | {name}), "}"]
            case ast.While(test, body, []):
                return [
                    f"while ({self.condition(test).text}) {{",
                    *self._block(body, declared),
                    "}",
                ]
            case ast.Return(None):
                return ["return;"]
            case ast.Return(ast.expr() as result) if "return" in self.names:
                return [f"return {self.given_to(self.names['return'], result)};"]
            case ast.Expr(ast.Call() as call):
                return [f"{self.value(call).text};"]
            case ast.Break() | ast.Continue():
                return [f"{ast.unparse(node)};"]
        self.refuse(node)

    def _assign(self, target: ast.expr, source: ast.expr, declared: set[str]) -> str:
        if isinstance(target, ast.Name) and target.id not in self.names:
            like = self.value(source).of
            self.names[target.id] = Variable(like.type, like.is_array)
        place = self._target(target)
        if not (place.of.is_number or isinstance(target, ast.Name)):
            self.refuse(target, "cannot be assigned whole")
        value = self.given_to(place.of, source)
        if isinstance(target, ast.Name) and target.id not in declared:
            declared.add(target.id)
            line = f"{place.of.declare(place.text)} = {value};"
            may_go_unread = any(place.of.type is record for record, _ in self.program.fixed)
            return line + f" (void){place.text};" * may_go_unread
        return f"{place.text} = {value};"

    def _assign_each(
        self, node: ast.stmt, targets: list[ast.expr], sources: list[ast.expr], declared: set[str]
    ) -> list[str]:
        for i, target in enumerate(targets):
            later = (inner for source in sources[i + 1 :] for inner in ast.walk(source))
            if not isinstance(target, ast.Name) or target.id in map(ast.unparse, later):
                self.refuse(node, "must be written as one assignment after another")
        return [self._assign(*pair, declared) for pair in zip(targets, sources, strict=True)]

    def _update(self, node: ast.stmt, place: Value, operator: ast.operator, change: Value) -> str:
        result = self.stored_in(place.of, node, self.arithmetic(node, place, operator, change))
        if result.startswith("FADD(") and not place.text.isidentifier():
            return f"{self.program.helper('add_to')}({self._float(change).text}, &{place.text});"
        if not (short := re.fullmatch(rf"{re.escape(place.text)} ([-+*/%]) (.*)", result)):
            return f"{place.text} = {result};"
        sign, operand = short.groups()
        operand = change.text if operand == f"({change.text})" else operand
        return f"{place.text} {sign}= {operand};"

    def _target(self, node: ast.expr) -> Value:
        place = self.value(node)
        is_constant = place.is_constant or (place.of.in_flash and not isinstance(node, ast.Name))
        if is_constant:
            self.refuse(node, "is a constant on a device")
        return place

    def _loop(self, node: ast.For, name: str, bounds: list[ast.expr]) -> str:
        numbers = [self.number(bound) for bound in bounds]
        start, stop = numbers[:2] if numbers[1:] else (Value("0", Variable(INT)), numbers[0])
        stride = numbers[2] if numbers[2:] else None
        if stride and (not stride.is_constant or stride.text.startswith("-")):
            self.refuse(node, "needs a constant step above 0")
        counter = self.names.setdefault(name, Variable(INT, widest=LONG))
        for bound in start, stop:
            if V.spell(bound.of.type) != INT:
                self.stored_in(counter, node, bound)
        i, end = text.identifier(name), stop.within(V.SUM)
        first = f"{counter.declare(i)} = {start.text}"
        # Python reads the end of a range once, and the loop may change what it was read from.
        reads = list(ast.walk(bounds[len(bounds) > 1]))
        is_local = not any(isinstance(n, ast.Attribute | ast.Subscript | ast.Call) for n in reads)
        changes = any(n in names_in(node, ast.Store) for n in map(ast.unparse, reads))
        if not stop.is_constant and (changes or not is_local):
            first, end = f"{first}, {i}_end = {stop.text}", f"{i}_end"
        return f"for ({first}; {i} < {end}; {f'{i} += {stride.text}' if stride else f'{i}++'}) {{"


@cache  # each function is translated until the types settle, and its tree never changes
def names_in(node: ast.AST, use: type = ast.expr_context) -> tuple[str, ...]:
    found = (n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, use))
    return tuple(dict.fromkeys(found))


def _sets(node: ast.stmt, name: str) -> bool:
    """Whether it gives `name` a value without needing the one before."""
    is_set = isinstance(node, ast.Assign) and name in names_in(node, ast.Store)
    return is_set and name not in names_in(node, ast.Load)


def _is_private(block: Block, name: str) -> bool:
    """Whether the block never reads a value that `name` got before it, or in an inner block."""
    for node in block:
        if _sets(node, name):
            return True
        match node:
            case ast.For(ast.Name(counter), head) if counter == name:
                inner = []
            case ast.For(_, head, body, otherwise):
                inner = [body, otherwise]
            case ast.If(head, body, otherwise) | ast.While(head, body, otherwise):
                inner = [body, otherwise]
            case _:
                if name in names_in(node):
                    return False
                continue
        if name in names_in(head) or not all(_is_private(part, name) for part in inner):
            return False
    return True
