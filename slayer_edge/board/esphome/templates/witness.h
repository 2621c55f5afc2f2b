// Says when the machine has left the state that is being taught, as a kettle does within a lesson.
// The node cannot, as it takes each label for true. So a copy from before the lesson gets none.
#pragma once

#include <memory>
#include <new>
#include <string>

#include "model.h"

namespace esphome::$component {

class Witness {
 public:
  // Whether the sample is of another class. With no heap for the copy, none is.
  bool objects(const slayer_node_t &taught, const float sample[], const std::string &label) {
    if (!this->node_)
      this->node_.reset(new (std::nothrow) slayer_node_t(taught));
    if (!this->node_)
      return false;
    slayer_step(this->node_.get(), sample);
    if (slayer_status(this->node_.get()) == SLAYER_OK)
      this->judge_(label == this->answer(), slayer_distance(this->node_.get()));
    return this->others_ > 0;
  }

  bool is_sure() const { return this->others_ >= IN_A_ROW; }
  const char *answer() const {
    const char *name = slayer_class(this->node_.get(), slayer_label_number(this->node_.get()));
    return name ? name : "";
  }

 protected:
  static constexpr uint8_t IN_A_ROW = 5;

  // A state must first have stood well apart, or no lesson could show that two are alike.
  void judge_(bool is_own, float distance) {
    if (this->apart_ < IN_A_ROW) {
      this->apart_ = is_own || distance > FAR_SPREADS ? this->apart_ + 1 : 0;
    } else {
      this->others_ = !is_own && distance < FAR_SPREADS / 2 ? this->others_ + 1 : 0;
    }
  }

  std::unique_ptr<slayer_node_t> node_;
  uint8_t apart_{0}, others_{0};  // answers in a row
};

}  // namespace esphome::$component
