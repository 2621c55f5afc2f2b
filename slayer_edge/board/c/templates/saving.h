/* Write a state file, which `slayer-edge` opens. Returns SLAYER_STATE_BYTES, or 0 if `size` is less. */
size_t slayer_save(const slayer_node_t *node, void *buffer, size_t size);

/* Resume from a state that this export saved. Unless it returns SLAYER_OK, the node is as it was. */
slayer_status_t slayer_load(slayer_node_t *node, const void *buffer, size_t size);

/* The same with no buffer: byte number `at` goes to `put`, in order, or comes from `get`. */
typedef void slayer_put_t(size_t at, unsigned char value, void *context);
typedef unsigned char slayer_get_t(size_t at, void *context);
void slayer_write(const slayer_node_t *node, slayer_put_t *put, void *context);
slayer_status_t slayer_read(slayer_node_t *node, slayer_get_t *get, size_t size, void *context);
