#pragma once

#include <cmath>
#include <numbers>

#include "lockstep/api.hpp"
#include "lockstep/training.hpp"

namespace lockstep::optim {

struct Schedule {
  RateSchedule kind = RateSchedule::constant;
  double first_rate = 0;
  Index steps = 1;   ///< Of the whole cosine.
  Index period = 1;  ///< Steps between the step schedule's falls.
  double factor = 1;

  /// `step` counts from 0.
  [[nodiscard]] double rate(Index step) const {
    if (kind == RateSchedule::constant) return first_rate;
    const Index falls = step / period;
    if (kind == RateSchedule::step) return first_rate * std::pow(factor, falls);
    return first_rate *
           (1 + std::cos(std::numbers::pi * static_cast<double>(step) / static_cast<double>(steps))) / 2;
  }
};

}  // namespace lockstep::optim
