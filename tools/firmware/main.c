// Takes the place of ports/qemu/main.c, so that the emulator starts and restarts as a board does.

#include <stdlib.h>

#include "py/gc.h"
#include "py/mphal.h"
#include "py/runtime.h"
#include "py/stackctrl.h"
#include "shared/runtime/gchelper.h"
#include "shared/runtime/pyexec.h"

#define HEAP_BYTES (*(volatile uint32_t *)0x21000000) // set by the emulator's command line
#define ONLY_BOOT (*(volatile uint32_t *)0x21000004) // likewise: to end after boot.py
#define COUNTER_25_MHZ (*(volatile uint32_t *)0x40028018)

static char heap[MICROPY_HEAP_SIZE] __attribute__((aligned(16)));

int main(int argc, char **argv) {
    mp_stack_ctrl_init();
    mp_stack_set_limit(8192);
    for (;;) {
        gc_init(heap, heap + MIN(HEAP_BYTES, sizeof heap));
        mp_init();
        pyexec_frozen_module("_boot.py", false);
        pyexec_file_if_exists("boot.py");
        if (ONLY_BOOT) {
            exit(0);
        }
        if (pyexec_mode_kind != PYEXEC_MODE_RAW_REPL) {
            pyexec_file_if_exists("main.py");
        }
        while (!(pyexec_mode_kind == PYEXEC_MODE_RAW_REPL ? pyexec_raw_repl() : pyexec_friendly_repl())) {
        }
        mp_printf(&mp_plat_print, "MPY: soft reboot\n");
        gc_sweep_all();
        mp_deinit();
    }
}

void gc_collect(void) {
    gc_collect_start();
    gc_helper_collect_regs_and_stack();
    gc_collect_end();
}

void nlr_jump_fail(void *value) {
    exit(1);
}

static uint64_t microseconds(void) {
    static uint64_t total;
    total += (uint32_t)(COUNTER_25_MHZ - (uint32_t)total);
    return total / 25;
}

mp_uint_t mp_hal_ticks_us(void) {
    return microseconds();
}

mp_uint_t mp_hal_ticks_ms(void) {
    return microseconds() / 1000;
}

mp_uint_t mp_hal_ticks_cpu(void) {
    return COUNTER_25_MHZ;
}

uint64_t mp_hal_time_ns(void) {
    return 1000 * microseconds();
}

void mp_hal_delay_us(mp_uint_t us) {
    for (uint64_t end = microseconds() + us; microseconds() < end;) {
    }
}

void mp_hal_delay_ms(mp_uint_t ms) {
    mp_hal_delay_us(1000 * ms);
}
