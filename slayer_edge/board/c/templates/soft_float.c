/* Most of a step on a Cortex-M0 is spent in the compiler's float arithmetic, which is not tuned for
 * it. These functions give the same results sooner, but for the last digits of logf and expf, and
 * leave extreme values to the compiler's. They are static, so no other file is affected. Define
 * SLAYER_PLAIN_FLOAT to do without them. The Pico SDK has quick ones of its own.
 */
#if defined(__ARM_ARCH_6M__) && defined(__GNUC__) && !defined(PICO_BUILD) \
    && !defined(SLAYER_PLAIN_FLOAT)
#define OWN_FLOATS

typedef unsigned int bits_t; /* of a float */

#define SIGN_BIT 0x80000000u
#define INFINITE_BITS 0x7F800000u
#define BITS_OF_ONE 0x3F800000u
#define EXPONENT_OF(a) ((a) << 1 >> 24)
#define DIGITS_OF(a) ((a) << 8 | SIGN_BIT) /* the 24 of a normal float, at the top */
#define IS_NORMAL_ABOVE_0(a) (((a) >> 23) - 1 < 254)
#define HALF_BIAS (BITS_OF_ONE / 2)
#define IS_EXTREME(a) ((a) << 1 >= SIGN_BIT) /* of bits less HALF_BIAS: beyond 2^64 or 2^-63 */
#define ROUTINE static __attribute__((noinline, const, unused))
#define COMPARISON static inline __attribute__((unused))
#ifdef __OPTIMIZE__
#define INLINE static inline __attribute__((always_inline, unused))
#else
#define INLINE static inline __attribute__((unused))
#endif

INLINE bits_t bits_of(float x)
{
    union { float x; bits_t bits; } both = {x};
    return both.bits;
}

INLINE float float_of(bits_t bits)
{
    union { bits_t bits; float x; } both = {bits};
    return both.x;
}

/* The rare cases are out of line, where they cost the usual one no registers. */
ROUTINE bits_t rare_product(bits_t a, bits_t b)
{
    int is_0 = (!a && b < INFINITE_BITS) || (!b && a < INFINITE_BITS);
    return is_0 ? 0 : bits_of(float_of(a) * float_of(b));
}

ROUTINE bits_t rare_sum(bits_t a, bits_t b)
{
    return bits_of(float_of(a) + float_of(b));
}

/* A tie goes to the even float, unless some `lost` digits show that it was none. */
ROUTINE bits_t untied(bits_t rounded_up, bits_t lost)
{
    return lost << 16 ? rounded_up : rounded_up & ~1u;
}

/* A float's bits are nearly its logarithm, so their sum is nearly the product. For fractions f and g
 * it falls short by fg, or by (1 - f)(1 - g) / 2 if that is less.
 */
INLINE bits_t rounded_product(bits_t a, bits_t b)
{
    bits_t from_a = a - HALF_BIAS, from_b = b - HALF_BIAS, sum = from_a + from_b;
    if (IS_EXTREME(from_a | from_b | (sum - HALF_BIAS))) {
        return rare_product(a, b);
    }
    bits_t f = a << 9, g = b << 9, both = f + g;
    bits_t rough = (f >> 16) * (g >> 16), low = (f >> 9) * (g >> 9);
    bits_t fg = rough + ((low - (rough << 14)) >> 14), other = (fg - both) >> 2;
    bits_t rest = (fg >> 1 < other ? fg >> 1 : other) + 0x80;
    sum += rest >> 8;
    return rest << 24 ? sum : untied(sum, low);
}

ROUTINE bits_t quick_multiply(bits_t a, bits_t b)
{
    return rounded_product(a, b);
}

ROUTINE bits_t quick_square(bits_t a)
{
    return rounded_product(a, a);
}

/* Long division in digits of 12 bits. Each is guessed from a reciprocal that is a little too small. */
ROUTINE bits_t quick_divide(bits_t a, bits_t b)
{
    if (IS_EXTREME((a - HALF_BIAS) | (b - HALF_BIAS) | (a - b + HALF_BIAS))) {
        return !a && IS_NORMAL_ABOVE_0(b) ? 0 : bits_of(float_of(a) / float_of(b));
    }
    bits_t head = ((a - b) >> 23) + 126;
    a = DIGITS_OF(a) >> 8;
    b = DIGITS_OF(b) >> 8;
    if (a < b) {
        a <<= 1;
    }
    bits_t top = (b >> 8) + 1, reciprocal = 95492 - top;
    reciprocal = reciprocal * ((0 - top * reciprocal) >> 16) >> 15; /* Newton's step, twice */
    reciprocal = reciprocal * ((0 - top * reciprocal) >> 16) >> 15;
    bits_t high = (a >> 9) * reciprocal >> 18;
    a = (a << 12) - high * b;
    bits_t low = (a >> 10) * reciprocal >> 17;
    for (a = (a << 12) - low * b; a >= b; a -= b) {
        low++;
    }
    return (head << 23) + (((high << 12) + low + 1) >> 1); /* no quotient is a tie */
}

