// Dense products and factorisations: Eigen's on a CPU, and cuBLAS's and cuSOLVER's on a GPU. All are heavy
// kernels, which cannot be recorded.
#pragma once

#include "ops/kinds.hpp"

namespace lockstep::ops {

/// A row-major matrix, or a block of one.
template <class T>
struct Slab {
  T* data;
  int columns;
  Index stride;
};

/// out = left right, or out += that. `right` has a row for each column of `left`.
struct MultiplySlabs {
  Index rows;
  Slab<const double> left;
  Slab<const double> right;
  Slab<double> out;
  bool adds;
};

/// sums += left' right. Where they are the same, only the lower triangle of the sums means anything. Floats
/// are for sums that need only be near: a GPU takes ten bits of their mantissas.
template <class T>
struct CrossProducts {
  Index rows;
  Slab<const T> left;
  Slab<const T> right;
  Slab<double> sums;
  int parts;     ///< The rows are shared among them, since a narrow product has little else to share.
  T* workspace;  ///< Of parts + 1 times part_size().

  /// Rounded up, for the tensor cores' wide accesses.
  [[nodiscard]] LOCKSTEP_SHARED Index part_stride() const { return divide_up(right.columns, 4) * 4; }
  [[nodiscard]] LOCKSTEP_SHARED Index part_size() const { return left.columns * part_stride(); }
  [[nodiscard]] LOCKSTEP_SHARED bool symmetric() const { return left.data == right.data; }
};

/// How both backends finish CrossProducts.
template <class T>
struct AddCrossProducts {
  static constexpr int cost = 4;
  CrossProducts<T> op;
  int parts;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return op.part_size(); }
  LOCKSTEP_SHARED void operator()(Index at) const {
    const auto i = static_cast<int>(at) / static_cast<int>(op.part_stride());
    const Index j = at - i * op.part_stride();
    if (j >= op.right.columns || (op.symmetric() && j > i)) return;
    double total = 0;
    LOCKSTEP_OVERLAP
    for (int part = 0; part < parts; ++part) total += op.workspace[part * op.part_size() + at];
    op.sums.data[i * op.sums.stride + j] += total;
  }
};

/// Cholesky's factor of a symmetric matrix, in place. `failed` becomes 0 only if it is positive definite.
struct FactorMatrix {
  double* matrix;
  int order;
  std::int32_t* failed;
};

/// Solves, in place, for `count` right sides that lie one after another.
struct SolveFactored {
  const double* factor;
  int order;
  double* sides;
  int count;
};

using AlgebraOperations =
    List<MultiplySlabs, CrossProducts<float>, CrossProducts<double>, FactorMatrix, SolveFactored>;

}  // namespace lockstep::ops
