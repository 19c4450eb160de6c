#pragma once

#include "core/names.hpp"
#include "lockstep/data.hpp"
#include "ops/rows.hpp"

namespace lockstep {

inline constexpr Index most_rows = (Index{1} << 31) - 1;
inline constexpr Index most_columns = Index{1} << 24;

/// The caller's matrix, table or vector, whatever its type. Building one checks its shape.
class Source {
 public:
  explicit Source(const Features& features);
  /// One column.
  explicit Source(const Values& values);

  [[nodiscard]] Index rows() const { return view_.count; }
  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] bool sparse() const { return view_.offsets != nullptr; }

  [[nodiscard]] bool on_device() const { return memory_ == Memory::device; }
  [[nodiscard]] ColumnNames names() const;
  /// Null unless the data is a Table or a Column.
  [[nodiscard]] const Column* table_column(Index column) const {
    return table_.empty() ? nullptr : table_[column];
  }
  /// Null unless the column holds text, whose numbers are then its codes.
  [[nodiscard]] const Column* text_column(Index column) const;

 private:
  friend class Reader;

  template <class T>
  void take(const MatrixView<T>& matrix);
  template <class T>
  void take(const CsrView<T>& matrix);
  void check_shape() const;

  ops::Rows view_;
  Index columns_ = 0;
  Memory memory_ = Memory::host;
  std::vector<const Column*> table_;
};

/// Whether any of it lies in GPU memory.
inline bool on_device(const Dataset& data) {
  return Source(data.x).on_device() || Source(data.y).on_device() || Source(data.weights).on_device();
}

}  // namespace lockstep
