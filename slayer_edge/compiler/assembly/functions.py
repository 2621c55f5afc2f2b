"""The statements and expressions of lowered functions, as LLVM functions."""

import ast
import functools
from collections.abc import Callable, Collection
from types import FunctionType
from typing import Any, NamedTuple

from llvmlite import ir

from slayer_edge.compiler import lowering
from slayer_edge.compiler.assembly import hints
from slayer_edge.compiler.assembly.arithmetic import BOOL, INT, SIGNS, Arithmetic, is_real, power


class Array(NamedTuple):
    start: ir.Value
    length: ir.Value


class Assembly:
    """The functions of one kernel. Those that are `rare` stay out of their callers' way."""

    def __init__(
        self, module: ir.Module, real: ir.Type, rare: Collection[Any] = (), whole: ir.Type = INT
    ) -> None:
        self.module, self.real, self.whole, self._rare = module, real, whole, rare
        self._written: dict[tuple[Any, ...], ir.Function] = {}
        self.lowered = functools.cache(lambda function: lowering.lower(function, None))

    def call(self, builder: ir.IRBuilder, function: Any, values: list[Any]) -> ir.Value:
        """Writes `function` too, unless it was already called with arrays of these types."""
        flat: list[ir.Value] = []
        numbers = Arithmetic(builder, self.real, self.whole)
        for name, value in zip(lowering.parameters(function, None), values, strict=True):
            kind = self.real if function.__annotations__.get(name) is float else self.whole
            flat += value if isinstance(value, Array) else [numbers.convert(value, kind)]
        kinds = tuple(value.type for value in flat)
        key = function, kinds
        if key not in self._written:
            result = self.real if function.__annotations__["return"] is float else self.whole
            name = self.module.get_unique_name(function.__name__)
            target = ir.Function(self.module, ir.FunctionType(result, kinds), name)
            target.linkage = "internal"
            if function in self._rare:
                target.attributes.add("noinline")
            self._written[key] = target
            _Writer(self, function, target).write()
        return builder.call(self._written[key], flat)


