// Teaching and forgetting.
#include "classifier.h"

#include "esphome/core/log.h"

namespace esphome::$component {

// A space that a phone's keyboard adds must not make another class.
static std::string trimmed(const std::string &name) {
  size_t first = name.find_first_not_of(" \t\r\n"), last = name.find_last_not_of(" \t\r\n");
  return first == std::string::npos ? "" : name.substr(first, last - first + 1);
}

void Classifier::teach(const std::string &name, uint32_t duration) {
  this->stop_teaching();
  std::string label = trimmed(name);
  if (label.empty() || label == "unknown" || label == "unavailable") {
    this->tell_(label.empty() ? "Give a name to teach" : "Home Assistant keeps that name for itself. Choose another");
    return;
  }
  this->label_ = label;
  this->lesson_answers_ = 0;
  this->ends_when_enough_ = duration == UNTIL_ENOUGH;
  slayer_discard_window(&this->node_);
  if (duration != UNTIL_ENOUGH && duration != UNTIL_STOPPED)
    this->set_timeout("lesson", duration, [this] { this->stop_teaching(); });
  this->tell_("Teaching " + label + ": " + this->progress_());
}

void Classifier::stop_teaching() {
  if (this->is_teaching())
    this->end_lesson_("Taught " + this->label_ + ": " + this->progress_());
}

// Before each sample. A lesson with a duration may have phases that read as other classes.
bool Classifier::has_left_lesson_(const float sample[]) {
  if (!this->is_teaching() || !this->ends_when_enough_ || !this->witness_.objects(this->node_, sample, this->label_))
    return false;
  slayer_discard_window(&this->node_);
  if (this->witness_.is_sure())
    this->end_lesson_("Taught " + this->label_ + ": needs more, but the state became " + this->witness_.answer());
  return true;
}

// After each sample of a lesson.
void Classifier::follow_lesson_() {
  switch (slayer_status(&this->node_)) {
    case SLAYER_BAD_LABEL:
      return this->end_lesson_("Cannot teach a name that is not plain text of up to " +
                               to_string(SLAYER_NAME_BYTES - 1) + " bytes");
    case SLAYER_NO_ROOM:
      return this->end_lesson_("No room for " + this->label_ + ". Forget a class first");
    case SLAYER_WAITING:
      return;
    default:
      this->lesson_answers_++;
  }
  if (this->ends_when_enough_ && !this->needs_more_())
    return this->stop_teaching();
  this->tell_("Teaching " + this->label_ + ": " + this->progress_());
}

// The node asks nothing more of a class that it knows, and a correction must still take its time.
bool Classifier::needs_more_() const {
  return this->lesson_answers_ < ENOUGH_SAMPLES || slayer_lesson(&this->node_) == SLAYER_NEEDS_MORE;
}

std::string Classifier::progress_() const {
  if (this->needs_more_())
    return "needs more";
  if (slayer_lesson(&this->node_) == SLAYER_ALIKE)
    return std::string("cannot be told from ") + slayer_alike(&this->node_);
  return "enough";
}

void Classifier::end_lesson_(const std::string &outcome) {
  this->label_.clear();
  this->witness_ = {};
  this->cancel_timeout("lesson");
  slayer_discard_window(&this->node_);
  this->tell_(this->save_if_changed_() ? outcome : outcome + " (not saved)");
}

// A name that is left empty by mistake must not forget every class.
void Classifier::forget(const std::string &name) {
  std::string label = trimmed(name);
  if (label.empty())
    return this->tell_("Give a name to forget");
  if (!slayer_forget(&this->node_, label.c_str()))
    return this->tell_("There is no class " + label);
  this->start_over_("Forgot " + label);
}

void Classifier::forget_all() {
  slayer_forget(&this->node_, nullptr);
  this->start_over_("Forgot all classes");
}

void Classifier::reset() {
  slayer_init(&this->node_);
  slayer_wait(&this->node_, 0);
  this->start_over_("Back to the exported model");
}

void Classifier::start_over_(const std::string &outcome) {
  this->interrupt_();
  this->strangeness_.clear();
  this->has_changed_ = true;
  this->end_lesson_(outcome);
}

void Classifier::tell_(const std::string &text) {
  if (text == this->told_)
    return;
  this->told_ = text;
  ESP_LOGI(TAG, "%s", text.c_str());
  if (this->lesson_text_sensor_)
    this->lesson_text_sensor_->publish_state(text);
}

}  // namespace esphome::$component
