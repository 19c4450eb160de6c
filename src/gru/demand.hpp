#pragma once

#include "core/context.hpp"
#include "data/source.hpp"
#include "gru/model_check.hpp"
#include "gru/vectors.hpp"

namespace lockstep::gru {

inline bool on_device(const Inputs& x) {
  return series_of(x) != nullptr && Source(series_of(x)->steps).on_device();
}

inline bool on_device(const Dataset& data) {
  return on_device(data.x) || Source(data.y).on_device() || Source(data.weights).on_device();
}

/// One core's rough time for a forward pass over so many steps.
inline double forward_seconds(const Options& options, Index steps) {
  constexpr double seconds_per_product = 3e-11;
  constexpr double gate_products = 30;
  const double states = directions_of(options) * options.hidden;
  const double terms =
      options.dimension + (options.layers - 1) * states + options.layers * (options.hidden + gate_products);
  return static_cast<double>(steps) * 3 * states * terms * seconds_per_product;
}

}  // namespace lockstep::gru
