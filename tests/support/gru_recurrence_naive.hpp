// A GRU layer's recurrence over one sequence in one direction, from PyTorch's equations.
#pragma once

#include <numeric>

#include "ops/gru/recurrence.hpp"
#include "support/network_bench.hpp"

namespace lockstep::test {

/// All is laid out as ops::Recurrence has it, with zeros for padding.
struct NaiveDirection {
  /// Rows of `width` values, of which the first `hidden` are drawn.
  static Numbers draw_rows(Random& random, Index rows, int hidden, double bound = 1) {
    const int width = ops::padded_width(hidden);
    Numbers values = draw_floats(random, rows * width, bound);
    for (Index i = 0; i < rows; ++i) std::fill_n(values.begin() + i * width + hidden, width - hidden, 0);
    return values;
  }

  NaiveDirection(Random& random, int hidden, bool reverse)
      : hidden(hidden),
        width(ops::padded_width(hidden)),
        reverse(reverse),
        weights(draw_rows(random, 3 * width, hidden, 1.5 / std::sqrt(hidden))),
        bias(draw_rows(random, 3, hidden, 0.5)) {
    for (Index gate = 0; gate < 3; ++gate)
      std::fill_n(weights.begin() + (gate * width + hidden) * width, (width - hidden) * width, 0);
  }

  int hidden;
  Index width;
  bool reverse;
  Numbers weights;
  Numbers bias;
};

/// Draws a sequence's projections and both kinds of slope, and runs it.
class NaiveRecurrence {
 public:
  NaiveRecurrence(Random& random, const NaiveDirection& way, int length)
      : projections(NaiveDirection::draw_rows(random, ops::slot_count * length, way.hidden, 2)),
        state_slopes(NaiveDirection::draw_rows(random, length, way.hidden)),
        final_slopes(NaiveDirection::draw_rows(random, 1, way.hidden)),
        opened(projections.size()),
        before(state_slopes.size()),
        states(state_slopes.size()),
        final(way.width) {
    for (int time = 0; time < length; ++time) step(way, way.reverse ? length - 1 - time : time);
    from_states = go_back(way, length, true);
    from_final = go_back(way, length, false);
    for (Index t = 0; t < length; ++t)
      std::fill_n(projections.begin() + at(way, t, ops::slot_c), way.width, NAN);
  }

  Numbers projections;
  Numbers state_slopes;
  Numbers final_slopes;
  Numbers opened;  ///< The slots after the forward pass.
  Numbers before;
  Numbers states;
  Numbers final;
  Numbers from_states;  ///< The slots after the backward pass, given the state slopes.
  Numbers from_final;

 private:
  static Index at(const NaiveDirection& way, Index token, ops::Slot slot) {
    return (token * ops::slot_count + slot) * way.width;
  }

  void step(const NaiveDirection& way, Index t) {
    using enum ops::Slot;
    const Index width = way.width;
    Numbers c = way.bias;
    for (Index i = 0; i < 3 * width; ++i)
      c[i] += std::inner_product(final.begin(), final.end(), way.weights.begin() + i * width, 0.0);
    for (Index j = 0; j < way.hidden; ++j) {
      const auto a = [&](ops::Slot slot) { return projections[at(way, t, slot) + j]; };
      const double r = opened[at(way, t, slot_r) + j] = 1 / (1 + std::exp(-a(slot_r) - c[j]));
      const double z = opened[at(way, t, slot_z) + j] = 1 / (1 + std::exp(-a(slot_z) - c[width + j]));
      const double n = opened[at(way, t, slot_n) + j] = std::tanh(a(slot_n) + r * c[2 * width + j]);
      opened[at(way, t, slot_c) + j] = c[2 * width + j];
      before[t * width + j] = final[j];
      states[t * width + j] = final[j] = (1 - z) * n + z * final[j];
    }
  }

  [[nodiscard]] Numbers go_back(const NaiveDirection& way, int length, bool of_states) const {
    using enum ops::Slot;
    const Index width = way.width;
    Numbers slots(opened.size());
    Numbers e = of_states ? Numbers(width) : final_slopes;
    for (int time = length - 1; time >= 0; --time) {
      const Index t = way.reverse ? length - 1 - time : time;
      for (Index j = 0; j < way.hidden; ++j) {
        const auto saved = [&](ops::Slot slot) { return opened[at(way, t, slot) + j]; };
        const double r = saved(slot_r);
        const double z = saved(slot_z);
        const double n = saved(slot_n);
        if (of_states) e[j] += state_slopes[t * width + j];
        const double of_n = slots[at(way, t, slot_n) + j] = e[j] * (1 - z) * (1 - n * n);
        slots[at(way, t, slot_r) + j] = of_n * saved(slot_c) * r * (1 - r);
        slots[at(way, t, slot_z) + j] = e[j] * (before[t * width + j] - n) * z * (1 - z);
        slots[at(way, t, slot_c) + j] = of_n * r;
        e[j] *= z;
      }
      for (Index i = 0; i < 3 * width; ++i) {
        const double slope = slots[at(way, t, slot_r) + i];
        for (Index j = 0; j < width; ++j) e[j] += slope * way.weights[i * width + j];
      }
    }
    return slots;
  }
};

}  // namespace lockstep::test
