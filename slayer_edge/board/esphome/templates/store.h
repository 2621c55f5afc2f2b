// Keeps a node's record in ESPHome's preferences. It goes through the heap, as the stack is small.
#pragma once

#include <memory>
#include <new>

#include "esphome/core/preferences.h"
#include "model.h"

namespace esphome::$component {

// One piece on a board, so that a write is whole or not at all.
#ifdef USE_HOST
inline constexpr size_t PIECE_BYTES = 255;  // the most that one preference holds there
#else
inline constexpr size_t PIECE_BYTES = SLAYER_RECORD_BYTES;
#endif
inline constexpr size_t PIECES = (SLAYER_RECORD_BYTES + PIECE_BYTES - 1) / PIECE_BYTES;

struct Piece {
  uint8_t bytes[PIECE_BYTES];
};
using Record = std::unique_ptr<Piece[]>;

// Null if the heap is full.
inline Record new_record() { return Record(new (std::nothrow) Piece[PIECES]()); }

inline Record record_of(const slayer_node_t *node) {
  Record record = new_record();
  if (record)
    slayer_save_record(node, record.get(), SLAYER_RECORD_BYTES);
  return record;
}

class Store {
 public:
  void open(uint32_t key) {
    for (size_t i = 0; i < PIECES; i++)
      this->pieces_[i] = global_preferences->make_preference<Piece>(key + i, true);
  }

  slayer_status_t load(slayer_node_t *node) {
    Record record = new_record();
    for (size_t i = 0; i < PIECES; i++) {
      if (!record || !this->pieces_[i].load(&record[i]))
        return SLAYER_NO_STATE;
    }
    return slayer_load_record(node, record.get(), SLAYER_RECORD_BYTES);
  }

  bool save(const slayer_node_t *node) {
    Record record = record_of(node);
    for (size_t i = 0; i < PIECES; i++) {
      if (!record || !this->pieces_[i].save(&record[i]))
        return false;
    }
    return global_preferences->sync();
  }

 protected:
  ESPPreferenceObject pieces_[PIECES];
};

}  // namespace esphome::$component
