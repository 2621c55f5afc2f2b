// The options of ports/qemu, changed to those of a Pico or of an ESP8266.

#include "mpconfigport.h"

#undef MICROPY_MEM_STATS // no board's firmware pays for these two
#undef MICROPY_MALLOC_USES_ALLOCATED_SIZE
#undef MICROPY_PY_TIME
#define MICROPY_PY_TIME_TIME_TIME_NS (1)
#define mp_time_time_get() mp_obj_new_int(mp_hal_ticks_ms() / 1000)
#define MICROPY_GC_STACK_ENTRY_TYPE uint16_t

#ifdef LIKE_ESP8266
#define MICROPY_OBJ_REPR (MICROPY_OBJ_REPR_C) // floats of 30 bits, which need no heap
#define MICROPY_OPT_LOAD_ATTR_FAST_PATH (0)
#define MICROPY_OPT_MAP_LOOKUP_CACHE (0)
#define MICROPY_PY_BINASCII_CRC32 (0)
#define MICROPY_PY_BUILTINS_COMPLEX (0)
#else
#define MICROPY_OPT_COMPUTED_GOTO (1)
#endif
