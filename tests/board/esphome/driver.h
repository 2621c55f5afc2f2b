// Plays a script from stdin against a device, on a clock of its own, and prints what is published.
#pragma once

#include <csignal>
#include <iostream>
#include <unistd.h>

#include "esphome.h"

namespace driver {

using namespace esphome;

static uint64_t now_ms = (1ULL << 32) - 30000, began = now_ms, until = 0;  // millis() soon wraps
static const bool pretends = getenv("PRETENDS");  // the example's made-up sensors run
static HighFrequencyLoopRequester no_sleep;

template<typename Entities> auto *named(const Entities &entities, const std::string &name) {
  for (auto *entity : entities) {
    if (entity->get_name() == name)
      return entity;
  }
  abort();
}

inline void print(EntityBase *entity, const auto &value) {
  std::cout << "@\t" << now_ms - began << "\t" << entity->get_name().c_str() << "\t" << value << "\n";
}

inline void start() {
  no_sleep.start();
  for (auto *each : App.get_sensors()) {
    if (!each->is_internal()) {
      each->add_on_state_callback([each](float value) { print(each, value); });
    } else if (!pretends) {
      static_cast<template_::TemplateSensor *>(each)->stop_poller();
    }
  }
  for (auto *each : App.get_text_sensors())
    each->add_on_state_callback([each](const std::string &value) { print(each, value); });
  for (auto *each : App.get_binary_sensors())
    each->add_full_state_callback([each](optional<bool>, optional<bool> value) { print(each, *value); });
}

inline void obey(const std::string &verb, const std::string &name, const std::string &value) {
  if (verb == "wait") {
    until = now_ms + std::stoull(value);
  } else if (verb == "read") {
    named(App.get_sensors(), name)->publish_state(std::stof(value));
  } else if (verb == "type") {
    named(App.get_texts(), name)->make_call().set_value(value).perform();
  } else if (verb == "press") {
    named(App.get_buttons(), name)->press();
  } else if (verb == "cut power") {
    std::cout.flush();
    _exit(0);
  }
}

inline void play() {
  for (std::string verb, name, value; now_ms >= until;) {
    if (!std::getline(std::getline(std::getline(std::cin, verb, '\t'), name, '\t'), value)) {
      raise(SIGTERM);
      return;
    }
    obey(verb, name, value);
  }
  now_ms = std::min(until, now_ms + (pretends ? 10 : 100));
}

}  // namespace driver

extern "C" int clock_gettime(clockid_t, timespec *time) noexcept {
  *time = {time_t(driver::now_ms / 1000), long(driver::now_ms % 1000 * 1000000)};
  return 0;
}