/* `a` is the larger. The sum's fraction has 7 more bits, until it is rounded. */
INLINE bits_t sum_in_order(bits_t a, bits_t b)
{
    bits_t gap = EXPONENT_OF(a) - EXPONENT_OF(b);
    if (gap > 25) {
        return a;
    }
    if (EXPONENT_OF(b) - 26 > 200) {
        return a | b ? rare_sum(a, b) : 0;
    }
    bits_t moved = DIGITS_OF(b) >> 1 >> gap, fraction = a << 9 >> 2, head = a >> 23;
    if ((a ^ b) < SIGN_BIT) {
        fraction += moved;
        if (fraction >> 30) {
            fraction = (fraction >> 1) + (SIGN_BIT >> 2);
        }
    } else if ((fraction -= moved) >= SIGN_BIT) {
        fraction <<= 2;
        if (!(fraction >> 28)) {
            if (!fraction) {
                return 0;
            }
            fraction <<= 4;
            head -= 4;
        }
        for (head -= 2; fraction < SIGN_BIT; head--) { /* the leading 1 will add one */
            fraction <<= 1;
        }
        fraction >>= 1;
    }
    fraction += 0x40;
    bits_t sum = (head << 23) + (fraction >> 7);
    if (__builtin_expect(fraction << 25 != 0, 1)) {
        return sum;
    }
    return gap < 7 ? sum & ~1u : rare_sum(a, b); /* a tie, or nearly one */
}

/* Two copies, as a swap takes several instructions. */
INLINE bits_t sum_of(bits_t a, bits_t b)
{
    return a << 1 < b << 1 ? sum_in_order(b, a) : sum_in_order(a, b);
}

ROUTINE bits_t quick_add(bits_t a, bits_t b)
{
    return sum_of(a, b);
}

ROUTINE bits_t quick_subtract(bits_t a, bits_t b)
{
    return sum_of(a, b ^ SIGN_BIT);
}

/* For a negative `a` whose bits are no less than those of `b`. */
ROUTINE int negative_is_less(bits_t a, bits_t b)
{
    return a != b && a << 1 <= INFINITE_BITS << 1 && b << 1 <= INFINITE_BITS << 1 && (a | b) << 1;
}

COMPARISON int is_less(float x, float y)
{
    bits_t a = bits_of(x), b = bits_of(y);
    return a < b ? b <= INFINITE_BITS : a >= SIGN_BIT && negative_is_less(a, b);
}

COMPARISON int is_equal(float x, float y)
{
    bits_t a = bits_of(x), b = bits_of(y);
    return a == b ? a << 1 <= INFINITE_BITS << 1 : !((a | b) << 1);
}

COMPARISON int is_at_most(float x, float y)
{
    return is_less(x, y) || is_equal(x, y);
}

/* n / 2^places, where a tie is rounded away from 0. */
INLINE float from_fixed(int n, bits_t places)
{
    bits_t digits = n < 0 ? 0 - (bits_t)n : (bits_t)n, head = (n < 0 ? 256u : 0u) + 157 - places;
    if (!n) {
        return 0.0f;
    }
    for (; !(digits >> 24); head -= 8) {
        digits <<= 8;
    }
    if (!(digits >> 28)) {
        digits <<= 4;
        head -= 4;
    }
    for (; digits < SIGN_BIT; head--) {
        digits <<= 1;
    }
    return float_of((head << 23) + (((digits >> 7) + 1) >> 1));
}

/* Newton's steps give 1 / root, and from that 16 bits of the root, then all 25. */
ROUTINE float quick_sqrt(float x)
{
    bits_t a = bits_of(x);
    if (!IS_NORMAL_ABOVE_0(a)) {
        return sqrtf(x);
    }
    bits_t square = DIGITS_OF(a) >> (a >> 23 & 1), top = square >> 16; /* 1 to 4 */
    bits_t inverse = a >> 23 & 1 ? 82900 - top * 37 / 32 : 58600 - top * 13 / 32;
    for (int i = 0; i < 2; i++) {
        inverse = inverse * ((0xC0000000u - (top * inverse >> 16) * inverse) >> 16) >> 15;
    }
    bits_t root = (top * inverse >> 15) - 8;
    root = (root << 9) + (((square - root * root) >> 6) * inverse >> 17);
    int rest = (int)((square << 18) - root * root);
    for (; rest < 0; rest += (int)(2 * root + 1)) {
        root--;
    }
    for (; rest > (int)(2 * root); root++) {
        rest -= (int)(2 * root + 1);
    }
    return float_of((((a >> 23) + 125) >> 1 << 23) + ((root + 1) >> 1));
}

