/* Classifies made-up readings, and prints them for `slayer-edge listen` to read.
@if rated
 * On a board, put your own driver in read_sensor(), and call it SLAYER_RATE_HZ times a second.
@else
 * On a board, put your own driver in read_sensor(), and call it at the rate of the calibration.
@end
 */
#include <stdio.h>
#include <stdlib.h>

#include "slayer_node.h"

static slayer_node_t node;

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

/* One value a channel, in the order of SLAYER_CHANNEL_NAMES and the units of the calibration. */
static void read_sensor(long n, float *sample)
{
    for (int j = 0; j < SLAYER_CHANNELS; j++) {
        const float *made_up = pretend[n / $pretend_run % $pretend_classes][j];
        sample[j] = made_up[0] + made_up[1] * (float)(rand() % 2001 - 1000) / 577.0f;
    }
}

int main(void)
{
    slayer_init(&node);
    puts("# these readings are made up: see read_sensor");
@if patient
    puts("# so is the time, which goes $pretend_seconds s for each answer");
@end
    for (long n = 0; n < 2L * $pretend_classes * $pretend_run; n++) {
        float sample[SLAYER_CHANNELS];
        read_sensor(n, sample);
        slayer_step(&node, sample);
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
    }
    return 0;
}
