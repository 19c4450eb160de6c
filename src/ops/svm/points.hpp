// Rows as kernels read them: centred and scaled, so that a kernel needs only their product and their norms.
#pragma once

#include "ops/kinds.hpp"
#include "ops/linear/design.hpp"

namespace lockstep::ops {

template <class T>
struct KernelPoints {
  Index count = 0;
  int width = 0;                  ///< Of a dense row, with its padding of zeros.
  T* dense = nullptr;             ///< [point][width]
  T* half_norms = nullptr;        ///< |u|^2 / 2
  Run* runs = nullptr;            ///< Each point's other entries; null where no point has any.
  std::int32_t* terms = nullptr;  ///< Ascending in a run.
  T* values = nullptr;
  int term_count = 0;
};

/// A GPU's dense rows are padded to a multiple of the terms that its tensor cores take at once.
inline constexpr int gpu_term_step = 16;

/// How the columns of a design become the coordinates of points.
struct Placement {
  Design x;
  int dense_count;
  const std::int32_t* dense_columns;
  const double* centres;             ///< Of the dense coordinates.
  const std::int32_t* sparse_terms;  ///< For each column of the design; -1 unless it gives entries.
  double scale;

  [[nodiscard]] LOCKSTEP_SHARED double dense(Index row, int place) const {
    return (cell(row, dense_columns[place]) - centres[place]) * scale;
  }

  /// Calls f(term, value).
  template <class F>
  LOCKSTEP_SHARED void for_each_entry(Index row, const F& f) const {
    const auto visit = [&](int column, double value) {
      if (sparse_terms[column] >= 0 && value != 0) f(sparse_terms[column], value * scale);
    };
    for (int j = 0; j < x.dense.count; ++j) visit(j, x.dense.stored(row, j));
    const auto [begin, end] = x.sparse.entries(row);
    for (Index e = begin; e < end; ++e) visit(x.first_sparse() + x.sparse.indices[e], x.sparse.value(e));
  }

 private:
  [[nodiscard]] LOCKSTEP_SHARED double cell(Index row, int column) const {
    if (column < x.dense.count) return x.dense.stored(row, column);
    const int wanted = column - x.first_sparse();
    const auto [begin, end] = x.sparse.entries(row);
    const Index e = first_where(begin, end, [&](Index i) { return x.sparse.indices[i] >= wanted; });
    return e < end && x.sparse.indices[e] == wanted ? x.sparse.value(e) : 0;
  }
};

struct PointSummary {
  Index entries = 0;
  double largest_norm = 0;  ///< Squared.
  Index largest_row = 0;

  LOCKSTEP_SHARED void merge(const PointSummary& other) {
    entries += other.entries;
    const bool ties = other.largest_norm == largest_norm && other.largest_row < largest_row;
    if (other.largest_norm > largest_norm || ties) {
      largest_norm = other.largest_norm;
      largest_row = other.largest_row;
    }
  }
};

struct MeasurePoints {
  using Value = PointSummary;
  Placement from;
  RowSet rows;
  PointSummary* summary;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows.count; }
  [[nodiscard]] LOCKSTEP_SHARED PointSummary term(Index point) const {
    PointSummary own{0, 0, rows[point]};
    for (int place = 0; place < from.dense_count; ++place) {
      const double value = from.dense(rows[point], place);
      own.largest_norm += value * value;
    }
    from.for_each_entry(rows[point], [&](int, double value) {
      ++own.entries;
      own.largest_norm += value * value;
    });
    return own;
  }
  LOCKSTEP_SHARED void finish(const PointSummary& total) const { *summary = total; }
};

/// Runs take their room in any order, on which no result depends.
template <class T>
struct PackPoints {
  static constexpr int cost = 200;
  Placement from;
  RowSet rows;
  KernelPoints<T> out;
  Index* entries_taken;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows.count; }
  LOCKSTEP_SHARED void operator()(Index point) const {
    const Index row = rows[point];
    double norm = 0;
    const auto store = [&](T& place, double value) {
      place = static_cast<T>(value);
      norm += static_cast<double>(place) * place;
    };
    for (int j = 0; j < out.width; ++j)
      store(out.dense[point * out.width + j], j < from.dense_count ? from.dense(row, j) : 0);
    if (out.runs != nullptr) {
      Index count = 0;
      from.for_each_entry(row, [&](int, double) { ++count; });
      Index next = atomic_add(entries_taken, count);
      out.runs[point] = {next, next + count};
      from.for_each_entry(row, [&](int term, double value) {
        out.terms[next] = term;
        store(out.values[next++], value);
      });
    }
    out.half_norms[point] = static_cast<T>(norm / 2);
  }
};

/// Counts each class's rows that have weight; or, given `rows`, lists them class by class. Without labels
/// all rows are of one class.
struct GroupRows {
  static constexpr int cost = 100;
  const double* labels;
  const double* weights;
  int count;
  int classes;
  std::int32_t* sizes;
  std::int32_t* rows;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return classes; }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 512; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int group) const {
    const auto belongs = [&](int row) {
      return (weights == nullptr || weights[row] > 0) && (labels == nullptr || labels[row] == group);
    };
    if (rows == nullptr) {
      const double size = team.sum(count, [&](int row) { return belongs(row) ? 1 : 0; });
      team.once([&] { sizes[group] = static_cast<std::int32_t>(size); });
      return;
    }
    const auto before = static_cast<Index>(team.sum(group, [&](int earlier) { return sizes[earlier]; }));
    team.enumerate(count, belongs, [&](int row, int rank) { rows[before + rank] = row; });
  }
};

using PointOperations = List<MeasurePoints, PackPoints<float>, PackPoints<double>, GroupRows>;

}  // namespace lockstep::ops
