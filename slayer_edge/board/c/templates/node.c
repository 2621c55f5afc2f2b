/* In five parts: the exported model, quicker arithmetic for a Cortex-M0, the algorithm as translated
 * from slayer-edge's Python core, the functions of slayer_node.h, and the state file.
 */
#include "slayer_node.h"

#include <math.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "slayer_node needs a little-endian processor"
#endif

/* These passes keep more values alive than an AVR has registers for, which costs 2% of its flash. */
#if defined(__AVR__) && defined(__OPTIMIZE_SIZE__) && !defined(__clang__)
#pragma GCC optimize("no-gcse", "no-move-loop-invariants", "no-split-wide-types")
#pragma GCC optimize("no-tree-dominator-opts", "no-tree-loop-im")
#endif

/* An AVR copies constants to RAM unless it is told not to, and then needs a call to read them. */
#ifdef __AVR__
#ifdef __cplusplus
extern "C"
#endif
void *memcpy_P(void *, const void *, size_t);
#define IN_FLASH __attribute__((__progmem__))
#define COPY_FROM_FLASH memcpy_P
#define FROM_FLASH(type, x) __extension__({ type copy; memcpy_P(&copy, &(x), sizeof copy); copy; })
#define FLASH_WORD(type, x) __extension__({ \
    type word; const void *from = &(x); \
    __asm__("lpm %A0, Z+\n\tlpm %B0, Z+\n\tlpm %C0, Z+\n\tlpm %D0, Z" : "=&r"(word), "+z"(from)); \
    word; })
#else
#define IN_FLASH
#define COPY_FROM_FLASH memcpy
#define FROM_FLASH(type, x) (x)
#define FLASH_WORD(type, x) (x)
#endif
#define FLASH_FLOAT(x) FLASH_WORD(float, x)
#define FLASH_LONG(x) FLASH_WORD(long, x)

/* ==== The exported model ==== */

$view_type

static const slayer_view_t view IN_FLASH = {
$view
};

/* No step changes these, so the compiler can leave out what this model never runs. */
$constants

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

$soft_float

/* ==== The algorithm ==== */

$core

/* ==== The node ==== */

/* By its bits, since -ffast-math would take a comparison with NaN for granted. */
static int is_reading(float value)
{
    unsigned long bits = 0;
    memcpy(&bits, &value, sizeof value);
    return (bits & 0x7FFFFFFFUL) <= ${largest_bits}UL; /* $largest */
}

/* A label must fit a name, and be UTF-8 with no control character, so that it can be saved. */
static int is_name(const char *label)
{
    const unsigned char *at = (const unsigned char *)label;
    while (*at) {
        unsigned char first = *at++;
        int more = first < 0x80 ? 0 : first < 0xE0 ? 1 : first < 0xF0 ? 2 : 3;
        int is_overlong = (first == 0xE0 && *at < 0xA0) || (first == 0xF0 && *at < 0x90);
        int is_too_high = first > 0xF4 || (first == 0xF4 && *at >= 0x90);
        if (first < ' ' || (more && first < 0xC2) || is_overlong || is_too_high) {
            return 0;
        }
        for (; more; more--) {
            if ((*at++ & 0xC0) != 0x80) {
                return 0;
            }
        }
    }
    return strlen(label) < SLAYER_NAME_BYTES;
}

static int is_blank(const char *label)
{
    while (*label == ' ' || (*label >= '\t' && *label <= '\r')) {
        label++;
    }
    return !*label;
}

static int class_named(const slayer_node_t *node, const char *label)
{
    for (int c = 1; c < SLAYER_SLOTS; c++) {
        if (node->memory.classes[c].standing != VACANT && !strcmp(node->names[c - 1], label)) {
            return c;
        }
    }
    return NEW_NAME;
}

static const char *name_of(const slayer_node_t *node, long c)
{
    return node->has_answer && c ? node->names[c - 1] : NULL;
}

