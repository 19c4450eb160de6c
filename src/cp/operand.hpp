// The caller's tensor, checked and in the backend's memory.
#pragma once

#include "core/context.hpp"
#include "lockstep/tensor.hpp"
#include "ops/cp/entries.hpp"
#include "ops/cp/sparse.hpp"

namespace lockstep::cp {

/// A shape in storage order, which for a column-major tensor is the caller's order reversed.
struct StoredShape : ops::TensorShape {
  /// Checks the sizes.
  explicit StoredShape(const std::vector<Index>& shape, Layout layout = Layout::row_major,
                       bool sparse = false);

  /// From the caller's mode to the stored one, and back.
  [[nodiscard]] int mode(int other) const { return reversed ? order - 1 - other : other; }
  [[nodiscard]] std::vector<Index> callers() const;
  /// Some stored modes, in the caller's order.
  [[nodiscard]] std::vector<int> in_callers_order(ops::Modes modes = ~ops::Modes{0}) const;

  bool reversed;
};

/// Entries sorted by one mode.
template <class T>
struct SortedEntries {
  ops::Coordinates coordinates;
  const T* values = nullptr;
  ops::RowSegments segments{};
};

struct TensorSummary {
  Index observed = 0;  ///< Of a sparse tensor, the entries stored.
  double mean = 0;
  double squared_norm = 0;
};

template <class T>
class Operand {
 public:
  /// `domain` is where the values must lie, and `rule` says so in words.
  Operand(Runtime& runtime, const TensorView<T>& x, ops::Domain domain, std::string_view rule);
  Operand(Runtime& runtime, const SparseTensorView<T>& x, ops::Domain domain, std::string_view rule);

  [[nodiscard]] const StoredShape& shape() const { return shape_; }
  [[nodiscard]] const TensorSummary& summary() const { return summary_; }
  [[nodiscard]] bool sparse() const { return !sorted_.empty(); }
  [[nodiscard]] bool has_missing() const { return !sparse() && summary_.observed < shape_.entries(); }
  /// With NaN where an entry is missing.
  [[nodiscard]] const T* dense() const { return dense_; }
  /// Sorts when it is first asked. Repeated entries are merged.
  const SortedEntries<T>& sorted(int mode);

 private:
  ops::EntrySummary survey(const T* values, const std::uint8_t* mask, Index count, ops::Domain domain);
  SortedEntries<T> reorder(const SortedEntries<T>& entries, int mode, Arena& owner);
  void cut_into_segments(int mode);

  Runtime& runtime_;
  Arena arena_;
  StoredShape shape_;
  TensorSummary summary_;
  const T* dense_ = nullptr;
  std::vector<SortedEntries<T>> sorted_;
};

/// Throws for an index outside the shape.
void check_coordinates(Runtime& runtime, const ops::Coordinates& coordinates, const ops::TensorShape& shape);

/// What `multiplications` for each entry would cost a CPU.
Demand demand_of(const AnyTensor& x, double multiplications);

}  // namespace lockstep::cp
