// One sensor's last reading, and whether it can still be believed.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "esphome/core/hal.h"
#include "model.h"

namespace esphome::$component {

class Stopwatch {
 public:
  float seconds() const { return (millis_64() - this->began_) / 1000.0f; }
  float lap() {
    uint64_t before = this->began_;
    this->began_ = millis_64();
    return (this->began_ - before) / 1000.0f;
  }

 protected:
  uint64_t began_{0};
};

// The last few times between two readings.
class Gaps {
 public:
  explicit Gaps(float assumed) { this->gaps_.fill(assumed); }
  void note(float gap) {
    std::rotate(this->gaps_.begin(), this->gaps_.begin() + 1, this->gaps_.end());
    this->gaps_.back() = gap;
  }
  float shortest() const { return *std::min_element(this->gaps_.begin(), this->gaps_.end()); }
  float longest() const { return *std::max_element(this->gaps_.begin(), this->gaps_.end()); }

 protected:
  std::array<float, TRUSTED_GAPS> gaps_;
};

inline constexpr float USUAL_INTERVAL = 60.0f;  // at which ESPHome reads a sensor, unless told

class Channel {
 public:
  float value{NAN};
  bool is_fresh{false};  // no sample has had this value yet

  // With 0, the time after which it is silent is learned.
  void start(float silent_after) {
    this->silent_after_ = silent_after;
    this->heard_.lap();
    this->noted_.lap();
    this->valued_.lap();
  }

  // The sensor is alive, even if a filter such as `delta` then drops its reading.
  void hear() {
    this->heard_.lap();
    if (this->noted_.seconds() >= 1.0f)  // so that a quick sensor's jitter does not count
      this->gaps_.note(std::min(this->noted_.lap(), this->silence_()));
  }

  void take(float reading) {
    this->hear();
    this->value = reading;
    this->is_fresh = this->has_had_value_ = true;
  }

  void lose() {
    if (!std::isnan(this->value))
      this->valued_.lap();
    this->value = NAN;
    this->is_fresh = false;
  }

  bool is_silent() const {
    if (!this->has_had_value_) {
      bool is_set = this->silent_after_ > 0 && std::isfinite(this->silent_after_);
      return this->valued_.seconds() > (is_set ? this->silent_after_ : BEATS_MISSED * USUAL_INTERVAL);
    }
    // Many sensors fail one reading now and then.
    float excused = std::max(LEAST_SILENCE, 1.5f * std::min(this->gaps_.longest(), USUAL_INTERVAL));
    bool is_lost = std::isnan(this->value) && this->valued_.seconds() > excused;
    return is_lost || this->heard_.seconds() > this->silence_();
  }

 protected:
  float silence_() const {
    if (this->silent_after_ > 0)
      return this->silent_after_;
    float longest = this->gaps_.longest();
    float silence = std::max({LEAST_SILENCE, BEATS_MISSED * longest, CALIBRATED_SILENCE});
    if (longest <= 2.5f * this->gaps_.shortest() && longest > 0)  // it reports by the clock
      return silence;
    // It may be read less often than in calibration, or report only when its reading changes.
    return std::max(silence, CALIBRATED_SILENCE > 0 ? BEATS_MISSED * USUAL_INTERVAL : UNKNOWN_RHYTHM);
  }

  Stopwatch heard_, noted_, valued_;
  Gaps gaps_{0.0f};
  float silent_after_{0};
  bool has_had_value_{false};
};

}  // namespace esphome::$component
