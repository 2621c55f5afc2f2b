/* An export's float routines, under the names that c_peers.py gives a peer's calls to GCC's. */
#include <math.h>

#include "soft_float.c"

bits_t lent_fadd(bits_t, bits_t) __attribute__((alias("quick_add")));
bits_t lent_fsub(bits_t, bits_t) __attribute__((alias("quick_subtract")));
bits_t lent_fmul(bits_t, bits_t) __attribute__((alias("quick_multiply")));
bits_t lent_fdiv(bits_t, bits_t) __attribute__((alias("quick_divide")));
float lent_i2f(int) __attribute__((alias("quick_float")));
int lent_fcmplt(float a, float b) { return FLT(a, b); }
int lent_fcmpgt(float a, float b) { return FGT(a, b); }
int lent_fcmple(float a, float b) { return FLE(a, b); }
int lent_fcmpge(float a, float b) { return FGE(a, b); }
int lent_fcmpeq(float a, float b) { return FEQ(a, b); }
