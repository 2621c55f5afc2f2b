/* Most of a step on a Cortex-M0 is spent in GCC's float arithmetic, which is not tuned for it. These
 * functions give the same results sooner, but for the last digit of a logarithm. Define
 * SLAYER_PLAIN_FLOAT to do without them. The Pico SDK has quick ones of its own.
 */
#if defined(__ARM_ARCH_6M__) && defined(__GNUC__) && !defined(__clang__) && !defined(PICO_BUILD) \
    && !defined(SLAYER_PLAIN_FLOAT)

typedef unsigned int bits_t; /* of a float */

#define SIGN_BIT 0x80000000u
#define INFINITE 0x7F800000u
#define NOT_A_NUMBER 0x7FC00000u
#define EXPONENT(x) ((int)((x) << 1 >> 24))
#define DIGITS(x) (((x) << 8 | SIGN_BIT) >> 8) /* the 24 bits of a normal float */
/* Between 2^-39 and 2^25, no product or quotient is out of range, so signs add with exponents. */
#define LEAST_USUAL 88
#define HEAD(x) (((x) >> 23) - LEAST_USUAL)
#define ARE_USUAL(a, b) (!((HEAD(a) | HEAD(b)) & 0xC0))
#define INLINE static inline __attribute__((always_inline))
#define SELDOM static __attribute__((noinline))
#define ROUTINE static __attribute__((used))

/* Has this file call `function` where GCC would call `routine`. */
#define SERVE_AS(routine, function) \
    __asm__(".ifndef .L" #routine "\n.set .L" #routine ", 1\n.weakref " #routine ", %c0\n.endif" \
            : : "i"(function))

/* Leaves the 24 bits of any float above 0, and returns its exponent. */
INLINE int unpack(bits_t *x)
{
    int exponent = (int)(*x >> 23);
    if (!exponent) {
        for (exponent = 1; !(*x >> 23); exponent--) {
            *x <<= 1;
        }
    }
    *x = DIGITS(*x);
    return exponent;
}

/* To the nearest float, or the even one. `head` is the sign and exponent. `bits` has 31 or 32
 * digits, and the last is set if any were lost.
 */
INLINE bits_t rounded(bits_t head, bits_t bits)
{
    if (bits < SIGN_BIT) {
        bits <<= 1;
        head--;
    }
    bits_t result = (head << 23) + (bits >> 8);
    if (bits & 0x80) {
        result += bits << 25 ? 1 : result & 1;
    }
    return result;
}

/* The same, for a result that may be too large or too small to be a normal float. */
SELDOM bits_t rounded_odd(int exponent, bits_t bits)
{
    for (; bits < SIGN_BIT; exponent--) {
        bits <<= 1;
    }
    if (exponent >= 0) {
        return exponent < 254 ? rounded((bits_t)exponent, bits) : INFINITE;
    }
    if (exponent < -24) {
        return 0;
    }
    bits = bits >> -exponent | (bits << (32 + exponent) != 0);
    return (bits + 0x7F + (bits >> 8 & 1)) >> 8;
}

INLINE bits_t product(bits_t a, bits_t b)
{
    bits_t low = (a & 0xFFFF) * (b & 0xFFFF);
    return ((a >> 16) * b + (a & 0xFFFF) * (b >> 16) + (low >> 16)) | (low << 16 != 0);
}

SELDOM bits_t multiply_odd(bits_t a, bits_t b)
{
    bits_t sign = (a ^ b) & SIGN_BIT;
    a &= ~SIGN_BIT;
    b &= ~SIGN_BIT;
    if (a >= INFINITE || b >= INFINITE) {
        return a > INFINITE || b > INFINITE || !a || !b ? NOT_A_NUMBER : sign | INFINITE;
    }
    if (!a || !b) {
        return sign;
    }
    int exponent = unpack(&a) + unpack(&b) - 127;
    return sign | rounded_odd(exponent, product(a, b));
}

ROUTINE bits_t multiply_bits(bits_t a, bits_t b)
{
    SERVE_AS(__aeabi_fmul, multiply_bits);
    if (!ARE_USUAL(a, b)) {
        return (!a && b < INFINITE) || (!b && a < INFINITE) ? 0 : multiply_odd(a, b);
    }
    return rounded(HEAD(a) + HEAD(b) + 2 * LEAST_USUAL - 127, product(DIGITS(a), DIGITS(b)));
}

/* Long division in digits of 9 bits. Each is guessed from a reciprocal that is a little too small. */
INLINE bits_t ratio(bits_t a, bits_t b)
{
    bits_t top = (b >> 8) + 1, reciprocal = 95492 - top, quotient = 0;
    reciprocal = reciprocal * ((0 - top * reciprocal) >> 16) >> 15; /* Newton's step, twice */
    reciprocal = reciprocal * ((0 - top * reciprocal) >> 16) >> 15;
    for (int i = 0; i < 3; i++) {
        bits_t digit = (a >> 9) * reciprocal >> 21;
        a = (a << 9) - digit * b;
        quotient = (quotient << 9) + digit;
    }
    if (a >= b) {
        a -= b;
        quotient++;
    }
    return quotient << 4 | (a != 0);
}

