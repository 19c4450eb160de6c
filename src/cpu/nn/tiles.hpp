// A product, tile by tile. A few rows of the left factor are broadcast from where they lie against panels of
// the right one, with the sums in registers. Every tile adds its terms in order, so an entry's bits do not
// depend on the shape of the tile that it falls in.
#pragma once

#include <array>

#include "cpu/nn/panels.hpp"

namespace lockstep::ops::cpu {

/// With one panel, the sums fill 24 of 32 registers, or 12 of 16.
inline constexpr int tile_height = HWY_TARGET <= HWY_AVX3 ? 8 : 4;

/// Fewer rows take more panels, since it takes eight sums or more to keep the multipliers busy.
constexpr int tile_vectors(int rows) { return panel_vectors * std::min(tile_height / rows, 4); }

/// c = start + the product. A start with a stride of 0 is a bias, and it may be null, or c itself.
template <class T>
struct Destination {
  T* c;
  Index stride;
  const T* start = nullptr;
  Index start_stride = 0;

  [[nodiscard]] Destination corner(int row, int column) const {
    return {c + row * stride + column, stride,
            start != nullptr ? start + row * start_stride + column : nullptr, start_stride};
  }
};

template <class T>
struct LeftRows {
  const T* rows[tile_height];
  Index step;  ///< Between a row's terms.
};

/// Writes the columns up to the next multiple of `width_step`, or of a vector if that is less.
template <class T>
using TileKernel = void (*)(const LeftRows<T>& left, const Panels<T>& right, const Destination<T>& out);

template <class T>
TileKernel<T> tile_kernel(int rows, int vectors);

/// As many columns as stay in the second cache while the rows pass over them.
template <class T>
int cached_columns(int terms) {
  constexpr Index bytes = 192 << 10;
  constexpr int width = Panels<T>::width;
  return width *
         static_cast<int>(std::max<Index>(bytes / (Index{std::max(terms, 1)} * width * sizeof(T)), 1));
}

/// Row i of the left factor starts at row_of(i). Calls meanwhile(row, rows, column, columns) before each
/// tile, for what should be fetched while it runs.
template <class T, class RowOf, class Meanwhile>
void multiply(int rows, const RowOf& row_of, Index step, const Panels<T>& right, const Destination<T>& out,
              const Meanwhile& meanwhile) {
  const int cached = rows <= tile_height ? right.columns : cached_columns<T>(right.terms);
  LeftRows<T> left{{}, step};
  for (int first = 0; first < right.columns; first += cached) {
    const int end = std::min(first + cached, right.columns);
    for (int i = 0; i < rows; i += tile_height) {
      const int height = std::min(tile_height, rows - i);
      const int widest = tile_vectors(height) * lanes<T>;
      const TileKernel<T> whole = tile_kernel<T>(height, tile_vectors(height));
      for (int r = 0; r < height; ++r) left.rows[r] = row_of(i + r);
      for (int j = first; j < end; j += widest) {
        const int columns = std::min(widest, end - j);
        meanwhile(i, height, j, columns);
        const TileKernel<T> kernel =
            columns == widest ? whole
                              : tile_kernel<T>(height, static_cast<int>(divide_up(columns, lanes<T>)));
        kernel(left, right.part(j, columns), out.corner(i, j));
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
