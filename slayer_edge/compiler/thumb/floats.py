"""Single-precision arithmetic for a processor that has none, on the bits of floats as signed ints.

Sums, products, quotients and roots are rounded as IEEE 754 has it. The core needs no denormal
numbers, infinities or NaN, so too small a result is 0, and too large a one the largest float.
No value here needs more than 32 bits, so these run in Python just as they do on a board.
"""

MAGNITUDE = 0x7FFFFFFF
LARGEST = 0x7F7FFFFF
FRACTION = 0x7FFFFF
UNIT = 0x800000  # the first of a float's 24 digits, which is not stored
BIAS = 127
POINT = 29  # binary places of a number in fixed point
ONE = 1 << POINT
LOG_2 = 372130559  # in fixed point
SCALED_LOG2_E = 0x4B38AA3B  # the float 2^23 / log(2)
LARGEST_EXPONENT = 0x42AE0000  # the float 87


def sign_of(a: int) -> int:
    return a >> 31 << 31


def exponent_of(a: int) -> int:
    return a >> 23 & 0xFF


def digits_of(a: int) -> int:
    return a & FRACTION | UNIT


def rounded(sign: int, exponent: int, digits: int) -> int:
    """`digits` is in fixed point and above 0. Its last bit is set if any were lost."""
    if digits >= 2 * ONE:
        digits = digits >> 1 | digits & 1
        exponent += 1
    while digits < ONE:
        digits <<= 1
        exponent -= 1
    if exponent <= 0:
        return sign
    if exponent >= 2 * BIAS:
        return sign | LARGEST
    return sign | ((exponent - 1) << 23) + ((digits + 31 + (digits >> 6 & 1)) >> 6)


def add(a: int, b: int) -> int:
    larger = a if a & MAGNITUDE >= b & MAGNITUDE else b
    smaller = a ^ b ^ larger
    gap = exponent_of(larger) - exponent_of(smaller)
    if gap > 25 or not exponent_of(smaller):
        return larger
    digits = digits_of(smaller) << 6
    moved = digits >> gap
    moved |= int(moved << gap != digits)
    total = (digits_of(larger) << 6) + (moved if a ^ b >= 0 else -moved)
    return rounded(sign_of(larger), exponent_of(larger), total) if total else 0


def subtract(a: int, b: int) -> int:
    return add(a, b ^ sign_of(-1))


def multiply(a: int, b: int) -> int:
    if not (exponent_of(a) and exponent_of(b)):
        return sign_of(a ^ b)
    x = digits_of(a)
    y = digits_of(b)
    low = (x & 0xFFF) * (y & 0xFFF)
    middle = (x >> 12) * (y & 0xFFF) + (x & 0xFFF) * (y >> 12) + (low >> 12)
    digits = ((x >> 12) * (y >> 12) << 7) + (middle >> 5)
    is_inexact = int((low & 0xFFF | middle & 31) != 0)
    return rounded(sign_of(a ^ b), exponent_of(a) + exponent_of(b) - BIAS, digits | is_inexact)


def ratio(x: int, y: int) -> int:
    """In fixed point, to 26 places, for x < 2y. The last bit is set if more would follow."""
    digits = 0
    for _ in range(27):
        digits <<= 1
        if x >= y:
            x -= y
            digits += 1
        x <<= 1
    return digits << 3 | int(x != 0)


def divide(a: int, b: int) -> int:
    if not exponent_of(a):
        return sign_of(a ^ b)
    if not exponent_of(b):
        return sign_of(a ^ b) | LARGEST
    digits = ratio(digits_of(a), digits_of(b))
    return rounded(sign_of(a ^ b), exponent_of(a) - exponent_of(b) + BIAS, digits)


def square_root(a: int) -> int:
    if not exponent_of(a):
        return 0
    twice = exponent_of(a) + BIAS
    rest = digits_of(a) << (1 + (twice & 1))
    root = 0
    bit = 2 * UNIT
    while bit:
        if rest >= 2 * root + bit:
            rest -= 2 * root + bit
            root += bit
        rest <<= 1
        bit >>= 1
    return rounded(0, twice >> 1, root << 5 | int(rest != 0))


def times(x: int, y: int) -> int:
    """In fixed point, for factors from 0 to 2."""
    across = ((x >> 15) * (y & 0x7FFF) + (x & 0x7FFF) * (y >> 15)) >> 14
    return ((x >> 15) * (y >> 15) << 1) + across


def logarithm(a: int) -> int:
    """Of a float above 0, to about 1e-7 or its last digit, by the series for 2 atanh(s)."""
    s = ratio(digits_of(a) - UNIT, digits_of(a) + UNIT)
    square = times(s, s)
    series = ONE // 11 + times(square, ONE // 12)
    series = ONE // 9 + times(square, series)
    series = ONE // 7 + times(square, series)
    series = ONE // 5 + times(square, series)
    series = ONE // 3 + times(square, series)
    series = ONE + times(square, series)
    return scaled((exponent_of(a) - BIAS) * ((LOG_2 + 16) >> 5) + (times(s, series) >> 4), 24)


def exponential(a: int) -> int:
    """As a power of two, whose fraction is the eighth power of a short series."""
    if a & MAGNITUDE > LARGEST_EXPONENT:
        return 0 if a < 0 else LARGEST
    power = to_int(multiply(a, SCALED_LOG2_E))
    x = times((power & FRACTION) << 3, LOG_2)
    series = ONE // 24 + times(x, ONE // 119)
    series = ONE // 6 + times(x, series)
    series = ONE // 2 + times(x, series)
    series = ONE + times(x, ONE + times(x, series))
    for _ in range(3):
        series = times(series, series)
    return rounded(0, BIAS + (power >> 23), series)


def scaled(n: int, places: int) -> int:
    """The float n / 2^places."""
    return rounded(sign_of(n), BIAS + POINT - places, abs(n)) if n else 0


def from_int(n: int) -> int:
    return scaled(n, 0)


def to_int(a: int) -> int:
    places = BIAS + 30 - exponent_of(a)
    whole = digits_of(a) << 7 >> min(max(places, 0), 31)
    return -whole if a < 0 else whole


def rank(a: int) -> int:
    """An int that sorts as the float does."""
    return a if a >= 0 else -(a & MAGNITUDE)


def is_equal(a: int, b: int) -> bool:
    return rank(a) == rank(b)


def is_less(a: int, b: int) -> bool:
    return rank(a) < rank(b)


def is_greater(a: int, b: int) -> bool:
    return rank(a) > rank(b)


def is_at_most(a: int, b: int) -> bool:
    return rank(a) <= rank(b)


def is_at_least(a: int, b: int) -> bool:
    return rank(a) >= rank(b)


def is_unordered(a: int, b: int) -> bool:
    return False


# By the names that LLVM calls them
ROUTINES = {
    "__aeabi_fadd": add,
    "__aeabi_fsub": subtract,
    "__aeabi_fmul": multiply,
    "__aeabi_fdiv": divide,
    "__aeabi_i2f": from_int,
    "__aeabi_ui2f": from_int,
    "__aeabi_f2iz": to_int,
    "__aeabi_fcmpeq": is_equal,
    "__aeabi_fcmplt": is_less,
    "__aeabi_fcmpgt": is_greater,
    "__aeabi_fcmple": is_at_most,
    "__aeabi_fcmpge": is_at_least,
    "__aeabi_fcmpun": is_unordered,
    "sqrtf": square_root,
    "logf": logarithm,
    "expf": exponential,
}
