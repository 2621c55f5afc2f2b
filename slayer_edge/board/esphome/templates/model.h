// What the component needs to know of the model, beside its C library. Times are in seconds.
#pragma once

#include "slayer_node.h"

namespace esphome::$component {

inline constexpr const char *TAG = "$component";
inline constexpr const char *CHANNEL_NAMES[] = SLAYER_CHANNEL_NAMES;

// What calibration saw of the sensor, or 0.
inline constexpr float CALIBRATED_PACE = $pace;
inline constexpr float CALIBRATED_SILENCE = $silence;
inline constexpr float CALIBRATED_RATE = $rate;
inline constexpr bool HAS_SPECTRUM = $has_spectrum;

// For an appliance: the channel whose level tells the state, or -1, and the top of its range.
inline constexpr int LEVEL_CHANNEL = $level_channel;
inline constexpr float HIGHEST_LEVEL = $highest_level;
inline constexpr bool CLASS_RESTS[SLAYER_SLOTS] = {$rests};
inline constexpr float LONGEST_BURST = $longest_burst;  // that is still no run

// slayer-edge's own rules for lessons, silence, a wrong rate and alarms.
inline constexpr size_t TRUSTED_GAPS = $trusted_gaps;
$rules

}  // namespace esphome::$component
