// The passes over sparse and categorical columns.
#include <algorithm>
#include <vector>

#include "cpu/linear/kernels.hpp"

namespace lockstep::ops::cpu {
namespace {

constexpr Index job_entries = 32'768;

struct Ones {
  double operator[](Index /*entry*/) const { return 1; }
};

/// Calls f with the values as something to index, so that its loops do not test their type.
template <class F>
void with_values(const SparseColumns& x, const F& f) {
  if (x.values.data == nullptr) return f(Ones{});
  x.values.single ? f(static_cast<const float*>(x.values.data))
                  : f(static_cast<const double*>(x.values.data));
}

/// Calls add(begin, end, own sums, thread) on a stretch of the rows for each copy, and adds the copies in
/// order.
template <class Add>
void sum_through_copies(CpuBackend& backend, Index rows, const Copies& copies, Index size, double* sums,
                        const Add& add) {
  backend.threads().run(copies.count, [&](Index copy, int thread) {
    double* own = copy == 0 ? sums : copies.memory + copy * size;
    std::fill_n(own, size, 0.0);
    add(rows * copy / copies.count, rows * (copy + 1) / copies.count, own, thread);
  });
  backend.threads().run_pieces(size, 4096, [&](Index begin, Index end, int) {
    for (Index copy = 1; copy < copies.count; ++copy) {
      for (Index i = begin; i < end; ++i) sums[i] += copies.memory[copy * size + i];
    }
  });
}

/// One row, lifted: the dense part whole, and the sparse part as places and values.
struct LiftedRow {
  std::vector<double> dense;
  std::vector<std::pair<Index, double>> sparse;

  void lift(const SparseGram& op, Index place) {
    const LiftedRows& lifted = op.lifted;
    const Index row = lifted.rows[place];
    const int outputs = lifted.outputs;
    sparse.clear();
    const auto [begin, end] = lifted.x.sparse.entries(row);
    for (Index e = begin; e < end; ++e) {
      const std::int32_t column = lifted.x.sparse.indices[e];
      if (op.places[column] < 0) continue;
      const double value = lifted.x.sparse.value(e) * lifted.scale(lifted.x.first_sparse() + column);
      for (int k = 0; k < outputs; ++k)
        sparse.emplace_back(Index{op.places[column]} * outputs + k, value * lifted.factor(place, k));
    }
    for (int c = 0; c < lifted.chosen_dense && !sparse.empty(); ++c) {
      const double value = lifted.dense_value(row, lifted.column(c));
      for (int k = 0; k < outputs; ++k) dense[c * outputs + k] = value * lifted.factor(place, k);
    }
  }
};

}  // namespace

void execute(CpuBackend& backend, const SparseMargins& op) {
  const Index rows_per_job = divide_up(job_entries, Index{op.x.per_row + 1} * op.outputs);
  with_values(op.x, [&](const auto values) {
    backend.threads().run_pieces(op.rows.count, rows_per_job, [&](Index first, Index last, int) {
      const std::int32_t* indices = op.x.indices;
      const double* coefficients = op.coefficients;
      const int outputs = op.outputs;
      for (Index place = first; place < last; ++place) {
        auto [e, end] = op.x.entries(op.rows[place]);
        double* __restrict__ out = op.margins + place * outputs;
        if (outputs == 1) {
          double sums[4] = {};
          for (; e + 4 <= end; e += 4) {
            for (int i = 0; i < 4; ++i) sums[i] += values[e + i] * coefficients[indices[e + i]];
          }
          for (; e < end; ++e) sums[0] += values[e] * coefficients[indices[e]];
          *out = (sums[0] + sums[1]) + (sums[2] + sums[3]);
          continue;
        }
        std::fill_n(out, outputs, 0.0);
        for (; e < end; ++e) {
          for (int k = 0; k < outputs; ++k)
            out[k] += values[e] * coefficients[Index{indices[e]} * outputs + k];
        }
      }
    });
  });
}

void execute(CpuBackend& backend, const ScatterRows& op) {
  with_values(op.x, [&](const auto values) {
    const auto add = [&](Index first, Index last, double* __restrict__ sums, int) {
      const std::int32_t* indices = op.x.indices;
      const int outputs = op.outputs;
      for (Index place = first; place < last; ++place) {
        const auto [begin, end] = op.x.entries(op.rows[place]);
        const auto factor = [&](int k) {
          return op.factors != nullptr ? op.factors[place * outputs + k] : 1;
        };
        if (outputs == 1 && !op.squares) {
          const double only = factor(0);
          for (Index e = begin; e < end && only != 0; ++e) sums[indices[e]] += only * values[e];
          continue;
        }
        for (Index e = begin; e < end; ++e) {
          const double value = op.squares ? double{values[e]} * values[e] : values[e];
          for (int k = 0; k < outputs; ++k) sums[Index{indices[e]} * outputs + k] += factor(k) * value;
        }
      }
    };
    sum_through_copies(backend, op.rows.count, op.copies, Index{op.x.count} * op.outputs, op.sums, add);
  });
}

void execute(CpuBackend& backend, const SparseGram& op) {
  const Index dense = Index{op.lifted.chosen_dense} * op.lifted.outputs;
  const Index order = op.order();
  sum_through_copies(backend, op.lifted.rows.count, op.copies, op.sum_count(), op.sums,
                     [&](Index first, Index last, double* sums, int) {
                       LiftedRow row{std::vector<double>(dense), {}};
                       for (Index place = first; place < last; ++place) {
                         row.lift(op, place);
                         for (std::size_t a = 0; a < row.sparse.size(); ++a) {
                           const auto [at, value] = row.sparse[a];
                           double* __restrict__ out = sums + (at - dense) * order;
                           for (Index c = 0; c < dense; ++c) out[c] += value * row.dense[c];
                           for (std::size_t b = 0; b <= a; ++b)
                             out[row.sparse[b].first] += value * row.sparse[b].second;
                         }
                       }
                     });
}

}  // namespace lockstep::ops::cpu
