// Generated clusters for the benchmarks and the tests, made in the memory that will read them.
#pragma once

#include <memory>
#include <optional>

#include "lockstep/data.hpp"
#include "tensors.hpp"

namespace lockstep::workloads {

/// Overlapping Gaussian clusters, with centres drawn from N(0, 16 / columns) and each with its own shear.
/// Each row draws its cluster, and is the same for any number of rows and either layout.
struct BlobRecipe {
  Index rows = 0;
  int columns = 0;
  int components = 0;
  Precision precision = Precision::float32;
  Layout layout = Layout::row_major;
  double missing_share = 0;  ///< Of the cells, which are NaN.
  std::uint64_t seed = 1;
};

struct Blobs {
  Features x;  ///< A MatrixView.
  std::shared_ptr<const void> storage{};
};

/// The recipe with `scale` times the rows, but not shrunk below 1,000, or below ten for each component.
BlobRecipe scaled(BlobRecipe recipe, double scale);

/// On the GPU of this number, or else on the host. The two differ by rounding.
Blobs generate(const BlobRecipe& recipe, std::optional<int> gpu);

}  // namespace lockstep::workloads
