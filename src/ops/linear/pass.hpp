// A pass over the rows: margins, losses, and the gradient.
#pragma once

#include "ops/linear/row_loss.hpp"

namespace lockstep::ops {

/// The rows are shared among `count` parts, each of which writes its own sums.
struct Parts {
  double* sums = nullptr;
  int count = 0;
};

/// What a GPU block can hold four rows of. A driver gives it more columns a panel at a time.
inline constexpr int widest_panel(int shared_bytes, int value_bytes) {
  return (shared_bytes > (100 << 10) ? 16'384 : 8192) / value_bytes;
}

/// One output's margins, and the loss and gradient there, from one reading of the dense columns. A heavy
/// kernel. A part's sums are the gradient and then a RowSums. With no sums, it finds the margins alone.
struct DensePass {
  DenseColumns x;
  RowSet rows;
  const double* coefficients;
  const double* intercept;  ///< Null for 0.
  bool adds;                ///< Whether `margins` holds other columns' share already.
  double* margins;
  RowLoss loss;
  double* slopes;  ///< Weighted, as the curvatures are. Null where they are not wanted.
  double* curvatures;
  Parts parts;
};

/// A part's sums are those of each column times the factors, and then of its square times them. A heavy
/// kernel.
struct DenseMoments {
  DenseColumns x;
  RowSet rows;
  const double* factors;  ///< By place; null for all 1.
  Parts parts;
};

/// totals[j] = the sum over the parts of their sum j, where each has `stride`.
struct AddPassParts {
  Parts parts;
  int stride;
  int size;
  double* totals;

  [[nodiscard]] LOCKSTEP_SHARED Index teams() const { return size; }
  [[nodiscard]] LOCKSTEP_SHARED int width() const { return parts.count; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int j) const {
    const double total =
        team.sum(parts.count, [&](int part) { return parts.sums[Index{part} * stride + j]; });
    team.once([&] { totals[j] = total; });
  }
};

/// margins[place][k] = the sum over the row's entries of value * coefficients[column][k]. A heavy kernel.
struct SparseMargins {
  SparseColumns x;
  RowSet rows;
  int outputs;
  const double* coefficients;
  double* margins;
};

/// Copies of some sums, to which rows add at scattered places. On a CPU each is one job's own. On a GPU they
/// are fixed-point integers, which atomics can add in any order, and the copies spread out the contention.
struct Copies {
  double* memory;
  int count;
};

/// sums[column][k] = the sum over the rows of factors[place][k] times the value, or its square. A heavy
/// kernel.
struct ScatterRows {
  SparseColumns x;
  RowSet rows;
  int outputs;
  const double* factors;  ///< Null for all 1.
  bool squares;
  const double* bound;  ///< No output's factors have sizes that add up to more.
  Copies copies;
  double* sums;
};

/// The multinomial loss of each row. Its curvature is the trace of the row's Hessian.
struct SoftmaxLosses {
  static constexpr int cost = 100;
  RowLoss loss;
  RowSet rows;
  const double* margins;
  double* slopes;
  double* curvatures;
  double* values;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows.count; }
  LOCKSTEP_SHARED void operator()(Index place) const {
    const int classes = loss.outputs;
    const double* __restrict__ own = margins + place * classes;
    double* __restrict__ out = slopes + place * classes;
    const double weight = loss.y.weight(rows[place]);
    const auto label = static_cast<int>(loss.y.labels[rows[place]]);
    double largest = own[0];
    for (int k = 1; k < classes; ++k) largest = greater(largest, own[k]);
    for (int k = 0; k < classes; ++k) out[k] = exp(own[k] - largest);
    double sum = 0;
    double pairs = 0;
    for (int k = 0; k < classes; ++k) {
      pairs += sum * out[k];
      sum += out[k];
    }
    for (int k = 0; k < classes; ++k) out[k] *= weight / sum;
    out[label] -= weight;
    curvatures[place] = 2 * weight * pairs / (sum * sum);
    values[place] = weight * (log(sum) + (largest - own[label]));
  }
};

struct SumSoftmaxLosses {
  using Value = RowSums;
  SoftmaxLosses found;
  RowSums* sums;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return found.rows.count; }
  [[nodiscard]] LOCKSTEP_SHARED RowSums term(Index place) const {
    return {0, found.values[place], found.curvatures[place], found.loss.y.weight(found.rows[place])};
  }
  LOCKSTEP_SHARED void finish(const RowSums& total) const { *sums = total; }
};

/// The summed loss at margins base + length (trial - base), and its first two derivatives in the length.
struct LossAlongLine {
  using Value = Tally<3>;
  RowLoss loss;
  RowSet rows;
  const double* base;
  const double* trial;
  double length;
  Value* sums;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows.count; }
  [[nodiscard]] LOCKSTEP_SHARED Value term(Index place) const {
    const Index row = rows[place];
    const auto change = [&](int k) {
      return trial[place * loss.outputs + k] - base[place * loss.outputs + k];
    };
    const auto margin = [&](int k) { return base[place * loss.outputs + k] + length * change(k); };
    if (loss.outputs == 1) {
      const LossTerm at = loss.at(row, margin(0));
      return {{at.value, at.slope * change(0), at.curvature * change(0) * change(0)}};
    }
    const auto label = static_cast<int>(loss.y.labels[row]);
    const ClassOdds odds(loss.outputs, margin);
    double first = 0;
    double second = 0;
    for (int k = 0; k < loss.outputs; ++k) {
      const double lead = change(k) - change(label);
      const double weighted_lead = odds.probability(margin(k)) * lead;
      first += weighted_lead;
      second += weighted_lead * lead;
    }
    const LossTerm at =
        weighted({odds.loss(margin(label)), first, second - first * first}, loss.y.weight(row));
    return {{at.value, at.slope, at.curvature}};
  }
  LOCKSTEP_SHARED void finish(const Value& total) const { *sums = total; }
};

using PassOperations = List<DensePass, DenseMoments, AddPassParts, SparseMargins, ScatterRows, SoftmaxLosses,
                            SumSoftmaxLosses, LossAlongLine>;

}  // namespace lockstep::ops
