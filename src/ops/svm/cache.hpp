#pragma once

#include "ops/svm/dual.hpp"

namespace lockstep::ops {

struct CacheState {
  int listing = 0;  ///< Of the active variables that its lines are over.
  int used = 0;
  int next = 0;
};

/// Room for kernel values that later rounds may want. All but the values start as zeros.
template <class T>
struct KernelCache {
  T* values = nullptr;
  Index room = 0;                  ///< For each problem.
  CacheState* states = nullptr;    ///< Likewise.
  std::int32_t* slots = nullptr;   ///< For each variable.
  std::int32_t* owners = nullptr;  ///< For each slot, of which there are no more than variables.
};

/// A heavy kernel with the results of `values`, whose tasks are a dual's blocks or its updates. A GPU keeps
/// nothing, since its rounds wait on their steps and not on kernel values.
template <class T>
struct CachedValues {
  KernelValues<T> values;
  Dual dual;
  KernelCache<T> cache;
};

}  // namespace lockstep::ops
