/* Prints the label and the cycles of each row in rows.h, the deepest stack, and the state in hex.
 * With TIMED, a row ends with the seconds that it held, and the state is printed for the label.
 * lessons.h has the number of each row that is taught, and its label. After a `-`, that class, or
 * else every one, is forgotten.
 */
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <stdio.h>

#include "slayer_node.h"

#define WIDTH (SLAYER_CHANNELS + TIMED)
#define PAINT 0xC5
#define PAINTED 1000

static const float rows[] PROGMEM = {
#include "rows.h"
};

static const struct {
    size_t row;
    const char *label;
} lessons[] = {
#include "lessons.h"
    {(size_t)-1, NULL},
};

static slayer_node_t node;
static unsigned char state[SLAYER_STATE_BYTES];

static int put(char c, FILE *stream)
{
    (void)stream;
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = c;
    return 0;
}

int main(void)
{
    const size_t count = sizeof rows / sizeof *rows / WIDTH;
    UCSR0B = 1 << TXEN0;
    TCCR1B = 3; /* a tick for every 64 cycles */
    fdevopen(put, NULL);
    slayer_init(&node);
    volatile unsigned char *deepest = (unsigned char *)SP - PAINTED;
    for (int i = 0; i < PAINTED; i++) {
        deepest[i] = PAINT;
    }
    for (size_t i = 0, n = 0; i < count; i++) {
        float sample[WIDTH];
        memcpy_P(sample, rows + i * WIDTH, sizeof sample);
        if (i == count / 2 && SLAYER_WINDOW == 1 && !TIMED) { /* a restart */
            slayer_save(&node, state, sizeof state);
            slayer_init(&node);
            slayer_load(&node, state, sizeof state);
        }
        const char *label = lessons[n].row == i ? lessons[n++].label : NULL;
        if (label && *label == '-') {
            slayer_forget(&node, label[1] ? label + 1 : NULL);
            label = NULL;
        }
        unsigned before = TCNT1;
        label = slayer_teach(&node, sample, label);
        if (TIMED) {
            slayer_wait(&node, sample[WIDTH - 1]);
            label = slayer_state(&node);
        }
        unsigned long cycles = 64UL * (TCNT1 - before);
        printf("%s %lu\n", label ? label : "None", cycles);
    }
    while (*deepest == PAINT) {
        deepest++;
    }
    printf("%u\n", SP - (unsigned)deepest + 1);
    slayer_save(&node, state, sizeof state);
    for (size_t i = 0; i < sizeof state; i++) {
        printf(i % 32 == 31 || i == sizeof state - 1 ? "%02x\n" : "%02x", state[i]);
    }
    cli();
    sleep_mode(); /* which ends simavr */
}
