"""The core's expressions as bytecode, with the types and the roundings that their C has."""

import ast
import math
import operator
from collections.abc import Mapping
from types import FunctionType
from typing import Any

import numpy as np

from slayer_edge.compiler.c import text
from slayer_edge.compiler.c.bytecode.instructions import (
    CELL,
    FIELD,
    LOCAL,
    NOTHING,
    OUTCOMES,
    ROW_OF,
    Code,
    Instruction,
    Operand,
    literal,
)
from slayer_edge.compiler.c.expressions import MATH, Expressions
from slayer_edge.compiler.c.program import Program
from slayer_edge.compiler.c.values import FLOAT, LONG, Variable, spell
from slayer_edge.core.records import Memory

Place = tuple[Code, Operand]  # what points the row and the index at an operand, and the operand

# The operations for floats and for whole numbers
_OPS: dict[Any, tuple[str | None, str | None]] = {
    ast.Add: ("ADD", "PLUS"),
    ast.Sub: ("SUBTRACT", "MINUS"),
    ast.Mult: ("MULTIPLY", "TIMES"),
    ast.Div: ("DIVIDE", None),
    ast.FloorDiv: (None, "QUOTIENT"),
    ast.Mod: (None, "REMAINDER"),
    min: ("MIN", "LEAST"),
    max: ("MAX", "MOST"),
}
_SWAPPED = {"SUBTRACT": "SUBTRACT_FROM"} | {op: op for op in ("ADD", "MULTIPLY", "PLUS", "TIMES")}
# For floats, the operation for which NaN gives none of the outcomes, unless the sign is `!=`
_COMPARISONS = {
    ast.Lt: ("COMPARE_HIGH", "LESS"),
    ast.LtE: ("COMPARE_HIGH", "LESS", "SAME"),
    ast.Gt: ("COMPARE_LOW", "MORE"),
    ast.GtE: ("COMPARE_LOW", "MORE", "SAME"),
    ast.Eq: ("COMPARE_HIGH", "SAME"),
    ast.NotEq: ("COMPARE_HIGH", "LESS", "MORE"),
}
_FOLDS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Lt: operator.lt,
    ast.Gt: operator.gt,
    ast.LtE: operator.le,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
RETURN_BYTES = 2  # below each frame


def size_of(variable: Variable) -> int:
    return CELL if variable.is_number and variable.type in (FLOAT, LONG) else 2


def parameters_of(program: Program, function: FunctionType) -> dict[str, int]:
    """Where each lies in the frame, and under "" where they end. All share the one `Memory`."""
    places, top = {}, 0
    for argument in program.trees[function].args.args:
        if (variable := program.variables(function)[argument.arg]).type is not Memory:
            places[argument.arg], top = top, top + size_of(variable)
    return places | {"": top}


