int slayer_forget(slayer_node_t *node, const char *name)
{
    int c = name ? class_named(node, name) : 0;
    if (c == NEW_NAME || (c && node->memory.classes[c].standing == VACANT)) {
        return 0;
    }
    forget(&node->memory, c);
@if patient
    if (!c || (long)node->watch[STATE] == c) {
        memset(node->watch, 0, sizeof node->watch);
    }
    node->wait_changed = 0;
@end
    slayer_discard_window(node);
    node->lesson_is_due = 0;
    node->status = SLAYER_WAITING;
    return 1;
}

slayer_lesson_t slayer_lesson(const slayer_node_t *node)
{
    if (node->status == SLAYER_BAD_LABEL) {
        return SLAYER_NO_LESSON;
    }
    if (node->lesson_is_due && node->memory.stream.pupil) {
        return SLAYER_NEEDS_MORE;
    }
    return (slayer_lesson_t)lesson_of((slayer_memory_t *)&node->memory);
}

const char *slayer_alike(const slayer_node_t *node)
{
    int is_alike = slayer_lesson(node) == SLAYER_ALIKE;
    return is_alike ? name_of(node, (int)too_alike((slayer_memory_t *)&node->memory)) : NULL;
}
