/* Written to the C manual of 0.5.0, and not to be changed. It reads samples from standard input. */
#include <stdio.h>

#include "slayer_node.h"

static slayer_node_t node;
static unsigned char saved[SLAYER_STATE_BYTES];

static void put(size_t at, unsigned char value, void *context)
{
    ((unsigned char *)context)[at] = value;
}

static unsigned char get(size_t at, void *context)
{
    return ((unsigned char *)context)[at];
}

int main(void)
{
    const char *channels[] = SLAYER_CHANNEL_NAMES;
    char too_long[SLAYER_NAME_BYTES + 1] = {0};
    float sample[SLAYER_CHANNELS];
    slayer_init(&node);
    printf("%s %d\n", channels[0], slayer_load(&node, saved, sizeof saved) == SLAYER_NO_STATE);
    for (int n = 1; fread(sample, sizeof sample, 1, stdin); n++) {
        const char *label = slayer_step(&node, sample);
        if (slayer_state_changed(&node)) {
            printf("sample %d: %s\n", n, slayer_state(&node));
        }
        if (slayer_wait(&node, 0.1f)) {
            printf("wait %d: %s\n", n, label);
        }
        if (n == 20) { /* a restart */
            slayer_save(&node, saved, sizeof saved);
            slayer_init(&node);
            printf("loaded %d\n", slayer_load(&node, saved, sizeof saved) == SLAYER_OK);
        } else if (n == 30) {
            slayer_write(&node, put, saved);
            slayer_init(&node);
            printf("read %d\n", slayer_read(&node, get, sizeof saved, saved) == SLAYER_OK);
        }
    }
    printf("%s", slayer_teach(&node, sample, slayer_state(&node)));
    printf(" %d %d", slayer_confidence(&node) > 0.9f, slayer_distance(&node) < 4.0f);
    printf(" %d %d\n", slayer_unknown(&node), slayer_status(&node) == SLAYER_OK);
    memset(too_long, 'x', SLAYER_NAME_BYTES);
    slayer_teach(&node, sample, too_long);
    switch (slayer_status(&node)) {
    case SLAYER_BAD_LABEL:
        puts("bad label");
        break;
    case SLAYER_WAITING:
    case SLAYER_BAD_READING:
    case SLAYER_NO_ROOM:
    case SLAYER_OTHER_MODEL:
    default:
        break;
    }
    for (int c = 1; c < SLAYER_SLOTS; c++) {
        if (slayer_class(&node, c)) {
            puts(slayer_class(&node, c));
        }
    }
    return 0;
}
