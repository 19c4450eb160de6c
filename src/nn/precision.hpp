#pragma once

#include "lockstep/training.hpp"

namespace lockstep::nn {

/// Calls work.template operator()<T>() with the type that a network computes in.
template <class Work>
auto in_precision(Precision precision, const Work& work) {
  return precision == Precision::float64 ? work.template operator()<double>()
                                         : work.template operator()<float>();
}

}  // namespace lockstep::nn
