/* What driver.c needs on an ESP8266's processor under qemu's Linux: a start, files, and stand-ins
 * for the chip's ROM. Its floats round as IEEE's do, but have no subnormals or NaN.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>

int main(void);
void *stdin, *stdout;

static int ask_linux(int number, int first, int second, int third)
{
    register int a2 __asm__("a2") = number, a6 __asm__("a6") = first;
    register int a3 __asm__("a3") = second, a4 __asm__("a4") = third;
    __asm__ volatile("syscall" : "+r"(a2) : "r"(a6), "r"(a3), "r"(a4) : "memory");
    return a2;
}

int open(const char *path, int flags, ...)
{
    return ask_linux(8, (int)path, flags & O_CREAT ? 01101 : 0, 0644);
}

int close(int file) { return ask_linux(9, file, 0, 0); }
int read(int file, void *to, int size) { return ask_linux(12, file, (int)to, size); }
int write(int file, const void *from, int size) { return ask_linux(13, file, (int)from, size); }
int lseek(int file, int offset, int whence) { return ask_linux(15, file, offset, whence); }
__attribute__((noreturn)) void _exit(int status) { for (;;) ask_linux(118, status, 0, 0); }
void abort(void) { _exit(3); }
void _start(void) { _exit(main()); }

void *sbrk(int size)
{
    static long long heap[8192];
    static char *end = (char *)heap;
    return (end += size) - size;
}

#define SIGN(a) ((a) & 0x80000000u)
#define EXPONENT(a) ((int)((a) >> 23 & 255))
#define DIGITS(a) (EXPONENT(a) ? ((a) & 0x7FFFFF) | 0x800000 : 0)

/* digits * 2^(exponent - 150) */
static uint32_t rounded(uint32_t sign, int exponent, uint64_t digits)
{
    if (!digits) {
        return sign;
    }
    for (exponent += 39; !(digits >> 62); exponent--) {
        digits <<= 1;
    }
    digits = (digits + (1ULL << 38) - 1 + (digits >> 39 & 1)) >> 39;
    return sign | (exponent < 1 ? 0 : exponent > 254 ? 255u << 23 : ((exponent - 1) << 23) + digits);
}

uint32_t __addsf3(uint32_t a, uint32_t b)
{
    int gap = EXPONENT(a) - EXPONENT(b);
    if (a << 1 < b << 1) {
        return __addsf3(b, a);
    }
    uint64_t x = (uint64_t)DIGITS(a) << 32, y = gap > 32 ? 0 : (uint64_t)DIGITS(b) << (32 - gap);
    return (a ^ b) == 0x80000000u ? 0 : rounded(SIGN(a), EXPONENT(a) - 32, SIGN(a ^ b) ? x - y : x + y);
}

uint32_t __mulsf3(uint32_t a, uint32_t b)
{
    uint64_t product = 0;
    for (int shift = 16; shift >= 0; shift -= 8) {
        product = (product << 8) + DIGITS(a) * (DIGITS(b) >> shift & 255);
    }
    return rounded(SIGN(a ^ b), EXPONENT(a) + EXPONENT(b) - 150, product);
}

uint32_t __subsf3(uint32_t a, uint32_t b) { return __addsf3(a, b ^ 0x80000000u); }
uint32_t __floatsisf(int n) { return rounded(SIGN(n), 150, (uint32_t)abs(n)); }
uint32_t __floatunsisf(uint32_t n) { return rounded(0, 150, n); }

uint32_t __truncdfsf2(uint64_t a)
{
    return rounded(SIGN(a >> 32), (int)(a >> 52 & 2047) - 925, (a << 11 | 1ULL << 63) >> 11);
}

uint32_t __udivsi3(uint32_t a, uint32_t b)
{
    uint32_t quotient = 0;
    for (int shift = 31; shift >= 0; shift--) {
        quotient |= (uint32_t)((a - quotient * b) >> shift >= b) << shift;
    }
    return quotient;
}

uint32_t __umodsi3(uint32_t a, uint32_t b) { return a - __udivsi3(a, b) * b; }
int __divsi3(int a, int b) { return (int)__udivsi3(abs(a), abs(b)) * ((a ^ b) < 0 ? -1 : 1); }