static void classify(slayer_node_t *node, const float *features, const char *label)
{
    int c = label ? class_named(node, label) : 0;
    long taken = step(&node->memory, features, 0, c);
    if (c == NEW_NAME && taken) {
        memmove(node->names[taken - 1], label, strlen(label) + 1);
@if patient
        if ((long)node->watch[STATE] == taken) { /* that state has lost its name */
            memset(node->watch, 0, sizeof node->watch);
        }
@end
    }
    node->memory.notice.kind = 0; /* events are for hosts */
    node->status = c == NEW_NAME && !taken ? SLAYER_NO_ROOM : SLAYER_OK;
    node->has_answer = 1;
    node->samples++;
}
@if window

/* A window that spans two labels has none. */
static void add_to_window(slayer_node_t *node, const float *sample, const char *label)
{
    if (label && !node->window_labels) {
        memcpy(node->window_label, label, strlen(label) + 1);
        node->window_labels = 1;
    } else if (label && strcmp(node->window_label, label)) {
        node->window_labels = 2;
    }
    node->status = SLAYER_WAITING;
@end
@if spectrum
    if (slide_spectrum(window_plan, window_tables, node->sums, node->work, sample, 0, 1,
                       node->features, 0)) {
@end
@if levels
    if (slide_levels(SLAYER_WINDOW, SLAYER_CHANNELS, node->sums, sample, 0, node->features, 0)) {
@end
@if window
        classify(node, node->features, node->window_labels == 1 ? node->window_label : NULL);
        node->window_labels = 0;
    }
}
@end

void slayer_init(slayer_node_t *node)
{
    memset(node, 0, sizeof *node);
    COPY_FROM_FLASH(&node->memory, &exported, sizeof exported);
    for (int k = (int)node->memory.stream.top; k < SLAYER_SLOTS; k++) {
        node->memory.clusters[k].owner = UNUSED;
    }
    COPY_FROM_FLASH(node->names, exported_names, sizeof exported_names);
    node->samples = ${samples}ULL;
    node->status = SLAYER_WAITING;
}

const char *slayer_step(slayer_node_t *node, const float sample[])
{
    return slayer_teach(node, sample, NULL);
}

const char *slayer_teach(slayer_node_t *node, const float sample[], const char *label)
{
    for (int j = 0; j < SLAYER_CHANNELS; j++) {
        if (!is_reading(sample[j])) {
            node->status = SLAYER_BAD_READING;
            return NULL;
        }
    }
    if (label && is_blank(label)) {
        label = NULL;
    }
    if (label && !is_name(label) && class_named(node, label) == NEW_NAME) {
        node->status = SLAYER_BAD_LABEL;
        return NULL;
    }
@if window
    add_to_window(node, sample, label);
@end
@if rows
    classify(node, sample, label);
@end
    return name_of(node, node->memory.answer.label);
}

int slayer_wait(slayer_node_t *node, float seconds)
{
@if patient
    node->wait_changed = 0;
    if (is_reading(seconds) && seconds >= 0.0f) {
        float ticks = seconds * TICKS_A_SECOND;
        node->has_waited = 1;
        node->wait_changed =
            node->has_answer && hold_answer(&node->memory, class_rules, node->watch, ticks);
    }
    return node->wait_changed;
@else
    unsigned char before = node->waited_state;
    (void)seconds;
    node->waited_state = node->has_answer ? (unsigned char)node->memory.settled.state : 0;
    return node->waited_state != before;
@end
}

slayer_status_t slayer_status(const slayer_node_t *node)
{
    return node->status;
}

float slayer_confidence(const slayer_node_t *node)
{
    return node->has_answer ? node->memory.answer.confidence : 0.0f;
}

int slayer_unknown(const slayer_node_t *node)
{
    return node->has_answer && node->memory.answer.unknown;
}

float slayer_distance(const slayer_node_t *node)
{
    return node->has_answer ? node->memory.answer.distance : 0.0f;
}

const char *slayer_state(const slayer_node_t *node)
{
@if patient
    return name_of(node, node->has_waited ? (long)node->watch[STATE] : node->memory.settled.state);
@else
    return name_of(node, node->memory.settled.state);
@end
}

int slayer_state_changed(const slayer_node_t *node)
{
@if patient
    if (node->has_waited) {
        return node->wait_changed;
    }
@end
    int is_new = node->status == SLAYER_OK || node->status == SLAYER_NO_ROOM;
    return is_new && node->memory.answer.changed;
}

/* A name that has had no cluster, as a slip of the finger has not, is no class yet. */
const char *slayer_class(const slayer_node_t *node, int number)
{
    if (number < 1 || number >= SLAYER_SLOTS) {
        return NULL;
    }
    int is_class = node->memory.classes[number].standing == ESTABLISHED;
    for (int k = 0; k < SLAYER_SLOTS; k++) {
        is_class = is_class || node->memory.clusters[k].owner == number;
    }
    return is_class ? node->names[number - 1] : NULL;
}

/* ==== The state file ==== */

#define CLASSES_END $classes_end /* where the file's list of classes ends, padded to a fixed length */

/* The header, and the JSON up to the list of classes. Its "export" tells one export from another. */
static const char file_start[] IN_FLASH =$file_start;

/* The exported names as JSON, in which a number stays a number. */
static const char exported_json[SLAYER_SLOTS - 1][$json_bytes] IN_FLASH = {
$json_names
};

/* Each section starts with its name, its type and its length. */
$sections

/* One walk through the file serves to write it, to check it, and to load it. */
typedef enum { WRITING, CHECKING, LOADING } job_t;

typedef struct {
    job_t job;
    slayer_put_t *put;
    slayer_get_t *get;
    void *context;
    size_t at;
    unsigned long crc;
    int differs; /* whether a byte that never changes was not as expected */
} file_t;

/* Writes `value`, or reads a byte. Returns the one that is in the file. */
static unsigned char pass_byte(file_t *file, unsigned char value)
{
    if (file->job == WRITING) {
        file->put(file->at++, value, file->context);
    } else {
        value = file->get(file->at++, file->context);
    }
    file->crc ^= value;
    for (int bit = 0; bit < 8; bit++) {
        file->crc = (file->crc >> 1) ^ (file->crc & 1 ? 0xEDB88320UL : 0);
    }
    return value;
}

static unsigned long pass_word(file_t *file, unsigned long value)
{
    unsigned long found = 0;
    for (int shift = 0; shift < 32; shift += 8) {
        found |= (unsigned long)pass_byte(file, (unsigned char)(value >> shift)) << shift;
    }
    return found;
}

static void pass_bytes(file_t *file, void *data, size_t size)
{
    for (unsigned char *at = (unsigned char *)data; size; size--, at++) {
        unsigned char found = pass_byte(file, file->job == WRITING ? *at : 0);
        if (file->job == LOADING) {
            *at = found;
        }
    }
}

static void pass_floats(file_t *file, float *values, size_t count)
{
    pass_bytes(file, values, count * sizeof *values);
}

static long pass_number(file_t *file, long value)
{
    unsigned long found = pass_word(file, (unsigned long)value);
    return found >> 31 ? -(long)(~found & 0x7FFFFFFFUL) - 1 : (long)found;
}

static void pass_longs(file_t *file, long *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        long found = pass_number(file, file->job == WRITING ? values[i] : 0);
        if (file->job == LOADING) {
            values[i] = found;
        }
    }
}

