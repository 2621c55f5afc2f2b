"""Writes a lowered function of the core, and all that it calls, as LLVM functions for numba.

numba could do this itself, but it takes ten times as long, and it cannot be told that two fields
of a record never overlap, which is what lets LLVM keep them in registers and use vectors.

The core may use int, float and bool variables, flat arrays, `if`, `while`, `for ... in range`,
arithmetic, comparisons, its own functions, and those in `_Writer._call`.
"""

import ast
from types import FunctionType
from typing import Any, NamedTuple, TypeAlias

from llvmlite import ir

from slayer_edge.model import lowering

BOOL, INT, SINGLE, DOUBLE = ir.IntType(1), ir.IntType(64), ir.FloatType(), ir.DoubleType()
_COMPARISONS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_ARITHMETIC = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
_BITS = {ast.BitAnd: "and_", ast.BitOr: "or_", ast.LShift: "shl", ast.RShift: "ashr"}
_MATH = {"sqrt": "sqrt", "log": "log", "exp": "exp", "abs": "fabs"}


class Array(NamedTuple):
    start: ir.Value
    length: ir.Value


Value: TypeAlias = ir.Value | Array


class Assembly:
    """The functions of one kernel. Its float variables have the precision `real`.

    In double precision it rounds just as Python does. In single it could not, so there it may also
    fuse a product with a sum, and add up a variable in any order, which allows vectors.
    """

    def __init__(self, module: ir.Module, real: ir.Type) -> None:
        self.module, self.real = module, real
        self._written: dict[tuple[Any, ...], ir.Function] = {}

    def call(self, builder: ir.IRBuilder, function: Any, values: list[Value]) -> ir.Value:
        """Writes `function` too, unless it was already called with arrays of these types."""
        flat: list[ir.Value] = []
        for name, value in zip(lowering.parameters(function, None), values, strict=True):
            kind = self.real if function.__annotations__.get(name) is float else INT
            flat += value if isinstance(value, Array) else [_convert(builder, value, kind)]
        kinds = tuple(value.type for value in flat)
        if (function, kinds) not in self._written:
            result = self.real if function.__annotations__["return"] is float else INT
            name = self.module.get_unique_name(function.__name__)
            target = ir.Function(self.module, ir.FunctionType(result, kinds), name)
            target.linkage = "internal"
            self._written[function, kinds] = target
            _Writer(self, function, target).write()
        return builder.call(self._written[function, kinds], flat)

    def region(self, *path: str) -> ir.MDValue:
        """Two regions of memory overlap only if the path of one begins with that of the other."""
        node, zero = self.module.add_metadata(["regions"]), INT(0)
        for name in path:
            node = self.module.add_metadata([name, node, zero])
        return self.module.add_metadata([node, node, zero])

    def loop_hints(self, vectors: bool) -> ir.MDValue:
        """Most loops are short, so unrolling them would only lengthen the compile."""
        hints = [
            ["llvm.loop.unroll.runtime.disable"],
            ["llvm.loop.interleave.count", ir.IntType(32)(1)],
        ]
        hints += [] if vectors else [["llvm.loop.vectorize.width", ir.IntType(32)(1)]]
        node = self.module.add_metadata([self.module.get_unique_name("loop")])
        node.operands = (node, *map(self.module.add_metadata, hints))
        return node


def _is_real(value: ir.Value) -> bool:
    return value.type in (SINGLE, DOUBLE)


def _convert(builder: ir.IRBuilder, value: ir.Value, kind: ir.Type) -> ir.Value:
    if value.type == kind:
        return value
    if _is_real(value):
        if kind == BOOL:
            return builder.fcmp_unordered("!=", value, value.type(0))
        if isinstance(kind, ir.IntType):
            raise TypeError("a float is used as an int")
        return (builder.fpext if kind == DOUBLE else builder.fptrunc)(value, kind)
    if kind == BOOL:
        return builder.icmp_signed("!=", value, value.type(0))
    value = (builder.zext if value.type == BOOL else builder.sext)(value, INT)
    return (builder.trunc if isinstance(kind, ir.IntType) else builder.sitofp)(value, kind)