SELDOM bits_t divide_odd(bits_t a, bits_t b)
{
    bits_t sign = (a ^ b) & SIGN_BIT;
    a &= ~SIGN_BIT;
    b &= ~SIGN_BIT;
    if (a - 1 >= INFINITE - 1 || b - 1 >= INFINITE - 1) {
        return a > INFINITE || b > INFINITE || a == b ? NOT_A_NUMBER : sign | (a > b ? INFINITE : 0);
    }
    int exponent = unpack(&a) - unpack(&b) + 126;
    return sign | rounded_odd(exponent, ratio(a, b));
}

ROUTINE bits_t divide_bits(bits_t a, bits_t b)
{
    SERVE_AS(__aeabi_fdiv, divide_bits);
    if (!ARE_USUAL(a, b)) {
        return divide_odd(a, b);
    }
    return rounded(HEAD(a) - HEAD(b) + 126, ratio(DIGITS(a), DIGITS(b)));
}

/* Of two floats' digits, where `b` is the smaller, and its exponent less by `gap`. */
INLINE bits_t sum_of(bits_t a, bits_t b, int gap, bits_t is_difference)
{
    bits_t moved = b >> gap;
    if (moved << gap != b) {
        moved |= 1;
    }
    return is_difference ? a - moved : a + moved;
}

/* `a` is the larger. */
SELDOM bits_t add_odd(bits_t a, bits_t b)
{
    bits_t x = a & ~SIGN_BIT, y = b & ~SIGN_BIT;
    if (x == y && a != b) {
        return x >= INFINITE ? NOT_A_NUMBER : 0;
    }
    if (x >= INFINITE || !y) {
        return a;
    }
    int exponent = unpack(&x), gap = exponent - unpack(&y);
    bits_t sum = sum_of(x << 7, y << 7, gap < 31 ? gap : 31, (a ^ b) >> 31);
    return (a & SIGN_BIT) | rounded_odd(exponent, sum);
}

/* `a` is the larger. */
INLINE bits_t added_in_order(bits_t a, bits_t b)
{
    int gap = EXPONENT(a) - EXPONENT(b);
    if (gap > 25) {
        return a;
    }
    if ((bits_t)EXPONENT(b) - 26 > 200) {
        return a | b ? add_odd(a, b) : 0;
    }
    bits_t sum = sum_of(DIGITS(a) << 7, DIGITS(b) << 7, gap, (a ^ b) >> 31), head = a >> 23;
    for (; !(sum >> 30); head--) {
        if (!sum) {
            return 0;
        }
        sum <<= 1;
    }
    return rounded(head, sum);
}

/* Two copies, as a swap takes several instructions. */
INLINE bits_t added(bits_t a, bits_t b)
{
    return a << 1 < b << 1 ? added_in_order(b, a) : added_in_order(a, b);
}

ROUTINE bits_t add_bits(bits_t a, bits_t b)
{
    SERVE_AS(__aeabi_fadd, add_bits);
    return added(a, b);
}

ROUTINE bits_t subtract_bits(bits_t a, bits_t b)
{
    SERVE_AS(__aeabi_fsub, subtract_bits);
    return added(a, b ^ SIGN_BIT);
}

INLINE int is_less(bits_t a, bits_t b)
{
    if ((a | b) < SIGN_BIT) {
        return a < b && b <= INFINITE;
    }
    return a > b && a <= (SIGN_BIT | INFINITE) && b << 1 <= INFINITE << 1 && (a | b) << 1;
}

ROUTINE int less_bits(bits_t a, bits_t b)
{
    SERVE_AS(__aeabi_fcmplt, less_bits);
    return is_less(a, b);
}

ROUTINE int greater_bits(bits_t a, bits_t b)
{
    SERVE_AS(__aeabi_fcmpgt, greater_bits);
    return is_less(b, a);
}

ROUTINE int equal_bits(bits_t a, bits_t b)
{
    SERVE_AS(__aeabi_fcmpeq, equal_bits);
    return a == b ? a << 1 <= INFINITE << 1 : !((a | b) << 1);
}

/* Multiplies the digits up to 2 by factors whose logarithms are known. */
static inline float quick_log(float x)
{
    static const bits_t logs[] = { /* of 1 + 1/2, 1 + 1/4 and so on, in units of 2^-30 */
        0x19F323ED, 0xE47FBE4, 0x789C1DC, 0x3E14618, 0x1F829B1, 0xFE0546, 0x7F80AA,
        0x3FE015, 0x1FF803, 0xFFE00, 0x7FF80, 0x3FFE0, 0x1FFF8,
    };
    bits_t digits, excess = 0;
    memcpy(&digits, &x, sizeof x);
    if (digits - 1 >= INFINITE - 1) {
        return logf(x);
    }
    int exponent = unpack(&digits) - 126;
    digits <<= 7;
    for (int i = 0; i < 13; i++) {
        bits_t grown = digits + (digits >> (i + 1));
        if (grown < SIGN_BIT) {
            digits = grown;
            excess += logs[i];
        }
    }
    excess += (SIGN_BIT - digits) >> 1;
    return (float)(exponent * 11629080 /* log 2 */ - (int)((excess + 32) >> 6)) * (1.0f / (1 << 24));
}
#define logf quick_log

#endif
