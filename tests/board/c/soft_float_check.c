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

static int differs(bits_t found, float expected)
{
    return expected != expected ? found << 1 <= INFINITE << 1 : memcmp(&found, &expected, 4) != 0;
}

int main(int count, char **arguments)
{
    for (long i = atol(arguments[count - 1]); i > 0; i--) {
        bits_t a = awkward(0x3F800000), b = awkward(a);
        float x, y;
        memcpy(&x, &a, 4);
        memcpy(&y, &b, 4);
        if (differs(multiply_bits(a, b), x * y) || differs(divide_bits(a, b), x / y)
            || differs(add_bits(a, b), x + y) || differs(subtract_bits(a, b), x - y)
            || less_bits(a, b) != (x < y) || greater_bits(a, b) != (x > y)
            || equal_bits(a, b) != (x == y)
            || fabs(quick_log(x) - log(x)) > 1e-7 * (1 + fabs(log(x)))) {
            printf("wrong for %08x and %08x\n", a, b);
            return 1;
        }
    }
    return 0;
}
