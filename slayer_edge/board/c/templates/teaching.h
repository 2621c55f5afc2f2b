/* Forget a class, or every class for NULL. Returns 0 if there is no such class.
 *
 * From then on, and from the start on a blank node, slayer_teach calibrates each new name: hold one
 * state after another, and teach it until slayer_lesson says enough. The next slayer_step is
 * classified. A name that is taught again gets its number back.
 */
int slayer_forget(slayer_node_t *node, const char *name);

typedef enum {
    SLAYER_NO_LESSON, /* there was none, it is over, or the last label was refused or a correction */
    SLAYER_NEEDS_MORE, /* go on holding the state */
    SLAYER_ENOUGH,
    SLAYER_ALIKE /* enough, but it cannot be told from the class that slayer_alike names */
} slayer_lesson_t;

/* How the class that was last taught stands. */
slayer_lesson_t slayer_lesson(const slayer_node_t *node);
const char *slayer_alike(const slayer_node_t *node);
