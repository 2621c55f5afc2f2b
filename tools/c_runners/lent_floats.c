/* An export's float routines, under the names that c_peers.py gives a peer's calls to GCC's. */
#include <math.h>

#include "soft_float.c"

float lent_fadd(float, float) __attribute__((alias("quick_add")));
float lent_fsub(float, float) __attribute__((alias("quick_subtract")));
float lent_fmul(float, float) __attribute__((alias("quick_multiply")));
float lent_fdiv(float, float) __attribute__((alias("quick_divide")));
float lent_i2f(int) __attribute__((alias("quick_float")));
int lent_fcmplt(float a, float b) { return FLT(a, b); }
int lent_fcmpgt(float a, float b) { return FGT(a, b); }
int lent_fcmple(float a, float b) { return FLE(a, b); }
int lent_fcmpge(float a, float b) { return FGE(a, b); }
int lent_fcmpeq(float a, float b) { return FEQ(a, b); }
