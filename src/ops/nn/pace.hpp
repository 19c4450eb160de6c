// What each step of a descent does, from its number.
#pragma once

#include <numbers>

#include "lockstep/training.hpp"
#include "ops/nn/descent.hpp"

namespace lockstep::ops {

struct Rates {
  RateSchedule kind = RateSchedule::constant;
  double first = 0;
  Index steps = 1;    ///< Of the whole cosine; or between the step schedule's falls.
  double factor = 0;  ///< The cosine's last rate over its first; or each fall's.

  /// `step` counts from 0.
  [[nodiscard]] LOCKSTEP_SHARED double at(Index step) const {
    if (kind == RateSchedule::constant) return first;
    const Index falls = step / steps;
    if (kind == RateSchedule::step) return first * std::pow(factor, static_cast<double>(falls));
    const double angle = std::numbers::pi * static_cast<double>(step) / static_cast<double>(steps);
    return first * (factor + (1 - factor) * (1 + std::cos(angle)) / 2);
  }
};

struct Pace {
  Optimiser optimiser;
  Rates rates;
  double momentum;
  double beta2;
  double epsilon;
  double weight_decay = 0;
  double clip_norm = 0;   ///< 0 for none.
  double clip_value = 0;  ///< Likewise.
  double averaging = 0;   ///< What a running average of the weights keeps at each step, once it is under way.

  template <class T>
  [[nodiscard]] LOCKSTEP_SHARED DescentRule<T> rule(Index step) const {
    const double rate = rates.at(step);
    const auto taken = static_cast<double>(step + 1);
    return {
        .rate = static_cast<T>(optimiser == Optimiser::adam ? rate / (1 - std::pow(momentum, taken)) : rate),
        .kept = static_cast<T>(1 - rate * weight_decay),
        .momentum = static_cast<T>(momentum),
        .forgets1 = static_cast<T>(1 - momentum),
        .forgets2 = static_cast<T>(1 - beta2),
        .unbias2 = static_cast<T>(1 / std::sqrt(1 - std::pow(beta2, taken))),
        .epsilon = static_cast<T>(epsilon),
        .clip_value = static_cast<T>(clip_value > 0 ? clip_value : infinity),
        .average_moves = static_cast<T>(1 - lesser(averaging, taken / (taken + 9)))};
  }
};

/// Counts a step in the backend's memory and writes its rule, for steps that are replayed.
template <class T>
struct CountStep {
  static constexpr int cost = 1;
  Pace pace;
  Index* step;
  Index first;  ///< The count at the descent's start.
  DescentRule<T>* rule;

  [[nodiscard]] LOCKSTEP_SHARED static Index size() { return 1; }
  LOCKSTEP_SHARED void operator()(Index /*only*/) const { *rule = pace.rule<T>((*step)++ - first); }
};

}  // namespace lockstep::ops
