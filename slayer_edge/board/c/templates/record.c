/* A record has only what changes. `slayer-edge` opens it with $export_file. */
typedef struct {
    char mark[3];
    unsigned char format;
    uint32_t length, of_export;
    uint32_t turn; /* one more at each save */
} header_t;

enum { OF_RECORD = 1, OF_STATE = 2 };
static const header_t first_header IN_FLASH = {
    {'S', 'L', 'Y'}, OF_RECORD, SLAYER_RECORD_BYTES, ${export}UL, 0
};

/* A field, in each row of the last TABLE. Of a float the highest bytes are kept, and of an integer
 * the lowest. A field that is narrower than what is kept of it does not compile.
 */
typedef struct {
    size_t at;
    $count_type count;
    unsigned char how;
} column_t;

enum { AS_UNSIGNED = 0, AS_SIGNED = 0x40, AS_FLOAT = 0x80 };
#define SIZE_IN_NODE(member) sizeof(((slayer_node_t *)0)->member)
#define COLUMN(member, count, kind, kept) { \
    offsetof(slayer_node_t, member), count * sizeof(char[SIZE_IN_NODE(member) < kept ? -1 : 1]), \
    kind | kept << 3 | (SIZE_IN_NODE(member) - 1) }
#define TABLE(member, rows) {SIZE_IN_NODE(member[0]), rows, 0}
#define NO_TABLE {0, 1, 0}

static const column_t record_columns[] IN_FLASH = {
$record_columns
};

static void pass_value(file_t *file, unsigned char *value, unsigned char how)
{
    unsigned char size = (unsigned char)((how & 7) + 1), kept = how >> 3 & 7, carry = 0, rest = 0;
    unsigned char first = how & AS_FLOAT ? (unsigned char)(size - kept) : 0;
    for (unsigned char i = 0; i < size; i++) {
        unsigned char byte = value[i];
        if ((unsigned char)(i - first) < kept) {
            byte = (unsigned char)(byte + carry);
            carry = byte ? 0 : carry;
            byte = pass_byte(file, byte);
            rest = how & AS_SIGNED && byte & 0x80 ? 0xFF : 0;
        } else {
            carry = byte >> 7; /* rounds to the nearest, or each restart would shrink it */
            byte = rest;
        }
        if (file->job == LOADING) {
            value[i] = byte;
        }
    }
}

static void pass_columns(file_t *file, slayer_node_t *node)
{
    column_t column, table = NO_TABLE;
    const column_t *next = record_columns;
    for (; next < record_columns + sizeof record_columns / sizeof column; next++) {
        COPY_FROM_FLASH(&column, next, sizeof column);
        if (!column.how) {
            table = column;
            continue;
        }
        for ($count_type row = table.count; row; row--, column.at += table.at) {
            unsigned char *value = (unsigned char *)node + column.at;
            for ($count_type n = column.count; n; n--, value += (column.how & 7) + 1) {
                pass_value(file, value, column.how);
            }
        }
    }
}

/* One memory, and what a search has found in it. */
typedef struct {
    file_t file;
    header_t found; /* the last that was read */
    header_t ours; /* with the turn of the newest copy, */
    size_t newest; /* which ends here. 0 if there is none. */
    unsigned char has_other; /* whether another export has saved there */
} shelf_t;

static void open_shelf(shelf_t *shelf, slayer_get_t *get, void *context)
{
    memset(shelf, 0, sizeof *shelf);
    shelf->file.get = get;
    shelf->file.context = context;
    COPY_FROM_FLASH(&shelf->ours, &first_header, sizeof first_header);
}

static void pass_header(shelf_t *shelf, size_t at, job_t job)
{
    shelf->file.job = job;
    shelf->file.at = at;
    shelf->file.crc = 0xFFFFFFFFUL;
    shelf->file.differs = 0;
    pass_bytes(&shelf->file, job == WRITING ? &shelf->ours : &shelf->found, sizeof(header_t));
}

/* Returns whether what was read is whole. */
static unsigned char pass_checksum(file_t *file)
{
    uint32_t crc = ~(uint32_t)file->crc;
    pass_bytes(file, &crc, sizeof crc);
    return file->crc == 0xDEBB20E3UL; /* as after any bytes and their own checksum */
}

static unsigned char pass_record(shelf_t *shelf, size_t at, job_t job, const slayer_node_t *node)
{
    pass_header(shelf, at, job);
    pass_columns(&shelf->file, (slayer_node_t *)node);
    return pass_checksum(&shelf->file) && !shelf->file.differs;
}

/* Whether any export's copy starts there, and is whole within `size`. */
static unsigned char is_copy(shelf_t *shelf, size_t at, size_t size)
{
    file_t *file = &shelf->file;
    if (size - at < $record_overhead || file->get(at, file->context) != 'S') {
        return 0;
    }
    pass_header(shelf, at, LOADING);
    /* A state file has an R and then its format. A half-written R has blank bytes after it. */
    if (!at && shelf->found.format == 'R' && (unsigned char)(shelf->found.length - 1) < 31) {
        shelf->has_other = 1;
    }
    size_t left = (size_t)shelf->found.length - $record_overhead;
    if (left > size - at - $record_overhead) {
        return 0;
    }
    for (; left; left--) {
        pass_byte(file, 0);
    }
    return pass_checksum(file);
}

/* Returns whether that copy is the newest yet. Turns wrap, so it need only be a little ahead. */
static unsigned char note_copy(shelf_t *shelf)
{
    if (memcmp(&shelf->found, &shelf->ours, offsetof(header_t, turn))) {
        shelf->has_other = 1;
    } else if (!shelf->newest || shelf->found.turn - shelf->ours.turn < 0x80000000UL) {
        shelf->ours.turn = shelf->found.turn;
        shelf->newest = shelf->file.at;
        return 1;
    }
    return 0;
}