static void pass_int(file_t *file, int *value)
{
    long found = pass_number(file, file->job == WRITING ? *value : 0);
    if (file->job == LOADING) {
        *value = (int)found;
    }
}

static void pass_constant(file_t *file, const void *data, size_t size)
{
    for (const unsigned char *at = (const unsigned char *)data; size; size--, at++) {
        unsigned char value = FROM_FLASH(unsigned char, *at);
        file->differs |= pass_byte(file, value) != value;
    }
}

/* Four bytes of each, though a long may have eight. */
static void pass_constants(file_t *file, const void *values, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++) {
        pass_constant(file, (const char *)values + i * size, 4);
    }
}

static void write_name(file_t *file, const slayer_node_t *node, int i)
{
    char exported_name[SLAYER_NAME_BYTES];
    COPY_FROM_FLASH(exported_name, exported_names[i], sizeof exported_name);
    if (!strcmp(node->names[i], exported_name)) {
        for (const char *at = exported_json[i]; FROM_FLASH(char, *at); at++) {
            pass_constant(file, at, 1);
        }
        return;
    }
    pass_byte(file, '"');
    for (const char *at = node->names[i]; *at; at++) {
        if (*at == '"' || *at == '\\') {
            pass_byte(file, '\\');
        }
        pass_byte(file, (unsigned char)*at);
    }
    pass_byte(file, '"');
}

