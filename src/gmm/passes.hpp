#pragma once

#include "gmm/cells.hpp"
#include "ops/gmm/centred_pass.hpp"

namespace lockstep::gmm {

/// Shares out a pass over some cells, and holds its workspace. That depends on the sizes and the GPU's model,
/// and never on the threads or the free memory, since it fixes the order of the sums.
class Passes {
 public:
  Passes(Runtime& runtime, const Cells& cells, const ops::Lifting& shape, bool with_sums);

  [[nodiscard]] const ops::PartialSums& partial() const { return partial_; }
  [[nodiscard]] bool has_centred() const { return centred_.has_value(); }
  /// Without this, a centred member's rows are left out. Incomplete rows need no call.
  void add_centred();

  void run(const ops::Mixtures& mixtures, const ops::RowScores& scores, int hard_until) const;

 private:
  void plan_for_gpu(Index most_parts);

  Runtime& runtime_;
  const Cells& cells_;
  ops::Lifting shape_;
  Arena arena_;
  ops::PartialSums partial_{};
  ops::Tiling tiling_;
  Array<Index> incomplete_;  ///< The rows that the lifted pass leaves.
  std::optional<ops::CentredPass> centred_;
};

}  // namespace lockstep::gmm
