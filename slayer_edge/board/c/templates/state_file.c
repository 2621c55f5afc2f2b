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
enum { WRITING, CHECKING, LOADING };
typedef unsigned char job_t;

typedef struct {
    job_t job;
    slayer_put_t *put;
    slayer_get_t *get;
    void *context;
    size_t at;
    unsigned long crc;
    unsigned char differs; /* whether a byte that never changes, or one just put, reads otherwise */
} file_t;

OWN_FRAME static unsigned char get_byte(const file_t *file)
{
    return file->get(file->at, file->context);
}

/* Writes `value`, or reads a byte. Returns the one that is in the file. */
static unsigned char pass_byte(file_t *file, unsigned char value)
{
    if (file->job != WRITING) {
        value = get_byte(file);
    } else if (!file->get || get_byte(file) != value) { /* spares an EEPROM */
        file->put(file->at, value, file->context);
        if (file->get && get_byte(file) != value) {
            file->differs = 1;
        }
    }
    file->at++;
    unsigned long crc = file->crc ^ value;
    for (unsigned char bits = 8; bits; bits--) {
        unsigned char is_odd = crc & 1;
        crc >>= 1;
        if (is_odd) {
            crc ^= 0xEDB88320UL;
        }
    }
    file->crc = crc;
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
        if (pass_byte(file, value) != value) {
            file->differs = 1;
        }
    }
}

@if exported
/* Four bytes of each, though a long may have eight. */
static void pass_constants(file_t *file, const void *values, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++) {
        pass_constant(file, (const char *)values + i * size, 4);
    }
}

@end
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