/* At every byte, since another export's copies have another length, and its first may be torn. */
static void search_shelf(shelf_t *shelf, slayer_get_t *get, size_t size, void *context)
{
    open_shelf(shelf, get, context);
    for (size_t at = 0; at < size; at++) {
        if (is_copy(shelf, at, size)) {
            note_copy(shelf);
            at = shelf->file.at - 1;
        }
    }
}

slayer_status_t slayer_store(const slayer_node_t *node, slayer_put_t *put, slayer_get_t *get,
                             size_t size, void *context)
{
    shelf_t shelf;
    if (size / 2 < SLAYER_RECORD_BYTES) {
        return SLAYER_NO_ROOM;
    }
    search_shelf(&shelf, get, size, context);
    if (shelf.has_other) {
        return SLAYER_OTHER_MODEL;
    }
    shelf.file.put = put;
    shelf.file.at = shelf.newest;
    shelf.ours.turn++;
    /* A place that does not read back is passed over, but never for that of the newest. */
    size_t end = size;
    for (unsigned char rounds = 2; rounds; rounds--) {
        while (end - shelf.file.at >= SLAYER_RECORD_BYTES) {
            if (pass_record(&shelf, shelf.file.at, WRITING, node)) {
                return SLAYER_OK;
            }
        }
        shelf.file.at = 0;
        end = shelf.newest ? shelf.newest - SLAYER_RECORD_BYTES : 0;
    }
    return SLAYER_NOT_WRITTEN;
}

slayer_status_t slayer_restore(slayer_node_t *node, slayer_get_t *get, size_t size, void *context)
{
    shelf_t shelf;
    for (unsigned char tries = 3; tries; tries--) { /* a half-written byte may read either way */
        search_shelf(&shelf, get, size, context);
        if (!shelf.newest) {
            return shelf.has_other ? SLAYER_OTHER_MODEL : SLAYER_NO_STATE;
        }
        slayer_init(node);
        memset(&node->memory, 0, sizeof node->memory);
        if (pass_record(&shelf, shelf.newest - SLAYER_RECORD_BYTES, LOADING, node)) {
            resume(&node->memory);
            return SLAYER_OK;
        }
        slayer_init(node);
    }
    return SLAYER_NO_STATE;
}

void slayer_erase(slayer_put_t *put, size_t size, void *context)
{
    for (size_t at = 0; at < size; at++) {
        put(at, 0xFF, context);
    }
}

size_t slayer_save_record(const slayer_node_t *node, void *buffer, size_t size)
{
    shelf_t shelf;
    if (size < SLAYER_RECORD_BYTES) {
        return 0;
    }
    open_shelf(&shelf, NULL, buffer);
    shelf.file.put = put_in_buffer;
    pass_record(&shelf, 0, WRITING, node);
    return SLAYER_RECORD_BYTES;
}

slayer_status_t slayer_load_record(slayer_node_t *node, const void *buffer, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)buffer;
    return slayer_restore(node, get_from_buffer, size, &bytes);
}

/* Which of two places has the newest copy, of either format, or -1. Each is `size` long. */
static int search_pair(shelf_t *shelf, size_t size, const void *first, const void *second)
{
    const unsigned char *bytes;
    int newest = -1;
    open_shelf(shelf, get_from_buffer, &bytes);
    for (int place = 0; place < 2; place++) {
        bytes = (const unsigned char *)(place ? second : first);
        if (is_copy(shelf, 0, size)) {
            int is_state = shelf->found.format == OF_STATE;
            shelf->ours.format = is_state ? OF_STATE : OF_RECORD;
            shelf->ours.length = is_state ? SLAYER_COPY_BYTES : SLAYER_RECORD_BYTES;
            newest = note_copy(shelf) ? place : newest;
        }
    }
    shelf->file.get = NULL;
    shelf->file.context = NULL;
    return newest;
}

int slayer_save_in_turn(const slayer_node_t *node, void *buffer, size_t size, const void *first,
                        const void *second)
{
    shelf_t shelf;
    int newest = search_pair(&shelf, size, first, second), is_state = size >= SLAYER_COPY_BYTES;
    if (shelf.has_other || size < SLAYER_RECORD_BYTES) {
        return -1;
    }
    shelf.file.put = put_in_buffer;
    shelf.file.context = buffer;
    shelf.ours.format = is_state ? OF_STATE : OF_RECORD;
    shelf.ours.length = is_state ? SLAYER_COPY_BYTES : SLAYER_RECORD_BYTES;
    shelf.ours.turn++;
    if (is_state) {
        unsigned char *state = (unsigned char *)buffer + sizeof(header_t);
        pass_header(&shelf, 0, WRITING);
        pass_bytes(&shelf.file, state, slayer_save(node, state, SLAYER_STATE_BYTES));
        pass_checksum(&shelf.file);
    } else {
        pass_record(&shelf, 0, WRITING, node);
    }
    return newest == 0;
}

slayer_status_t slayer_load_newest(slayer_node_t *node, size_t size, const void *first,
                                   const void *second)
{
    shelf_t shelf;
    int newest = search_pair(&shelf, size, first, second);
    if (newest < 0) {
        return shelf.has_other ? SLAYER_OTHER_MODEL : SLAYER_NO_STATE;
    }
    const unsigned char *copy = (const unsigned char *)(newest ? second : first);
    if (copy[offsetof(header_t, format)] == OF_RECORD) {
        return slayer_load_record(node, copy, SLAYER_RECORD_BYTES);
    }
    return slayer_load(node, copy + sizeof(header_t), SLAYER_STATE_BYTES);
}
