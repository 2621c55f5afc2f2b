// Says when unknown answers have gone on for long enough to trouble a person, and when they end.
#pragma once

#include <algorithm>

#include "model.h"

namespace esphome::$component {

class Strangeness {
 public:
  float patience{1.0f};  // times the waits before it is strange

  bool is_strange() const { return this->is_strange_; }

  void take(bool is_unknown, bool is_far) {
    this->is_against_ = is_unknown != this->is_strange_;
    if (!this->is_against_) {
      this->rows_ = std::max(this->rows_ - 1, 0.0f);
      return;
    }
    if (this->rows_++ == 0)
      this->seconds_ = 0;
    this->is_far_ = is_far;
    bool counts_rows = this->is_strange_ || is_far || LEVEL_CHANNEL < 0;
    if (counts_rows && this->rows_ >= ALARM_ROWS * (this->is_strange_ ? 1.0f : this->patience))
      this->turn_();
  }

  // The last answer held for so long. `pace` is the time between two answers.
  void hold(float seconds, float pace) {
    if (this->rows_ == 0)
      return;
    this->seconds_ += this->is_against_ ? seconds : -seconds;
    if (this->seconds_ < 0) {
      this->rows_ = 0;
    } else if (this->is_against_ && this->seconds_ >= this->needed_(pace)) {
      this->turn_();
    }
  }

  // The last answer no longer holds.
  void interrupt() { this->rows_ = 0; }
  void clear() {
    this->interrupt();
    this->is_strange_ = false;
  }

 protected:
  float needed_(float pace) const {
    if (this->is_strange_)
      return std::max(CALM_SECONDS, CALM_GAPS * pace);
    float wait = this->is_far_ ? FAR_GAPS * pace : std::max(ALARM_GAPS * pace, LONGEST_BURST);
    return this->patience * std::max(ALARM_SECONDS, wait);
  }

  void turn_() {
    this->is_strange_ = !this->is_strange_;
    this->rows_ = 0;
  }

  float rows_{0}, seconds_{0};  // of evidence for a turn
  bool is_strange_{false}, is_against_{false}, is_far_{false};
};

}  // namespace esphome::$component
