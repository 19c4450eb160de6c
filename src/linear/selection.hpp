#pragma once

#include <functional>

#include "core/runtime.hpp"
#include "ops/linear/design.hpp"

namespace lockstep::linear {

/// The rows of a set that an operation marks.
class Selection {
 public:
  /// `mark` enqueues an operation that writes a byte for each place. This waits for the backend.
  Selection(Runtime& runtime, const ops::RowSet& from, const std::function<void(std::uint8_t*)>& mark);

  [[nodiscard]] ops::RowSet rows() const { return {count_, picks_.data()}; }
  /// Their places in the set that they came from.
  [[nodiscard]] const std::int32_t* places() const { return places_.data(); }

 private:
  Array<std::int32_t> places_;
  Array<std::int32_t> picks_;
  Index count_;
};

/// Takes each row with a chance of `rate` times its importance, if those are given. `round` keys the draw.
Selection sample_rows(Runtime& runtime, const ops::RowSet& from, const double* importances, double rate,
                      Index round);

}  // namespace lockstep::linear
