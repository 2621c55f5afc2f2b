// Measures the rate of a model with a spectrum. At another, one class can pass for another.
#pragma once

#include "channel.h"

namespace esphome::$component {

class Speedometer {
 public:
  float expected{CALIBRATED_RATE};  // with none, the first that is measured
  float measured{0};

  bool is_right() const { return !HAS_SPECTRUM || (this->has_been_right_ && !this->is_wrong()); }
  // One measurement may be off because the loop was held up.
  bool is_wrong() const { return this->misses_ >= 2; }
  void interrupt() { this->rows_ = 0; }

  void count() {
    if (this->rows_++ == 0) {
      this->span_.lap();
    } else if (this->rows_ > LEAST_ROWS && this->span_.seconds() >= RATE_SPAN) {
      this->judge_((this->rows_ - 1) / this->span_.lap());
      this->rows_ = 1;
    }
  }

 protected:
  static constexpr uint32_t LEAST_ROWS = 50;

  static bool agree(float a, float b, float ratio) { return a < ratio * b && b < ratio * a; }

  void judge_(float rate) {
    if (this->expected == 0 && agree(rate, this->measured, STEADY_RATE))
      this->expected = rate;
    this->measured = rate;
    if (agree(rate, this->expected, WRONG_RATE)) {
      this->has_been_right_ = true;
      this->misses_ = 0;
    } else if (this->expected > 0 && !this->is_wrong()) {
      this->misses_++;
    }
  }

  Stopwatch span_;
  uint32_t rows_{0};
  uint8_t misses_{0};
  bool has_been_right_{false};
};

}  // namespace esphome::$component
