/* Whether the button has gone down since the last call. The made-up user presses it at each chance,
 * but not at power-up.
 */
static int is_pressed(long n)
{
    return n > 0;
}

/* This stands for an EEPROM, and ends with the program. Keep no lesson of made-up readings. */
static unsigned char eeprom[2 * SLAYER_RECORD_BYTES];

static void put_byte(size_t at, unsigned char value, void *context)
{
    (void)context;
    eeprom[at] = value;
}

static unsigned char get_byte(size_t at, void *context)
{
    (void)context;
    return eeprom[at];
}

/* On a board, also call it about hourly, but not in a lesson. */
static void save(void)
{
    if (slayer_store(&node, put_byte, get_byte, sizeof eeprom, NULL) != SLAYER_OK) {
        puts("# error: not saved");
    }
}

/* The first that has no class yet, or NONE. */
static int next_state(void)
{
    for (int i = 0; i < STATES; i++) {
        int is_taught = 0;
        for (int c = 1; c < SLAYER_SLOTS; c++) {
            const char *name = slayer_class(&node, c);
            is_taught |= name && !strcmp(name, states[i]);
        }
        if (!is_taught) {
            return i;
        }
    }
    return NONE;
}

static void follow_lessons(int starts)
{
    if (lesson == NONE) {
        if (starts && (lesson = next_state()) != NONE) {
            printf("# teaching \"%s\"\n", states[lesson]);
        }
        return;
    }
    if (slayer_status(&node) != SLAYER_OK) {
        printf("# error: no room, or too long a name, for \"%s\"\n", states[lesson]);
    } else if (slayer_lesson(&node) == SLAYER_NEEDS_MORE) {
        return;
    } else if (slayer_lesson(&node) == SLAYER_ALIKE) {
        printf("# error: cannot tell \"%s\" from \"%s\"\n", states[lesson], slayer_alike(&node));
        slayer_forget(&node, states[lesson]); /* so that the next press tries it again */
    } else {
        printf("# taught \"%s\"\n", states[lesson]);
        save();
    }
    lesson = NONE;
}

