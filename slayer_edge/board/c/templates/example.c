@if blank
/* Is taught made-up states with a button, and then classifies. It prints the readings for
 * `slayer-edge listen` to read. On a board, put your own drivers in read_sensor(), is_pressed(),
 * put_byte() and get_byte().
@if rated
 * Read the sensor SLAYER_RATE_HZ times a second.
@else
 * Choose a rate at which to read the sensor. Any steady one will do, but if it changes, teach again.
@end
@else
/* Classifies made-up readings, and prints them for `slayer-edge listen` to read.
@if rated
 * On a board, put your own driver in read_sensor(), and call it SLAYER_RATE_HZ times a second.
@else
 * On a board, put your own driver in read_sensor(), and call it at the rate of the calibration.
@end
@end
 */
#include <stdio.h>
#include <stdlib.h>

#include "slayer_node.h"

static slayer_node_t node;
@if blank

/* Each press of the button teaches the first of these that has no class yet. */
static const char *const states[] = {$states};
enum { STATES = sizeof states / sizeof *states, NONE = -1 };
static int lesson = NONE; /* which of them is being taught */
@end

/* Each class's level and noise by channel. */
static const float pretend[$pretend_classes][SLAYER_CHANNELS][2] = {
$pretend
};

@if patient
/* From one answer to the next. On a board, take it from your clock. */
static const float seconds = $pretend_seconds;

@end
static const char *const json_keys[SLAYER_CHANNELS] = {
$json_keys
};

@if blank
/* One value a channel, in the order of SLAYER_CHANNEL_NAMES and in any units. */
@else
/* One value a channel, in the order of SLAYER_CHANNEL_NAMES and the units of the calibration. */
@end
static void read_sensor(long n, float *sample)
{
    for (int j = 0; j < SLAYER_CHANNELS; j++) {
@if blank
        const float *made_up = pretend[(lesson == NONE ? n / $pretend_run : lesson) % $pretend_classes][j];
@else
        const float *made_up = pretend[n / $pretend_run % $pretend_classes][j];
@end
        sample[j] = made_up[0] + made_up[1] * (float)(rand() % 2001 - 1000) / 577.0f;
    }
}

@if blank
@include button.c
@end
int main(void)
{
    slayer_init(&node);
    puts("# these readings are made up: see read_sensor");
@if blank
    slayer_restore(&node, get_byte, sizeof eeprom, NULL);
    if (is_pressed(0)) { /* held at power-up */
        slayer_forget(&node, NULL);
        save();
    }
@end
@if patient
    puts("# so is the time, which goes $pretend_seconds s for each answer");
@end
@if blank
    for (long n = 0; n < $lesson_rows + 2L * $pretend_classes * $pretend_run; n++) {
@else
    for (long n = 0; n < 2L * $pretend_classes * $pretend_run; n++) {
@end
        float sample[SLAYER_CHANNELS];
        read_sensor(n, sample);
@if blank
        slayer_teach(&node, sample, lesson == NONE ? NULL : states[lesson]);
@else
        slayer_step(&node, sample);
@end
        if (slayer_status(&node) == SLAYER_BAD_READING) {
            puts("# error: a reading is not finite, or is too large");
            continue;
        }
@if patient
        slayer_wait(&node, seconds / SLAYER_WINDOW);
@end

        /* Names on every line let a listener join at any time. */
        for (int j = 0; j < SLAYER_CHANNELS; j++) {
            printf("%s%s: %.9g", j ? ", " : "{", json_keys[j], (double)sample[j]);
        }
        puts("}");

        /* A comment, as a listener would take a `label` field for the truth. */
        if (slayer_state_changed(&node)) {
            const char *state = slayer_state(&node) ? slayer_state(&node) : "unknown";
            printf("# the node says %.*s\n", (int)strcspn(state, "\r\n"), state);
        }
@if blank
        if (slayer_status(&node) != SLAYER_WAITING) {
            follow_lessons(is_pressed(n));
        }
@end
    }
    return 0;
}
