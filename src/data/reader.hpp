#pragma once

#include <functional>
#include <span>

#include "core/runtime.hpp"
#include "data/source.hpp"

namespace lockstep {

/// Brings a Source to a backend: in place where the backend can read it, and otherwise a block at a time.
class Reader {
 public:
  using Columns = std::span<const std::int32_t>;
  /// The rows are valid for the operations that this enqueues.
  using Visit = std::function<void(const ops::Rows& block, Index first_row)>;

  /// Uploads and checks a CSR matrix.
  Reader(Runtime& runtime, const Source& source);

  [[nodiscard]] const Source& source() const { return source_; }
  /// Stored entries of a CSR matrix.
  [[nodiscard]] Index entries() const { return entries_; }

  /// The data in the backend's memory, where it is read in place.
  [[nodiscard]] const ops::Rows& view() const { return view_; }

  /// Whether the one block is the data itself, which outlasts the visit.
  [[nodiscard]] bool in_place() const;
  /// That block, with all the columns.
  [[nodiscard]] const ops::Rows& whole() const { return view_; }

  /// A CSR matrix is always one block.
  void for_each_block(Columns columns, const Visit& visit);
  /// Visits the rows `picks`, as one block.
  void sample(const std::vector<Index>& picks, Columns columns, const Visit& visit);

 private:
  void adopt_sparse();
  [[nodiscard]] Index row_bytes(Columns columns) const;
  /// Packs `count` rows, from `first` or else from `picks`, into `memory` in row-major order.
  ops::Rows pack(void* memory, Index first, Index count, const Index* picks, Columns columns);

  Runtime& runtime_;
  const Source& source_;
  Arena arena_;
  ops::Rows view_;
  Index entries_ = 0;
};

}  // namespace lockstep