class _Writer:
    """Writes one function. A variable keeps the type of its first value, as mypy also demands."""

    def __init__(self, assembly: Assembly, function: FunctionType, target: ir.Function) -> None:
        self._assembly, self._function, self._target = assembly, function, target
        self._entry = ir.IRBuilder(target.append_basic_block())
        self._b = ir.IRBuilder(target.append_basic_block())
        self._numbers = Arithmetic(self._b, assembly.real, assembly.whole)
        self._whole = assembly.whole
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
            self._block([*self._assembly.lowered(self._function).body, ast.Return(None)])
        except TypeError as error:
            error.add_note(f"in {self._function.__code__.co_filename}, line {self._line}")
            raise
        self._entry.branch(self._target.blocks[1])

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if not self._b.block.is_terminated:
                self._line = getattr(statement, "lineno", self._line)
                self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        b = self._b
        match node:
            case ast.Assign(targets, source):
                value = self._value(source)
                for target in targets:
                    self._store(target, value)
            case ast.AugAssign(target, operator, source):
                is_total = isinstance(target, ast.Name) and isinstance(operator, ast.Add)
                values = self._value(target), self._value(source)
                self._store(target, self._numbers.operate(operator, *values, any_order=is_total))
            case ast.If(test, body, otherwise):
                with b.if_else(self._value(test, BOOL)) as (yes, no):
                    with yes:
                        self._block(body)
                    with no:
                        self._block(otherwise)
            case ast.While(test, body, []):
                self._loop(lambda: self._value(test, BOOL), body, is_long=False)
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
        b, given = self._b, [self._value(limit, self._whole) for limit in limits]
        start, stop, step = [*[self._whole(0)] * (len(given) == 1), *given, self._whole(1)][:3]
        counter = self._entry.alloca(self._whole)
        b.store(start, counter)

        def goes_on() -> ir.Value:
            at, rises = b.load(counter), b.icmp_signed(">", step, self._whole(0))
            b.store(b.add(at, step, flags=["nsw"]), counter)
            test = b.select(rises, b.icmp_signed("<", at, stop), b.icmp_signed(">", at, stop))
            with b.if_then(test):
                self._store(target, at)
            return test

        # In a model, only the channels can be many.
        is_long = "ints" not in self._arrays or ast.unparse(limits[-1]) == "1 * _channels"
        self._loop(goes_on, body, is_long)

    def _loop(self, goes_on: Callable[[], ir.Value], body: list[ast.stmt], is_long: bool) -> None:
        b = self._b
        test, inside, again, after = (b.append_basic_block() for _ in range(4))
        b.branch(test)
        b.position_at_end(test)
        b.cbranch(goes_on(), inside, after)
        b.position_at_end(inside)
        self._loops.append((again, after))
        self._block([*body, ast.Continue()])
        self._loops.pop()
        b.position_at_end(again)
        b.branch(test).set_metadata("llvm.loop", hints.loop(b.module, is_long))
        b.position_at_end(after)

    def _store(self, target: ast.expr, value: ir.Value) -> None:
        if isinstance(target, ast.Name):
            if target.id not in self._variables:
                kind = self._assembly.real if is_real(value) else self._whole
                self._variables[target.id] = self._entry.alloca(kind)
            address, region = self._variables[target.id], None
        else:
            address, region = self._element(target)
        stored = self._b.store(self._numbers.convert(value, address.type.pointee), address)
        if region:
            stored.set_metadata("tbaa", region)

    def _element(self, node: ast.expr) -> tuple[ir.Value, ir.MDValue]:
        match node:
            case ast.Subscript(ast.Name(name), index) if name in self._arrays:
                address = self._arrays[name].start
                path = [str(address.type.pointee)]
                if name in lowering.context(None):
                    path = [name, *getattr(node, "field", ())]
                for stride in hints.strides(index):
                    address = self._b.gep(address, [self._value(stride, self._whole)])
                return address, hints.region(self._b.module, *path)
        raise TypeError(f"the core cannot use `{ast.unparse(node)}`")

    def _value(self, node: ast.expr, kind: ir.Type | None = None) -> Any:
        value = self._expression(node)
        return self._numbers.convert(value, kind) if kind else value

    def _expression(self, node: ast.expr) -> Any:
        b, numbers = self._b, self._numbers
        match node:
            case ast.Constant(int(number)):
                return self._whole(int(number))
            case ast.Constant(float(number)):
                return numbers.real(number)
            case ast.Name(name) if name in self._arrays:
                return self._arrays[name]
            case ast.Name(name) if name in self._variables:
                return b.load(self._variables[name])
            case ast.Subscript():
                address, region = self._element(node)
                value = b.load(address)
                value.set_metadata("tbaa", region)
                return numbers.alike(value)[0]
            case ast.UnaryOp(ast.Not(), operand):
                return b.not_(self._value(operand, BOOL))
            case ast.UnaryOp(ast.USub(), operand):
                return numbers.operate(ast.Mult(), self._whole(-1), self._value(operand))
            case ast.BinOp(left, operator, right):
                first, second = self._value(left), self._value(right)
                if isinstance(operator, ast.Pow) and is_real(first):
                    return self._assembly.call(b, power, [first, second])
                return numbers.operate(operator, first, second)
            case ast.Compare(left, [operator], [right]) if type(operator) in SIGNS:
                return numbers.compare(SIGNS[type(operator)], self._value(left), self._value(right))
            case ast.Compare(left, [sign, *signs], [middle, *rights]) if signs:
                both = ast.Compare(left, [sign], [middle]), ast.Compare(middle, signs, rights)
                return self._value(ast.BoolOp(ast.And(), [*both]))
            case ast.BoolOp(operator, [left, *others]):
                value = self._value(left)
                rest = ast.BoolOp(operator, others) if others[1:] else others[0]
                ways = (rest, value) if isinstance(operator, ast.And) else (value, rest)
                return self._choose(value, *ways)
            case ast.IfExp(test, yes, no):
                return self._choose(self._value(test), yes, no)
            case ast.Call(ast.Name("len"), [array]):
                return self._value(array).length
            case ast.Call(ast.Name(name), arguments, []):
                values = [self._value(argument) for argument in arguments]
                if isinstance(called := self._function.__globals__.get(name), FunctionType):
                    return self._assembly.call(b, called, values)
                return numbers.call(name, values)
        raise TypeError(f"the core cannot use `{ast.unparse(node)}`")

    def _choose(self, test: ir.Value, *ways: ast.expr | ir.Value) -> ir.Value:
        """The first way if `test` holds, or the second. Only that one is worked out."""
        b, ends = self._b, []
        *starts, after = (b.append_basic_block() for _ in range(3))
        b.cbranch(self._numbers.convert(test, BOOL), *starts)
        for start, way in zip(starts, ways, strict=True):
            b.position_at_end(start)
            ends.append((self._value(way) if isinstance(way, ast.expr) else way, b.block))
        b.position_at_end(after)
        chosen = b.phi(self._numbers.widest(*(value for value, _ in ends)))
        for value, block in ends:
            b.position_at_end(block)
            chosen.add_incoming(self._numbers.convert(value, chosen.type), block)
            b.branch(after)
        b.position_at_end(after)
        return chosen
