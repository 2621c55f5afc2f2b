/* Starts a Cortex-M under qemu, and measures a call's time and stack. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define PAINT 0xC5C5C5C5u
#define PAINTED_WORDS 256

extern char stack_top[], data_start[], data_end[], data_in_flash[];
extern void initialise_monitor_handles(void);
int main(void);

static void reset(void)
{
#ifdef __ARM_FP
    REGISTER(0xE000ED88) |= 0xFu << 20; /* the FPU on */
#endif
    memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
    REGISTER(0xE000E014) = 0xFFFFFF; /* SysTick counts down from here, at the processor's clock */
    REGISTER(0xE000E010) = 5;
    initialise_monitor_handles();
    _exit(main());
}

static void fault(void)
{
    _exit(3);
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};

#define ticks() REGISTER(0xE000E018)

static inline __attribute__((always_inline)) volatile uint32_t *stack_pointer(void)
{
    uint32_t *sp;
    __asm__ volatile("mov %0, sp" : "=r"(sp));
    return sp;
}

static inline __attribute__((always_inline)) void start_measuring(void)
{
    for (int i = 1; i <= PAINTED_WORDS; i++) {
        stack_pointer()[-i] = PAINT;
    }
}

static inline __attribute__((always_inline)) uint32_t stack_used(void)
{
    int words = PAINTED_WORDS;
    while (words && stack_pointer()[-words] == PAINT) {
        words--;
    }
    return 4u * (uint32_t)words;
}
