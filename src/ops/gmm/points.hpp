// The rows that a batch of mixtures reads, and the operations that prepare them.
#pragma once

#include "ops/data.hpp"

namespace lockstep::ops {

/// Within these, no product of a precision and two deviations overflows.
inline constexpr double largest_cell = 1e80;
inline constexpr double least_variance = 1e-120;

/// A dense matrix for each member of a batch. A batch is one mixture, or one for each column.
struct Points {
  const void* values = nullptr;
  bool single = false;  ///< Floats, and not doubles.
  Index rows = 0;
  int dims = 0;
  Index row_stride = 0;
  Index column_stride = 0;
  int members = 1;
  Index member_stride = 0;
  const double* weights = nullptr;  ///< Null for all 1.
  Index weights_stride = 0;         ///< Between members.

  [[nodiscard]] LOCKSTEP_SHARED Index place(int member, Index row, int column) const {
    return member * member_stride + row * row_stride + column * column_stride;
  }
  [[nodiscard]] LOCKSTEP_SHARED double at(int member, Index row, int column) const {
    const Index i = place(member, row, column);
    return single ? static_cast<const float*>(values)[i] : static_cast<const double*>(values)[i];
  }
  [[nodiscard]] LOCKSTEP_SHARED double weight(int member, Index row) const {
    return weights != nullptr ? weights[member * weights_stride + row] : 1;
  }
  [[nodiscard]] LOCKSTEP_SHARED int missing_cells(int member, Index row) const {
    int count = 0;
    for (int j = 0; j < dims; ++j) count += std::isnan(at(member, row, j)) ? 1 : 0;
    return count;
  }

  /// The same cells of a single member, as a member for each column.
  [[nodiscard]] Points by_column() const {
    return {values, single, rows, 1, row_stride, 0, dims, column_stride, weights, 0};
  }
};

/// Copies rows from `first` on into a dense matrix.
template <class T>
struct CopyCells {
  static constexpr int cost = 3;
  Rows x;
  Index first;
  Index rows;
  int dims;
  T* out;
  Index row_stride;
  Index column_stride;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return divide_up(rows, together) * dims; }
  LOCKSTEP_SHARED void operator()(Index item) const {
    const Index column = item % dims;
    const Index begin = item / dims * together;
    for (Index i = begin; i < lesser(begin + together, rows); ++i)
      out[i * row_stride + column * column_stride] = static_cast<T>(x.at(first + i, column));
  }

  static constexpr Index together = 8;  // rows that share one division
};

struct Survey {
  double largest = 0;  ///< Of the cells' magnitudes.
  double largest_weight = 0;

  Index most_missing = 0;               ///< In one row.
  Index first_too_large = Fault::none;  ///< The row.

  LOCKSTEP_SHARED void merge(const Survey& other) {
    largest = greater(largest, other.largest);
    largest_weight = greater(largest_weight, other.largest_weight);

    most_missing = greater(most_missing, other.most_missing);
    first_too_large = lesser(first_too_large, other.first_too_large);
  }
};

/// Of a single member.
template <class T>
struct SurveyPoints {
  using Value = Survey;
  Points x;
  Survey* survey;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return x.rows; }
  [[nodiscard]] LOCKSTEP_SHARED Survey term(Index row) const {
    // Magnitudes order as their bits do, with NaN last, and integers vectorise.
    using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
    const auto infinite = std::bit_cast<Bits>(std::numeric_limits<T>::infinity());
    const T* cells = static_cast<const T*>(x.values) + row * x.row_stride;
    Bits top = 0;
    Bits missing = 0;
    LOCKSTEP_OVERLAP
    for (int j = 0; j < x.dims; ++j) {
      const Bits bits = std::bit_cast<Bits>(cells[j * x.column_stride]) & std::numeric_limits<Bits>::max();
      missing += bits > infinite ? 1 : 0;
      top = greater<Bits>(top, bits & -static_cast<Bits>(bits <= infinite));
    }
    const double largest = std::bit_cast<T>(top);
    return {largest, x.weight(0, row), missing, largest > largest_cell ? row : Fault::none};
  }
  LOCKSTEP_SHARED void finish(const Survey& total) const { *survey = total; }
};

/// Without a list, counts each group's incomplete rows. With one, lists them from where `counts` then says.
struct ListIncomplete {
  static constexpr int cost = 64;
  static constexpr int group = 4096;
  Points x;
  int least_missing;  ///< Cells that make a row count.
  Index* counts;
  Index* list;

  [[nodiscard]] Index teams() const { return divide_up(x.rows, group); }
  [[nodiscard]] static int width() { return 512; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    const Index first = Index{index} * group;
    const int found = team.enumerate(
        static_cast<int>(lesser<Index>(group, x.rows - first)),
        [&](int i) { return x.missing_cells(0, first + i) >= least_missing; },
        [&](int i, int rank) {
          if (list != nullptr) list[counts[index] + rank] = first + i;
        });
    if (list == nullptr) team.once([&] { counts[index] = found; });
  }
};

}  // namespace lockstep::ops