/* A factor with a known logarithm brings the digits near 1, where a short series serves. */
ROUTINE float quick_log(float x)
{
    static const unsigned char factors[] = { /* in 256ths */
        248, 234, 221, 210, 200, 191, 182, 174, 167, 161, 155, 149, 144, 139, 134, 130,
    };
    static const int logs[] = { /* of 1 / factor, in units of 2^-28 */
        8522476, 24120625, 39463970, 53168988, 66265998, 78625823, 91582328, 103648874, 114671233,
        124493138, 134688115, 145285627, 154448137, 163934476, 173768376, 181903406,
    };
    bits_t a = bits_of(x), i = a << 9 >> 28;
    if (!IS_NORMAL_ABOVE_0(a)) {
        return logf(x);
    }
    int z = (int)((DIGITS_OF(a) >> 8) * factors[i] - SIGN_BIT), rough = z >> 11;
    int series = 32768 - (rough * (21845 - (rough >> 6)) >> 20); /* 1/2 - z/3 + z^2/4 */
    int fraction = logs[i] + (z >> 3) - ((rough * rough >> 15) * series >> 13);
    return from_fixed(((int)(a >> 23) - 127) * 11629080 /* log 2 */ + ((fraction + 8) >> 4), 24);
}

/* x is so many sixteenths of log 2, and a rest for which a short series serves. */
ROUTINE float quick_exp(float x)
{
    static const bits_t powers[] = { /* 2^(i / 16), in units of 2^-24 */
        16777216, 17520007, 18295684, 19105703, 19951585, 20834917, 21757357, 22720638, 23726566,
        24777031, 25874004, 27019544, 28215802, 29465022, 30769550, 32131834,
    };
    bits_t a = bits_of(x);
    if (a << 1 >= 0x42AE0000u << 1) { /* 87 */
        return expf(x);
    }
    int size = EXPONENT_OF(a) < 103 ? 0 : (int)(DIGITS_OF(a) >> (134 - EXPONENT_OF(a)));
    int n = a < SIGN_BIT ? size : -size, steps = ((n >> 15) * 23637 + (1 << 18)) >> 19;
    int rest = (int)(((bits_t)n << 11) - (bits_t)steps * 1488522236u), rough = rest >> 15;
    int series = 32768 + (rough * 10923 >> 20); /* 1/2 + rest/6 */
    int grown = (rest >> 9) + ((rough * rough >> 15) * series >> 15), power = (int)powers[steps & 15];
    power += ((power >> 15) * grown + ((power & 0x7FFF) * (grown >> 6) >> 9)) >> 11;
    return float_of(bits_of(from_fixed(power, 24)) + ((bits_t)(steps >> 4) << 23));
}

ROUTINE float quick_float(int n)
{
    return (bits_t)n >> 24 ? (float)n : from_fixed(n, 0);
}

/* By a constant that is 1, or another power of 2, which changes only the exponent. */
INLINE bits_t scaled_by(bits_t a, bits_t power)
{
    if (power != BITS_OF_ONE && IS_EXTREME(a - HALF_BIAS)) {
        return rare_product(a, power);
    }
    return a + power - BITS_OF_ONE;
}

/* What the compiler knows, it works out itself. */
#define IS_KNOWN(a) __builtin_constant_p(a)
#define IS_POWER(a) (IS_KNOWN(a) && !((a) << 9) && EXPONENT_OF(a) - 96 < 64)
#define OPERATION(name, sign, unknown) \
    INLINE float name(float x, float y) \
    { \
        bits_t a = bits_of(x), b = bits_of(y); \
        return IS_KNOWN(a) && IS_KNOWN(b) ? x sign y : float_of(unknown); \
    }

OPERATION(FADD, +, quick_add(a, b))
OPERATION(FSUB, -, quick_subtract(a, b))
OPERATION(FMUL, *, IS_POWER(b) ? scaled_by(a, b) : IS_POWER(a) ? scaled_by(b, a) : quick_multiply(a, b))
OPERATION(FDIV, /, IS_POWER(b) ? scaled_by(a, 2 * BITS_OF_ONE - b) : quick_divide(a, b))
OPERATION(square_or_known, *, quick_square(a))
INLINE float FSQUARE(float x) { return square_or_known(x, x); }
INLINE float TO_FLOAT(long n) { return IS_KNOWN(n) ? (float)n : quick_float((int)n); }
#define FLT(a, b) is_less(a, b)
#define FGT(a, b) is_less(b, a)
#define FLE(a, b) is_at_most(a, b)
#define FGE(a, b) is_at_most(b, a)
#define FEQ(a, b) is_equal(a, b)
#define FNE(a, b) (!is_equal(a, b))
#define sqrtf quick_sqrt
#define logf quick_log
#define expf quick_exp

#endif
