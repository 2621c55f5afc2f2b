/* An 8-bit processor spends some 20 bytes of flash on each operation with floats. So the functions
 * above that few samples need are here again, at 2 bytes an operation, with the same answers.
 * Define SLAYER_NO_BYTECODE where there is flash to spare.
 */
#ifdef USES_BYTECODE
#include <stddef.h>

/* An instruction has an operation, and one operand x. The registers are the accumulator a, a row
 * of a table, and an index into arrays.
 */
enum {
    DO_LOAD, DO_STORE, DO_ADDRESS, /* a = x; x = a; a = &x */
    DO_ROW, DO_KEEP_ROW, DO_INDEX, /* row = x; x = row; index = x */
    DO_ADD, DO_SUBTRACT, DO_SUBTRACT_FROM, DO_MULTIPLY, DO_DIVIDE, DO_MIN, DO_MAX, /* floats */
    DO_ADD_TO, DO_SQUARE, DO_ABS, DO_TO_FLOAT, DO_TO_WHOLE,
    DO_PLUS, DO_MINUS, DO_TIMES, DO_LEAST, DO_MOST, /* whole numbers */
    DO_LESS, DO_MORE, DO_EQUAL, DO_AT_MOST, DO_AT_LEAST, /* tests, each followed by its jump */
    DO_BELOW, DO_ABOVE, DO_SAME, DO_TEST,
    DO_NEXT, DO_FOR, /* x is a counter, and its end lies after it. NEXT is a test. */
    DO_JUMP, /* by x instructions */
    DO_CALL, DO_CALL_C, DO_APPLY, /* an address follows; a callee's frame starts x bytes on */
    DO_RETURN,
    $bytecode_row_ops /* row = &table[x] */
};
enum { X_SMALL = 0x00, X_NUMBER = 0x40, X_LOCAL = 0x80, X_FIELD = 0xC0 };
enum { IS_SHORT = 1, IS_FLASH = 2, IS_INDEXED = 4, IS_IN_ROW = 8, IS_IN_MEMORY = 16 };

/* A local's byte is its place in the frame, plus IS_SHORT for an int or a pointer. */
#define OP(op, kind, byte) ((unsigned)(DO_##op | X_##kind) << 8 | ((byte) & 0xFF))
#define JUMP_IF(distance) ((unsigned)(2 * (distance) + 1))
#define JUMP_UNLESS(distance) ((unsigned)(2 * (distance)))
#define CODE(name) __attribute__((section(".progmem.data." #name)))
#define CELL(type, at) (((struct __attribute__((may_alias)) { type value; } *)(at))->value)

typedef union {
    float f;
    long n;
} cell_t;

/* Floats are given by their bits. */
static const long bytecode_numbers[] CODE(numbers) = {
$bytecode_numbers
};

static const struct {
    unsigned offset;
    unsigned char flags;
} bytecode_fields[] CODE(fields) = {
$bytecode_fields
};

static const struct {
    unsigned offset, row_bytes;
} bytecode_tables[] CODE(tables) = {
$bytecode_tables
};

/* Reads a byte or a word of flash, and moves the pointer on. */
#define TAKE_BYTE(to, from) __asm__("lpm %0, Z+" : "=r"(to), "+z"(from))
#define TAKE_WORD(to, from) __asm__("lpm %A0, Z+\n\tlpm %B0, Z+" : "=r"(to), "+z"(from))

