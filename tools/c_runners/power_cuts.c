/* Teaches a node the rows in rows.h, and stores it with a power cut at each byte that is written:
 * once with the byte half done, and once just after it. An AVR uses its own EEPROM.
 *
 * For each restart it prints whether the node came back as `b`efore, as `t`aught, or `?`.
 * Then it prints the memory in hex.
 */
#include <setjmp.h>
#include <stdio.h>

#include "slayer_node.h"

#define SIZE 1024

#ifdef __AVR__
#include <avr/eeprom.h>
#include <avr/interrupt.h>
#include <avr/sleep.h>
#define read_cell(at) eeprom_read_byte((const uint8_t *)(at))
#define write_cell(at, value) eeprom_write_byte((uint8_t *)(at), value)

static int send(char c, FILE *stream)
{
    (void)stream;
    while (!(UCSR0A & 1 << UDRE0)) {
    }
    UDR0 = (uint8_t)c;
    return 0;
}
#else
#include "cortex_m.h"
static unsigned char cells[SIZE];
#define read_cell(at) cells[at]
#define write_cell(at, value) (cells[at] = (value))
#endif

static const float rows[][SLAYER_CHANNELS] = {
#include "rows.h"
};

static slayer_node_t node, before, taught, restarted;
static jmp_buf cut;
static enum { STEADY, CUT_WITHIN, CUT_AFTER } power;

static unsigned char get(size_t at, void *context)
{
    (void)context;
    return read_cell(at);
}

/* Bytes that are right are not written again, so each try gets one byte further. */
static void put(size_t at, unsigned char value, void *context)
{
    (void)context;
    write_cell(at, (unsigned char)(power == CUT_WITHIN ? value ^ 0x5A : value));
    if (power != STEADY) {
        power = power == CUT_WITHIN ? CUT_AFTER : CUT_WITHIN;
        longjmp(cut, 1);
    }
}

static void restart(slayer_node_t *into)
{
    memset(into, 0xA5, sizeof *into);
    slayer_init(into);
    slayer_restore(into, get, SIZE, NULL);
}

static char store_and_restart(void)
{
    if (!setjmp(cut)) {
        slayer_store(&node, put, get, SIZE, NULL);
    }
    restart(&restarted);
    return !memcmp(&restarted, &before, sizeof node)   ? 'b'
           : !memcmp(&restarted, &taught, sizeof node) ? 't'
                                                       : '?';
}

int main(void)
{
    static unsigned char record[SLAYER_RECORD_BYTES];
    unsigned restarts = 0;
#ifdef __AVR__
    UCSR0B = 1 << TXEN0;
    fdevopen(send, NULL);
#endif
    slayer_init(&node);
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        if (i == UNTAUGHT / 2 || i == UNTAUGHT) { /* so that both places hold a record */
            slayer_store(&node, put, get, SIZE, NULL);
        }
        slayer_teach(&node, rows[i], i < UNTAUGHT ? NULL : "taught");
    }
    restart(&before);
    slayer_load_record(&taught, record, slayer_save_record(&node, record, sizeof record));

    power = CUT_WITHIN;
    for (char found = 'b'; found == 'b' && restarts < 2 * SIZE;) {
        found = store_and_restart();
        printf(++restarts % 64 ? "%c" : "%c\n", found);
    }
    printf("\nmemory\n");
    for (size_t at = 0; at < SIZE; at++) {
        printf(at % 32 == 31 ? "%02x\n" : "%02x", get(at, NULL));
    }
#ifdef __AVR__
    cli();
    sleep_mode(); /* which ends simavr */
#endif
    return fflush(stdout);
}
