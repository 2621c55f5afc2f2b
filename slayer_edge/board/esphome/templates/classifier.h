// The component: it makes samples of its sensors' readings, and shows what the node says of them.
#pragma once

#include <string>
#include <vector>

#include "esphome/components/binary_sensor/binary_sensor.h"
#include "esphome/components/sensor/sensor.h"
#include "esphome/components/text_sensor/text_sensor.h"
#include "esphome/core/component.h"
#include "esphome/core/helpers.h"

#include "channel.h"
#include "speedometer.h"
#include "store.h"
#include "strangeness.h"
#include "witness.h"

namespace esphome::$component {

// For a lesson's duration, which is otherwise in milliseconds.
inline constexpr uint32_t UNTIL_ENOUGH = 0, UNTIL_STOPPED = UINT32_MAX;

class Classifier : public PollingComponent {
 public:
  void set_channel(int number, sensor::Sensor *source) { this->sources_[number] = source; }
  void set_silent_after(uint32_t ms) { this->silent_after_ = ms == UINT32_MAX ? INFINITY : ms / 1000.0f; }
  void set_alarm_patience(float times) { this->strangeness_.patience = times; }
  void add_alarm_state(const char *name) { this->alarm_states_.push_back(name); }
  void set_saving(const char *key, uint32_t interval) {
    this->save_key_ = key;
    this->save_interval_ = interval;
  }
  SUB_TEXT_SENSOR(state)
  SUB_TEXT_SENSOR(alarm_reason)
  SUB_TEXT_SENSOR(lesson)
  SUB_BINARY_SENSOR(alarm)
  SUB_SENSOR(confidence)
  SUB_SENSOR(distance)
  template<typename F> void add_on_state_callback(F &&callback) { this->on_state_.add(std::forward<F>(callback)); }

  // Small preferences go to those that ask first, and Wi-Fi and the API's key must keep their place.
  float get_setup_priority() const override { return setup_priority::AFTER_CONNECTION; }
  void setup() override;
  void update() override;
  void dump_config() override;
  void on_shutdown() override { this->save_if_changed_(); }

  const std::string &state() const { return this->state_; }
  bool is_teaching() const { return !this->label_.empty(); }
  void teach(const std::string &name, uint32_t duration = UNTIL_ENOUGH);
  void stop_teaching();
  void forget(const std::string &name);
  void forget_all();
  void reset();
  void log_record();

 protected:
  void on_reading_(Channel &channel, float reading);
  void end_round_();
  void repeat_if_held_();
  void step_();
  void judge_answer_();
  void pass_time_();
  void tick_();
  void interrupt_();
  float pace_() const { return std::min(this->gaps_.shortest(), USUAL_INTERVAL); }
  const char *silent_channel_() const;

  void show_();
  std::string alarm_reason_() const;

  bool has_left_lesson_(const float sample[]);
  void follow_lesson_();
  bool needs_more_() const;
  std::string progress_() const;
  void end_lesson_(const std::string &outcome);
  void start_over_(const std::string &outcome);
  void tell_(const std::string &text);

  void restore_();
  void save_later_();
  bool save_if_changed_();

  slayer_node_t node_;
  sensor::Sensor *sources_[SLAYER_CHANNELS];
  Channel channels_[SLAYER_CHANNELS];
  float silent_after_{0};
  Gaps gaps_{CALIBRATED_PACE > 0 ? CALIBRATED_PACE : LOOKS_EVERY};  // between rounds
  Stopwatch since_round_, since_fresh_, since_step_, since_wait_;
  Speedometer speedometer_;
  uint8_t repeats_left_{0};

  bool has_answer_{false};  // one that still holds
  int stale_state_{0};      // from before an interruption, until an answer bears it out
  std::string state_, reason_;
  Strangeness strangeness_;
  std::vector<const char *> alarm_states_;
  CallbackManager<void(std::string)> on_state_;

  std::string label_, told_;
  bool ends_when_enough_{false};
  uint32_t lesson_answers_{0};
  Witness witness_;

  Store store_;
  const char *save_key_{nullptr};  // null if nothing is saved
  uint32_t save_interval_{0};
  bool has_changed_{false};
  const char *origin_{"the export"};
  Record logged_;
  size_t logged_bytes_{0};
};

}  // namespace esphome::$component
