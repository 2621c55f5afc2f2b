/* Runs a node through the orders in orders.bin, and writes a reply to each in replies.bin.
 * On Cortex-M, qemu serves the files, and each reply has the step's cost. See machines.py.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "slayer_node.h"

#ifdef CORTEX_M
#include "cortex_m.h"
#else
#define start_measuring()
#define ticks() 0u
#define stack_used() 0u
#endif

#ifdef PEER /* another classifier, to be measured in the same way */
const char *classify(const float *sample);
#define STEP classify(order.sample)
#else
#define STEP slayer_teach(&node, order.sample, order.text[0] ? order.text : NULL)
#endif

static struct {
    uint32_t job;
    char text[64];
    float sample[SLAYER_CHANNELS];
} order;

static struct {
    char label[64], state[64];
    int32_t status, unknown, changed, waits;
    float confidence, distance;
    uint32_t ticks, stack;
} reply;

static slayer_node_t node;

static void copy_name(char *to, const char *name)
{
    strncpy(to, name ? name : "", 63);
}

/* The buffers are of just the right size, so that a sanitizer sees any step outside them. */
static void save(void)
{
    unsigned char *buffer = (unsigned char *)malloc(SLAYER_STATE_BYTES);
    FILE *file = fopen(order.text, "wb");
    if (slayer_save(&node, buffer, SLAYER_STATE_BYTES - 1)) {
        abort();
    }
    fwrite(buffer, 1, slayer_save(&node, buffer, SLAYER_STATE_BYTES), file);
    fclose(file);
    free(buffer);
}

static slayer_status_t load(void)
{
    FILE *file = fopen(order.text, "rb");
    fseek(file, 0, SEEK_END);
    size_t size = (size_t)ftell(file);
    unsigned char *buffer = (unsigned char *)malloc(size);
    rewind(file);
    slayer_status_t status = slayer_load(&node, buffer, fread(buffer, 1, size, file));
    fclose(file);
    free(buffer);
    return status;
}

int main(void)
{
    FILE *orders = fopen("orders.bin", "rb"), *replies = fopen("replies.bin", "wb");
    memset(&node, 0xA5, sizeof node);
    slayer_init(&node);
    while (fread(&order, sizeof order, 1, orders)) {
        const char *label = NULL;
        if (order.job == 's') {
            start_measuring();
            uint32_t before = ticks();
            label = STEP;
            reply.ticks = (before - ticks()) & 0xFFFFFF;
            reply.stack = stack_used();
        } else if (order.job == 't') { /* so many waits, or until one changes the state */
            long count = atol(order.text);
            for (reply.waits = 0; reply.waits < count && !slayer_wait(&node, order.sample[0]);) {
                reply.waits++;
            }
        } else if (order.job == 'w') {
            save();
        } else if (order.job == 'i') {
            slayer_init(&node);
        } else if (order.job == 'f') {
            reply.waits = slayer_forget(&node, order.text[0] ? order.text : NULL);
        } else if (order.job == 'l') {
            reply.waits = (int32_t)slayer_lesson(&node);
            label = slayer_alike(&node);
        } else if (order.job == 'c') {
            label = slayer_class(&node, atoi(order.text));
        }
        reply.status = (int32_t)(order.job == 'r' ? load() : slayer_status(&node));
        copy_name(reply.label, label);
        copy_name(reply.state, slayer_state(&node));
        reply.unknown = slayer_unknown(&node);
        reply.changed = slayer_state_changed(&node);
        reply.confidence = slayer_confidence(&node);
        reply.distance = slayer_distance(&node);
        fwrite(&reply, sizeof reply, 1, replies);
    }
    fclose(orders);
    return fclose(replies);
}
