/* Holds the Cortex-M0's arithmetic against this processor's, bit for bit. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "soft_float.h"

static bits_t random_bits(void)
{
    static unsigned long long state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (bits_t)(state >> 32);
}

/* Often with an extreme exponent or one near `like`'s, and with few digits, which make ties. */
static bits_t awkward(bits_t like)
{
    bits_t digits = random_bits(), exponent = random_bits(), kind = random_bits() >> 8;
    bits_t exponents[] = {exponent, exponent % 5 - 2, (like >> 23) + exponent % 61 - 30, like >> 23};
    bits_t few = digits >> kind / 64 % 32 << kind / 2048 % 24;
    bits_t patterns[] = {digits, few, ~few, like ^ few, 0, ~0u, 1, digits};
    return (kind & 1) << 31 | (exponents[kind / 2 % 4] & 255) << 23 | (patterns[kind / 8 % 8] & 0x7FFFFF);
}

static int differs(float found, float expected)
{
    return expected != expected ? found == found : bits_of(found) != bits_of(expected);
}

static int strays(float found, double expected, double allowed)
{
    return differs(found, (float)expected) && !(fabs(found - expected) <= allowed);
}

#define CHECK(fault) \
    if (fault) { \
        printf("%s for %08x and %08x\n", #fault, a, b); \
        return 1; \
    }

int main(int count, char **arguments)
{
    for (long i = atol(arguments[count - 1]); i > 0; i--) {
        bits_t a = awkward(0x3F800000), b = awkward(a);
        float x = float_of(a), y = float_of(b);
        int n = (int)a >> b % 32;
        CHECK(differs(FADD(x, y), x + y) || differs(FSUB(x, y), x - y))
        CHECK(differs(FMUL(x, y), x * y) || differs(FSQUARE(x), x * x))
        CHECK(differs(FMUL(x, 0x1p-31f), x * 0x1p-31f) || differs(FMUL(-0x1p32f, x), -0x1p32f * x))
        CHECK(differs(FDIV(x, y), x / y) || differs(FDIV(x, 4.0f), x / 4.0f))
        CHECK(FLT(x, y) != (x < y) || FGT(x, y) != (x > y) || FEQ(x, y) != (x == y))
        CHECK(FLE(x, y) != (x <= y) || FGE(x, y) != (x >= y) || FNE(x, y) != (x != y))
        CHECK(differs(TO_FLOAT(n), (float)n))
        CHECK(differs(quick_sqrt(x), (float)sqrt(x)))
        CHECK(strays(quick_log(x), log(x), 2e-7 * (1 + fabs(log(x)))))
        CHECK(strays(quick_exp(x), exp(x), 3e-7 * exp(x) + 0x1p-149))
    }
    return 0;
}
