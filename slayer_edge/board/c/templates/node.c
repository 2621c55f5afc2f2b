/* In six parts: the exported model, quicker arithmetic for a Cortex-M0, the algorithm as translated
 * from slayer-edge's Python core, the functions of slayer_node.h, the state file, and the record.
 */
#include "slayer_node.h"

#include <math.h>
#include <stddef.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "slayer_node needs a little-endian processor"
#endif

@include avr.c

@include flash.c

/* ==== The exported model ==== */

@if exported
$view_type

static const slayer_view_t view IN_FLASH = {
$view
};

/* No step changes these, so the compiler can leave out what this model never runs. */
$constants

@end
/* The start of slayer_memory_t, as far as it is in use. */
static const struct {
$exported_members
} exported IN_FLASH = {
$memory
};

static const char exported_names[SLAYER_SLOTS - 1][SLAYER_NAME_BYTES] IN_FLASH = {
$names
};
@if spectrum

static const long window_plan[] IN_FLASH = {
$plan
};

static const float window_tables[] IN_FLASH = {
$tables
};
@end
@if patient

/* For each class from 0: the ticks of rest that end its run, those that make one, and if it rests. */
#define TICKS_A_SECOND $ticks
static const float class_rules[] IN_FLASH = {
$rules
};
@end

/* ==== Arithmetic for a Cortex-M0 ==== */

@include soft_float.c

/* ==== The algorithm ==== */

$core
@if bytecode

/* ==== The algorithm as bytecode, for an AVR ==== */

@include interpreter.c
@end

/* ==== The node ==== */

@include functions.c

@include teaching.c

/* ==== The state file ==== */

@include state_file.c

/* ==== The record ==== */

@include record.c
