#pragma once

#include "cp/job.hpp"
#include "cp/products.hpp"
#include "ops/cp/generalised.hpp"
#include "optim/lbfgs.hpp"

namespace lockstep::cp {

/// A generalised loss as a function of the parameters. Its gradient by a factor is the MTTKRP of the entries'
/// slopes, which for a dense tensor are made and used a slab at a time.
template <class T>
class LossSurface {
 public:
  LossSurface(const Job<T>& job, ops::Modes squared_modes);

  [[nodiscard]] optim::Objective objective() {
    return {parameters_.size(), point_, gradient_, scaling_, [this] { return evaluate(); }};
  }

 private:
  double evaluate();
  /// Enqueues the gradient and the loss's partial sums.
  void differentiate();
  /// Each adds to the gradient, and returns how many partial sums of the loss it wrote.
  Index add_dense();
  Index add_sparse();
  void add_product(const ops::TensorShape& shape, int mode, const T* product);
  [[nodiscard]] ops::TensorShape slab(Index first) const;

  const Job<T>& job_;
  Runtime& runtime_;
  Arena arena_;
  ops::Parameters parameters_;
  ops::Factors<T> factors_;
  double* point_;
  double* gradient_;
  double* scaling_;
  ops::ColumnSums* column_sums_;
  Index slab_rows_;
  T* slopes_;
  double* partial_sums_;
  Index partial_count_ = 0;
  Replay differentiate_;
  std::vector<Products<T>> products_;  // for whole slabs, and for a shorter last one
};

}  // namespace lockstep::cp
