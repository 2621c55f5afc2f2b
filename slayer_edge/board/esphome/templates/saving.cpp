// When the record is loaded and saved, and how it gets off the device.
#include "classifier.h"

#include "esphome/core/log.h"

namespace esphome::$component {

static constexpr size_t BYTES_A_LINE = 48;
static constexpr uint32_t LINE_MS = 50;  // the API drops lines of the log that come in a burst

void Classifier::restore_() {
  if (!this->save_key_)
    return;
  this->store_.open(fnv1_hash(this->save_key_));
  slayer_status_t status = this->store_.load(&this->node_);
  if (status == SLAYER_OK) {
    this->origin_ = "what it had saved";
  } else if (status == SLAYER_OTHER_MODEL) {
    this->origin_ = "the export, as what was saved is another model's";
  }
  this->save_later_();
}

// Not an interval, which would first run at boot, and wear the flash of a device that keeps restarting.
void Classifier::save_later_() {
  this->set_timeout("save", this->save_interval_, [this] {
    this->save_if_changed_();
    this->save_later_();
  });
}

// Returns whether a restart would now lose nothing.
bool Classifier::save_if_changed_() {
  if (this->has_changed_ && this->save_key_) {
    this->has_changed_ = !this->store_.save(&this->node_);
    if (this->has_changed_) {
      ESP_LOGE(TAG, "Could not save %u B. The preferences may be full.", (unsigned) SLAYER_RECORD_BYTES);
      this->status_set_warning();
    } else {
      ESP_LOGD(TAG, "Saved");
      this->status_clear_warning();
    }
  }
  return !this->has_changed_;
}

void Classifier::log_record() {
  this->logged_ = record_of(&this->node_);
  this->logged_bytes_ = 0;
  this->set_interval("record", LINE_MS, [this] {
    if (!this->logged_) {
      this->cancel_interval("record");
      return;
    }
    size_t at = this->logged_bytes_, count = std::min(BYTES_A_LINE, SLAYER_RECORD_BYTES - at);
    const auto *bytes = reinterpret_cast<const uint8_t *>(this->logged_.get());
    ESP_LOGI(TAG, "Record, %u of %u B: %s", unsigned(at + count), unsigned(SLAYER_RECORD_BYTES),
             format_hex(bytes + at, count).c_str());
    this->logged_bytes_ += count;
    if (this->logged_bytes_ == SLAYER_RECORD_BYTES)
      this->logged_.reset();
  });
}

}  // namespace esphome::$component
