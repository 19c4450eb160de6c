// A tree grown the slow and obvious way: one leaf at a time, from sums over that leaf's rows.
#pragma once

#include "lockstep/lockstep.hpp"

namespace lockstep::test {

/// An input that a tree may split on.
struct ReferenceColumn {
  std::int32_t input = 0;
  int levels = 0;                    ///< 0 for numbers.
  std::vector<double> thresholds{};  ///< The last is infinite.
  std::vector<int> places{};         ///< Each row's level, or its first threshold; -1 where it is missing.
};

/// Wide enough to add the library's integers exactly.
struct Totals {
  long double gradient = 0;
  long double hessian = 0;
  Index rows = 0;

  Totals operator+(const Totals& b) const {
    return {gradient + b.gradient, hessian + b.hessian, rows + b.rows};
  }
  Totals operator-(const Totals& b) const {
    return {gradient - b.gradient, hessian - b.hessian, rows - b.rows};
  }
};

struct ReferenceGradients {
  std::vector<Index> rows;       ///< Those that take part.
  std::vector<Totals> searched;  ///< Each row's, for choosing splits.
  std::vector<Totals> exact;     ///< Each row's, for the leaves' values.
  double gradient_unit = 0;      ///< What `searched` is rounded to; 0 if it is not.
  double hessian_unit = 0;
};

gbdt::Tree grow_reference_tree(const std::vector<const ReferenceColumn*>& columns,
                               const ReferenceGradients& gradients, const gbdt::Options& options);

}  // namespace lockstep::test
