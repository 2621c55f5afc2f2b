// The actions and conditions of the YAML.
#pragma once

#include "classifier.h"
#include "esphome/core/automation.h"

namespace esphome::$component {

template<typename... Ts> class TeachAction : public Action<Ts...>, public Parented<Classifier> {
  TEMPLATABLE_VALUE(std::string, name)
  TEMPLATABLE_VALUE(uint32_t, duration)
  void play(const Ts &...x) override { this->parent_->teach(this->name_.value(x...), this->duration_.value(x...)); }
};

template<typename... Ts> class ForgetAction : public Action<Ts...>, public Parented<Classifier> {
  TEMPLATABLE_VALUE(std::string, name)
  void play(const Ts &...x) override { this->parent_->forget(this->name_.value(x...)); }
};

// For those that take nothing.
template<typename... Ts> class CallAction : public Action<Ts...>, public Parented<Classifier> {
 public:
  explicit CallAction(void (Classifier::*method)()) : method_(method) {}
  void play(const Ts &...x) override { (this->parent_->*this->method_)(); }

 protected:
  void (Classifier::*method_)();
};

template<typename... Ts> class IsStateCondition : public Condition<Ts...>, public Parented<Classifier> {
  TEMPLATABLE_VALUE(std::string, name)
  bool check(const Ts &...x) override { return this->parent_->state() == this->name_.value(x...); }
};

template<typename... Ts> class IsTeachingCondition : public Condition<Ts...>, public Parented<Classifier> {
 public:
  bool check(const Ts &...x) override { return this->parent_->is_teaching(); }
};

}  // namespace esphome::$component