/* This list is for the host. A node loads the section `names`, so that it needs no JSON parser. */
static void pass_classes(file_t *file, const slayer_node_t *node)
{
    for (int i = 0; file->job == WRITING && i < SLAYER_SLOTS - 1; i++) {
        pass_byte(file, i ? ',' : '[');
        write_name(file, node, i);
    }
    while (file->at < CLASSES_END) {
        pass_byte(file, ' ');
    }
    pass_byte(file, ']');
    pass_byte(file, '}');
}

/* All but the checksum. Only LOADING changes the node. */
static void pass_node(file_t *file, slayer_node_t *node)
{
    slayer_memory_t *m = &node->memory;
    pass_constant(file, file_start, sizeof file_start - 1);
    pass_classes(file, node);
    pass_constant(file, names_section, sizeof names_section - 1);
    pass_bytes(file, node->names, sizeof node->names);
    pass_constant(file, samples_section, sizeof samples_section - 1);
    pass_bytes(file, &node->samples, 8);

    pass_constant(file, ints_section, sizeof ints_section - 1);
$pass_ints

    pass_constant(file, floats_section, sizeof floats_section - 1);
$pass_floats

    /* An open window is stale by the time it is loaded, and a node takes no late labels. */
    pass_constant(file, empty_sections, sizeof empty_sections - 1);
}

/* Whether it starts as a state file does, and ends with the right checksum within `size`. */
static int is_whole(file_t file, size_t size)
{
    if (size < 16) {
        return 0;
    }
    pass_constant(&file, file_start, 4);
    pass_word(&file, 0); /* the format */
    unsigned long length = pass_word(&file, 0);
    if (file.differs || length < 16 || length > size) {
        return 0;
    }
    while (file.at < length - 4) {
        pass_byte(&file, 0);
    }
    unsigned long crc = file.crc ^ 0xFFFFFFFFUL;
    return pass_word(&file, 0) == crc;
}

void slayer_write(const slayer_node_t *node, slayer_put_t *put, void *context)
{
    file_t file = {WRITING, put, NULL, context, 0, 0xFFFFFFFFUL, 0};
    pass_node(&file, (slayer_node_t *)node);
    pass_word(&file, file.crc ^ 0xFFFFFFFFUL);
}

slayer_status_t slayer_read(slayer_node_t *node, slayer_get_t *get, size_t size, void *context)
{
    file_t file = {CHECKING, NULL, get, context, 0, 0xFFFFFFFFUL, 0};
    if (!is_whole(file, size)) {
        return SLAYER_NO_STATE;
    }
    if (size >= SLAYER_STATE_BYTES) {
        pass_node(&file, node);
    }
    if (size < SLAYER_STATE_BYTES || file.differs) {
        return SLAYER_OTHER_MODEL;
    }
    slayer_init(node);
    file.job = LOADING;
    file.at = 0;
    pass_node(&file, node);
    return SLAYER_OK;
}

static void put_in_buffer(size_t at, unsigned char value, void *buffer)
{
    ((unsigned char *)buffer)[at] = value;
}

static unsigned char get_from_buffer(size_t at, void *buffer)
{
    return (*(const unsigned char **)buffer)[at];
}

size_t slayer_save(const slayer_node_t *node, void *buffer, size_t size)
{
    if (size < SLAYER_STATE_BYTES) {
        return 0;
    }
    slayer_write(node, put_in_buffer, buffer);
    return SLAYER_STATE_BYTES;
}

slayer_status_t slayer_load(slayer_node_t *node, const void *buffer, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)buffer;
    return slayer_read(node, get_from_buffer, size, &bytes);
}
