/* Reads windows of 16-bit rows from standard input, of the classes slow and fast in turn. */
#include <assert.h>
#include <stdio.h>

#include "slayer_node.h"

static slayer_node_t node, twin;
static int16_t rows[2][SLAYER_WINDOW][SLAYER_CHANNELS];

static void feed(int kind, int count, const char *label)
{
    for (int i = 0; i < count; i++) {
        slayer_teach_i16(&node, rows[kind][i], label);
    }
}

int main(void)
{
    assert(fread(rows, sizeof rows, 1, stdin));
    slayer_init(&node);
    slayer_init(&twin);
    assert(slayer_label_number(&node) == SLAYER_CLASS_NONE);
    assert(slayer_state_number(&node) == SLAYER_CLASS_NONE);

    /* What was discarded, with its label, leaves no trace; and the integers are as the floats. */
    feed(1, SLAYER_WINDOW - 1, "overrun");
    slayer_discard_window(&node);
    for (int i = 0; i < SLAYER_WINDOW; i++) {
        const float sample[] = {rows[0][i][0], rows[0][i][1]};
        assert(!slayer_step_i16(&node, rows[0][i]) == !slayer_step(&twin, sample));
    }
    assert(slayer_status(&node) == SLAYER_OK);
    assert(!memcmp(&node.memory, &twin.memory, sizeof node.memory));

    /* The export had settled on slow. */
    assert(slayer_state_changed(&node) && slayer_state_number(&node) == SLAYER_CLASS_SLOW);
    feed(1, SLAYER_WINDOW, NULL);
    assert(slayer_label_number(&node) == SLAYER_CLASS_FAST && !slayer_state_changed(&node));
    assert(slayer_state_number(&node) == SLAYER_CLASS_SLOW);

    feed(1, 1, "a\nb");
    assert(slayer_status(&node) == SLAYER_BAD_LABEL && !slayer_label_number(&node));
    printf("%s %s %.1f", slayer_class(&node, SLAYER_CLASS_FAST), SLAYER_VERSION,
           (double)SLAYER_RATE_HZ);
    return 0;
}
