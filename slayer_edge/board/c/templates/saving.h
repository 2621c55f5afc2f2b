#define SLAYER_RECORD_BYTES $record_bytes /* of a record, which has only what changes */
#define SLAYER_COPY_BYTES (SLAYER_STATE_BYTES + $record_overhead) /* of a whole state, kept in turn */

/* You need one pair: store and restore for EEPROM, save_in_turn and load_newest for raw flash, or
 * save_record and load_record for NVS or a file.
 */

/* Your memory: byte number `at` goes to `put`, or comes from `get`. */
typedef void slayer_put_t(size_t at, unsigned char value, void *context);
typedef unsigned char slayer_get_t(size_t at, void *context);

/* Save a record in `size` bytes of EEPROM or FRAM, in each place that fits in turn. A power cut
 * leaves this one or the one before. Bytes that are already right are not written. It returns
 * SLAYER_OK or SLAYER_NOT_WRITTEN, or writes nothing and returns SLAYER_NO_ROOM, if two records do
 * not fit, or SLAYER_OTHER_MODEL, if another export has saved there.
 */
#if defined(__GNUC__) && defined(E2END) && 2 * SLAYER_RECORD_BYTES > E2END + 1
__attribute__((warning("two records of this model do not fit in this chip's EEPROM")))
#endif
slayer_status_t slayer_store(const slayer_node_t *node, slayer_put_t *put, slayer_get_t *get,
                             size_t size, void *context);

/* Resume from the newest whole record there. With none, the node is as it was. */
slayer_status_t slayer_restore(slayer_node_t *node, slayer_get_t *get, size_t size, void *context);

/* Destroy all that is saved there, so that this export can store. */
void slayer_erase(slayer_put_t *put, size_t size, void *context);

/* For two sectors of flash, or two files, of which you give the first `size` bytes. It fills
 * `buffer` with a whole state if `size` is at least SLAYER_COPY_BYTES, and else with a record.
 * Returns the one to erase and write it to, 0 or 1. -1 means that another export has saved there,
 * or that `size` is below SLAYER_RECORD_BYTES. `buffer` may be `first` or `second`, if in RAM.
 */
int slayer_save_in_turn(const slayer_node_t *node, void *buffer, size_t size, const void *first,
                        const void *second);
slayer_status_t slayer_load_newest(slayer_node_t *node, size_t size, const void *first,
                                   const void *second);

/* One record, for storage that is itself safe from power cuts. Saving returns SLAYER_RECORD_BYTES,
 * or 0 if `size` is less. Unless loading returns SLAYER_OK, the node is as it was.
 */
size_t slayer_save_record(const slayer_node_t *node, void *buffer, size_t size);
slayer_status_t slayer_load_record(slayer_node_t *node, const void *buffer, size_t size);

/* The same for a state file of SLAYER_STATE_BYTES, which `slayer-edge` opens without the export. */
size_t slayer_save(const slayer_node_t *node, void *buffer, size_t size);
slayer_status_t slayer_load(slayer_node_t *node, const void *buffer, size_t size);

/* A state file with no buffer. `put` gets the bytes in order. */
void slayer_write(const slayer_node_t *node, slayer_put_t *put, void *context);
slayer_status_t slayer_read(slayer_node_t *node, slayer_get_t *get, size_t size, void *context);
