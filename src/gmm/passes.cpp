#include "gmm/passes.hpp"

#include "ops/gmm.hpp"

namespace lockstep::gmm {
namespace {

using ops::divide_up;

/// Doubles for each kind of workspace, unless one part or one row needs more.
constexpr Index workspace = Index{1} << 26;
constexpr Index cpu_part_rows = 1152;
/// Sums beyond a CPU's second cache take more rows to repay.
constexpr Index cached_sums = 65536;
constexpr Index most_cpu_parts = 64;
constexpr int reserved_shared_bytes = 1024 + 128;

/// Best first, on Hopper. Long tiles move fewer sums, and a second block fills the gaps between products.
constexpr std::array<ops::Tiling, 4> shared_tilings{
    {{256, 2}, {128, 2}, {ops::Tiling::streamed_rows, 1, nullptr, true}, {128, 1}}};
constexpr ops::Tiling spilled_tiling{256, 2};
/// From so many correlated columns on, two blocks that read spilled tiles beat one that holds its own.
constexpr int spilled_columns = 96;

}  // namespace

Passes::Passes(Runtime& runtime, const Cells& cells, const ops::Lifting& shape, bool with_sums)
    : runtime_(runtime), cells_(cells), shape_(shape), arena_(runtime) {
  const ops::Points& x = cells.points;
  const Index most_parts = with_sums ? std::max<Index>(workspace / (x.members * shape.size()), 1) : workspace;
  if (runtime.traits().is_gpu) {
    plan_for_gpu(most_parts);
  } else {
    const Index parts = std::min({x.rows / (cpu_part_rows * (shape.size() > cached_sums ? 3 : 1)),
                                  divide_up(most_cpu_parts, x.members), most_parts});
    partial_.parts = partial_.totalled_parts = static_cast<int>(std::max<Index>(parts, 1));
  }
  if (with_sums) partial_.sums = arena_.zeros<double>(Index{x.members} * partial_.parts * shape.size());
  partial_.totals = arena_.zeros<ops::Totals>(Index{x.members} * partial_.totalled_parts);
  // A row with no cell adds nothing to a fit, but has scores.
  const bool lifts_gaps = shape.marks_gaps || x.dims == 1;
  if (!lifts_gaps || !with_sums) incomplete_ = incomplete_rows(runtime, cells, lifts_gaps ? x.dims : 1);
  if (incomplete_.size() > 0) add_centred();
}

void Passes::plan_for_gpu(Index most_parts) {
  const ops::Points& x = cells_.points;
  const BackendTraits& gpu = runtime_.traits();
  // Streamed cells are taken as they are, so none may be missing.
  const bool can_stream =
      !shape_.full && cells_.survey.most_missing == 0 &&
      std::max(std::abs(x.row_stride), std::abs(x.column_stride)) <= ops::Tiling::longest_streamed_stride;
  for (const ops::Tiling& tiling : shared_tilings) {
    if (tiling.streamed && !can_stream) continue;
    if (tiling.blocks == 1 && shape_.full && shape_.dims >= spilled_columns) break;
    if (tiling.size(shape_) * Index{sizeof(double)} + reserved_shared_bytes >
        gpu.shared_bytes / tiling.blocks)
      continue;
    const Index parts =
        std::clamp<Index>(gpu.multiprocessors * tiling.blocks / x.members, 1, divide_up(x.rows, tiling.rows));
    if (parts > most_parts) break;
    tiling_ = tiling;
    partial_.parts = partial_.totalled_parts = static_cast<int>(parts);
    return;
  }
  tiling_ = spilled_tiling;
  const Index tiles = std::min({divide_up(x.rows, tiling_.rows), Index{tiling_.blocks} * gpu.multiprocessors,
                                divide_up(workspace, tiling_.size(shape_))});
  tiling_.spilled = arena_.allocate<double>(tiles * tiling_.size(shape_));
  partial_.totalled_parts = static_cast<int>(tiles);
  partial_.parts = static_cast<int>(std::min(tiles, most_parts));
}

void Passes::add_centred() {
  const ops::Points& x = cells_.points;
  ops::CentredPass pass{{x, {}, partial_, {}, 0},
                        incomplete_.data(),
                        incomplete_.size(),
                        static_cast<int>(cells_.survey.most_missing),
                        0,
                        0,
                        nullptr};
  pass.mixtures.shape = shape_;
  // A GPU's tile has a row and strip of components for each thread, and a CPU's stays in its second cache.
  const Index wanted_rows = runtime_.traits().is_gpu ? std::max(32, 256 / pass.strips())
                                                     : std::clamp<Index>(32768 / pass.row_size(), 8, 128);
  const Index rows_in_all = std::max<Index>(workspace / (x.members * pass.row_size()), 1);
  pass.parts =
      static_cast<int>(std::min({Index{partial_.parts}, rows_in_all, divide_up(x.rows, wanted_rows)}));
  pass.tile_rows = static_cast<int>(std::min({wanted_rows, rows_in_all / pass.parts, x.rows}));
  pass.workspace = arena_.allocate<double>(pass.teams() * pass.tile_rows * pass.row_size());
  centred_ = pass;
}

void Passes::run(const ops::Mixtures& mixtures, const ops::RowScores& scores, int hard_until) const {
  const ops::Pass pass{cells_.points, mixtures, partial_, scores, hard_until};
  runtime_.run(ops::LiftedPass{pass, tiling_});
  if (!centred_) return;
  ops::CentredPass rest = *centred_;
  static_cast<ops::Pass&>(rest) = pass;
  runtime_.run(rest);
}

}  // namespace lockstep::gmm