class ExpressionCompiler(Expressions):
    """`known` has the model's sizes and fixed fields, by their names in C."""

    def __init__(self, program: Program, function: FunctionType, known: Mapping[str, Any]) -> None:
        super().__init__(program, function)
        self.known = known
        self.code: Code = []
        self.places = parameters_of(program, function)
        self.top = self.frame_bytes = self.places.pop("")

    def emit(self, op: str, place: Place | None = None, target: Any = None) -> None:
        pointing, operand = place or ([], NOTHING)
        self.code += [Instruction(i.op, i.operand) for i in pointing]
        self.code.append(Instruction(op, operand, target))

    def jump_if(self, label: Instruction, *outcomes: str) -> None:
        self.code.append(Instruction("JUMP_IF", NOTHING._replace(flags=outcomes), label))

    def reserve(self, size: int) -> int:
        self.top += size
        self.frame_bytes = max(self.frame_bytes, self.top)
        return self.top - size

    def local(self, at: int, size: int = CELL) -> Place:
        return [], Operand(LOCAL, at, ("SHORT",) * (size < CELL))

    def is_float(self, *nodes: ast.expr) -> bool:
        return any(self.value(node).of.type == FLOAT for node in nodes)

    def load(self, node: ast.expr, as_float: bool = False) -> None:
        """Into the accumulator."""
        top = self.top
        if (constant := self.constant(node)) is not None:
            self.emit("LOAD", ([], literal(float(constant) if as_float else constant)))
        else:
            self._compute(node)
            if as_float and not self.is_float(node):
                self.emit("FROM_WHOLE")
        self.top = top

    def operand(self, node: ast.expr, as_float: bool = False) -> Place:
        """What is not a constant or a variable is worked out now, which takes the accumulator."""
        if (constant := self.constant(node)) is not None:
            return [], literal(float(constant) if as_float else constant)
        if self._is_at_hand(node, as_float):
            return self.place(node)
        self.load(node, as_float)
        return self._spilled()

    def place(self, node: ast.expr) -> Place:
        variable = self.value(node).of
        if isinstance(node, ast.Name):
            return self.local(self.places[node.id], size_of(variable))
        pointing, base, record, path = self._path(node)
        offset = f"offsetof({spell(record)}, {'.'.join(path)})" if path else "0"
        if not base:
            offset = f"(unsigned)&view + {offset}"
        flags = {
            base: bool(base),
            "INDEXED": isinstance(node, ast.Subscript) and variable.is_number,
            "FLASH": variable.in_flash,
            "SHORT": size_of(variable) < CELL,
        }
        if flags["SHORT"] and variable.is_number and (flags["INDEXED"] or flags["FLASH"]):
            self.refuse(node, "is too narrow for the interpreter")
        return pointing, Operand(FIELD, offset, tuple(flag for flag in flags if flags[flag]))

    def give(self, variable: Variable, node: ast.expr, place: Place) -> None:
        """Assigns, or passes an argument."""
        if variable.is_number or isinstance(node, ast.Name):
            self.load(node, variable.is_number and variable.type == FLOAT)
        elif isinstance(node, ast.Subscript):
            self.code += self._path(node)[0]
            return self.emit("KEEP_ROW", place)
        else:
            self.emit("ADDRESS", self.place(node))
        self.emit("STORE", place)

    def branch(self, node: ast.expr, when: bool, label: Instruction) -> None:
        """Jumps if the truth of `node` is `when`."""
        top = self.top
        if (constant := self.constant(node)) is not None:
            if bool(constant) == when:
                self.emit("JUMP", target=label)
            return
        match node:
            case ast.UnaryOp(ast.Not(), inner):
                self.branch(inner, not when, label)
            case ast.BoolOp(sign, [*first, last]):
                decides, past = isinstance(sign, ast.Or), Instruction("")
                for term in first:
                    self.branch(term, decides, label if decides == when else past)
                self.branch(last, when, label)
                self.code.append(past)
            case ast.Compare(left, [sign], [right]):
                is_float = self.is_float(left, right)
                op, *outcomes = _COMPARISONS[type(sign)]
                if not is_float and self.constant(right) == 0:
                    self.emit("TEST", self.operand(left))
                else:
                    self._operate(left, op if is_float else "COMPARE_WHOLE", right, is_float)
                self.jump_if(label, *(o for o in OUTCOMES if (o in outcomes) == when))
            case ast.Compare(left, signs, rights):
                pairs = zip([left, *rights], signs, rights, strict=False)
                terms: list[ast.expr] = [ast.Compare(a, [sign], [b]) for a, sign, b in pairs]
                self.branch(ast.BoolOp(ast.And(), terms), when, label)
            case _:
                self.branch(ast.Compare(node, [ast.NotEq()], [ast.Constant(0)]), when, label)
        self.top = top

    def constant(self, node: ast.expr) -> Any:
        """Its value, as a C compiler would work it out, or None."""
        found: Any
        match node:
            case ast.Constant(value):
                found = value
            case ast.Name(name) if name not in self.names:
                found = self._global(name)
            case ast.Attribute():
                found = self.known.get(self.value(node).text)
            case ast.UnaryOp(ast.USub(), inner) if (value := self.constant(inner)) is not None:
                found = -value
            case ast.BinOp(left, ast.Pow(), ast.Constant(2)):
                found = self._fold(left, ast.Mult(), left)
            case ast.BinOp():
                found = self._fold(*self._as_in_c(node))
            case ast.Compare(left, [sign], [right]):
                found = self._fold(left, sign, right)
            case _:
                return None
        if isinstance(found, float | np.floating):
            return np.float32(found)
        return None if found is None else int(found)

    def _fold(self, left: ast.expr, sign: ast.AST, right: ast.expr) -> Any:
        if type(sign) not in _FOLDS or (a := self.constant(left)) is None:
            return None
        if (b := self.constant(right)) is None or (isinstance(sign, ast.Div) and not b):
            return None
        if isinstance(sign, ast.Div) or self.is_float(left, right):
            a, b = np.float32(a), np.float32(b)
        return _FOLDS[type(sign)](a, b)

    def _as_in_c(self, node: ast.BinOp) -> tuple[ast.expr, ast.operator, ast.expr]:
        """The C multiplies by a constant's reciprocal, which rounds otherwise than a division."""
        top, bottom = (self.value(side).is_constant for side in (node.left, node.right))
        if isinstance(node.op, ast.Div) and bottom and not top:
            return node.left, ast.Mult(), ast.BinOp(ast.Constant(1.0), ast.Div(), node.right)
        return node.left, node.op, node.right

    def _compute(self, node: ast.expr) -> None:
        match node:
            case ast.Name() | ast.Attribute() | ast.Subscript():
                self.emit("LOAD", self.place(node))
            case ast.BinOp(left, ast.Pow(), ast.Constant(2)):
                self.load(left)
                self.emit("SQUARE")
            case ast.BinOp(left, ast.Pow(), right):
                power = self.operand(right)
                self.load(left)
                self.emit("POWER", power)
            case ast.BinOp(_, sign) if type(sign) in _OPS:
                left, sign, right = self._as_in_c(node)
                is_float = self.is_float(node)
                self._operate(left, str(_OPS[type(sign)][not is_float]), right, is_float)
            case ast.UnaryOp(ast.USub(), inner):
                self._compute(ast.BinOp(inner, ast.Mult(), ast.Constant(-1)))
            case ast.BoolOp() | ast.UnaryOp(ast.Not()) | ast.Compare():
                self._compute(ast.IfExp(node, ast.Constant(1), ast.Constant(0)))
            case ast.IfExp(test, body, otherwise):
                other, end = Instruction(""), Instruction("")
                self.branch(test, False, other)
                self.load(body, self.is_float(node))
                self.emit("JUMP", target=end)
                self.code.append(other)
                self.load(otherwise, self.is_float(node))
                self.code.append(end)
            case ast.Call(ast.Name(name), arguments):
                self._apply(node, self._global(name), arguments)
            case _:
                self.refuse(node, "has no bytecode")

    def _operate(self, left: ast.expr, op: str, right: ast.expr, as_float: bool) -> None:
        at_hand = [self._is_at_hand(side, as_float) for side in (left, right)]
        if op in _SWAPPED and at_hand == [True, False]:
            left, op, right = right, _SWAPPED[op], left
        operand = self.operand(right, as_float)
        self.load(left, as_float)
        self.emit(op, operand)

    def _apply(self, node: ast.expr, called: Any, arguments: list[ast.expr]) -> None:
        if called in self.program.trees:
            return self._invoke(called, arguments)
        is_float = self.is_float(node)
        if called in (min, max):
            others = [self.operand(other, is_float) for other in arguments[1:]]
            self.load(arguments[0], is_float)
            for other in others:
                self.emit(str(_OPS[called][not is_float]), other)
            return
        self.load(arguments[0], is_float)
        if called in MATH:
            self.emit("APPLY", target=f"{called.__name__}f")
        elif called in (abs, math.fabs) and is_float:
            self.emit("ABS")
        elif called is int and self.is_float(arguments[0]):
            self.emit("TO_WHOLE")
        elif called not in (int, float):
            self.refuse(node, "has no bytecode")

    def _invoke(self, called: FunctionType, arguments: list[ast.expr]) -> None:
        """The arguments go where the callee's frame will start."""
        places, variables = parameters_of(self.program, called), self.program.variables(called)
        start = self.reserve(RETURN_BYTES + places[""]) + RETURN_BYTES
        for parameter, argument in zip(
            self.program.trees[called].args.args, arguments, strict=True
        ):
            if parameter.arg in places:
                variable = variables[parameter.arg]
                at = start + places[parameter.arg]
                self.give(variable, argument, self.local(at, size_of(variable)))
        self.emit("CALL", ([], literal(start)), called)

    def _is_at_hand(self, node: ast.expr, as_float: bool) -> bool:
        is_place = isinstance(node, ast.Name | ast.Attribute | ast.Subscript)
        return self.constant(node) is not None or (is_place and self.is_float(node) == as_float)

    def _spilled(self) -> Place:
        place = self.local(self.reserve(CELL))
        self.emit("STORE", place)
        return place

    def _path(self, node: ast.expr) -> tuple[Code, str, Any, list[str]]:
        """What points at a record, which register does (none for the view), and the way from it."""
        value = self.value(node)
        match node:
            case _ if value.text == "view":
                return [], "", value.of.type, []
            case ast.Name() if value.of.type is Memory:
                return [], "IN_MEMORY", Memory, []
            case ast.Name():
                return [Instruction("ROW", self.place(node)[1])], "IN_ROW", value.of.type, []
            case ast.Attribute(owner, name):
                pointing, base, record, path = self._path(owner)
                return pointing, base, record, [*path, text.identifier(name)]
            case ast.Subscript(owner, index) if value.of.is_number:
                indexing = self._pointing("INDEX", index)
                pointing, base, record, path = self._path(owner)
                return indexing + pointing, base, record, path
            case ast.Subscript(ast.Attribute(_, table), index):
                return self._pointing(ROW_OF + table, index), "IN_ROW", value.of.type, []
        self.refuse(node, "has no bytecode")

    def _pointing(self, op: str, index: ast.expr) -> Code:
        pointing, operand = self.operand(index)
        if "INDEXED" in operand.flags:  # finding it later would undo the index of what it leads to
            self.emit("LOAD", (pointing, operand))
            pointing, operand = self._spilled()
        return [*pointing, Instruction(op, operand)]