def _power(base: float, exponent: int) -> float:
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


class _Writer:
    """Writes one function. A variable keeps the type of its first value, as mypy also demands."""

    def __init__(self, assembly: Assembly, function: FunctionType, target: ir.Function) -> None:
        self._assembly, self._function, self._target = assembly, function, target
        self._entry = ir.IRBuilder(target.append_basic_block())
        self._b = ir.IRBuilder(target.append_basic_block())
        self._arrays: dict[str, Array] = {}
        self._variables: dict[str, ir.Value] = {}
        self._loops: list[tuple[ir.Block, ir.Block]] = []  # for `continue` and for `break`
        self._line = 0

    def write(self) -> None:
        arguments = iter(self._target.args)
        for name in lowering.parameters(self._function, None):
            value = next(arguments)
            if isinstance(value.type, ir.PointerType):
                self._arrays[name] = Array(value, next(arguments))
            else:
                self._store(ast.Name(name), value)
        try:
            self._block([*lowering.lower(self._function, None).body, ast.Return(None)])
        except TypeError as error:
            error.add_note(f"in {self._function.__code__.co_filename}, line {self._line}")
            raise
        self._entry.branch(self._target.blocks[1])

    def _block(self, statements: list[ast.stmt], then: ir.Block | None = None) -> None:
        for statement in statements:
            if not self._b.block.is_terminated:
                self._line = getattr(statement, "lineno", self._line)
                self._statement(statement)
        if then and not self._b.block.is_terminated:
            self._b.branch(then)

    def _statement(self, node: ast.stmt) -> None:
        b = self._b
        match node:
            case ast.Assign(targets, source):
                value = self._value(source)
                for target in targets:
                    self._store(target, value)
            case ast.AugAssign(target, operator, source):
                value = self._arithmetic(operator, self._value(target), self._value(source))
                if (
                    isinstance(target, ast.Name)
                    and value.type == SINGLE
                    and isinstance(operator, ast.Add)
                ):
                    value.flags.append("reassoc")
                self._store(target, value)
            case ast.If(test, body, otherwise):
                with b.if_else(self._value(test, BOOL)) as (yes, no):
                    with yes:
                        self._block(body)
                    with no:
                        self._block(otherwise)
            case ast.While(test, body, []):
                self._loop(lambda: self._value(test, BOOL), body, lambda: None, False)
            case ast.For(target, ast.Call(ast.Name("range"), limits), body, []):
                self._count(target, limits, body)
            case ast.Continue() | ast.Break():
                b.branch(self._loops[-1][isinstance(node, ast.Break)])
            case ast.Return(source):
                kind = self._target.function_type.return_type
                b.ret(self._value(source, kind) if source else kind(0))
            case ast.Expr(source):
                self._value(source)
            case _:
                raise TypeError(f"the core cannot use `{ast.unparse(node)}`")

    def _count(self, target: ast.expr, limits: list[ast.expr], body: list[ast.stmt]) -> None:
        b, given = self._b, [self._value(limit, INT) for limit in limits]
        start, stop, step = [*[INT(0)] * (len(given) == 1), *given, INT(1)][:3]
        counter = self._entry.alloca(INT)
        b.store(start, counter)

        def goes_on() -> ir.Value:
            at, rises = b.load(counter), b.icmp_signed(">", step, INT(0))
            return b.select(rises, b.icmp_signed("<", at, stop), b.icmp_signed(">", at, stop))

        def advance() -> None:
            b.store(b.add(b.load(counter), step, flags=["nsw"]), counter)

        is_short = "_channels" not in ast.unparse(limits[-1]) and "ints" in self._arrays
        self._loop(
            goes_on, body, advance, not is_short, lambda: self._store(target, b.load(counter))
        )

    def _loop(
        self,
        goes_on: Any,
        body: list[ast.stmt],
        advance: Any,
        vectors: bool,
        begin: Any = lambda: None,
    ) -> None:
        b = self._b
        test, inside, again, after = (b.append_basic_block() for _ in range(4))
        b.branch(test)
        b.position_at_end(test)
        b.cbranch(goes_on(), inside, after)
        b.position_at_end(inside)
        begin()
        self._loops.append((again, after))
        self._block(body, again)
        self._loops.pop()
        b.position_at_end(again)
        advance()
        b.branch(test).set_metadata("llvm.loop", self._assembly.loop_hints(vectors))
        b.position_at_end(after)

    def _store(self, target: ast.expr, value: ir.Value) -> None:
        if isinstance(target, ast.Name):
            if target.id not in self._variables:
                kind = self._assembly.real if _is_real(value) else INT
                self._variables[target.id] = self._entry.alloca(kind)
            address, region = self._variables[target.id], None
        else:
            address, region = self._element(target)
        stored = self._b.store(_convert(self._b, value, address.type.pointee), address)
        if region:
            stored.set_metadata("tbaa", region)

    def _element(self, node: ast.expr) -> tuple[ir.Value, ir.MDValue]:
        match node:
            case ast.Subscript(ast.Name(name), index) if name in self._arrays:
                start = self._arrays[name].start
                in_model = name in lowering.context(None)
                path = (
                    [name, *getattr(node, "field", ())] if in_model else [str(start.type.pointee)]
                )
                address = self._b.gep(start, [self._value(index, INT)], inbounds=True)
                return address, self._assembly.region(*path)
        raise TypeError(f"the core cannot use `{ast.unparse(node)}`")

    def _value(self, node: ast.expr, kind: ir.Type | None = None) -> Any:
        value = self._expression(node)
        return _convert(self._b, value, kind) if kind else value

    def _expression(self, node: ast.expr) -> Value:
        b = self._b
        match node:
            case ast.Constant(int(number)):
                return INT(int(number))
            case ast.Constant(float(number)):
                return self._assembly.real(number)
            case ast.Name(name) if name in self._arrays:
                return self._arrays[name]
            case ast.Name(name) if name in self._variables:
                return b.load(self._variables[name])
            case ast.Subscript():
                address, region = self._element(node)
                value = b.load(address)
                value.set_metadata("tbaa", region)
                return self._alike(value)[0]
            case ast.UnaryOp(ast.Not(), operand):
                return b.not_(self._value(operand, BOOL))
            case ast.UnaryOp(ast.USub(), operand):
                return self._arithmetic(ast.Mult(), INT(-1), self._value(operand))
            case ast.BinOp(left, operator, right):
                return self._arithmetic(operator, self._value(left), self._value(right))
            case ast.Compare(left, [operator], [right]) if type(operator) in _COMPARISONS:
                return self._compare(_COMPARISONS[type(operator)], *map(self._value, (left, right)))
            case ast.Compare(left, [first, *others], [middle, *rights]) if others:
                both = [ast.Compare(left, [first], [middle]), ast.Compare(middle, others, rights)]
                return self._value(ast.BoolOp(ast.And(), [*both]))
            case ast.BoolOp(operator, [first, *others]):
                value = self._value(first)
                rest = ast.BoolOp(operator, others) if others[1:] else others[0]
                ways = [lambda: self._value(rest), lambda: value]
                return self._choose(value, *(ways if isinstance(operator, ast.And) else ways[::-1]))
            case ast.IfExp(test, yes, no):
                ways = [lambda: self._value(yes), lambda: self._value(no)]
                return self._choose(self._value(test), *ways)
            case ast.Call(ast.Name(name), arguments, []):
                return self._call(name, [self._value(argument) for argument in arguments])
        raise TypeError(f"the core cannot use `{ast.unparse(node)}`")

    def _choose(self, test: ir.Value, *ways: Any) -> ir.Value:
        """Only the way that is chosen is run."""
        b, ends = self._b, []
        *starts, after = (b.append_basic_block() for _ in range(3))
        b.cbranch(_convert(b, test, BOOL), *starts)
        for start, way in zip(starts, ways, strict=True):
            b.position_at_end(start)
            ends.append((way(), b.block))
        b.position_at_end(after)
        chosen = b.phi(self._widest(*(value for value, _ in ends)))
        for value, block in ends:
            b.position_at_end(block)
            chosen.add_incoming(_convert(b, value, chosen.type), block)
            b.branch(after)
        b.position_at_end(after)
        return chosen

    def _call(self, name: str, values: list[Any]) -> ir.Value:
        b, called = self._b, self._function.__globals__.get(name)
        match name, values:
            case _ if isinstance(called, FunctionType):
                return self._assembly.call(b, called, values)
            case "len", [Array(_, length)]:
                return length
            case "int", [value]:
                return b.fptosi(value, INT) if _is_real(value) else _convert(b, value, INT)
            case "float", [value]:
                return _convert(b, value, self._assembly.real)
            case "min" | "max", [first, second, *others]:
                first, second = self._alike(first, second)
                beats = self._compare("<" if name == "min" else ">", second, first)
                best = b.select(beats, second, first)
                return self._call(name, [best, *others]) if others else best
            case "abs", [value] if not _is_real(value):
                return self._call("max", [value, b.neg(value)])
            case _, [value] if name in _MATH:
                value = self._alike(value, self._assembly.real(0))[0]
                return b.call(
                    b.module.declare_intrinsic(
                        f"llvm.{_MATH[name]}",
                        [value.type],
                        ir.FunctionType(value.type, [value.type]),
                    ),
                    [value],
                )
        raise TypeError(f"the core cannot call {name}")

    def _arithmetic(self, operator: ast.operator, left: ir.Value, right: ir.Value) -> ir.Value:
        b, kind = self._b, type(operator)
        if kind is ast.Pow and _is_real(left):
            return self._assembly.call(b, _power, [left, right])
        if kind is ast.Div:
            left = self._alike(left, self._assembly.real(0))[0]
        left, right = self._alike(left, right)
        if _is_real(left):
            if kind in _ARITHMETIC:
                flags = ["contract"] if left.type == SINGLE else []
                return getattr(b, "f" + _ARITHMETIC[kind])(left, right, flags=flags)
        elif kind in _ARITHMETIC:
            return getattr(b, _ARITHMETIC[kind])(left, right, flags=["nsw"])
        elif kind in _BITS:
            return getattr(b, _BITS[kind])(left, right)
        elif kind in (ast.FloorDiv, ast.Mod):
            right = b.select(_convert(b, right, BOOL), right, INT(1))  # or it would end the process
            rest = b.srem(left, right)
            is_over = b.and_(
                _convert(b, rest, BOOL), self._compare("<", b.xor(rest, right), INT(0))
            )
            floor = b.sub(b.sdiv(left, right), b.zext(is_over, INT))
            return floor if kind is ast.FloorDiv else b.sub(left, b.mul(floor, right))
        raise TypeError(f"the core cannot use {kind.__name__} on these numbers")

    def _compare(self, sign: str, left: ir.Value, right: ir.Value) -> ir.Value:
        b, (left, right) = self._b, self._alike(left, right)
        if not _is_real(left):
            return b.icmp_signed(sign, left, right)
        return (b.fcmp_unordered if sign == "!=" else b.fcmp_ordered)(sign, left, right)

    def _widest(self, *values: ir.Value) -> ir.Type:
        kinds = [value.type for value in values]
        return DOUBLE if DOUBLE in kinds else self._assembly.real if SINGLE in kinds else INT

    def _alike(self, *values: ir.Value) -> list[ir.Value]:
        return [_convert(self._b, value, self._widest(*values)) for value in values]
