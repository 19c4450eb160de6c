// A CPU evaluates a task a line at a time: one column's kernel values over the rows.
#pragma once

#include "cpu/svm/kernels.hpp"

namespace lockstep::ops::cpu {

template <class T>
struct KernelLine {
  Index point;
  double weight;
  T* values;   ///< Where they are wanted; or null.
  bool known;  ///< Whether they are there already.
};

/// The lines of each task.
template <class T>
using KernelLines = std::vector<std::vector<KernelLine<T>>>;

/// None is known, and they are wanted in the operation's blocks if it has any.
template <class T>
KernelLines<T> lines_of(const KernelValues<T>& op);

/// Which lines are known changes no bit of the results.
template <class T>
void evaluate(CpuBackend& backend, const KernelValues<T>& op, const KernelLines<T>& lines);

}  // namespace lockstep::ops::cpu
