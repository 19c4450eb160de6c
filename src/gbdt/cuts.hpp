#pragma once

#include "data/reader.hpp"

namespace lockstep::gbdt {

/// Cuts come from this many rows, picked by their position alone.
inline constexpr Index sampled_rows = Index{1} << 17;

struct SampledColumn {
  std::vector<double> cuts;
  bool partly_missing = false;
  bool mostly_absent = false;  ///< From a CSR matrix.
  bool all_zero = false;
};

/// Cuts each of the columns into at most `bins` bins.
std::vector<SampledColumn> find_cuts(Runtime& runtime, Reader& x, Reader::Columns columns, int bins);

}  // namespace lockstep::gbdt
