#pragma once

#include "cp/operand.hpp"
#include "cp/plan.hpp"

namespace lockstep::cp {

/// The MTTKRPs of some modes in turn, of a dense or a sparse tensor.
template <class T>
class Products {
 public:
  /// Gets a stored mode and its product, [row][width]. It may enqueue a change to that mode's factor.
  using Use = std::function<void(int mode, const T* product)>;

  /// `shape` is the operand's, or for a dense one that of a slab of it.
  Products(Runtime& runtime, Operand<T>& x, const ops::TensorShape& shape, std::vector<int> modes,
           int most_sweeps, int width);

  [[nodiscard]] int sweeps() const { return plan_.sweeps; }

  /// Of the operand. Columns from `value_columns` on take the indicator of the observed entries instead.
  /// It can be recorded.
  void run(const ops::Factors<T>& factors, int value_columns, ops::Gate gate, const Use& use);

  /// Of other entries in the operand's places: a dense slab's, or those that `values` gives for each mode's
  /// order.
  void run_dense(const T* x, ops::Reading reading, const ops::Factors<T>& factors, int value_columns,
                 ops::Gate gate, const Use& use);
  void run_sparse(const std::function<const T*(int mode)>& values, const ops::Factors<T>& factors,
                  ops::Gate gate, const Use& use);

 private:
  Runtime& runtime_;
  Operand<T>& x_;
  std::vector<int> modes_;
  Plan plan_;
  Array<T> workspace_;
};

}  // namespace lockstep::cp
