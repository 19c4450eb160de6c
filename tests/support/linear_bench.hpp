// Awkward designs for the operations of linear models to read.
#pragma once

#include "ops/linear.hpp"
#include "support/devices.hpp"
#include "support/linear_samples.hpp"

namespace lockstep::test {

inline constexpr double kernel_tolerance = 1e-10;

enum class Storage { packed, padded, misaligned, by_column };
enum class EntryKind { categories, floats, doubles };

struct DesignCase {
  Index rows;
  int dense = 0;
  bool single = false;
  Storage storage = Storage::packed;
  int sparse = 0;
  EntryKind entries = EntryKind::categories;
  bool picks = false;
  int parts = 1;
};

/// A design in the backend's memory, some of its rows, and the same on the host. All padding is NaN.
class DesignBench {
 public:
  DesignBench(Runtime& runtime, const DesignCase& shape)
      : arena(runtime),
        cells(shape.rows + 3, shape.dense + 1 + shape.sparse),
        runtime_(runtime),
        trace_(__FILE__, __LINE__,
               testing::Message() << shape.rows << " rows, " << shape.dense << " dense, single "
                                  << shape.single << ", storage " << static_cast<int>(shape.storage) << ", "
                                  << shape.sparse << " sparse, entries " << static_cast<int>(shape.entries)
                                  << ", picks " << shape.picks << ", " << shape.parts << " parts") {
    add_dense(shape);
    add_sparse(shape);
    largest = arena.upload(vector_of(cells.columns(), [&](Index j) {
      return std::ranges::max(vector_of(cells.rows(), [&](Index i) { return std::abs(cells(i, j)); }));
    }));
    x.sparse.largest = largest + x.first_sparse();
    const auto picks = vector_of<std::int32_t>(
        cells.rows(), [&](Index i) { return shape.picks ? random.below(cells.rows()) : i; });
    rows = {shape.rows, shape.picks ? arena.upload(picks) : nullptr, shape.parts % 3};
    picked.assign(picks.begin() + rows.first, picks.begin() + rows.first + rows.count);
  }

  std::vector<double> draw(Index size, double low = -1, double high = 1) {
    return vector_of(size, [&](Index) { return random.uniform(low, high); });
  }
  template <class T = double>
  T* blank(Index size) {
    return arena.upload(std::vector<T>(size, NAN));
  }
  [[nodiscard]] double at(Index place, Index column) const { return cells(picked[place], column); }

  void expect_holds(const char* what, const double* found, const std::vector<double>& expected) const {
    EXPECT_LT(scaled_difference(runtime_.download(found, std::ssize(expected)), expected), kernel_tolerance)
        << what;
  }
  void expect_total(const ops::Parts& parts, const std::vector<double>& expected) {
    const auto size = static_cast<int>(expected.size());
    double* totals = blank(size);
    if (size > 0) runtime_.run(ops::AddPassParts{parts, size, size, totals});
    expect_holds("sums", totals, expected);
  }

  Arena arena;
  Random random;
  Matrix<double> cells;  ///< Centred, and with the column of ones.
  ops::Design x;
  const double* largest = nullptr;
  ops::RowSet rows;
  std::vector<std::int32_t> picked;

 private:
  ops::Reals upload(const std::vector<double>& values, bool single) {
    if (single) return {arena.upload(std::vector<float>(values.begin(), values.end())), true};
    return {arena.upload(values), false};
  }

  void add_dense(const DesignCase& shape) {
    const int count = shape.dense;
    const Index row_stride =
        std::array{count, (count / 4 + 1) * 4, count + 1, 1}[static_cast<int>(shape.storage)];
    const Index column_stride = shape.storage == Storage::by_column ? cells.rows() + 1 : 1;
    const Index first = shape.storage == Storage::misaligned ? 1 : 0;
    const std::vector<double> centres = draw(count, 2, 3);
    std::vector<double> stored(
        count > 0 ? first + (cells.rows() - 1) * row_stride + (count - 1) * column_stride + 1 : 0, NAN);
    for (Index i = 0; i < cells.rows(); ++i) {
      for (int j = 0; j < count; ++j) {
        const double value = random.uniform(1, 4);
        cells(i, j) = (stored[first + i * row_stride + j * column_stride] =
                           shape.single ? static_cast<float>(value) : value) -
                      centres[j];
      }
      cells(i, count) = 1;
    }
    x.dense = {upload(stored, shape.single) + (count > 0 ? first : 0), count, row_stride, column_stride,
               arena.upload(centres)};
  }

  /// Three categorical inputs; or CSR rows that are empty, short or full.
  void add_sparse(const DesignCase& shape) {
    if (shape.sparse == 0) return;
    const bool codes = shape.entries == EntryKind::categories;
    const auto put = [&](Index i, int j, double value) {
      cells(i, x.first_sparse() + j) = static_cast<float>(value);
    };
    for (Index i = 0; i < cells.rows(); ++i) {
      for (int input = 0; codes && input < 3; ++input)
        put(i, input * (shape.sparse / 3) + random.below(shape.sparse / 3), 1);
      const double density = codes || i % 5 == 0 ? 0 : i == 7 ? 1 : std::min(0.5, 20.0 / shape.sparse);
      for (int j = 0; j < shape.sparse; ++j) {
        if (random.uniform() < density) put(i, j, random.normal() * (1 + j % 7));
      }
    }
    const CsrMatrix<double> csr = without_zeros(matrix_of<double>(
        cells.rows(), shape.sparse, [&](Index i, Index j) { return cells(i, x.first_sparse() + j); }));
    x.sparse = {codes ? nullptr : arena.upload(csr.offsets), arena.upload(csr.indices),
                codes ? ops::Reals{} : upload(csr.values, shape.entries == EntryKind::floats),
                static_cast<int>(ops::divide_up(std::ssize(csr.values), cells.rows())), shape.sparse};
  }

  Runtime& runtime_;
  testing::ScopedTrace trace_;
};

}  // namespace lockstep::test