/* The two bytes below a frame say where its caller goes on. */
OWN_SECTION(interpret) OWN_FRAME __attribute__((optimize("Os", "split-wide-types")))
static cell_t interpret(const unsigned *next, slayer_memory_t *m, char *frame)
{
    cell_t a, x;
    char *row = NULL;
    unsigned index = 0;
    a.n = 0;
    CELL(unsigned, frame - 2) = 0;
    for (;;) {
        unsigned char byte, op, flags, holds;
        unsigned word;
        char *at;
        __asm__("" : "=r"(flags), "=r"(at)); /* no operation reads these unless they were set */
        TAKE_WORD(word, next);
        byte = (unsigned char)word;
        op = (unsigned char)(word >> 8);
        if (op < X_NUMBER) {
            x.n = (signed char)byte;
        } else {
            if (op >= X_FIELD) {
                const void *field = &bytecode_fields[byte];
                TAKE_WORD(at, field);
                TAKE_BYTE(flags, field);
                if (flags & IS_INDEXED) {
                    at += index;
                }
                if (flags & IS_IN_ROW) {
                    at += (unsigned)row;
                } else if (flags & IS_IN_MEMORY) {
                    at += (unsigned)m;
                }
            } else if (op >= X_LOCAL) {
                flags = byte & IS_SHORT;
                at = frame + (unsigned char)(byte - flags);
            } else {
                flags = IS_FLASH;
                at = (char *)(unsigned)&bytecode_numbers[byte];
            }
            if (flags & IS_FLASH) {
                x.n = FLASH_LONG(*at);
            } else if (flags & IS_SHORT) {
                x.n = CELL(int, at);
            } else {
                x.n = CELL(long, at);
            }
            op &= X_NUMBER - 1;
        }
        switch (op) {
        case DO_LOAD: a = x; continue;
        case DO_STORE:
            if (flags & IS_SHORT) {
                CELL(int, at) = (int)a.n;
            } else {
                CELL(long, at) = a.n;
            }
            continue;
        case DO_ADDRESS: a.n = (int)at; continue;
        case DO_ROW: row = (char *)(unsigned)x.n; continue;
        case DO_KEEP_ROW: CELL(char *, at) = row; continue;
        case DO_INDEX: index = (unsigned)x.n * sizeof a; continue;
        case DO_ADD: a.f += x.f; continue;
        case DO_SUBTRACT: a.f -= x.f; continue;
        case DO_SUBTRACT_FROM: a.f = x.f - a.f; continue;
        case DO_MULTIPLY: a.f *= x.f; continue;
        case DO_DIVIDE: a.f /= x.f; continue;
        case DO_MIN: a.f = min_float(a.f, x.f); continue;
        case DO_MAX: a.f = max_float(a.f, x.f); continue;
        case DO_ADD_TO: add_to(a.f, (float *)at); continue;
        case DO_SQUARE: a.f *= a.f; continue;
        case DO_ABS: a.n &= 0x7FFFFFFFL; continue;
        case DO_TO_FLOAT: a.f = (float)a.n; continue;
        case DO_TO_WHOLE: a.n = (long)a.f; continue;
        case DO_PLUS: a.n += x.n; continue;
        case DO_MINUS: a.n -= x.n; continue;
        case DO_TIMES: a.n *= x.n; continue;
        case DO_LEAST: a.n = x.n < a.n ? x.n : a.n; continue;
        case DO_MOST: a.n = x.n > a.n ? x.n : a.n; continue;
        case DO_LESS: holds = a.f < x.f; break;
        case DO_MORE: holds = a.f > x.f; break;
        case DO_EQUAL: holds = a.f == x.f; break;
        case DO_AT_MOST: holds = a.f <= x.f; break;
        case DO_AT_LEAST: holds = a.f >= x.f; break;
        case DO_BELOW: holds = a.n < x.n; break;
        case DO_ABOVE: holds = a.n > x.n; break;
        case DO_SAME: holds = a.n == x.n; break;
        case DO_TEST: holds = x.n != 0; break;
        case DO_NEXT:
            CELL(int, at) = (int)x.n + 1;
            holds = (int)x.n + 1 < CELL(int, at + 2);
            index = ((unsigned)x.n + 1) * sizeof a;
            break;
        case DO_FOR:
            CELL(int, at) = -1;
            CELL(int, at + 2) = (int)a.n;
            continue;
        case DO_JUMP: next += (int)x.n; continue;
        case DO_CALL:
            TAKE_WORD(word, next);
            frame += (int)x.n;
            CELL(const unsigned *, frame - 2) = next;
            next = (const unsigned *)word;
            continue;
        case DO_CALL_C:
            TAKE_WORD(word, next);
            a.n = ((long (*)(slayer_memory_t *, char *))word)(m, frame + (int)x.n);
            continue;
        case DO_APPLY:
            TAKE_WORD(word, next);
            a.f = ((float (*)(float))word)(a.f);
            continue;
        case DO_RETURN: {
            const unsigned *call = next = CELL(const unsigned *, frame - 2);
            if (!next) {
                return a;
            }
            call -= 2;
            TAKE_BYTE(byte, call);
            frame -= byte;
            continue;
        }
        default: {
            const void *table = &bytecode_tables[op - DO_RETURN - 1];
            TAKE_WORD(word, table);
            row = (char *)m + word;
            TAKE_WORD(word, table);
            row += word * (unsigned)x.n;
            continue;
        }
        }
        TAKE_WORD(word, next);
        if ((word & 1) == holds) {
            next = (const unsigned *)((unsigned)next + (word & ~1U));
        }
    }
}

$bytecode_functions
#endif
