#pragma once

#include "cp/job.hpp"

namespace lockstep::cp {

/// Whether this start is the caller's model.
template <class T>
bool is_given(const Job<T>& job, int restart) {
  return job.start != nullptr && restart == 0;
}

/// The caller's model, or unit columns of uniform entries that keep its fixed modes. They are well above 0 if
/// `positive`, and otherwise of either sign, and do not depend on the tensor's layout.
template <class T>
Stack first_stack(const Job<T>& job, int restart, bool positive);

/// Turns the columns toward the leading left singular vectors of each unfolding, by subspace iteration on
/// MTTKRPs. That needs no unfolding and no Gram matrix of one. Columns beyond an unfolding's rank stay as
/// they are.
template <class T>
void align_with_tensor(Runtime& runtime, Operand<T>& x, Stack& stack);

}  // namespace lockstep::cp
