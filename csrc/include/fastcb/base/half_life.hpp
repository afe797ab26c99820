// How quickly a model forgets, in its own updates.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "fastcb/base/errors.hpp"

namespace fastcb {

class HalfLife {
 public:
  // Without a number, nothing is ever forgotten.
  HalfLife(std::optional<double> updates = std::nullopt)
      : memory_(updates ? in_range("half_life", *updates, 1.0, 1e15) / M_LN2 : HUGE_VAL) {}

  bool forgets() const { return memory_ < HUGE_VAL; }

  // What is left of an update's weight after this many more. The floor keeps denormals away.
  double kept_after(double updates) const {
    return std::exp(std::max(-updates / memory_, -40 * M_LN2));
  }

  // How many of this many updates still count. Their weights never add up to more.
  double remembered(double updates) const { return std::min(updates, memory_); }

 private:
  double memory_;
};

}  // namespace fastcb
