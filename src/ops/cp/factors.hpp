// Factor matrices as operations see them. Modes here count in the tensor's storage order, slowest first.
#pragma once

#include <array>

#include "lockstep/cp/options.hpp"
#include "ops/shared.hpp"

namespace lockstep::ops {

/// A bit for each mode.
using Modes = std::uint32_t;

LOCKSTEP_SHARED constexpr Modes modes_below(int mode) { return (Modes{1} << mode) - 1; }

struct TensorShape {
  int order = 0;
  std::array<Index, cp::most_order> sizes{};
  std::array<Index, cp::most_order> first_rows{};  ///< Of each mode's factor, among all factors' rows.

  [[nodiscard]] LOCKSTEP_SHARED Index entries(Modes modes = ~Modes{0}) const {
    Index product = 1;
    for (int mode = 0; mode < order; ++mode) product *= (modes >> mode & 1) != 0 ? sizes[mode] : 1;
    return product;
  }
  [[nodiscard]] LOCKSTEP_SHARED Index all_rows() const { return first_rows[order - 1] + sizes[order - 1]; }
};

/// All modes' factors, one under another and row-major. Several fits may lie side by side in the columns.
template <class T>
struct Factors {
  TensorShape shape;
  int width;
  T* values;

  [[nodiscard]] LOCKSTEP_SHARED T* row(int mode, Index i) const {
    return values + (shape.first_rows[mode] + i) * width;
  }

  /// An entry of the Khatri-Rao product of some modes, whose last index runs fastest.
  template <class Product = T>
  [[nodiscard]] LOCKSTEP_SHARED Product khatri_rao(Modes modes, Index index, int column) const {
    Product product = 1;
    for (int mode = shape.order - 1; modes != 0; --mode) {
      if ((modes >> mode & 1) == 0) continue;
      modes &= modes_below(mode);
      const Index slower = modes != 0 ? index / shape.sizes[mode] : 0;
      product *= row(mode, index - slower * shape.sizes[mode])[column];
      index = slower;
    }
    return product;
  }
};

/// Lets replayed operations do nothing once every fit that they serve has stopped.
struct Gate {
  const std::int32_t* flags = nullptr;  ///< Null for always open.
  int count = 0;

  [[nodiscard]] LOCKSTEP_SHARED bool closed() const {
    std::int32_t any = flags == nullptr ? 1 : 0;
    for (int i = 0; i < count; ++i) any |= flags[i];
    return any == 0;
  }
};

}  // namespace lockstep::ops
