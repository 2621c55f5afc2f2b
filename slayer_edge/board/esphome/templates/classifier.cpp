// From readings to samples, and from answers to the state and the alarm.
#include "classifier.h"

#include "esphome/core/log.h"

namespace esphome::$component {

static constexpr uint32_t TICK_MS = 100;
static constexpr uint8_t REPEATS = 10;  // enough to settle the state, however unsure the answer

static bool is_reading(float value) { return std::fabs(value) <= LARGEST_READING; }

void Classifier::setup() {
  slayer_init(&this->node_);
  this->restore_();
  slayer_wait(&this->node_, 0);  // from now on, the state goes by the clock
  for (int j = 0; j < SLAYER_CHANNELS; j++) {
    Channel *channel = &this->channels_[j];
    channel->start(this->silent_after_);
    this->sources_[j]->add_on_raw_state_callback([channel](float reading) {
      if (is_reading(reading))
        channel->hear();
    });
    this->sources_[j]->add_on_state_callback([this, channel](float reading) { this->on_reading_(*channel, reading); });
    if (this->sources_[j]->has_state())
      this->on_reading_(*channel, this->sources_[j]->state);
  }
  this->tell_("No lesson");
  this->set_interval(TICK_MS, [this] { this->tick_(); });
}

// A round ends when each sensor has reported, or when one reports again.
void Classifier::on_reading_(Channel &channel, float reading) {
  if (!is_reading(reading)) {
    channel.lose();
    slayer_discard_window(&this->node_);
    return;
  }
  if (channel.is_fresh)
    this->end_round_();
  channel.take(reading);
  int fresh = std::ranges::count_if(this->channels_, &Channel::is_fresh);
  if (fresh == 1)
    this->since_fresh_.lap();
  if (fresh == SLAYER_CHANNELS)
    this->end_round_();
}

void Classifier::end_round_() {
  for (Channel &channel : this->channels_)
    channel.is_fresh = false;
  this->gaps_.note(this->since_round_.lap());
  this->repeats_left_ = REPEATS;
  if (HAS_SPECTRUM)
    this->speedometer_.count();
  this->step_();
}

// The node counts samples, and a sensor that reports only on change may give no second one.
void Classifier::repeat_if_held_() {
  float pace = std::max(this->pace_(), 1.0f);  // a lull between two bursts is no held reading
  if (SLAYER_WINDOW > 1 || this->since_round_.seconds() < SETTLING_GAPS * pace)
    return;
  if (this->is_teaching()) {
    if (this->since_step_.seconds() >= std::min(pace, LOOKS_EVERY))
      this->step_();
    return;
  }
  bool is_unsettled = !slayer_unknown(&this->node_) && LEVEL_CHANNEL < 0 &&
                      slayer_label_number(&this->node_) != slayer_state_number(&this->node_);
  if (this->repeats_left_ && (is_unsettled || !this->has_answer_)) {
    this->repeats_left_--;
    this->step_();
  }
}

void Classifier::step_() {
  float sample[SLAYER_CHANNELS];
  std::ranges::transform(this->channels_, sample, &Channel::value);
  if (!std::ranges::all_of(sample, is_reading) || this->silent_channel_() || !this->speedometer_.is_right())
    return;
  this->pass_time_();
  this->since_step_.lap();
  if (this->has_left_lesson_(sample))
    return;
  slayer_teach(&this->node_, sample, this->is_teaching() ? this->label_.c_str() : nullptr);
  if (slayer_status(&this->node_) == SLAYER_OK) {
    if (LEVEL_CHANNEL < 0 || this->is_teaching())  // an appliance follows no drift
      this->has_changed_ = true;
    this->judge_answer_();
  }
  if (this->is_teaching())
    this->follow_lesson_();
}

void Classifier::judge_answer_() {
  int label = slayer_label_number(&this->node_), state = slayer_state_number(&this->node_);
  bool is_unknown = slayer_unknown(&this->node_), is_far = slayer_distance(&this->node_) > FAR_SPREADS;
  if (!this->has_answer_)
    this->stale_state_ = state;
  if (state != this->stale_state_ || (label == state && (!is_unknown || LEVEL_CHANNEL >= 0)))
    this->stale_state_ = 0;
  this->has_answer_ = true;
  if (LEVEL_CHANNEL >= 0) {  // a standby of a few watts is still rest
    is_far = std::fabs(this->channels_[std::max(LEVEL_CHANNEL, 0)].value) > HIGHEST_LEVEL;
    is_unknown = is_unknown && (is_far || !CLASS_RESTS[label]);
  }
  this->strangeness_.take(is_unknown && !this->is_teaching(), is_far);
}

void Classifier::pass_time_() {
  float seconds = this->since_wait_.lap();
  if (this->has_answer_) {
    slayer_wait(&this->node_, seconds);
    this->strangeness_.hold(seconds, SLAYER_WINDOW * this->pace_());
  }
}

void Classifier::tick_() {
  // ESPHome starts its sensors up to a few seconds apart. One that takes longer has not changed.
  if (std::ranges::any_of(this->channels_, &Channel::is_fresh) && this->since_fresh_.seconds() > LOOKS_EVERY)
    this->end_round_();
  if (this->silent_channel_())
    this->speedometer_.interrupt();
  if (this->silent_channel_() || this->speedometer_.is_wrong()) {
    this->interrupt_();
    if (this->is_teaching())
      this->end_lesson_("Stopped teaching " + this->label_ + ". " + this->alarm_reason_());
  } else {
    this->pass_time_();
    this->repeat_if_held_();
  }
  this->show_();
}

// The last answer no longer holds.
void Classifier::interrupt_() {
  this->has_answer_ = false;
  this->repeats_left_ = REPEATS;
  this->strangeness_.interrupt();
  slayer_discard_window(&this->node_);
}

const char *Classifier::silent_channel_() const {
  for (int j = 0; j < SLAYER_CHANNELS; j++) {
    if (this->channels_[j].is_silent())
      return CHANNEL_NAMES[j];
  }
  return nullptr;
}

// Empty if there is no alarm.
std::string Classifier::alarm_reason_() const {
  if (const char *channel = this->silent_channel_())
    return std::string("No reading of ") + channel;
  if (this->speedometer_.is_wrong())
    return "The readings come at the wrong rate";
  if (this->strangeness_.is_strange())
    return "The readings fit no state";
  if (std::ranges::find(this->alarm_states_, this->state_) != this->alarm_states_.end())
    return "The state is " + this->state_;
  return "";
}

void Classifier::show_() {
  // An appliance that draws too much is still running.
  bool is_believed = this->has_answer_ && slayer_state_number(&this->node_) != this->stale_state_ &&
                     (LEVEL_CHANNEL >= 0 || !this->strangeness_.is_strange());
  const char *state = is_believed ? slayer_state(&this->node_) : nullptr;
  state = state ? state : "unknown";
  bool is_first = this->state_.empty(), is_new = this->state_ != state;
  if (is_new)
    this->state_ = state;

  std::string reason = this->alarm_reason_();
  if (is_first || reason != this->reason_) {
    this->reason_ = reason;
    if (!reason.empty())
      ESP_LOGW(TAG, "%s", reason.c_str());
    if (this->speedometer_.is_wrong()) {
      ESP_LOGW(TAG, "%.1f readings come a second, and the model is for %.1f. Set the sensors' update_interval.",
               this->speedometer_.measured, this->speedometer_.expected);
    }
    if (this->alarm_reason_text_sensor_)
      this->alarm_reason_text_sensor_->publish_state(reason.empty() ? "No alarm" : reason.c_str());
    if (this->alarm_binary_sensor_)
      this->alarm_binary_sensor_->publish_state(!reason.empty());
    this->update();
  }
  if (is_new) {
    ESP_LOGI(TAG, "The state is %s", this->state_.c_str());
    this->update();
    if (this->state_text_sensor_)
      this->state_text_sensor_->publish_state(this->state_);
    this->on_state_.call(this->state_);
  }
}

static void publish_if_changed(sensor::Sensor *sensor, float value) {
  if (!sensor)
    return;
  bool is_same = sensor->state == value || (std::isnan(sensor->state) && std::isnan(value));
  if (!is_same || !sensor->has_state())
    sensor->publish_state(value);
}

// Rounded, so that Home Assistant does not record changes that it does not show.
void Classifier::update() {
  float confidence = this->has_answer_ ? slayer_confidence(&this->node_) : NAN;
  float distance = this->has_answer_ ? slayer_distance(&this->node_) : NAN;
  publish_if_changed(this->confidence_sensor_, roundf(100 * confidence));
  publish_if_changed(this->distance_sensor_, roundf(10 * distance) / 10);
}

void Classifier::dump_config() {
  ESP_LOGCONFIG(TAG, "slayer-edge %s, started from %s", SLAYER_VERSION, this->origin_);
  for (int c = 1; c < SLAYER_SLOTS; c++) {
    if (const char *name = slayer_class(&this->node_, c))
      ESP_LOGCONFIG(TAG, "  Class: %s", name);
  }
  if (!this->save_key_)
    ESP_LOGW(TAG, "  Nothing is saved, so a restart loses what it has learned.");
}

}  // namespace esphome::$component
