/* Classifies a sensor's samples, and follows their drift.
 *
 *     static slayer_node_t node;
 *     slayer_init(&node);
 *     const char *label = slayer_step(&node, sample);
 *
 * All that changes is in the node, so each node is independent, and may belong to its own thread.
 */
#ifndef SLAYER_NODE_H
#define SLAYER_NODE_H

#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SLAYER_VERSION "$version" /* of slayer-edge */
#define SLAYER_CHANNELS $channels /* readings in a sample, in the order and units of the calibration */
#define SLAYER_CHANNEL_NAMES {$channel_names}
#define SLAYER_WINDOW $window /* samples for each answer */
@if rated
#define SLAYER_RATE_HZ $rate_hz /* samples a second, as in the calibration */
@else
/* There is no SLAYER_RATE_HZ, as the calibration's rate is not known. Export with --rate for one. */
@end
#define SLAYER_BLANK $blank /* 1 if it starts with no classes, and is taught on the device */
#define SLAYER_SLOTS $slots /* classes are numbered from 1, and stay below this */
#define SLAYER_NAME_BYTES $name_bytes /* for a class's name in UTF-8, with the 0 that ends it */
#define SLAYER_STATE_BYTES $state_bytes /* of a saved state */

typedef struct slayer_node slayer_node_t;

/* The numbers of the exported classes. One that is taught later gets a number that is free. */
enum {
$class_enum
};

typedef enum {
    SLAYER_OK, /* there is a new answer, or the state was loaded */
    SLAYER_WAITING, /* no new answer: the window is not full yet */
    SLAYER_BAD_READING, /* one is not finite, or is beyond $largest; the node is as it was */
    SLAYER_BAD_LABEL, /* too long, or not printable UTF-8; the node is as it was */
    SLAYER_NO_ROOM, /* there is a new answer, but no slot for the label's class */
    SLAYER_NO_STATE, /* the bytes are not a whole state: blank, cut short or damaged */
    SLAYER_OTHER_MODEL, /* the state was saved by another export */
    SLAYER_NOT_WRITTEN, /* the memory did not keep the record; the one before still stands */
    SLAYER_UNTAUGHT /* no answer: the node has no class yet */
} slayer_status_t;

/* Start from the exported model. */
void slayer_init(slayer_node_t *node);

/* Return the sample's class, then learn from it. Until a window is full, the answer before stands.
 * NULL if the sample was refused, or there has been no answer yet. The text is the node's.
 */
const char *slayer_step(slayer_node_t *node, const float sample[]);

/* slayer_step for a sample whose class is known. A new name makes a new class. NULL is no label. */
const char *slayer_teach(slayer_node_t *node, const float sample[], const char *label);

/* The same two for whole numbers, as a sensor's registers give them. Nothing is scaled. */
const char *slayer_step_i16(slayer_node_t *node, const int16_t sample[]);
const char *slayer_teach_i16(slayer_node_t *node, const int16_t sample[], const char *label);

/* Drop the samples and the label of the open window, as when a FIFO has overrun. The answer before
 * stands. With no window, this does nothing.
 */
void slayer_discard_window(slayer_node_t *node);

/* The last sample has held for so much longer. Returns whether that changed the state, which from
 * the first call goes by the clock, with each class's patience. A time that is negative or not
 * finite is ignored.
@if patient
 */
@else
 *
 * This model has no patience, so its state still goes by the samples, and this only tells whether
 * it has changed since the call before.
 */
@end
int slayer_wait(slayer_node_t *node, float seconds);

/* What became of the last sample. */
slayer_status_t slayer_status(const slayer_node_t *node);

/* Of the last answer: the chance that it is right, whether its sample fitted no class, and how far
 * that lay from the class, in spreads.
 */
float slayer_confidence(const slayer_node_t *node);
int slayer_unknown(const slayer_node_t *node);
float slayer_distance(const slayer_node_t *node);

/* The settled state, which a spike or a flicker does not change. NULL while it is unknown. */
const char *slayer_state(const slayer_node_t *node);

/* What slayer_step last returned, and slayer_state, as numbers. SLAYER_CLASS_NONE is for NULL. */
int slayer_label_number(const slayer_node_t *node);
int slayer_state_number(const slayer_node_t *node);

/* Whether the last sample changed the state or, once that goes by the clock, the last wait did.
 * The first state after slayer_init or a load counts as a change.
 */
int slayer_state_changed(const slayer_node_t *node);

/* The name of the class with this number, or NULL if there is none. */
const char *slayer_class(const slayer_node_t *node, int number);

@include teaching.h

@include saving.h

/* ---- The rest is here only so that a node can be declared. It changes between releases. ---- */

#define SLAYER_FEATURES $features /* what the model sees: the channels, or their features in a window */
#define SLAYER_DIRECTIONS $directions /* of the view that calibration chose */
#define SLAYER_BATCH $batch /* samples in a mini-batch */
@if blank
#define SLAYER_PAIRS $pairs /* of features, for their covariances */
@end
@if opinion or blank
#define SLAYER_SENSES $senses /* what the second opinion looks at */
@end

$memory_types

struct slayer_node {
    slayer_memory_t memory;
    unsigned long long samples;
    slayer_status_t status;
    unsigned char has_answer;
    unsigned char lesson_is_due; /* a label has come for another class, but none of its samples */
@if patient
    unsigned char has_waited, wait_changed;
    float watch[$watch_length];
@else
    unsigned char waited_state; /* its lowest byte, at the last wait */
@end
    char names[SLAYER_SLOTS - 1][SLAYER_NAME_BYTES]; /* of the classes from 1 */
@if window
    int window_labels; /* different ones in the open window, up to 2 */
    char window_label[SLAYER_NAME_BYTES];
    float sums[$sums_length]; /* the open window */
    float features[SLAYER_FEATURES];
@end
@if spectrum
    float work[$work_length]; /* here, to keep the stack small */
@end
};

#ifdef __cplusplus
}
#endif

#endif
