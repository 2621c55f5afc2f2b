"""The core's expressions in C. `//` and `%` are C's, so the core keeps their operands positive."""

import ast
import builtins
import inspect
import math
from types import FunctionType
from typing import TYPE_CHECKING, NoReturn

from slayer_edge.compiler.c import floats, text
from slayer_edge.compiler.c import values as V
from slayer_edge.compiler.c.values import BOOL, FLOAT, INT, KEPT, LONG, Value, Variable
from slayer_edge.compiler.schema import PARTS, Sizes
from slayer_edge.core.records import HOST_ONLY, Memory
from slayer_edge.errors import SlayerError

if TYPE_CHECKING:
    from slayer_edge.compiler.c.program import Program

OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
INT_OPERATORS = {ast.FloorDiv: "/", ast.Mod: "%"}
COMPARISONS = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
MATH = (math.sqrt, math.log, math.exp)


class Untranslatable(SlayerError):
    """The core holds something that has no plain C."""


class Expressions:
    """Translates within one function, whose variables are `names`."""

    def __init__(self, program: "Program", function: FunctionType) -> None:
        self.program, self.function = program, function
        self.names = program.variables(function)

    def refuse(self, node: ast.expr | ast.stmt | ast.arg, why: str = "has no C") -> NoReturn:
        where = f"{self.function.__code__.co_filename}:{node.lineno}"
        raise Untranslatable(f"{where}: `{ast.unparse(node).splitlines()[0]}` {why}.")

    def value(self, node: ast.expr) -> Value:
        """Anything: a number, an array or a record."""
        match node:
            case ast.Constant(int() | float() as constant):
                return self._constant(node, constant)
            case ast.Name(name) if name in self.names:
                return Value(text.identifier(name), self.names[name], is_pointer=True)
            case ast.Name(name) if isinstance(known := self._global(name), int | float):
                return self._constant(node, known, self.program.constant(name, self.function))
            case ast.Attribute(owner, name):
                return self._field(node, self.value(owner), name)
            case ast.Subscript(owner, index):
                return self._item(node, self.value(owner), self.number(index))
            case ast.BinOp(left, operator, right):
                return self.arithmetic(node, self.number(left), operator, self.number(right))
            case ast.UnaryOp(ast.USub(), operand):
                inner = self.number(operand)
                kind = Variable(V.wider(inner.of.type, INT))
                return Value(f"-{inner.within(V.ATOM)}", kind, V.UNARY, inner.is_constant)
            case ast.BoolOp(_, operands) if any(self.number(o).of.type != BOOL for o in operands):
                self.refuse(node, "is used for its value, where C would give 0 or 1")
            case ast.BoolOp() | ast.UnaryOp(ast.Not()):
                return self.condition(node)
            case ast.Compare():
                return self._comparison(node)
            case ast.IfExp(test, body, otherwise):
                kind, (a, b) = self._alike(self.number(body), self.number(otherwise))
                choice = self.condition(test).within(V.OR), a.within(V.OR), b.within(V.CHOICE)
                return Value("{} ? {} : {}".format(*choice), kind, V.CHOICE)
            case ast.Call(ast.Name(name), arguments, []):
                return self._call(node, self._global(name), arguments)
        self.refuse(node)

    def number(self, node: ast.expr) -> Value:
        value = self.value(node)
        if not value.of.is_number:
            self.refuse(node, "is not a number")
        if value.of.in_flash:
            kind = V.spell(value.of.type)
            return Value(f"FLASH_{kind.upper()}({value.text})", Variable(kind))
        return value

    def condition(self, node: ast.expr) -> Value:
        match node:
            case ast.BoolOp(operator, operands):
                sign, binds = (" && ", V.AND) if isinstance(operator, ast.And) else (" || ", V.OR)
                terms = (self.condition(operand).within(V.COMPARISON) for operand in operands)
                return Value(sign.join(terms), Variable(BOOL), binds)
            case ast.UnaryOp(ast.Not(), operand):
                inner = self.condition(operand)
                opposite = f"!{inner.within(V.ATOM)}"
                # Bracketed wherever a comparison would be, or compilers warn of `!a == b`.
                return Value(opposite, Variable(BOOL), V.COMPARISON)
        value = self.number(node)
        if value.of.type == FLOAT:
            return floats.operation(value, "!=", Value("0.0f", value.of))
        return value

    def given_to(self, target: Variable, node: ast.expr) -> str:
        """`node` as what is assigned, passed or returned. Each side learns from the other."""
        if target.is_number:
            return self.stored_in(target, node, self.number(node))
        value = self.value(node)
        if (value.of.type, value.of.is_array) != (target.type, target.is_array):
            self.refuse(node, "is of the wrong type")
        target.in_flash |= value.of.in_flash
        value.of.is_written |= target.is_written
        self.program.require(self, node, value.of.in_flash == target.in_flash, "is not in flash")
        return value.text if value.is_pointer or target.is_array else f"&{value.text}"

    def stored_in(self, target: Variable, node: ast.expr | ast.stmt, value: Value) -> str:
        if target.widest == INT and value.of.type != FLOAT:
            is_long = value.of.type == LONG
            return f"(int){value.within(V.UNARY).removeprefix('(long)')}" if is_long else value.text
        kind = V.wider(target.type, value.of.type)
        if V.wider(kind, target.widest) != target.widest:
            self.refuse(node, "is a float, where a whole number is wanted")
        target.type = kind
        return (self._float(value) if kind == FLOAT else value).text

    def arithmetic(self, node: ast.expr | ast.stmt, a: Value, op: ast.operator, b: Value) -> Value:
        is_constant = a.is_constant and b.is_constant
        if isinstance(op, ast.Pow) and b.of.type != FLOAT and a.of.type == FLOAT:
            helper, exponent = ("square_of", "") if b.text == "2" else ("power_of", f", {b.text}")
            return Value(f"{self.program.helper(helper)}({a.text}{exponent})", Variable(FLOAT))
        if isinstance(op, ast.Div):
            a, b = self._float(a), self._float(b)
            if b.is_constant and not is_constant:  # several times as quick, with no FPU
                op, b = ast.Mult(), Value(f"(1.0f / {b.within(V.UNARY)})", b.of)
        kind, (a, b) = self._alike(a, b)
        sign = (OPERATORS if kind.type == FLOAT else OPERATORS | INT_OPERATORS).get(type(op))
        if not sign:
            self.refuse(node)
        if kind.type == FLOAT and not is_constant:
            return floats.operation(a, sign, b)
        binds = V.SUM if sign in "+-" else V.PRODUCT
        result = Variable(LONG if kind.type == KEPT else V.wider(kind.type, INT))
        return Value(f"{a.within(binds)} {sign} {b.within(binds + 1)}", result, binds, is_constant)

    def _global(self, name: str) -> object:
        return self.function.__globals__.get(name, getattr(builtins, name, None))

    def _constant(self, node: ast.expr, value: float, macro: str = "") -> Value:
        if isinstance(value, float) and value and not 1e-37 < abs(value) < 3e38:
            self.refuse(node, "does not fit single precision")
        whole = BOOL if isinstance(value, bool) else INT if abs(value) <= text.LARGEST_INT else LONG
        kind = Variable(FLOAT if isinstance(value, float) else whole)
        return Value(macro or text.number(value), kind, is_constant=True)

    def _field(self, node: ast.expr, owner: Value, name: str) -> Value:
        spelled = f"{owner.text}{'->' if owner.is_pointer else '.'}{text.identifier(name)}"
        if owner.of.type is Memory and name in Sizes._fields:
            return Value(V.size_name(name), Variable(INT), is_constant=True)
        if owner.of.type is Memory and name in PARTS and name not in HOST_ONLY:
            part = PARTS[name]
            record = Variable(part.record, bool(part.rows), part is self.program.constant_part)
            return Value(name if record.in_flash else spelled, record)
        if owner.of.is_array or (owner.of.type, name) not in self.program.fields:
            self.refuse(node, "is no field of a record that a device has")
        field = self.program.fields[owner.of.type, name]
        if constant := self.program.fixed.get((owner.of.type, name)):
            self.program.fixed_in_use.add(constant)
            return Value(constant, Variable(field.type))
        return Value(spelled, field)

    def _item(self, node: ast.Subscript, owner: Value, index: Value) -> Value:
        if not owner.of.is_array or index.of.type == FLOAT or index.text.startswith("-"):
            self.refuse(node)
        owner.of.is_written |= isinstance(node.ctx, ast.Store) or isinstance(owner.of.type, type)
        item = Variable(owner.of.type, in_flash=owner.of.in_flash, widest=str(owner.of.type))
        if isinstance(item.type, type):
            helper = self.program.helper(V.row_of(item.type))
            row = f"(int){index.within(V.UNARY)}" if index.of.type == LONG else index.text
            return Value(f"{helper}({owner.text}, {row})", item, is_pointer=True)
        return Value(f"{owner.text}[{index.text}]", item)

    def _comparison(self, node: ast.Compare) -> Value:
        kind, sides = self._alike(*map(self.number, [node.left, *node.comparators]))
        inside = (inner for middle in node.comparators[:-1] for inner in ast.walk(middle))
        repeats_a_call = any(isinstance(inner, ast.Call) for inner in inside)
        if repeats_a_call or any(type(operator) not in COMPARISONS for operator in node.ops):
            self.refuse(node)
        terms = [
            floats.operation(a, COMPARISONS[type(operator)], b).text
            if kind.type == FLOAT
            else f"{a.within(V.SUM)} {COMPARISONS[type(operator)]} {b.within(V.SUM)}"
            for a, operator, b in zip(sides, node.ops, sides[1:], strict=False)
        ]
        return Value(" && ".join(terms), Variable(BOOL), V.AND if terms[1:] else V.COMPARISON)

    def _call(self, node: ast.expr, called: object, arguments: list[ast.expr]) -> Value:
        if inspect.isfunction(called) and called in self.program.trees:
            names = self.program.variables(called)
            parameters = [names[a.arg] for a in self.program.trees[called].args.args]
            if len(parameters) != len(arguments):
                self.refuse(node, "does not give every argument")
            given = ", ".join(map(self.given_to, parameters, arguments))
            return Value(f"{called.__name__}({given})", names.get("return", Variable(type(None))))
        kind, numbers = self._alike(*map(self.number, arguments))
        if called in (min, max) and numbers[1:]:
            helper = self.program.helper(
                f"{'min' if called is min else 'max'}_{V.spell(kind.type)}"
            )
            result = numbers[0].text
            for other in numbers[1:]:
                result = f"{helper}({result}, {other.text})"
            return Value(result, kind)
        if len(numbers) == 1:
            (x,) = numbers
            if called is float:
                return self._float(x)
            if called is int and kind.type != FLOAT:
                return x
            if called is int:
                return Value(f"(long){x.within(V.UNARY)}", Variable(LONG), V.UNARY, x.is_constant)
            if called in MATH or (called is abs and kind.type == FLOAT):
                name = "fabs" if called is abs else getattr(called, "__name__", "")
                return Value(f"{name}f({self._float(x).text})", Variable(FLOAT))
        self.refuse(node)

    def _alike(self, *numbers: Value) -> tuple[Variable, list[Value]]:
        kind = V.wider(BOOL, *(number.of.type for number in numbers))
        return Variable(kind), [self._float(n) if kind == FLOAT else n for n in numbers]

    def _float(self, value: Value) -> Value:
        if value.of.type == FLOAT:
            return value
        if value.text.isdigit():
            return Value(f"{value.text}.0f", Variable(FLOAT), is_constant=True)
        if not value.is_constant:
            return Value(f"TO_FLOAT({value.text})", Variable(FLOAT))
        cast = f"(float){value.within(V.UNARY)}"
        return Value(cast, Variable(FLOAT), V.UNARY, value.is_constant)
