#pragma once

#include "ops/shared.hpp"

namespace lockstep::ops {

/// The bins that a categorical split sends left, as words: a bit for each bin modulo 512, the largest bin,
/// the count, and the bins. The bits answer alone for up to 512 bins, and for most rows beyond.
class CategorySet {
 public:
  static constexpr int filter_words = 16;
  static constexpr int filter_bins = 32 * filter_words;
  static constexpr int header_words = filter_words + 2;

  LOCKSTEP_SHARED explicit CategorySet(const std::uint32_t* words) : words_(words) {}

  /// Word i of the header_words + count that hold these bins.
  LOCKSTEP_SHARED static std::uint32_t word(int i, const std::uint32_t* bins, int count) {
    if (i >= header_words) return bins[i - header_words];
    if (i == count_word) return count;
    std::uint32_t word = 0;
    for (int k = 0; k < count; ++k) {
      if (i == largest_word) word = greater(word, bins[k]);
      if (i == static_cast<int>(bins[k] / 32 % filter_words)) word |= 1U << bins[k] % 32;
    }
    return word;
  }

  /// Exact for a feature of up to 512 bins.
  [[nodiscard]] LOCKSTEP_SHARED bool might_contain(std::uint32_t bin) const {
    return (words_[bin / 32 % filter_words] >> bin % 32 & 1) != 0;
  }

  [[nodiscard]] LOCKSTEP_SHARED bool contains(std::uint32_t bin) const {
    const bool possible = might_contain(bin);
    if ((words_[largest_word] | bin) < filter_bins) return possible;
    for (const std::uint32_t* member = begin(); possible && member != end(); ++member) {
      if (*member == bin) return true;
    }
    return false;
  }

  [[nodiscard]] LOCKSTEP_SHARED const std::uint32_t* begin() const { return words_ + header_words; }
  [[nodiscard]] LOCKSTEP_SHARED const std::uint32_t* end() const { return begin() + words_[count_word]; }

 private:
  static constexpr int largest_word = filter_words;
  static constexpr int count_word = filter_words + 1;

  const std::uint32_t* words_;
};

}  // namespace lockstep::ops
