"""Float operations are spelled as macros, so that a file can bring arithmetic of its own.

Putting routines in place of the compiler's would reach the whole program, under -flto.
"""

from slayer_edge.compiler.c.values import BOOL, FLOAT, Value, Variable

_ARITHMETIC = {"+": "FADD", "-": "FSUB", "*": "FMUL", "/": "FDIV"}
_COMPARISONS = {"<": "FLT", "<=": "FLE", ">": "FGT", ">=": "FGE", "==": "FEQ", "!=": "FNE"}
_MACROS = _ARITHMETIC | _COMPARISONS
PLAIN = [
    "#ifndef OWN_FLOATS",
    *(f"#define {name}(a, b) ((a) {sign} (b))" for sign, name in _MACROS.items()),
    "#define FSQUARE(x) ((x) * (x))",
    "#define TO_FLOAT(n) ((float)(n))",
    "#endif",
]


def operation(a: Value, sign: str, b: Value) -> Value:
    kind = FLOAT if sign in _ARITHMETIC else BOOL
    return Value(f"{_MACROS[sign]}({a.text}, {b.text})", Variable(kind))
