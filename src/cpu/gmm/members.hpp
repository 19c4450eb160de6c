// The rows of a tile that each component's sums take.
#pragma once

#include <bit>
#include <cstring>
#include <span>

#include "cpu/gmm/layout.hpp"
#include "ops/random.hpp"

namespace lockstep::ops::cpu {

/// A share below its component's `least` is rounded without bias: up to that, with probability share / least,
/// and otherwise to 0. The draw depends on the row's number alone.
template <class T>
class Members {
 public:
  /// Rows that are listed together: 4 vectors of each fit the nearest cache, and a byte numbers them.
  static constexpr int band = std::min<int>(192, 24576 / (4 * lanes<T> * sizeof(T)));
  static constexpr int bands = tile_rows<T> / band;

  /// A count's standard error is then at most `tolerance` times the count, since a rounding has a variance of
  /// at most least^2 / 4. `weights` are the components', and `total_weight` that of all `rows`.
  Members(std::span<const double> weights, double total_weight, Index rows) : lists_(weights.size() * bands) {
    for (const double weight : weights)
      least_.push_back(static_cast<T>(2 * tolerance * weight * total_weight / std::sqrt(rows)));
  }

  [[nodiscard]] T least(Index k) const { return least_[k]; }
  /// Counted from the band's first row.
  [[nodiscard]] std::span<const std::uint8_t> rows(Index k, int of_band) const {
    const List& list = lists_[k * bands + of_band];
    return {list.rows.data(), list.size};
  }

  /// For the tile that begins at row `first`. Returns how many shares are left.
  Index choose(const T* shares, Index first, int rows) {
    alignas(64) std::array<T, tile_rows<T>> draws;
    for (int i = 0; i < tile_rows<T>; ++i)
      draws[i] =
          static_cast<int>(mix(static_cast<std::uint32_t>(first + i + 1)) >> 8) * T{0x1p-24} + T{0x1p-25};
    Index pairs = 0;
    for (Index k = 0; k < std::ssize(least_); ++k) {
      for (int b = 0; b < bands; ++b) {
        pairs += fill(lists_[k * bands + b], shares + k * tile_stride<T> + b * band, &draws[b * band],
                      least_[k], std::min(band, rows - b * band));
      }
    }
    return pairs;
  }

 private:
  static constexpr double tolerance = sizeof(T) == 4 ? 1e-6 : 1e-15;

  struct List {
    std::array<std::uint8_t, band + 8> rows;
    std::size_t size;
  };

  /// The places of a byte's bits, a byte each.
  static constexpr std::array<std::uint64_t, 256> places = [] {
    std::array<std::uint64_t, 256> all{};
    for (unsigned bits = 0; bits < all.size(); ++bits) {
      for (unsigned place = 8; place-- > 0;)
        all[bits] = (bits >> place & 1) != 0 ? all[bits] << 8 | place : all[bits];
    }
    return all;
  }();

  static Index fill(List& list, const T* shares, const T* draws, T least, int rows) {
    const hn::ScalableTag<T> tag;
    constexpr int each = std::min(lanes<T>, 8);
    std::uint8_t* end = list.rows.data();
    std::uint64_t firsts = 0;
#pragma GCC unroll 3
    for (int row = 0; row < rows; row += lanes<T>) {
      std::array<std::uint8_t, 8> bits{};
      hn::StoreMaskBits(
          tag, hn::Gt(hn::Load(tag, shares + row), hn::Mul(hn::Set(tag, least), hn::Load(tag, draws + row))),
          bits.data());
      for (int i = 0; i < lanes<T> / each; ++i, firsts += each * 0x0101010101010101U) {
        const std::uint64_t chosen = places[bits[i]] + firsts;
        std::memcpy(end, &chosen, sizeof(chosen));
        end += std::popcount(bits[i]);
      }
    }
    list.size = end - list.rows.data();
    return end - list.rows.data();
  }

  std::vector<T> least_;
  std::vector<List> lists_;
};

}  // namespace lockstep::ops::cpu
