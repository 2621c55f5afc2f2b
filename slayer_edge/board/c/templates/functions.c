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

/* A name that was forgotten is still found, so that it keeps its number and its patience. */
static int class_named(const slayer_node_t *node, const char *label)
{
    for (int c = 1; c < node->memory.stream.class_top; c++) {
        int is_held = node->memory.classes[c].standing != VACANT || node->memory.stream.pupil;
        if (is_held && !strcmp(node->names[c - 1], label)) {
            return c;
        }
    }
    return NEW_NAME;
}

static const char *name_of(const slayer_node_t *node, int c)
{
    return c ? node->names[c - 1] : NULL;
}

static void classify(slayer_node_t *node, const float *features, const char *label)
{
    slayer_memory_t *m = &node->memory;
    int c = label ? class_named(node, label) : 0;
    int calibrates = c && is_lesson(m, c);
    long taken = calibrates ? learn(m, features, c, $ruled_classes) : 0;
    if (label) {
        node->lesson_is_due = 0;
    }
    if (!taken && m->stream.pupil && !get_ready(m)) {
        node->status = c ? SLAYER_NO_ROOM : SLAYER_UNTAUGHT;
        node->has_answer = 0;
        return;
    }
    if (!taken) {
        taken = step(m, features, 0, calibrates ? 0 : c);
    }
    if (c == NEW_NAME && taken) {
        memmove(node->names[taken - 1], label, strlen(label) + 1);
@if patient
        if ((long)node->watch[STATE] == taken) { /* that state has lost its name */
            memset(node->watch, 0, sizeof node->watch);
        }
@end
    }
    m->notice.kind = 0; /* events are for hosts */
    node->status = c == NEW_NAME && !taken ? SLAYER_NO_ROOM : SLAYER_OK;
    if (!node->has_answer) { /* the state was NULL until now, even if it had settled before */
        m->answer.changed = m->settled.state != 0;
    }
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
    if (label && is_blank(label)) {
        label = NULL;
    }
    if (label) {
        int c = class_named(node, label);
        if (c == NEW_NAME && !is_name(label)) {
            node->status = SLAYER_BAD_LABEL;
            return NULL;
        }
        node->lesson_is_due = c == NEW_NAME || c != node->memory.stream.pupil;
    }
    for (int j = 0; j < SLAYER_CHANNELS; j++) {
        if (!is_reading(sample[j])) {
            node->status = SLAYER_BAD_READING;
            return NULL;
        }
    }
@if window
    add_to_window(node, sample, label);
@end
@if rows
    classify(node, sample, label);
@end
    return node->has_answer ? name_of(node, (int)node->memory.answer.label) : NULL;
}

const char *slayer_step_i16(slayer_node_t *node, const int16_t sample[])
{
    return slayer_teach_i16(node, sample, NULL);
}

const char *slayer_teach_i16(slayer_node_t *node, const int16_t sample[], const char *label)
{
    float readings[SLAYER_CHANNELS];
    for (int j = 0; j < SLAYER_CHANNELS; j++) {
        readings[j] = sample[j];
    }
    return slayer_teach(node, readings, label);
}

void slayer_discard_window(slayer_node_t *node)
{
@if window
    node->sums[0] = 0.0f; /* the count of rows; the next row clears the rest */
    node->window_labels = 0;
@else
    (void)node;
@end
}

int slayer_wait(slayer_node_t *node, float seconds)
{
@if patient
    node->wait_changed = 0;
    if (is_reading(seconds) && seconds >= 0.0f) {
        float ticks = seconds * TICKS_A_SECOND;
        node->has_waited = 1;
        node->wait_changed = node->has_answer && node->memory.answer.label &&
                             hold_answer(&node->memory, class_rules, node->watch, ticks);
    }
    return node->wait_changed;
@else
    unsigned char before = node->waited_state;
    (void)seconds;
    node->waited_state = (unsigned char)slayer_state_number(node);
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

int slayer_label_number(const slayer_node_t *node)
{
    int was_refused = node->status == SLAYER_BAD_READING || node->status == SLAYER_BAD_LABEL;
    return node->has_answer && !was_refused ? (int)node->memory.answer.label : 0;
}

int slayer_state_number(const slayer_node_t *node)
{
@if patient
    if (node->has_waited) {
        return (int)node->watch[STATE];
    }
@end
    return node->has_answer ? (int)node->memory.settled.state : 0;
}

const char *slayer_state(const slayer_node_t *node)
{
    return name_of(node, slayer_state_number(node));
}

int slayer_state_changed(const slayer_node_t *node)
{
@if patient
    if (node->has_waited) {
        return node->wait_changed;
    }
@end
    int is_new = node->status == SLAYER_OK || node->status == SLAYER_NO_ROOM;
    return is_new && node->has_answer && node->memory.answer.changed;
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
