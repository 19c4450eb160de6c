// Most of a batch's tokens repeat a word. A product needs each word once.
#pragma once

#include <bit>
#include <vector>

#include "ops/nn/product.hpp"

namespace lockstep::ops::cpu {

/// The distinct rows among those chosen of a matrix, in the order of their first places.
template <class T>
class DistinctRows {
 public:
  DistinctRows(const LayerRows<T>& matrix, int places) : matrix_(matrix), count_(places) {
    if (matrix.chosen == nullptr) return;
    const int bits = std::bit_width(2U * places + 2);
    std::vector<std::int32_t> table(std::size_t{1} << bits, -1);  // each row's latest place
    next_.assign(places, -1);
    for (std::int32_t place = 0; place < places; ++place) {
      const std::int32_t row = matrix.chosen[place];
      std::size_t at = row * 0x9E3779B97F4A7C15U >> (64 - bits);
      while (table[at] >= 0 && matrix.chosen[table[at]] != row) at = (at + 1) & (table.size() - 1);
      if (table[at] < 0) {
        firsts_.push_back(place);
      } else {
        next_[table[at]] = place;
      }
      table[at] = place;
    }
    count_ = static_cast<int>(firsts_.size());
  }

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] const T* row(int i) const { return matrix_.row(first_place(i)); }
  [[nodiscard]] int first_place(int i) const { return firsts_.empty() ? i : firsts_[i]; }
  /// The next that has the same row, or -1.
  [[nodiscard]] int next_place(int place) const { return next_.empty() ? -1 : next_[place]; }

 private:
  LayerRows<T> matrix_;
  int count_;
  std::vector<std::int32_t> firsts_;
  std::vector<std::int32_t> next_;
};

}  // namespace lockstep::ops::cpu
