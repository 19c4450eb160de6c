// Generated tensors for the benchmarks, made in the memory that will read them.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lockstep/tensor.hpp"

namespace lockstep::workloads {

enum class Entries {
  uniform,        ///< From 0 to 1.
  tenth_missing,  ///< The same, with NaN in about a tenth of the cells.
  counts,         ///< Geometric, with a mean of 1.5; from 1 in a sparse tensor.
  collinear,      ///< Three modes of planted components whose columns have cosines of 0.9, and 1% of noise.
};

enum class Precision { float32, float64 };

struct TensorRecipe {
  std::vector<Index> shape;
  Precision precision = Precision::float32;
  Entries entries = Entries::uniform;
  Layout layout = Layout::row_major;
  /// Unless 0, the tensor is sparse with this many entries, at floor(size u^2): low indices are dense.
  Index stored = 0;
  int planted_rank = 0;  ///< Less than each side.
  std::uint64_t seed = 1;
};

struct GeneratedTensor {
  AnyTensor view;
  Index bytes = 0;
  std::vector<std::shared_ptr<const void>> storage{};
};

/// The recipe with `scale` times the entries, but not shrunk below 100,000. A sparse one keeps its shape.
TensorRecipe scaled(TensorRecipe recipe, double scale);

/// On the GPU of this number, or else on the host.
GeneratedTensor generate(const TensorRecipe& recipe, std::optional<int> gpu);

}  // namespace lockstep::workloads
