// The right factor of a product, copied so that a tile reads it in one stream.
#pragma once

#include <algorithm>

#include "cpu/vectors.hpp"
#include "ops/nn/product.hpp"

namespace lockstep::ops::cpu {

inline constexpr int panel_vectors = 3;

template <class T>
inline constexpr int line_values = 64 / sizeof(T);

template <class T>
constexpr Index whole_lines(Index size) {
  return divide_up(size, line_values<T>) * line_values<T>;
}

/// A matrix of terms x columns as [panel][term][Width], with zeros past the last column.
template <class T, int Width = panel_vectors* lanes<T>>
struct Panels {
  static constexpr int width = Width;
  /// Terms that are packed together, to write whole cache lines.
  static constexpr int together = 8;

  T* data;
  int terms;
  int columns;

  [[nodiscard]] int count() const { return static_cast<int>(divide_up(columns, width)); }
  [[nodiscard]] Index panel_size() const { return Index{terms} * width; }
  [[nodiscard]] Index size() const { return whole_lines<T>(count() * panel_size()); }
  /// Its terms are `width` apart.
  [[nodiscard]] T* column(int j) const { return data + j / width * panel_size() + j % width; }
  /// Up to `most` columns, from the start of a panel.
  [[nodiscard]] Panels part(int first, int most) const {
    return {column(first), terms, std::min(most, columns - first)};
  }

  /// Term k starts at term_of(k), which is asked once and in order.
  template <class TermOf>
  void pack(const TermOf& term_of) const {
    const int whole = columns / width * width;
    clear_tail();
    for (int first = 0; first < terms; first += together) {
      const int count = std::min(together, terms - first);
      const T* rows[together];
      for (int k = 0; k < count; ++k) rows[k] = term_of(first + k);
      T* out = data + Index{first} * width;
      for (int j = 0; j < whole; j += width, out += panel_size()) {
        for (int k = 0; k < count; ++k) copy(rows[k] + j, out + k * width);
      }
      for (int k = 0; whole < columns && k < count; ++k)
        std::copy(rows[k] + whole, rows[k] + columns, out + k * width);
    }
  }

  /// Column j starts at column_of(j).
  template <class ColumnOf>
  void pack_turned(const ColumnOf& column_of) const {
    clear_tail();
    for (int j = 0; j < columns; j += 4) {
      const int count = std::min(4, columns - j);
      const T* rows[4];
      for (int i = 0; i < count; ++i) rows[i] = column_of(j + i);
      const int turned = width % 4 == 0 && count == 4 ? terms / 4 * 4 : 0;
      T* out = column(j);
      for (int k = 0; k < turned; k += 4)
        turn_square([&](int i, Four<T>& four) { four = *reinterpret_cast<const Four<T>*>(rows[i] + k); },
                    out + Index{k} * width, width);
      for (int i = 0; i < count; ++i) {
        out = column(j + i);
        for (int k = turned; k < terms; ++k) out[Index{k} * width] = rows[i][k];
      }
    }
  }

 private:
  HWY_INLINE static void copy(const T* from, T* to) {
    const hn::CappedTag<T, width & -width> tag;
    LOCKSTEP_UNROLL
    for (int j = 0; j < width; j += hn::MaxLanes(tag)) hn::StoreU(hn::LoadU(tag, from + j), tag, to + j);
  }

  void clear_tail() const {
    if (columns % width != 0) std::fill_n(column(columns / width * width), panel_size(), T{0});
  }
};

}  // namespace lockstep::ops::cpu
