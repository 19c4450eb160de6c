// A product, tile by tile. A few rows of the left factor are broadcast from where they lie against panels of
// the right one, with the sums in registers. Every tile adds its terms in order, so an entry's bits do not
// depend on the shape of the tile that it falls in.
#pragma once

#include <span>

#include "cpu/nn/panels.hpp"

namespace lockstep::ops::cpu {

/// With one panel, the sums fill 24 of 32 registers, or 12 of 16.
inline constexpr int tile_height = HWY_TARGET <= HWY_AVX3 ? 8 : 4;

/// Fewer rows take more panels, since it takes eight sums or more to keep the multipliers busy.
constexpr int tile_vectors(int rows) { return panel_vectors * std::min(tile_height / rows, 4); }

/// One row of c = start + a b. The start is null for all rows or none, and may be c itself.
template <class T>
struct ProductRow {
  const T* a;
  T* c;
  const T* start = nullptr;
};

/// `right` is the part of b from `column` on, and a row's terms are `step` apart. Writes the columns up to
/// the next multiple of `width_step`, or of a vector if that is less.
template <class T>
using TileKernel = void (*)(const ProductRow<T>* rows, Index step, const Panels<T>& right, int column);

template <class T>
TileKernel<T> tile_kernel(int rows, int vectors);

/// The size, in whole steps, of about `count` even pieces.
inline int piece_size(int size, Index count, int step) {
  return static_cast<int>(std::max<Index>(divide_up(divide_up(size, std::max<Index>(count, 1)), step), 1)) *
         step;
}

/// Into how many blocks the columns must be cut, for one to stay in the second cache while rows pass over it.
template <class T>
Index cached_blocks(const Panels<T>& right) {
  constexpr Index bytes = 256 << 10;
  return divide_up(right.size() * Index{sizeof(T)}, bytes);
}

/// Row i is row_of(i). Calls meanwhile(first row, the rows, first column, columns) before each tile, for what
/// should be fetched while it runs.
template <class T, class RowOf, class Meanwhile>
void multiply(int rows, const RowOf& row_of, Index step, const Panels<T>& right, const Meanwhile& meanwhile) {
  const int cached =
      rows <= tile_height ? right.columns : piece_size(right.columns, cached_blocks(right), right.width);
  ProductRow<T> strip[tile_height];
  for (int first = 0; first < right.columns; first += cached) {
    for (int i = 0; i < rows; i += tile_height) {
      const int height = std::min(tile_height, rows - i);
      for (int r = 0; r < height; ++r) strip[r] = row_of(i + r);
      const int widest = tile_vectors(height) * lanes<T>;
      const TileKernel<T> whole = tile_kernel<T>(height, tile_vectors(height));
      for (int j = first, end = std::min(first + cached, right.columns); j < end; j += widest) {
        const int columns = std::min(widest, end - j);
        meanwhile(i, std::span<const ProductRow<T>>(strip, height), j, columns);
        const TileKernel<T> kernel =
            columns == widest ? whole
                              : tile_kernel<T>(height, static_cast<int>(divide_up(columns, lanes<T>)));
        kernel(strip, step, right.part(j, columns), j);
      }
    }
  }
}

/// Asks for the cache lines that begin among these values.
template <class T>
HWY_INLINE void fetch(const T* values, int count) {
  const auto begin = reinterpret_cast<std::uintptr_t>(values);
  const auto* bytes = reinterpret_cast<const char*>(values);
  for (std::size_t at = -begin % 64; at < count * sizeof(T); at += 64) __builtin_prefetch(bytes + at, 0, 2);
  // Or g++ takes a function that only fetches for one that does nothing, and drops its calls.
  asm volatile("");
}

/// While it lives, this thread takes subnormal numbers as 0. Slopes vanish along a sequence, and x86 may take
/// a hundred times as long over them.
class FlushedSubnormals {
 public:
  FlushedSubnormals();
  FlushedSubnormals(const FlushedSubnormals&) = delete;
  FlushedSubnormals& operator=(const FlushedSubnormals&) = delete;
  ~FlushedSubnormals();

 private:
  [[maybe_unused]] unsigned saved_ = 0;
};

}  // namespace lockstep::ops::cpu
