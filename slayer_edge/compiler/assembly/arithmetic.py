"""Python's numbers and operators, as LLVM instructions."""

import ast

from llvmlite import ir

BOOL, INT, SINGLE, DOUBLE = ir.IntType(1), ir.IntType(64), ir.FloatType(), ir.DoubleType()
SIGNS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_BASIC = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
_BITS = {ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor"}
_BITS |= {ast.LShift: "shl", ast.RShift: "ashr"}
_MATH = {"sqrt": "llvm.sqrt", "log": "llvm.log", "exp": "llvm.exp", "abs": "llvm.fabs"}


def is_real(value: ir.Value) -> bool:
    return value.type in (SINGLE, DOUBLE)


def power(base: float, exponent: int) -> float:
    """Assembled in place of `**`."""
    result = 1.0
    left = abs(exponent)
    while left > 1:
        if left & 1:
            result *= base
        base *= base
        left >>= 1
    if left:
        result *= base
    return result if exponent >= 0 else 1.0 / result


class Arithmetic:
    """`real` and `whole` are the types of variables. An array of doubles widens what it enters.

    In double precision this rounds just as Python does. In single it could not, so there it may
    also fuse a product with a sum, and add up a variable in any order, which allows vectors.
    """

    def __init__(self, builder: ir.IRBuilder, real: ir.Type, whole: ir.Type) -> None:
        self._b, self.real, self.whole = builder, real, whole

    def convert(self, value: ir.Value, kind: ir.Type) -> ir.Value:
        b = self._b
        if value.type == kind:
            return value
        if kind == BOOL:
            return self.compare("!=", value, self.whole(0))
        if is_real(value):
            if isinstance(kind, ir.IntType):
                raise TypeError("a float is used as an int")
            return (b.fpext if kind == DOUBLE else b.fptrunc)(value, kind)
        value = (b.zext if value.type == BOOL else b.sext)(value, self.whole)
        return (b.trunc if isinstance(kind, ir.IntType) else b.sitofp)(value, kind)

    def widest(self, *values: ir.Value) -> ir.Type:
        kinds = [value.type for value in values]
        return DOUBLE if DOUBLE in kinds else self.real if SINGLE in kinds else self.whole

    def alike(self, *values: ir.Value) -> list[ir.Value]:
        return [self.convert(value, self.widest(*values)) for value in values]

    def compare(self, sign: str, left: ir.Value, right: ir.Value) -> ir.Value:
        b, (left, right) = self._b, self.alike(left, right)
        if not is_real(left):
            return b.icmp_signed(sign, left, right)
        return (b.fcmp_unordered if sign == "!=" else b.fcmp_ordered)(sign, left, right)

    def operate(
        self, operator: ast.operator, left: ir.Value, right: ir.Value, any_order: bool = False
    ) -> ir.Value:
        b, kind = self._b, type(operator)
        left, right = self.alike(self._as_real(left) if kind is ast.Div else left, right)
        if is_real(left):
            if kind in _BASIC:
                flags = ["contract"] + ["reassoc"] * any_order if left.type == SINGLE else []
                return getattr(b, "f" + _BASIC[kind])(left, right, flags=flags)
        elif kind in _BASIC:
            return getattr(b, _BASIC[kind])(left, right, flags=["nsw"])
        elif kind in _BITS:
            return getattr(b, _BITS[kind])(left, right)
        elif kind in (ast.FloorDiv, ast.Mod):
            floor = self._floor(left, right)
            return floor if kind is ast.FloorDiv else b.sub(left, b.mul(floor, right))
        raise TypeError(f"the core cannot use {kind.__name__} on these numbers")

    def call(self, name: str, values: list[ir.Value]) -> ir.Value:
        b = self._b
        match name, values:
            case "int", [value]:
                return (
                    b.fptosi(value, self.whole)
                    if is_real(value)
                    else self.convert(value, self.whole)
                )
            case "float", [value]:
                return self.convert(value, self.real)
            case "min" | "max", [first, second, *others]:
                first, second = self.alike(first, second)
                beats = self.compare("<" if name == "min" else ">", second, first)
                best = b.select(beats, second, first)
                return self.call(name, [best, *others]) if others else best
            case "abs", [value] if not is_real(value):
                return self.call("max", [value, b.neg(value)])
            case _, [value] if name in _MATH:
                value = self._as_real(value)
                kind = ir.FunctionType(value.type, [value.type])
                return b.call(b.module.declare_intrinsic(_MATH[name], [value.type], kind), [value])
        raise TypeError(f"the core cannot call {name}")

    def _as_real(self, value: ir.Value) -> ir.Value:
        return self.alike(value, self.real(0))[0]

    def _floor(self, left: ir.Value, right: ir.Value) -> ir.Value:
        b = self._b
        right = b.select(self.convert(right, BOOL), right, self.whole(1))  # 0 would end the process
        rest = b.srem(left, right)
        is_over = b.and_(
            self.convert(rest, BOOL), self.compare("<", b.xor(rest, right), self.whole(0))
        )
        return b.sub(b.sdiv(left, right), b.zext(is_over, self.whole))
