// Matrices that own their host memory, and convert to views.
#pragma once

#include <span>
#include <vector>

#include "lockstep/views.hpp"

namespace lockstep {

/// Dense and row-major.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index columns) : rows_(rows), columns_(columns), values_(rows * columns) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] T* data() { return values_.data(); }
  [[nodiscard]] const T* data() const { return values_.data(); }
  [[nodiscard]] std::span<const T> values() const { return values_; }
  [[nodiscard]] std::span<const T> row(Index i) const { return values().subspan(i * columns_, columns_); }

  T& operator()(Index i, Index j = 0) { return values_[i * columns_ + j]; }
  const T& operator()(Index i, Index j = 0) const { return values_[i * columns_ + j]; }

  operator MatrixView<T>() const { return row_major(data(), rows_, columns_); }
  bool operator==(const Matrix&) const = default;

 private:
  Index rows_ = 0;
  Index columns_ = 0;
  std::vector<T> values_;
};

/// See CsrView for the layout.
template <class T>
struct CsrMatrix {
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> indices;
  std::vector<T> values;
  Index columns = 0;

  [[nodiscard]] Index rows() const { return std::ssize(offsets) - 1; }
  operator CsrView<T>() const { return {offsets.data(), indices.data(), values.data(), rows(), columns}; }
};

}  // namespace lockstep
